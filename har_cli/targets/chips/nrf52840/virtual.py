"""The nRF52840's crystal, pins and UART set-up. What would leave a real chip silent stops this one."""

from collections.abc import Callable, Mapping

import unicorn

from har_cli.targets.descriptions import BAUD
from har_cli.targets.emulator.parts import I2cPart, VirtualChip
from har_cli.targets.emulator.processor import Processor

_FICR, _CLOCK, _NVMC, _P0, _BLOCK_BYTES = 0x10000000, 0x40000000, 0x4001E000, 0x50000000, 0x1000
_HFCLKSTART, _HFCLKSTARTED = _CLOCK, _CLOCK + 0x100
_STARTRX, _STARTTX, _ENABLE, _PSEL_TXD, _PSEL_RXD, _BAUDRATE = 0x000, 0x008, 0x500, 0x50C, 0x514, 0x524
_INTENSET, _RXDRDY, _UART_IRQ = 0x304, 1 << 2, 2
_PINS = 48


class Chip(VirtualChip):
    receives_asleep = True

    def __init__(
        self, processor: Processor, buses: Mapping[str, Mapping[int, I2cPart]], ready_pin: Callable[[], bool]
    ) -> None:
        super().__init__(processor, buses, ready_pin)
        self._registers: dict[int, int] = {}
        for base in (_CLOCK, _NVMC, _P0):
            processor.map(base, self._read, self._registers.__setitem__, size=_BLOCK_BYTES)
        # The factory's and the user's settings, as zeros: this is no silicon.
        processor.uc.mem_map(_FICR, 2 * _BLOCK_BYTES, unicorn.UC_PROT_READ)

    def _read(self, address: int) -> int:
        return self._registers.get(_HFCLKSTART if address == _HFCLKSTARTED else address, 0)

    def sleep(self, serial_port: str, registers: dict[int, int]) -> None:
        if not (registers.get(_INTENSET, 0) & _RXDRDY and self.processor.wakes_for(_UART_IRQ)):
            raise self.processor.crash("it sleeps, and the serial port cannot wake it")

    def check_serial_port(self, name: str, registers: dict[int, int]) -> None:
        pins = {registers.get(selector, _PINS) for selector in (_PSEL_TXD, _PSEL_RXD)}
        baud = registers.get(_BAUDRATE, 0) * 16e6 / 2**32
        if not self._read(_HFCLKSTARTED):
            raise self.processor.crash(f"{name} runs without the crystal")
        if len(pins) < 2 or max(pins) >= _PINS:
            raise self.processor.crash(f"{name} has no pins")
        if registers.get(_ENABLE) != 4 or abs(baud / BAUD - 1) > 0.02:
            raise self.processor.crash(f"{name} is not enabled at {BAUD:,} baud")
        if not (registers.get(_STARTRX) and registers.get(_STARTTX)):
            raise self.processor.crash(f"{name} was not started")
