// Stands in for the first revision's library on har's virtual board.
#pragma once

#include <Arduino_BMI270_BMM150.h>

constexpr StandInNanoImu IMU_LSM9DS1{0x68, 119, 70000};
