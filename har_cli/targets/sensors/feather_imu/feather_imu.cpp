// The Feather nRF52840 Sense's LSM6DS3TR-C, or the LSM6DS33 of earlier boards. Adafruit's library
// leaves their axes as they are.
#include <Adafruit_LSM6DS33.h>
#include <Adafruit_LSM6DS3TRC.h>
#include <Wire.h>

extern "C" {
#include "board.h"
#include "motion_sensor.h"
}
#include "har_config.h"

static Adafruit_LSM6DS3TRC later;
static Adafruit_LSM6DS33 earlier;
static Adafruit_LSM6DS *imu;

bool motion_sensor_start(void)
{
    if (later.begin_I2C()) {
        imu = &later;
    } else if (earlier.begin_I2C()) {
        imu = &earlier;
    } else {
        return false;
    }
    Wire.setClock(400000);
    imu->setAccelRange((lsm6ds_accel_range_t)HAR_SENSOR_G_CODE);
    imu->setGyroRange((lsm6ds_gyro_range_t)HAR_SENSOR_DPS_CODE);
    imu->setAccelDataRate((lsm6ds_data_rate_t)HAR_SENSOR_RATE_CODE);
    imu->setGyroDataRate((lsm6ds_data_rate_t)HAR_SENSOR_RATE_CODE);

    // The library has already taken a sample, in its default ranges.
    int16_t stale[MOTION_SENSOR_CHANNELS];
    return !board_sensor_ready() || motion_sensor_read(stale);
}

bool board_sensor_ready(void)
{
    return imu->gyroscopeAvailable();
}

bool motion_sensor_read(int16_t sample[MOTION_SENSOR_CHANNELS])
{
    sensors_event_t acceleration, angular_rate, temperature;
    const bool answered = imu->getEvent(&acceleration, &angular_rate, &temperature);

    sample[0] = imu->rawGyroX;
    sample[1] = imu->rawGyroY;
    sample[2] = imu->rawGyroZ;
    sample[3] = imu->rawAccX;
    sample[4] = imu->rawAccY;
    sample[5] = imu->rawAccZ;
    return answered;
}
