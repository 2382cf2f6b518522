// The Nano 33 BLE's sensor: a BMI270 on Rev2 boards, and an LSM9DS1 on the first revision.
#include <Arduino_BMI270_BMM150.h>
#include <Arduino_LSM9DS1.h>
#include <Wire.h>

extern "C" {
#include "board.h"
#include "motion_sensor.h"
}
#include "har_config.h"

struct Reading {
    float value[MOTION_SENSOR_CHANNELS]; // degrees a second, then g
};

static const uint32_t PERIOD_US = 10000;
static const int AVERAGED = HAR_SENSOR_RATE_CODE;

// Its library takes a count for 2000 / 32768 degrees a second, and the chip's count is 0.07.
static const float LSM9DS1_GYROSCOPE_GAIN = 0.07f * 32768 / 2000;

static bool is_rev2;
static bool heard; // a reading has come since the last start
static Reading sum;
static int summed;

template <typename Library> static bool take(Library &imu, Reading &reading)
{
    float *v = reading.value;
    return imu.accelerationAvailable() && imu.readAcceleration(v[3], v[4], v[5]) &&
           imu.readGyroscope(v[0], v[1], v[2]);
}

// The LSM9DS1 samples at about 119 Hz. Its readings are interpolated to Rev2's 100 Hz by the
// board's clock, so that one sketch serves both revisions.
static bool take_at_100_hz(Reading &reading)
{
    static Reading last;
    static uint32_t last_us, due_us;
    Reading newest;

    if (!take(IMU_LSM9DS1, newest)) {
        return false;
    }
    for (int i = 0; i < 3 && !HAR_ARDUINO_AXES; i++) {
        newest.value[i] *= LSM9DS1_GYROSCOPE_GAIN;
    }
    const uint32_t now_us = micros(), gap_us = now_us - last_us;
    if (!heard || gap_us > 2 * PERIOD_US || (int32_t)(due_us - last_us) < 0) {
        due_us = now_us;
    }
    const bool is_due = (int32_t)(now_us - due_us) >= 0;
    if (is_due) {
        const float back = gap_us ? (float)(now_us - due_us) / (float)gap_us : 0;
        for (int i = 0; i < MOTION_SENSOR_CHANNELS; i++) {
            reading.value[i] = newest.value[i] + back * (last.value[i] - newest.value[i]);
        }
        due_us += PERIOD_US;
    }
    last = newest;
    last_us = now_us;
    return is_due;
}

static int16_t count_of(float value, uint32_t micro_per_count)
{
    const float counts = value * (1e6f / AVERAGED / (float)micro_per_count);
    if (counts >= INT16_MAX || counts <= INT16_MIN) {
        return counts > 0 ? INT16_MAX : INT16_MIN;
    }
    return (int16_t)(counts + (counts < 0 ? -0.5f : 0.5f));
}

bool motion_sensor_start(void)
{
    // Starting a BMI270 takes about a second, so a sensor that is running is left alone.
    bool answers = heard;
    if (!answers) {
        is_rev2 = !IMU_LSM9DS1.begin();
        answers = !is_rev2 || IMU_BMI270_BMM150.begin(BOSCH_ACCELEROMETER_ONLY); // and gyroscope
        Wire1.setClock(400000);
    }
    heard = false;
    sum = Reading();
    summed = 0;
    return answers;
}

bool board_sensor_ready(void)
{
    Reading reading;

    if (is_rev2 ? take(IMU_BMI270_BMM150, reading) : take_at_100_hz(reading)) {
        for (int i = 0; i < MOTION_SENSOR_CHANNELS; i++) {
            sum.value[i] += reading.value[i];
        }
        summed++;
        heard = true;
    }
    return summed >= AVERAGED;
}

bool motion_sensor_read(int16_t sample[MOTION_SENSOR_CHANNELS])
{
    for (int first = 0; first < MOTION_SENSOR_CHANNELS; first += 3) {
        const uint32_t unit = first ? HAR_SENSOR_MICRO_G : HAR_SENSOR_MICRO_DPS;
        const float *v = &sum.value[first];
        // Both libraries give a mirror image, (-y, -x, z). Doing the same again undoes it.
        sample[first] = count_of(HAR_ARDUINO_AXES ? v[0] : -v[1], unit);
        sample[first + 1] = count_of(HAR_ARDUINO_AXES ? v[1] : -v[0], unit);
        sample[first + 2] = count_of(v[2], unit);
    }
    sum = Reading();
    summed = 0;
    return true;
}
