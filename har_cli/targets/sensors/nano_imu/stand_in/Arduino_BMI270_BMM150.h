// Stands in for both of the Nano's libraries on har's virtual board. Like them, it mirrors the axes.
#pragma once

#include <Arduino.h>

enum { BOSCH_ACCELEROMETER_ONLY };

struct StandInNanoImu {
    static const uint32_t MICRO_G = 122, MICRO_DPS = 61035;
    uint32_t id, rate_hz, chips_micro_dps;

    int begin(int = 0) const
    {
        if (STAND_IN.imu_id != id) {
            return 0;
        }
        stand_in_start_imu(rate_hz, MICRO_G, chips_micro_dps);
        return 1;
    }
    int accelerationAvailable() const { return STAND_IN.imu_ready; }
    int readAcceleration(float &x, float &y, float &z) const { return read(3, MICRO_G, x, y, z); }
    int readGyroscope(float &x, float &y, float &z) const { return read(0, MICRO_DPS, x, y, z); }

    static int read(int first, float micro_per_count, float &x, float &y, float &z)
    {
        STAND_IN.imu_take = 1;
        x = -STAND_IN.imu_counts[first + 1] * micro_per_count / 1e6f;
        y = -STAND_IN.imu_counts[first] * micro_per_count / 1e6f;
        z = STAND_IN.imu_counts[first + 2] * micro_per_count / 1e6f;
        return 1;
    }
};

constexpr StandInNanoImu IMU_BMI270_BMM150{0x24, 100, 61035};
