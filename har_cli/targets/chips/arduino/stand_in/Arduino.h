// As much of an Arduino core as the sketch calls, for har's virtual board.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct StandInRegisters {
    uint32_t serial_waiting, serial_receive, serial_transmit;
    uint32_t unused[253];
    uint32_t micros;
    uint32_t imu_id, imu_micro_g, imu_micro_dps, imu_rate_hz; // writing the rate starts the sensor
    uint32_t imu_ready, imu_take; // writing to imu_take puts the newest sample in imu_counts
    int32_t imu_counts[6];        // right-handed: angular rate, then acceleration
    uint32_t millis, delay_ms;    // writing to delay_ms stops the core for so long
};

#define STAND_IN (*(volatile StandInRegisters *)0x40000000u)

struct StandInSerial {
    void begin(unsigned long) const {}
    void flush() const {}
    int read() const { return STAND_IN.serial_waiting ? (uint8_t)STAND_IN.serial_receive : -1; }
    size_t write(const uint8_t *bytes, size_t count) const
    {
        for (size_t i = 0; i < count; i++) {
            STAND_IN.serial_transmit = bytes[i];
        }
        return count;
    }
};

constexpr StandInSerial Serial{};

inline unsigned long micros()
{
    return STAND_IN.micros;
}

inline unsigned long millis()
{
    return STAND_IN.millis;
}

inline void delay(unsigned long ms)
{
    STAND_IN.delay_ms = ms;
}

// For the stand-ins of IMU libraries.
inline void stand_in_start_imu(uint32_t rate_hz, uint32_t micro_g, uint32_t micro_dps)
{
    STAND_IN.imu_micro_g = micro_g;
    STAND_IN.imu_micro_dps = micro_dps;
    STAND_IN.imu_rate_hz = rate_hz;
}

void setup();
void loop();
