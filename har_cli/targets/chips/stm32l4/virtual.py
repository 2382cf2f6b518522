"""The STM32L4's clocks, pins, I2C masters, wake-up timer and Stop 2, from RM0351.

It is strict: what would leave a real chip silent (a clock left off, a pin in the wrong mode, too few flash
wait states, a wrong baud rate) stops the virtual one with the reason.
"""

from collections.abc import Callable, Mapping

import unicorn

from har_cli.targets.descriptions import BAUD
from har_cli.targets.emulator.parts import Clocks, I2cPart, VirtualChip
from har_cli.targets.emulator.processor import PAGE, Processor

RCC, FLASH, GPIOA, UNIQUE_ID_PAGE = 0x40021000, 0x40022000, 0x48000000, 0x1FFF7400
_CR, _CFGR, _PLLCFGR, _AHB2ENR, _APB1ENR1, _APB2ENR = (RCC + at for at in (0, 8, 0xC, 0x4C, 0x58, 0x60))
PWR, SYSCFG, EXTI = 0x40007000, 0x40010000, 0x40010400
_AHB1ENR, _CCIPR, _BDCR, _CSR = (RCC + at for at in (0x48, 0x88, 0x90, 0x94))
RTC, DMA1, _EXTICR1 = 0x40002800, 0x40020000, SYSCFG + 8
_CCR5, _CNDTR5, _CPAR5, _CMAR5, _CSELR = (DMA1 + at for at in (0x58, 0x5C, 0x60, 0x64, 0xA8))
_LSI_HZ, _TIMER_LINE, _TIMER_IRQ = 32_000, 20, 3
_IMR1, _RTSR1, _FTSR1, _PR1 = (EXTI + at for at in (0, 8, 0xC, 0x14))
_AHB_DIVIDERS = (1,) * 8 + (2, 4, 8, 16, 64, 128, 256, 512)
_I2C_BYTE_SECONDS = 9 / 400_000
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
        for base in (PWR, SYSCFG, EXTI, DMA1):
            processor.map(base, self._get, self._write_if_clocked)
        self._timer = _Timer(processor, self._timer_is_writable)
        processor.map(RTC, self._timer.read, self._timer.write)
        self._masters = {base: _I2cMaster(self, name, buses[bus]) for name, (base, bus) in _I2C.items()}
        for base, master in self._masters.items():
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

    @property
    def clocks(self) -> Clocks:
        divider = _AHB_DIVIDERS[self._get(_CFGR) >> 4 & 15]
        return Clocks(self.clock_hz // divider, pll=bool(self._get(_CR) >> 24 & 1))

    def _write_if_clocked(self, address: int, value: int) -> None:
        gates = {PWR: self._get(_APB1ENR1) >> 28, SYSCFG: self._get(_APB2ENR), DMA1: self._get(_AHB1ENR)}
        if gates.get(address - address % PAGE, 1) & 1:  # without its clock, a peripheral ignores writes
            self._registers[address] = self._get(_PR1) & ~value if address == _PR1 else value

    def take_by_dma(self, source: int, data: bytes) -> None:
        """What I2C2 has received goes to memory through channel 5 of DMA1, whose request 3 it is."""
        channel = [self._get(register) for register in (_CCR5, _CPAR5, _CNDTR5)]
        if channel != [0x81, source, len(data)] or self._get(_CSELR) >> 16 & 15 != 3:
            raise self.processor.crash("DMA is not set up for the sensor's bus")
        self.processor.uc.mem_write(self._get(_CMAR5), data)
        self._registers[_CNDTR5] = 0

    def _timer_is_writable(self) -> bool:
        return bool(self._get(PWR) >> 8 & self._get(_CSR) & 1) and self._get(_BDCR) == 0x8200

    def _is_armed(self, line: int, edge_register: int, interrupt: int) -> bool:
        armed = (self._get(_IMR1) & self._get(edge_register) & ~self._get(_PR1)) >> line & 1
        return bool(armed) and self.processor.wakes_for(interrupt)

    def _wakes_for(self, port: int, pin: int, edge_register: int) -> bool:
        selected = self._get(_EXTICR1 + pin // 4 * 4) >> pin % 4 * 4 & 7
        interrupt = 6 + pin if pin < 5 else 23 if pin < 10 else 40
        return selected == port and self._is_armed(pin, edge_register, interrupt)

    @property
    def alarm_at(self) -> int | None:
        return self._timer.next_at if self._is_armed(_TIMER_LINE, _RTSR1, _TIMER_IRQ) else None

    def sleep(self, serial_port: str, registers: dict[int, int]) -> None:
        if self._get(PWR) & 7 != 2 or not self.processor.sleeps_deeply:
            raise self.processor.crash("it sleeps in another mode than Stop 2")
        if registers.get(0x00, 0) & 1 or any(master.enabled for master in self._masters.values()):
            raise self.processor.crash("the USART and the I2C masters must be off in Stop 2")
        if not self._wakes_for(_READY_PORT, _READY_PIN, _RTSR1) or self.ready_pin():
            raise self.processor.crash("it sleeps, and the sensor's pin cannot wake it")
        if not self._wakes_for(*_WIRING[serial_port][2][1], _FTSR1):
            raise self.processor.crash("it sleeps, and the serial port cannot wake it")

    def wake(self, by_serial_port: str | None) -> None:
        lines = self.ready_pin() << _READY_PIN | self._timer.has_fired << _TIMER_LINE
        if by_serial_port:
            lines |= 1 << _WIRING[by_serial_port][2][1][1]
        self._registers[_PR1] = self._get(_PR1) | lines
        on_hsi16 = self._get(_CFGR) >> 15 & 1  # or else on MSI. Stop 2 has turned the others off
        self._registers[_CR] = self._get(_CR) & ~(3 << 24 | 5 << 8) | (5 << 8 if on_hsi16 else 0)
        self._registers[_CFGR] = self._get(_CFGR) & ~0xF | (0b0101 if on_hsi16 else 0)

    def _write_clocks(self, address: int, value: int) -> None:
        if address in (_CR, _CFGR):
            self.before_clock_change()
        if address == _CR:  # HSI16 and the PLL are ready as soon as they are on
            value = value & ~(1 << 10 | 1 << 25) | (value >> 8 & 1) << 10 | (value >> 24 & 1) << 25
        elif address == _CFGR:
            ready = self._get(_CR) >> (1, 10, 17, 25)[value & 3] & 1
            value = value & ~0xC | ((value & 3) << 2 if ready else self._get(_CFGR) & 0xC)
        elif address == _CSR:  # and so is LSI
            value = value & ~2 | (value & 1) << 1
        elif address == _BDCR and value >> 16 & 1:
            self._timer.reset()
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
        source = self._get(_CCIPR) >> (0 if name == "USART1" else 2) & 3
        clock_hz = (self.clocks.core_hz, self.clock_hz, 16_000_000, 32_768)[source]
        if control & 0b1101 != 0b1101 or divider < 16 or abs(clock_hz / divider / BAUD - 1) > 0.02:
            raise self.processor.crash(f"{name} is not enabled at {BAUD:,} baud")


class _Timer:
    """The RTC's wake-up timer. It runs only from LSI / 16, and only if it was set up in the right order."""

    _CR, _ISR, _WUTR, _WPR = (RTC + at for at in (0x08, 0x0C, 0x14, 0x24))
    _WUTWF, _WUTF, _INTERRUPTING = 1 << 2, 1 << 10, 1 << 10 | 1 << 14

    def __init__(self, processor: Processor, is_writable: Callable[[], bool]) -> None:
        self._processor, self._is_writable = processor, is_writable
        self.reset()

    def reset(self) -> None:
        self._keys, self._ticks, self._period = (0, 0), 0x10000, 0
        self.next_at: int | None = None  # the cycle at which its flag is set, or was

    @property
    def has_fired(self) -> bool:
        return self.next_at is not None and self._processor.counter.cycles >= self.next_at

    def read(self, address: int) -> int:
        flags = (self._WUTF if self.has_fired else 0) | (0 if self._period else self._WUTWF)
        return flags if address == self._ISR else 0

    def write(self, address: int, value: int) -> None:
        now, is_unlocked = self._processor.counter.cycles, self._keys == (0xCA, 0x53)
        if not self._is_writable():
            return
        if address == self._WPR:
            self._keys = self._keys[1], value
        elif address == self._ISR and self.next_at and self.has_fired and not value & self._WUTF:
            self.next_at += ((now - self.next_at) // self._period + 1) * self._period
        elif address == self._WUTR and is_unlocked and not self._period:
            self._ticks = (value & 0xFFFF) + 1
        elif address == self._CR and is_unlocked and value == self._INTERRUPTING:
            self._period = self._ticks * 16 * self._processor.clock_hz // _LSI_HZ
            self.next_at = now + self._period


class _I2cMaster:
    _CR1, _CR2, _ISR, _ICR, _RXDR, _TXDR = 0x00, 0x04, 0x18, 0x1C, 0x24, 0x28
    _TXE, _TXIS, _RXNE, _NACKF, _STOPF, _TC = 0x01, 0x02, 0x04, 0x10, 0x20, 0x40

    def __init__(self, chip: Chip, name: str, parts: Mapping[int, I2cPart]) -> None:
        self._chip, self._name, self._parts = chip, name, parts
        self.enabled = self._uses_dma = False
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
            self.enabled, self._uses_dma = bool(value & 1), bool(value >> 15 & 1)
            if not self.enabled:
                self._flags = 0
            else:
                self._chip.check_wiring(self._name)
        elif offset == self._ICR:
            self._flags &= ~(value & (self._NACKF | self._STOPF))
        elif offset == self._CR2 and self.enabled and value >> 13 & 1:
            self._start(value)
        elif offset == self._TXDR and self._flags & self._TXIS:
            self._bytes.append(value & 0xFF)
            if len(self._bytes) == self._control >> 16 & 0xFF:
                self._parts[self._control >> 1 & 0x7F].write(bytes(self._bytes))
                self._end()

    def _start(self, control: int) -> None:
        if self._chip.clocks.core_hz <= 300_000:
            raise self._chip.processor.crash(f"the bus clock of {self._name} is too slow for 400 kHz")
        self._control = control
        self._chip.bus_seconds += (1 + (control >> 16 & 0xFF)) * _I2C_BYTE_SECONDS  # with the address
        self._flags &= ~self._TC
        part = self._parts.get(control >> 1 & 0x7F)
        reading = control >> 10 & 1
        if part is None:
            self._flags |= self._NACKF | self._STOPF
        else:
            self._bytes = bytearray(part.read(control >> 16 & 0xFF) if reading else b"")
            self._flags |= self._RXNE if reading else self._TXIS
            if reading and self._uses_dma:
                self._chip.take_by_dma(_I2C[self._name][0] + self._RXDR, bytes(self._bytes))
                self._end()

    def _end(self) -> None:
        automatic = self._control >> 25 & 1
        self._flags = self._flags & ~(self._TXIS | self._RXNE) | (self._STOPF if automatic else self._TC)
