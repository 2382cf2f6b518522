// Stands in for Adafruit's class for earlier boards, on har's virtual board.
#pragma once

#include <Adafruit_LSM6DS3TRC.h>

struct Adafruit_LSM6DS33 : Adafruit_LSM6DS {
    bool begin_I2C() { return STAND_IN.imu_id == 0x69; }
};
