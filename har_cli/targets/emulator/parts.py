"""What the virtual chips and sensors have in common, and the power meter."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from har_cli.targets.emulator import Motion
from har_cli.targets.emulator.processor import Processor


class Clocks(NamedTuple):
    core_hz: int
    pll: bool  # whether it runs


class SensorMode(NamedTuple):
    rate_hz: float
    gyroscope: bool  # whether it is powered
    saves_power: bool  # false at full performance


class I2cPart(ABC):
    address: int

    @abstractmethod
    def write(self, data: bytes) -> None: ...

    @abstractmethod
    def read(self, count: int) -> bytes: ...


class VirtualChip:
    """The base of the class `Chip` in a chip's `virtual.py`, which maps its registers into `processor`.

    `buses` has the parts on the "sensor" and the "meter" bus of `board.h`, by their addresses.
    """

    receives_asleep = False  # whether its serial port keeps the bytes that wake it

    def __init__(
        self, processor: Processor, buses: Mapping[str, Mapping[int, I2cPart]], ready_pin: Callable[[], bool]
    ) -> None:
        self.processor, self.ready_pin = processor, ready_pin
        self.bus_seconds = 0.0  # that the bytes on its I2C buses have taken
        self.before_clock_change: Callable[[], None] = lambda: None

    @property
    def clocks(self) -> Clocks:
        return Clocks(self.processor.clock_hz, pll=True)

    def sleep(self, serial_port: str, registers: dict[int, int]) -> None:
        """The core has stopped at WFI. Raise `processor.crash` unless the sensor and the port can wake it."""
        raise self.processor.crash("it waits for an interrupt, and this virtual chip has none")

    @property
    def alarm_at(self) -> int | None:
        """The cycle of the board's time at which a timer will next wake it."""
        return None

    def wake(self, by_serial_port: str | None) -> None:
        """By a byte on that port, or else by the sensor's pin or its timer."""

    def check_serial_port(self, name: str, registers: dict[int, int]) -> None:
        """Raise `processor.crash` if a real port would be silent. `registers` are by their offsets."""


class VirtualSensor(I2cPart):
    """The base of the class `Sensor` in a sensor's `virtual.py`, which adds the registers.

    From each `start` it plays `motion`, once or round and round. `now` is the board's clock, in cycles.
    """

    def __init__(self, motion: Motion, clock_hz: int, now: Callable[[], int], loop: bool) -> None:
        self._motion, self._clock_hz, self._now, self._loop = motion, clock_hz, now, loop
        self.reset()

    @abstractmethod
    def interrupt_pin(self) -> bool: ...

    @property
    def mode(self) -> SensorMode | None:
        """What its current depends on. Only a sensor with a FIFO need say."""
        return None

    def reset(self) -> None:
        self._samples = np.zeros((0, 6), "<i2")
        self._started = self._period = self._taken = 0

    def start(self, rate_hz: float, g_per_count: float, dps_per_count: float = np.inf) -> None:
        counts = np.rint(self._motion(rate_hz) / np.repeat([dps_per_count, g_per_count], 3))
        self._samples = counts.clip(-32768, 32767).astype("<i2")
        self._started, self._period, self._taken = self._now(), int(self._clock_hz // rate_hz), 0

    def _made(self) -> int:
        made = (self._now() - self._started) // self._period if self._period else 0
        return made if self._loop else min(made, len(self._samples))

    @property
    def unread(self) -> int:
        return self._made() - self._taken

    def take_newest(self) -> np.ndarray:
        """int16 [6], in the order of `Motion`. The unread samples before it are lost."""
        self._taken = self._made()
        return self._samples[(self._taken - 1) % len(self._samples)]

    def take_oldest(self, most: int) -> np.ndarray:
        """int16 [sample, 6], as from a FIFO."""
        first, self._taken = self._taken, self._taken + min(most, self.unread)
        return self._samples.take(np.arange(first, self._taken) % max(len(self._samples), 1), axis=0)

    @property
    def has_played_all(self) -> bool:
        return not self._loop and self._made() == len(self._samples)

    @property
    def has_ended(self) -> bool:
        return not self._loop and 0 < len(self._samples) == self._taken

    @property
    def next_sample_at(self) -> int | None:
        return self._started + (self._made() + 1) * self._period if self._period else None


class Ina228(I2cPart):
    """A meter on a 3.3 V supply from which the board draws constant power."""

    address = 0x40
    _VOLTS, _MOST_SHUNT_VOLTS = 3.3, 0.16384
    _CONFIG, _ADC_CONFIG, _SHUNT_CAL, _ENERGY, _DIAG_ALRT, _DEVICE_ID = 0x00, 0x01, 0x02, 0x09, 0x0B, 0x3F

    def __init__(self, shunt_ohms: float, watts: float, seconds: Callable[[], float]) -> None:
        self._shunt_volts = min(watts / self._VOLTS * shunt_ohms, self._MOST_SHUNT_VOLTS)
        self._seconds = seconds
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
            value = 1 | 1 << 9 if current >= 2**19 else 1  # bit 9 says that the arithmetic overflowed
        return value.to_bytes(5 if self._pointer == self._ENERGY else 2, "big")[:count]
