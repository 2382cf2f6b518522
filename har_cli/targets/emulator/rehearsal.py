"""Finding out which memory each instruction of a block is about to use.

A hook on every access would make the emulator several times slower. A load in compiled code reads either
constants or variables, so each block is rehearsed once, on a copy of the processor, before it first runs.
"""

from contextlib import suppress
from typing import Any

import unicorn
from unicorn import arm_const

_REGISTERS = [getattr(arm_const, f"UC_ARM_REG_R{number}") for number in range(15)]
_REGISTERS.append(arm_const.UC_ARM_REG_XPSR)


class Rehearsal:
    def __init__(self, original: Any, flash: range, ram: range) -> None:
        self._original, self._ram = original, ram
        self._accesses: dict[int, int] = {}
        self._blocks = 0
        copy: Any = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
        self._copy = copy  # untyped, as in Processor
        self._copy.ctl_set_cpu_model(original.ctl_get_cpu_model())
        self._copy.ctl_set_tcg_buffer_size(8 << 20)
        self._copy.mem_map(flash.start, len(flash))
        self._copy.mem_write(flash.start, bytes(original.mem_read(flash.start, len(flash))))
        self._copy.mem_map(ram.start, len(ram))
        self._copy.hook_add(unicorn.UC_HOOK_MEM_READ | unicorn.UC_HOOK_MEM_WRITE, self._on_access)
        self._copy.hook_add(unicorn.UC_HOOK_BLOCK, self._on_block)

    def _on_access(self, uc: Any, access: int, address: int, size: int, value: int, data: None) -> None:
        self._accesses.setdefault(uc.reg_read(arm_const.UC_ARM_REG_PC), address)

    def _on_block(self, uc: Any, address: int, size: int, data: None) -> None:
        self._blocks += 1
        if self._blocks > 1:
            uc.emu_stop()

    def accesses(self, block: int) -> dict[int, int]:
        """The address that each load and store of the block will use, by the instruction's address."""
        self._accesses, self._blocks = {}, 0
        self._copy.mem_write(self._ram.start, bytes(self._original.mem_read(self._ram.start, len(self._ram))))
        for register in _REGISTERS:
            self._copy.reg_write(register, self._original.reg_read(register))
        with suppress(unicorn.UcError):  # the copy has no peripherals, so it ends at the first one
            self._copy.emu_start(block | 1, 0)
        return self._accesses
