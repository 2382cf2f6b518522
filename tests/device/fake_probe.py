"""A debug probe behind pyOCD's own interface, wired to an emulated STM32L4 or nRF52840.

pyOCD finds the core through the ROM table and runs its real flash algorithm on it. The flash controller is as
strict as the chip's: locked at first, programmed only where erased.
"""

import struct
from typing import ClassVar

import unicorn
from pyocd.board.board_ids import BOARD_ID_TO_INFO
from pyocd.probe.debug_probe import DebugProbe
from unicorn import arm_const as arm

FLASH, FLASH_BYTES, PAGE = 0x08000000, 0x100000, 2048
DHCSR, DCRSR, DCRDR, DEMCR, AIRCR = 0xE000EDF0, 0xE000EDF4, 0xE000EDF8, 0xE000EDFC, 0xE000ED0C
REGISTERS = [getattr(arm, f"UC_ARM_REG_{name}") for name in [*(f"R{n}" for n in range(13)), "SP", "LR", "PC"]]


def component(base, part, kind):
    """The identification registers of a CoreSight component of Arm's."""
    values = {0xFD0: 0x04, 0xFE0: part & 0xFF, 0xFE4: 0xB0 | part >> 8, 0xFE8: 0x0B}
    values |= {0xFF0: 0x0D, 0xFF4: kind << 4, 0xFF8: 0x05, 0xFFC: 0xB1}
    return {base + offset: value for offset, value in values.items()}


class Chip:
    start, controller, ram_bytes = FLASH, 0x40022000, 0x18000
    access_ports: ClassVar = {}  # registers of those after the first

    def __init__(self, device_id=0x10076415, on_start=None, stuck_at=None):
        self.on_start, self.stuck_at = on_start, stuck_at
        self.flash = bytearray(b"\x5a" * FLASH_BYTES)  # someone else's firmware
        self.halted, self.locked, self.control = False, True, 0
        self.words = component(0xE00FF000, 0x4C4, 1) | component(0xE000E000, 0x00C, 14)
        self.words |= {0xE00FF000: 0xFFF0F003, 0xE000ED00: 0x410FC241, 0xE0042000: device_id}
        self.uc = uc = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB | unicorn.UC_MODE_MCLASS)
        uc.mem_map(0x20000000, self.ram_bytes)
        uc.mem_map(0x1FFF7000, 0x1000)
        uc.mem_write(0x1FFF75E0, (1024).to_bytes(2, "little"))  # kilobytes of flash
        uc.mmio_map(self.start, FLASH_BYTES, self.read_flash, None, self.write_flash, None)
        uc.mmio_map(self.controller, 0x1000, self.read_controller, None, self.write_controller, None)
        uc.mmio_map(0xE0042000, 0x400, lambda *_: device_id, None, None, None)
        uc.hook_add(unicorn.UC_HOOK_INTR, lambda uc, number, data: uc.emu_stop())  # the closing breakpoint

    def read_flash(self, uc, offset, size, data):
        return int.from_bytes(self.flash[offset : offset + size], "little")

    def write_flash(self, uc, offset, size, value, data):
        if (
            self.control & 1
            and self.flash[offset : offset + size] == b"\xff" * size
            and offset != self.stuck_at
        ):
            self.flash[offset : offset + size] = value.to_bytes(size, "little")

    def read_controller(self, uc, offset, size, data):
        return {0x14: self.control | self.locked << 31, 0x20: 0xFFEFF8AA}.get(offset, 0)

    def write_controller(self, uc, offset, size, value, data):
        if offset == 0x08:
            self.locked &= value != 0xCDEF89AB
        elif offset == 0x14 and not self.locked:
            self.control, self.locked = value & 0xFFFF, bool(value >> 31)
            if value >> 16 & 1 and value & 2:
                start = (value >> 3 & 0x1FF) * PAGE
                self.flash[start : start + PAGE] = b"\xff" * PAGE

    def reset(self):
        self.halted = bool(self.words.get(DEMCR, 0) & 1)
        self.uc.reg_write(arm.UC_ARM_REG_PC, self.start)
        if not self.halted and self.on_start:
            self.on_start(bytes(self.flash))

    def read(self, address):
        if address == DHCSR:
            return 1 << 16 | self.halted << 17 | self.halted << 1 | 1
        if address >> 28 == 2:
            return int.from_bytes(self.uc.mem_read(address, 4), "little")
        return (
            self.read_flash(None, address - self.start, 4, None)
            if 0 <= address - self.start < FLASH_BYTES
            else self.words.get(address, 0)
        )

    def write(self, address, value, size):
        if address >> 28 == 2:
            self.uc.mem_write(address, value.to_bytes(4, "little")[address % 4 :][:size])
        elif address == DHCSR:
            resumes, self.halted = self.halted and not value & 2, bool(value & 2)
            pc = self.uc.reg_read(arm.UC_ARM_REG_PC)
            if resumes and pc >> 28 == 2:
                self.uc.emu_start(pc | 1, 0)
                self.halted = True
        elif address == DCRSR and value & 0x7F < len(REGISTERS):
            if value >> 16:
                self.uc.reg_write(REGISTERS[value & 0x7F], self.words[DCRDR])
            else:
                self.words[DCRDR] = self.uc.reg_read(REGISTERS[value])
        elif address == DCRSR and not value >> 16:
            self.words[DCRDR] = 1 << 24  # xPSR, with the Thumb bit
        elif address == AIRCR and value & 4:
            self.reset()
        else:
            self.words[address] = value


class Nrf52840(Chip):
    start, controller, ram_bytes = 0, 0x4001E000, 0x40000

    def __init__(self, part=0x52840, is_protected=False, **more):
        super().__init__(**more)
        self.words |= {0x10000100: part, 0x10000104: int.from_bytes(b"AAF0")}
        self.access_ports = {0x010000FC: 0x02880000, 0x0100000C: not is_protected}  # CTRL-AP
        self.uc.mem_map(0x10000000, 0x2000)
        self.uc.mem_write(0x10000010, struct.pack("<2I", 4096, 256))  # the size and number of pages
        self.uc.mem_map(0x40010000, 0x1000)  # the watchdog, which is off
        if is_protected:
            self.words = {}

    def read_controller(self, uc, offset, size, data):
        return {0x400: 1, 0x504: self.control}.get(offset, 0)

    def write_controller(self, uc, offset, size, value, data):
        if offset == 0x504:
            self.control = value
        elif offset == 0x508 and self.control == 2:
            self.flash[value : value + 4096] = b"\xff" * 4096


class FakeProbe(DebugProbe):
    attached = ()
    vendor_name, product_name = "Test", "Fake ST-LINK"
    supported_wire_protocols = (DebugProbe.Protocol.DEFAULT, DebugProbe.Protocol.SWD)
    wire_protocol = DebugProbe.Protocol.SWD
    capabilities = frozenset(
        {DebugProbe.Capability.MANAGED_AP_SELECTION, DebugProbe.Capability.MANAGED_DPBANKSEL}
    )
    unique_id, is_open, associated_board_info = "", False, None

    def __init__(self, unique_id, chip, board_id="0764", opening=lambda: None):
        super().__init__()
        self.unique_id, self.chip, self.opening = unique_id, chip, opening
        self.associated_board_info = BOARD_ID_TO_INFO.get(board_id)
        self.csw = self.tar = self.power = 0

    @classmethod
    def get_all_connected_probes(cls, unique_id=None, is_explicit=False):
        return list(cls.attached)

    def open(self):
        self.opening()
        self.is_open = True

    def close(self):
        self.is_open = False

    def connect(self, protocol=None):
        pass

    disconnect = flush = connect
    set_clock = connect

    def assert_reset(self, asserted):
        if not asserted:
            self.chip.reset()

    def is_reset_asserted(self):
        return False

    def read_dp(self, addr, now=True):
        value = {0x0: 0x2BA01477, 0x4: self.power | self.power << 1}.get(addr, 0)
        return value if now else lambda: value

    def write_dp(self, addr, data):
        if addr == 0x4:
            self.power = data & 0x50000000  # each request is acknowledged by the bit above it

    def step(self):
        address, size = self.tar, 1 << (self.csw & 7)
        self.tar += size * (self.csw >> 4 & 1)
        return address, size

    def read_ap(self, addr, now=True):
        registers = {0x00: self.csw | 0x40, 0x04: self.tar, 0xF8: 0xE00FF003, 0xFC: 0x24770011}
        registers |= self.chip.access_ports
        value = self.chip.read(self.step()[0] & ~3) if addr == 0x0C else registers.get(addr, 0)
        return value if now else lambda: value

    def write_ap(self, addr, data):
        if addr == 0x00:
            self.csw = data
        elif addr == 0x04:
            self.tar = data
        elif addr == 0x0C:
            address, size = self.step()
            self.chip.write(address, data, size)

    def read_ap_multiple(self, addr, count=1, now=True):
        values = [self.read_ap(addr) for _ in range(count)]
        return values if now else lambda: values

    def write_ap_multiple(self, addr, values):
        for value in values:
            self.write_ap(addr, value)
