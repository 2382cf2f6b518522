// Stands in for Seeed's library on har's virtual board.
#pragma once

#include <Arduino.h>

enum status_t { IMU_SUCCESS, IMU_HW_ERROR };
enum {
    I2C_MODE = 0,
    LSM6DS3_ACC_GYRO_CTRL3_C = 0x12,
    LSM6DS3_ACC_GYRO_IF_INC_ENABLED = 0x04,
    LSM6DS3_ACC_GYRO_BDU_BLOCK_UPDATE = 0x40,
    LSM6DS3_ACC_GYRO_STATUS_REG = 0x1E,
    LSM6DS3_ACC_GYRO_GDA_DATA_AVAIL = 0x02,
    LSM6DS3_ACC_GYRO_OUTX_L_G = 0x22,
};

struct LSM6DS3 {
    struct {
        uint16_t gyroRange, gyroSampleRate, accelRange, accelSampleRate, accelBandWidth, accelODROff;
    } settings;

    constexpr LSM6DS3(uint8_t, uint8_t) : settings{} {}

    status_t begin()
    {
        const uint32_t steps = settings.gyroRange == 245 ? 2 : settings.gyroRange / 125;
        stand_in_start_imu(settings.gyroSampleRate, 61 * settings.accelRange / 2, 4375 * steps);
        return STAND_IN.imu_id == 0x6A ? IMU_SUCCESS : IMU_HW_ERROR;
    }
    status_t writeRegister(uint8_t, uint8_t) { return IMU_SUCCESS; }
    status_t readRegister(uint8_t *status, uint8_t)
    {
        *status = STAND_IN.imu_ready ? LSM6DS3_ACC_GYRO_GDA_DATA_AVAIL : 0;
        return IMU_SUCCESS;
    }
    status_t readRegisterRegion(uint8_t *bytes, uint8_t, uint8_t count)
    {
        STAND_IN.imu_take = 1;
        for (int i = 0; i < count / 2; i++) {
            ((int16_t *)bytes)[i] = (int16_t)STAND_IN.imu_counts[i];
        }
        return IMU_SUCCESS;
    }
};
