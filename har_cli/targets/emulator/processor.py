"""A Cortex-M core in Unicorn, counting cycles: flash, RAM and the core's own registers.

Unicorn's binding wraps every callback in Python. The compiled hooks therefore go straight to its C library,
through the private `uclib` and `_uch`. A test holds them equal to the public callbacks.
"""

import ctypes
from collections.abc import Callable
from typing import Any

import numpy as np
import unicorn
from unicorn import arm_const
from unicorn.unicorn_py3.unicorn import uclib

from har_cli.errors import HarError
from har_cli.shutdown import signals_deferred
from har_cli.targets.descriptions import Board, Core
from har_cli.targets.elf import Image
from har_cli.targets.emulator import hooks
from har_cli.targets.emulator.rehearsal import Rehearsal
from har_cli.targets.folders import module_of

PAGE = 0x400
_DWT, _SYSTEM_CONTROL = 0xE0001000, 0xE000EC00
_DWT_CTRL, DWT_CYCCNT, _DEMCR = 0xE0001000, 0xE0001004, 0xE000EDFC
_NVIC, _NVIC_ISER, _SCR = 0xE000E000, 0xE000E100, 0xE000ED10
_TRCENA = 1 << 24
_READ_WRITE = unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE


class Crashed(HarError):
    pass


def _check(status: int) -> None:
    if status != unicorn.UC_ERR_OK:
        raise unicorn.UcError(status)


def _address(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0


class Processor:
    def __init__(self, image: Image, board: Board) -> None:
        self.image, self.clock_hz = image, board.clock_hz
        self.timing = module_of("core", board.core, "timing")
        # Not UC_MODE_MCLASS, with which Unicorn runs a Cortex-M33 whatever model it is given.
        uc: Any = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
        self.uc = uc  # untyped: Unicorn declares the methods of its Python 2 binding
        if not hasattr(arm_const, model := Core.named(board.core).emulator_cpu):
            raise HarError(f"Unicorn has no {model}. Correct emulator_cpu in {board.core}/core.toml.")
        uc.ctl_set_cpu_model(getattr(arm_const, model))
        uc.ctl_set_tcg_buffer_size(32 << 20)
        self.rested_cycles = 0
        self._error: Exception | None = None
        self._registers: dict[int, int] = {}
        self._kept: list[Any] = []  # what Unicorn holds pointers to

        flash = range(image.start, image.start + -(-len(image.flash) // PAGE) * PAGE)
        uc.mem_map(flash.start, len(flash), unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC)
        uc.mem_write(flash.start, image.flash)
        uc.mem_map(board.ram.start, board.ram.bytes, _READ_WRITE)
        uc.mem_write(board.ram.start, b"\xcd" * board.ram.bytes)  # real RAM does not start as zeros

        # Unicorn checks every store for self-modifying code, slowly, unless its page is known not to execute.
        def translate(uc: unicorn.Uc, address: int, access: int, entry: Any, data: None) -> bool:
            entry.paddr = address
            entry.perms = unicorn.UC_PROT_ALL if address in flash else _READ_WRITE
            return True

        uc.ctl_set_tlb_mode(unicorn.UC_TLB_VIRTUAL)
        uc.hook_add(unicorn.UC_HOOK_TLB_FILL, translate)

        self.rehearsal = Rehearsal(uc, flash, range(board.ram.start, board.ram.start + board.ram.bytes))
        self._costs = np.zeros(len(flash) // 2, hooks.COST)
        self.counter = hooks.Counter(
            costs=self._costs.ctypes.data - flash.start // 2 * hooks.COST.itemsize,
            learn=self._callback(self._learn),
            stop=_address(uclib.uc_emu_stop),
        )
        self._count_blocks()
        for page in (_DWT, _SYSTEM_CONTROL):
            self.map(page, self._read_core_register, self._registers.__setitem__)
        self.map(_NVIC, self._read_core_register, self._set_bits)
        uc.reg_write(arm_const.UC_ARM_REG_SP, int.from_bytes(image.flash[:4], "little"))
        self._pc = int.from_bytes(image.flash[4:8], "little")

    def _count_blocks(self) -> None:
        hook = ctypes.c_void_p(hooks.count_block.address), ctypes.byref(self.counter)
        handle, everywhere = ctypes.byref(ctypes.c_size_t()), (ctypes.c_uint64(1), ctypes.c_uint64(0))
        _check(uclib.uc_hook_add(self.uc._uch, handle, unicorn.UC_HOOK_BLOCK, *hook, *everywhere))

    def _callback(self, function: Callable[..., Any]) -> int:
        """The address of `function` for C. ctypes would print and drop its exception; `run` raises it."""

        def call(*arguments: int) -> int:
            try:
                return function(*arguments) or 0
            except Exception as error:
                self._error = self._error or error
                self.pause()
                return 0

        self._kept.append(hooks.Callback(call))
        return _address(self._kept[-1])

    def _learn(self, address: int, size: int) -> None:
        cost = self.timing.block_cost(
            self.image.read(address, size), address, self.rehearsal.accesses(address)
        )
        self._costs[(address - self.image.start) // 2] = cost

    def cycles_of(self, address: int) -> int:
        """Of the block at this address, once it has run."""
        return self._costs.item((address - self.image.start) // 2)[1]

    def _read_core_register(self, address: int) -> int:
        if address == DWT_CYCCNT:
            counting = self._registers.get(_DWT_CTRL, 0) & 1 and self._registers.get(_DEMCR, 0) & _TRCENA
            return (self.counter.cycles - self.rested_cycles) & 0xFFFFFFFF if counting else 0
        return self._registers.get(address, 0)

    def _set_bits(self, address: int, value: int) -> None:
        self._registers[address] = self._registers.get(address, 0) | value

    def wakes_for(self, interrupt: int) -> bool:
        """Whether it ends a WFI. Handlers are not emulated, so PRIMASK must keep them from running."""
        enabled = self._registers.get(_NVIC_ISER + interrupt // 32 * 4, 0) >> interrupt % 32 & 1
        return bool(enabled and self.uc.reg_read(arm_const.UC_ARM_REG_PRIMASK))

    @property
    def sleeps_deeply(self) -> bool:
        return bool(self._registers.get(_SCR, 0) & 4)

    def rest(self, cycles: int) -> None:
        """Let time pass with the core's clock stopped, and so with its cycle counter stopped too."""
        self.counter.cycles += cycles
        self.rested_cycles += cycles

    @property
    def is_at_wfi(self) -> bool:
        """After `run`: nothing else stops the emulator before its deadline."""
        return self.counter.cycles < self.counter.deadline

    def map(
        self,
        base: int,
        read: Callable[[int], int],
        write: Callable[[int, int], None],
        line: hooks.Line | None = None,
        size: int = PAGE,
    ) -> None:
        """Put registers at `base`. With `line`, a serial port's bytes pass without Python."""
        line = line or hooks.Line()
        line.other_read = self._callback(lambda offset, size: read(base + offset))
        line.other_write = self._callback(lambda offset, value: write(base + offset, value))
        self._kept.append(line)
        reader, writer, state = hooks.read_register.address, hooks.write_register.address, ctypes.byref(line)
        _check(uclib.uc_mmio_map(self.uc._uch, base, size, reader, state, writer, state))

    def pause(self) -> None:
        """From a callback: stop `run` at the end of this block."""
        self.counter.deadline = 0

    def run(self, cycles: int) -> None:
        """Run until a callback pauses it or it reaches WFI, or for about this many cycles."""
        self.counter.deadline = self.counter.cycles + cycles
        # Ctrl-C would be raised on entry to a callback, where ctypes drops it and makes up a return value.
        with signals_deferred():
            try:
                self.uc.emu_start(self._pc | 1, self.image.start + 4)  # the vector table is never reached
            except unicorn.UcError as error:
                self._error = self._error or self.crash(str(error).split(" (")[0].lower())
            self._pc = self.uc.reg_read(arm_const.UC_ARM_REG_PC)
        if self._error:
            raise self._error

    def crash(self, cause: str) -> Crashed:
        pc = self.uc.reg_read(arm_const.UC_ARM_REG_PC)
        place = f"in {name}() " if (name := self.image.function_at(pc)) else ""
        return Crashed(
            f"The firmware crashed on the virtual board {place}near {pc:#010x}: {cause}. "
            "If the board's sources are your own, look there first."
        )
