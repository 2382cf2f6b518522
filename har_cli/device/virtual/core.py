"""A Cortex-M4F in Unicorn, counting cycles: flash, RAM and the core's own registers."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from dataclasses import astuple
from typing import Any

import unicorn
from unicorn import arm_const
from unicorn.unicorn_py3.unicorn import uc_hook_h, uclib

from har_cli.device.virtual import hooks
from har_cli.device.virtual.timing import block_cost
from har_cli.errors import HarError
from har_cli.export.boards import Board
from har_cli.export.elf import Image
from har_cli.shutdown import signals_deferred

PAGE = 0x400
_DWT, _SYSTEM_CONTROL = 0xE0001000, 0xE000EC00
_DWT_CTRL, DWT_CYCCNT, _DEMCR = 0xE0001000, 0xE0001004, 0xE000EDFC
_TRCENA = 1 << 24


class Crashed(HarError):
    pass


class Core:
    def __init__(self, image: Image, board: Board) -> None:
        self.image = image
        uc: Any = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB | unicorn.UC_MODE_MCLASS)
        self.uc = uc  # untyped: Unicorn declares the methods of its Python 2 binding
        uc.ctl_set_cpu_model(arm_const.UC_CPU_ARM_CORTEX_M4)
        uc.ctl_set_tcg_buffer_size(32 << 20)
        self._error: Exception | None = None
        self._registers: dict[int, int] = {}
        self._kept: list[Any] = []  # callbacks that Unicorn holds pointers to

        flash = range(image.start, image.start + -(-len(image.flash) // PAGE) * PAGE)
        uc.mem_map(flash.start, len(flash), unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC)
        uc.mem_write(flash.start, image.flash)
        uc.mem_map(board.ram.start, board.ram.bytes, unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE)
        uc.mem_write(board.ram.start, b"\xcd" * board.ram.bytes)  # real RAM does not start as zeros

        # Unicorn checks every store for self-modifying code, slowly, unless its page is known not to execute.
        def translate(uc: unicorn.Uc, address: int, access: int, entry: Any, data: None) -> bool:
            entry.paddr = address
            entry.perms = (
                unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE | unicorn.UC_PROT_EXEC * (address in flash)
            )
            return True

        uc.ctl_set_tlb_mode(unicorn.UC_TLB_VIRTUAL)
        uc.hook_add(unicorn.UC_HOOK_TLB_FILL, translate)

        self._costs = (hooks.Cost * (len(flash) // 2))()
        self.counter = hooks.Counter(
            costs=ctypes.addressof(self._costs) - flash.start // 2 * ctypes.sizeof(hooks.Cost),
            learn=hooks.Learn(self._guarded(self._learn)),
            stop=ctypes.cast(uclib.uc_emu_stop, ctypes.c_void_p),
        )
        everywhere = ctypes.c_uint64(1), ctypes.c_uint64(0)
        callback = hooks.address_of("count_block"), ctypes.byref(self.counter)
        _check(
            uclib.uc_hook_add(
                uc._uch, ctypes.byref(uc_hook_h()), unicorn.UC_HOOK_BLOCK, *callback, *everywhere
            )
        )

        for page in (_DWT, _SYSTEM_CONTROL):
            self.map(page, self._read_own, self._registers.__setitem__)
        uc.reg_write(arm_const.UC_ARM_REG_SP, int.from_bytes(image.flash[:4], "little"))
        self._pc = int.from_bytes(image.flash[4:8], "little")

    def _guarded(self, function: Callable[..., Any]) -> Callable[..., int]:
        """ctypes would print and drop a callback's exception. `run` raises it instead."""

        def call(*arguments: int) -> int:
            try:
                return function(*arguments) or 0
            except Exception as error:
                self._error = self._error or error
                self.pause()
                return 0

        return call

    def _learn(self, address: int, size: int) -> None:
        cost = block_cost(self.image.read(address, size), address)
        self._costs[(address - self.image.start) // 2] = hooks.Cost(*astuple(cost))

    def cycles_of(self, address: int) -> int:
        """Of the block at this address, once it has run."""
        return self._costs[(address - self.image.start) // 2].cycles

    def _read_own(self, address: int) -> int:
        if address == DWT_CYCCNT:
            counting = self._registers.get(_DWT_CTRL, 0) & 1 and self._registers.get(_DEMCR, 0) & _TRCENA
            return self.counter.cycles & 0xFFFFFFFF if counting else 0
        return self._registers.get(address, 0)

    def map(
        self,
        base: int,
        read: Callable[[int], int],
        write: Callable[[int, int], None],
        receiver: hooks.Receiver | None = None,
    ) -> None:
        """Put a page of registers at `base`. With `receiver`, bytes queued there are read without Python."""
        receiver = receiver or hooks.Receiver()
        receiver.otherwise = hooks.Read(self._guarded(lambda offset: read(base + offset)))
        store = self._guarded(write)
        writer = _Write(lambda uc, offset, size, value: store(base + offset, value))
        self._kept += [receiver, writer]
        reader = hooks.address_of("read_uart"), ctypes.byref(receiver)
        _check(uclib.uc_mmio_map(self.uc._uch, base, PAGE, *reader, writer, None))

    def pause(self) -> None:
        """From a callback: stop `run` at the end of this block."""
        self.counter.deadline = 0

    def run(self, cycles: int) -> None:
        """Run until a callback pauses it, or for about this many cycles."""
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


_Write = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_uint64, ctypes.c_uint, ctypes.c_uint64)


def _check(status: int) -> None:
    if status != unicorn.UC_ERR_OK:
        raise unicorn.UcError(status)
