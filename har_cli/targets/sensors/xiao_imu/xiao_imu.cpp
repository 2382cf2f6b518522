// The XIAO nRF52840 Sense's LSM6DS3TR-C. Seeed's library powers it, and leaves its axes as they are.
#include <LSM6DS3.h>
#include <Wire.h>

extern "C" {
#include "board.h"
#include "motion_sensor.h"
}
#include "har_config.h"

static LSM6DS3 imu(I2C_MODE, 0x6A);

bool motion_sensor_start(void)
{
    imu.settings.accelSampleRate = imu.settings.gyroSampleRate = HAR_SENSOR_RATE_CODE;
    imu.settings.accelRange = HAR_SENSOR_G_CODE;
    imu.settings.gyroRange = HAR_SENSOR_DPS_CODE;
    // The library's defaults for these two set bits that mean something else on this chip.
    imu.settings.accelBandWidth = 400;
    imu.settings.accelODROff = 0;
    if (imu.begin() != IMU_SUCCESS) {
        return false;
    }
    Wire1.setClock(400000);
    const uint8_t whole_words = LSM6DS3_ACC_GYRO_BDU_BLOCK_UPDATE | LSM6DS3_ACC_GYRO_IF_INC_ENABLED;
    return imu.writeRegister(LSM6DS3_ACC_GYRO_CTRL3_C, whole_words) == IMU_SUCCESS;
}

bool board_sensor_ready(void)
{
    uint8_t status = 0;
    imu.readRegister(&status, LSM6DS3_ACC_GYRO_STATUS_REG);
    return status & LSM6DS3_ACC_GYRO_GDA_DATA_AVAIL;
}

bool motion_sensor_read(int16_t sample[MOTION_SENSOR_CHANNELS])
{
    const uint8_t bytes = MOTION_SENSOR_CHANNELS * sizeof *sample;
    return imu.readRegisterRegion((uint8_t *)sample, LSM6DS3_ACC_GYRO_OUTX_L_G, bytes) == IMU_SUCCESS;
}
