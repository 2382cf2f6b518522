// Stands in for Adafruit's library on har's virtual board.
#pragma once

#include <Arduino.h>

typedef uint32_t lsm6ds_data_rate_t, lsm6ds_accel_range_t, lsm6ds_gyro_range_t;
struct sensors_event_t {};

struct Adafruit_LSM6DS {
    int16_t rawGyroX = 0, rawGyroY = 0, rawGyroZ = 0, rawAccX = 0, rawAccY = 0, rawAccZ = 0;
    uint32_t micro_g = 0, micro_dps = 0;

    void setAccelRange(uint32_t code) { micro_g = code == 1 ? 488 : code ? 61 << (code - 1) : 61; }
    void setGyroRange(uint32_t code) { micro_dps = code == 2 ? 4375 : 8750 << (code / 4); }
    void setAccelDataRate(uint32_t) {}
    void setGyroDataRate(uint32_t code) { stand_in_start_imu(13 << (code - 1), micro_g, micro_dps); }
    int gyroscopeAvailable() { return STAND_IN.imu_ready; }
    bool getEvent(sensors_event_t *, sensors_event_t *, sensors_event_t *)
    {
        int16_t *const raw[] = {&rawGyroX, &rawGyroY, &rawGyroZ, &rawAccX, &rawAccY, &rawAccZ};
        STAND_IN.imu_take = 1;
        for (int i = 0; i < 6; i++) {
            *raw[i] = (int16_t)STAND_IN.imu_counts[i];
        }
        return true;
    }
};

struct Adafruit_LSM6DS3TRC : Adafruit_LSM6DS {
    bool begin_I2C() { return STAND_IN.imu_id == 0x6A; }
};
