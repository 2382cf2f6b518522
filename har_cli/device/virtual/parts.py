"""The chips on a virtual board's I2C buses, register by register. Their clock is the board's, in cycles."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

# Samples at the given rate: float [time, 6], angular rate in degrees a second, then acceleration in g.
Motion = Callable[[int], np.ndarray]


def lying_flat(rate_hz: int) -> np.ndarray:
    return np.array([[0, 0, 0, 0, 0, 1.0]])


class Lsm6dsl:
    """It plays `motion` from the start whenever the firmware starts it: once, or round and round."""

    ADDRESS = 0x6A
    _INT1_CTRL, _WHO_AM_I, _CTRL1_XL, _CTRL2_G, _CTRL3_C, _OUTX_L_G = 0x0D, 0x0F, 0x10, 0x11, 0x12, 0x22

    def __init__(self, motion: Motion, clock_hz: int, now: Callable[[], int], loop: bool) -> None:
        self._motion, self._clock_hz, self._now, self._loop = motion, clock_hz, now, loop
        self._pointer = 0
        self._reset()

    def _reset(self) -> None:
        self._registers = bytearray(256)
        self._registers[self._WHO_AM_I], self._registers[self._CTRL3_C] = 0x6A, 0x04
        self._samples = np.zeros((0, 6), "<i2")
        self._started = self._period = self._read = 0

    def _start(self) -> None:
        accelerometer, gyroscope = self._registers[self._CTRL1_XL], self._registers[self._CTRL2_G]
        if not accelerometer >> 4 or accelerometer >> 4 != gyroscope >> 4:
            return
        rate_hz = 13 << (accelerometer >> 4) - 1
        g = 0.000061 * (1, 8, 2, 4)[accelerometer >> 2 & 3]
        dps = 0.004375 * (1 if gyroscope & 2 else 2 << (gyroscope >> 2 & 3))
        counts = np.rint(self._motion(rate_hz) / np.repeat([dps, g], 3))
        self._samples = counts.clip(-32768, 32767).astype("<i2")
        self._started, self._period, self._read = self._now(), self._clock_hz // rate_hz, 0

    def _made(self) -> int:
        made = (self._now() - self._started) // self._period if self._period else 0
        return made if self._loop else min(made, len(self._samples))

    @property
    def has_ended(self) -> bool:
        return not self._loop and 0 < len(self._samples) == self._read

    @property
    def next_sample_at(self) -> int | None:
        return self._started + (self._made() + 1) * self._period if self._period else None

    def interrupt_pin(self) -> bool:
        return bool(self._registers[self._INT1_CTRL] & 3) and self._made() > self._read

    def write(self, data: bytes) -> None:
        self._pointer = data[0]
        for index, value in enumerate(data[1:], self._pointer):
            self._registers[index] = value
            if index == self._CTRL3_C and value & 1:
                self._reset()
            elif index in (self._CTRL1_XL, self._CTRL2_G):
                self._start()

    def read(self, count: int) -> bytes:
        if self._pointer == self._OUTX_L_G and self._made():
            self._read = self._made()
            newest = self._samples[(self._read - 1) % len(self._samples)]
            self._registers[self._OUTX_L_G : self._OUTX_L_G + 12] = newest.tobytes()
        if not self._registers[self._CTRL3_C] & 0x04:
            return bytes([self._registers[self._pointer]] * count)
        return bytes(self._registers[self._pointer : self._pointer + count])


class Ina228:
    """A meter on a 3.3 V supply from which the board draws constant power."""

    ADDRESS = 0x40
    _VOLTS = 3.3
    _CONFIG, _ADC_CONFIG, _SHUNT_CAL, _ENERGY, _DIAG_ALRT, _DEVICE_ID = 0x00, 0x01, 0x02, 0x09, 0x0B, 0x3F

    def __init__(self, shunt_ohms: float, watts: float, seconds: Callable[[], float]) -> None:
        self._shunt_volts, self._seconds = watts / self._VOLTS * shunt_ohms, seconds
        self._registers = {self._ADC_CONFIG: 0xFB68, self._SHUNT_CAL: 0x1000, self._DEVICE_ID: 0x2281}
        self._pointer = 0
        self._cleared = 0.0

    def write(self, data: bytes) -> None:
        self._pointer = data[0]
        if len(data) == 3:
            self._registers[self._pointer] = value = int.from_bytes(data[1:], "big")
            if self._pointer == self._CONFIG and value & 0x4000:
                self._cleared = self._seconds()

    def read(self, count: int) -> bytes:
        # The meter knows neither ohms nor amperes: it scales its 312.5 nV steps by 4096 / SHUNT_CAL.
        current = self._shunt_volts / 312.5e-9 * 4096 / self._registers[self._SHUNT_CAL]
        value = self._registers.get(self._pointer, 0)
        if self._pointer == self._ENERGY and self._registers[self._ADC_CONFIG] >> 12 in (0xB, 0xF):
            value = int(current * self._VOLTS / 3.2 * (self._seconds() - self._cleared) / 16)
        elif self._pointer == self._DIAG_ALRT:
            value = 1 | (current >= 2**19) << 9
        return value.to_bytes(5 if self._pointer == self._ENERGY else 2, "big")[:count]
