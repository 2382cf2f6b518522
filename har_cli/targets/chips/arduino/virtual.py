"""The registers of `stand_in/Arduino.h`: a clock, and a motion sensor as a library presents it."""

import struct
from collections.abc import Callable, Mapping

from har_cli.targets.emulator.parts import I2cPart, VirtualChip, VirtualSensor
from har_cli.targets.emulator.processor import Processor

_BASE = 0x40000400
_MICROS, _ID, _MICRO_G, _MICRO_DPS, _RATE, _READY, _TAKE, _COUNTS = range(_BASE, _BASE + 32, 4)
_MILLIS, _DELAY_MS = _COUNTS + 24, _COUNTS + 28
_SETTINGS = struct.Struct("<3I")


class LibrarySensor(VirtualSensor):
    """Its `address` is the chip's WHO_AM_I, by which a library tells the revisions of a board apart."""

    def interrupt_pin(self) -> bool:
        return self.unread > 0

    def write(self, data: bytes) -> None:
        rate_hz, micro_g, micro_dps = _SETTINGS.unpack(data)
        self.start(rate_hz, micro_g / 1e6, micro_dps / 1e6)

    def read(self, count: int) -> bytes:
        return self.take_newest().astype("<i4").tobytes()[:count]


class Chip(VirtualChip):
    def __init__(
        self, processor: Processor, buses: Mapping[str, Mapping[int, I2cPart]], ready_pin: Callable[[], bool]
    ) -> None:
        super().__init__(processor, buses, ready_pin)
        self._sensors = buses["sensor"]
        self._registers = {_ID: next(iter(self._sensors), 0)}
        processor.map(_BASE, self._read, self._write)

    def _read(self, address: int) -> int:
        if per_second := {_MICROS: 1_000_000, _MILLIS: 1000}.get(address):
            return self.processor.counter.cycles * per_second // self.processor.clock_hz % 2**32
        return self.ready_pin() if address == _READY else self._registers.get(address, 0)

    def _write(self, address: int, value: int) -> None:
        registers = self._registers
        registers[address] = value
        if address == _DELAY_MS:
            self.processor.rest(value * self.processor.clock_hz // 1000)
        for sensor in self._sensors.values():
            if address == _RATE:
                sensor.write(_SETTINGS.pack(value, registers[_MICRO_G], registers[_MICRO_DPS]))
            elif address == _TAKE:
                counts = struct.unpack("<6I", sensor.read(24))
                registers.update(zip(range(_COUNTS, _COUNTS + 24, 4), counts, strict=True))
