"""The STM32L4's clocks, pins and I2C masters, from RM0351.

It is strict: what would leave a real chip silent (a clock left off, a pin in the wrong mode, too few flash
wait states, a wrong baud rate) stops the virtual one with the reason.
"""

from collections.abc import Callable, Mapping

import unicorn

from har_cli.targets.descriptions import BAUD
from har_cli.targets.emulator.parts import I2cPart, VirtualChip
from har_cli.targets.emulator.processor import PAGE, Processor

RCC, FLASH, GPIOA, UNIQUE_ID_PAGE = 0x40021000, 0x40022000, 0x48000000, 0x1FFF7400
_CR, _CFGR, _PLLCFGR, _AHB2ENR, _APB1ENR1, _APB2ENR = (RCC + at for at in (0, 8, 0xC, 0x4C, 0x58, 0x60))
_MODER, _OTYPER, _IDR, _AFRL = 0x00, 0x04, 0x10, 0x20
_INPUT, _ALTERNATE = 0, 2

# Clock enable register and bit, then pins, which are (port, pin) with port A as 0, and their function.
_WIRING = {
    "USART1": (_APB2ENR, 14, ((1, 6), (1, 7)), 7),
    "USART2": (_APB1ENR1, 17, ((0, 2), (0, 3)), 7),
    "I2C1": (_APB1ENR1, 21, ((1, 8), (1, 9)), 4),
    "I2C2": (_APB1ENR1, 22, ((1, 10), (1, 11)), 4),
}
_I2C = {"I2C1": (0x40005400, "meter"), "I2C2": (0x40005800, "sensor")}  # as i2c.c uses them
_READY_PORT, _READY_PIN = 3, 11  # PD11


class Chip(VirtualChip):
    def __init__(
        self, processor: Processor, buses: Mapping[str, Mapping[int, I2cPart]], ready_pin: Callable[[], bool]
    ) -> None:
        super().__init__(processor, buses, ready_pin)
        self._registers = {_CR: 0x63, _PLLCFGR: 0x1000, FLASH: 0x600}
        processor.map(RCC, self._get, self._write_clocks)
        processor.map(FLASH, self._get, self._registers.__setitem__)
        for port in range(4):
            self._registers[GPIOA + port * PAGE + _MODER] = (0xABFFFFFF, 0xFFFFFEBF, 0xFFFFFFFF)[min(port, 2)]
            processor.map(GPIOA + port * PAGE, self._read_pins, self._write_pins)
        for name, (base, bus) in _I2C.items():
            master = _I2cMaster(self, name, buses[bus])
            processor.map(base, master.read, master.write)
        processor.uc.mem_map(UNIQUE_ID_PAGE, PAGE, unicorn.UC_PROT_READ)  # zeros: this is no silicon

    def _get(self, address: int) -> int:
        return self._registers.get(address, 0)

    @property
    def clock_hz(self) -> int:
        pll = self._get(_PLLCFGR)
        source = {1: 4_000_000, 2: 16_000_000}.get(pll & 3, 0)
        from_pll = source // ((pll >> 4 & 7) + 1) * (pll >> 8 & 0x7F) // (2 * (pll >> 25 & 3) + 2)
        return (4_000_000, 16_000_000, 0, from_pll if pll >> 24 & 1 else 0)[self._get(_CFGR) >> 2 & 3]

    def _write_clocks(self, address: int, value: int) -> None:
        if address == _CR:  # HSI16 and the PLL are ready as soon as they are on
            value = value & ~(1 << 10 | 1 << 25) | (value >> 8 & 1) << 10 | (value >> 24 & 1) << 25
        elif address == _CFGR:
            ready = self._get(_CR) >> (1, 10, 17, 25)[value & 3] & 1
            value = value & ~0xC | ((value & 3) << 2 if ready else self._get(_CFGR) & 0xC)
        self._registers[address] = value
        if not 0 < self.clock_hz <= min(80, 16 * ((self._get(FLASH) & 7) + 1)) * 1_000_000:
            raise self.processor.crash(
                f"the chip or its flash latency does not allow a clock of {self.clock_hz:,} Hz"
            )

    def _port_of(self, address: int) -> int:
        port = (address - GPIOA) // PAGE
        if not self._get(_AHB2ENR) >> port & 1:
            raise self.processor.crash(f"GPIO{'ABCD'[port]} has no clock")
        return port

    def _mode(self, port: int, pin: int) -> int:
        return self._get(GPIOA + port * PAGE + _MODER) >> 2 * pin & 3

    def _read_pins(self, address: int) -> int:
        if (self._port_of(address), address % PAGE) == (_READY_PORT, _IDR):
            return (
                1 << _READY_PIN if self._mode(_READY_PORT, _READY_PIN) == _INPUT and self.ready_pin() else 0
            )
        return self._get(address)

    def _write_pins(self, address: int, value: int) -> None:
        self._port_of(address)
        self._registers[address] = value

    def check_wiring(self, peripheral: str) -> None:
        register, bit, pins, function = _WIRING[peripheral]
        if not self._get(register) >> bit & 1:
            raise self.processor.crash(f"{peripheral} has no clock")
        for port, pin in pins:
            base = GPIOA + port * PAGE
            selected = self._get(base + _AFRL + pin // 8 * 4) >> pin % 8 * 4 & 15
            open_drain = bool(self._get(base + _OTYPER) >> pin & 1)
            if (self._mode(port, pin), selected, open_drain) != (_ALTERNATE, function, peripheral in _I2C):
                raise self.processor.crash(f"pin P{'ABCD'[port]}{pin} is not set up for {peripheral}")

    def check_serial_port(self, name: str, registers: dict[int, int]) -> None:
        self.check_wiring(name)
        control, divider = registers.get(0x00, 0), registers.get(0x0C, 0)
        if control & 0b1101 != 0b1101 or divider < 16 or abs(self.clock_hz / divider / BAUD - 1) > 0.02:
            raise self.processor.crash(f"{name} is not enabled at {BAUD:,} baud")


class _I2cMaster:
    _CR1, _CR2, _ISR, _ICR, _RXDR, _TXDR = 0x00, 0x04, 0x18, 0x1C, 0x24, 0x28
    _TXE, _TXIS, _RXNE, _NACKF, _STOPF, _TC = 0x01, 0x02, 0x04, 0x10, 0x20, 0x40

    def __init__(self, chip: Chip, name: str, parts: Mapping[int, I2cPart]) -> None:
        self._chip, self._name, self._parts = chip, name, parts
        self._enabled = False
        self._flags = self._control = 0
        self._bytes = bytearray()

    def read(self, address: int) -> int:
        if address % PAGE == self._ISR:
            return self._flags | self._TXE
        if address % PAGE == self._RXDR and self._flags & self._RXNE:
            if len(self._bytes) == 1:
                self._end()
            return self._bytes.pop(0)
        return 0

    def write(self, address: int, value: int) -> None:
        offset = address % PAGE
        if offset == self._CR1:
            self._enabled, self._flags = bool(value & 1), 0
            if self._enabled:
                self._chip.check_wiring(self._name)
        elif offset == self._ICR:
            self._flags &= ~(value & (self._NACKF | self._STOPF))
        elif offset == self._CR2 and self._enabled and value >> 13 & 1:
            self._start(value)
        elif offset == self._TXDR and self._flags & self._TXIS:
            self._bytes.append(value & 0xFF)
            if len(self._bytes) == self._control >> 16 & 0xFF:
                self._parts[self._control >> 1 & 0x7F].write(bytes(self._bytes))
                self._end()

    def _start(self, control: int) -> None:
        self._control = control
        self._flags &= ~self._TC
        part = self._parts.get(control >> 1 & 0x7F)
        reading = control >> 10 & 1
        if part is None:
            self._flags |= self._NACKF | self._STOPF
        else:
            self._bytes = bytearray(part.read(control >> 16 & 0xFF) if reading else b"")
            self._flags |= self._RXNE if reading else self._TXIS

    def _end(self) -> None:
        automatic = self._control >> 25 & 1
        self._flags = self._flags & ~(self._TXIS | self._RXNE) | (self._STOPF if automatic else self._TC)
