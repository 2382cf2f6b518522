// The stand-ins of IMU libraries need no bus.
#pragma once

#include <Arduino.h>

struct TwoWire {
    void setClock(uint32_t) const {}
};

constexpr TwoWire Wire{}, Wire1{};
