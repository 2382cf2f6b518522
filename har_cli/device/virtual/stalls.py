"""The cycles that the zero-wait count leaves out: flash wait states, and unaligned accesses.

This follows every instruction fetch and data access in Python, so it is run on a few windows only.

The model assumes that a 32-byte cache line fills 8 bytes at a time, and it ignores the core's own three-word
prefetch. Table look-ups depend on the data, so the result moves a little with the windows that are chosen.
"""

import re
from collections import OrderedDict
from functools import cache

import numpy as np
import unicorn
from unicorn.arm_const import UC_ARM_REG_EPSR

from har_cli.device.link import Link
from har_cli.device.replay import Replay
from har_cli.device.virtual.board import VirtualBoard
from har_cli.errors import HarError
from har_cli.export.firmware import Firmware
from har_cli.targets.descriptions import FlashTiming
from har_cli.targets.emulator.processor import DWT_CYCCNT

_ROW = 8  # bytes in one read of the flash
_ROWS_A_LINE = 4
_THUMB = 1 << 24
_IT_REACH = 14  # bytes
_CLASSIFY = re.compile(r"har\w*_classify(_with_confidence)?(_in)?")


class _Cache:
    """Fully associative; the line used longest ago goes first. A line fills one row at a time."""

    def __init__(self, size: int) -> None:
        self._most = size // (_ROW * _ROWS_A_LINE)
        self._lines: OrderedDict[int, set[int]] = OrderedDict()

    def __contains__(self, row: int) -> bool:
        return row in self._lines.get(row // _ROWS_A_LINE, ())

    def use(self, row: int) -> bool:
        """Whether it was there. It is now."""
        rows = self._lines.setdefault(row // _ROWS_A_LINE, set())
        self._lines.move_to_end(row // _ROWS_A_LINE)
        if len(self._lines) > self._most:
            self._lines.popitem(last=False)
        hit = row in rows
        rows.add(row)
        return hit


class FlashModel:
    """The STM32L4's flash accelerator (RM0351, §3.3.4): two caches, and a prefetch of the next code row."""

    def __init__(self, timing: FlashTiming) -> None:
        self.code_stalls = self.data_stalls = 0.0
        self._waits = timing.wait_states
        self._code, self._data = _Cache(timing.code_cache_bytes), _Cache(timing.data_cache_bytes)
        self._now = self._free_at = 0.0  # the flash reads one row at a time
        self._row = -1
        self._prefetched = (-1, 0.0)  # the row, and when it can be used

    def _read(self) -> float:
        """Start reading a row as soon as the flash is free. Returns when it can be used."""
        usable = max(self._now, self._free_at) + self._waits
        self._free_at = usable + 1
        return usable

    def execute(self, address: int, size: int, cycles: int) -> None:
        """Straight-line code, whose zero-wait cycles are taken to be spread evenly over its bytes."""
        for row in range(address // _ROW, (address + size - 1) // _ROW + 1):
            if row != self._row:
                self._row = row
                if not self._code.use(row):
                    usable = self._prefetched[1] if self._prefetched[0] == row else self._read()
                    self.code_stalls += max(usable - self._now, 0)
                    self._now = max(usable, self._now)
                if row + 1 not in self._code and self._prefetched[0] != row + 1:
                    self._prefetched = row + 1, self._read()
            self._now += cycles * (min(address + size, (row + 1) * _ROW) - max(address, row * _ROW)) / size

    def load(self, address: int, size: int) -> None:
        for row in range(address // _ROW, (address + size - 1) // _ROW + 1):
            if not self._data.use(row):
                usable = self._read()
                self.data_stalls += usable - self._now
                self._now = usable


def stall_shares(firmware: Firmware, windows: np.ndarray, task: int = 0) -> dict[str, float]:
    """Stalls for `code`, for `data` and for `unaligned` accesses, as shares of the zero-wait cycles.

    Each window starts with empty caches. It is empty if the board's flash is not described, or not emulated.
    """
    timing, image = firmware.board.flash_timing, firmware.image
    if timing is None or firmware.board.virtual is None:
        return {}
    board = VirtualBoard(firmware)
    replay, processor = Replay(Link(board), firmware, task), board.processor
    models: list[FlashModel] = []
    timed, conditional, unaligned = False, True, 0
    entries = {symbol.address for symbol in image.symbols if _CLASSIFY.fullmatch(symbol.name)}

    @cache
    def may_be_conditional(address: int, size: int) -> bool:
        """Whether a byte of an IT instruction lies in the block, or within an IT's reach before it."""
        return 0xBF in image.read(address - _IT_REACH, size + _IT_REACH)[1::2]

    def on_block(uc: unicorn.Uc, address: int, size: int, data: None) -> None:
        nonlocal timed, conditional
        conditional = may_be_conditional(address, size)
        if address in entries and not timed:
            timed = True
            models.append(FlashModel(timing))
        if timed:
            models[-1].execute(address, size, processor.cycles_of(address))

    def on_access(uc: unicorn.Uc, access: int, address: int, size: int, value: int, data: None) -> None:
        nonlocal timed, unaligned
        # Unicorn sets the IT state for this hook and does not clear it, which would corrupt the next block.
        if conditional:
            uc.reg_write(UC_ARM_REG_EPSR, _THUMB)
        if address == DWT_CYCCNT:  # the firmware reads it when the model returns
            timed = False
        elif timed:
            unaligned += processor.timing.unaligned_cycles(address, size)
            if 0 <= address - image.start < len(image.flash):
                models[-1].load(address, size)

    untraced = replay.classify(windows)
    processor.uc.hook_add(unicorn.UC_HOOK_BLOCK, on_block)
    processor.uc.hook_add(unicorn.UC_HOOK_MEM_READ | unicorn.UC_HOOK_MEM_WRITE, on_access)
    processor.uc.ctl_flush_tb()
    cycles = replay.classify(windows).cycles
    if not np.array_equal(cycles, untraced.cycles):
        raise HarError("Unicorn ran the image differently while it was traced. Install unicorn 2.1.4.")
    code, data = sum(model.code_stalls for model in models), sum(model.data_stalls for model in models)
    total = int(cycles.sum())
    return {"code": code / total, "data": data / total, "unaligned": unaligned / total}
