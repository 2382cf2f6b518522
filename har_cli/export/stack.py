"""The most stack that an image can use, from its machine code: frame sizes summed along the call graph."""

import re
from bisect import bisect_right
from collections import defaultdict
from functools import cache

from capstone import CS_ARCH_ARM, CS_MODE_MCLASS, CS_MODE_THUMB, Cs

from har_cli.errors import HarError
from har_cli.targets.elf import Image

_NESTED_POINTERS = 2  # calls through pointers, one inside another: the profiler's, and one to spare
_CONDITION = "(eq|ne|hs|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)?"
_BRANCH = re.compile(rf"(b|bl){_CONDITION}(\.w)?|cbn?z")
_BRANCH_TO_REGISTER = re.compile(rf"bl?x{_CONDITION}")


def _growth(mnemonic: str, operands: str) -> int | None:
    """Bytes by which an instruction lowers the stack pointer; None if that depends on a register."""
    if mnemonic.startswith(("push", "vpush")) or (
        mnemonic.startswith("stmdb") and operands.startswith("sp!")
    ):
        registers = operands[operands.index("{") + 1 :].split(", ")
        return sum(8 if register.startswith("d") else 4 for register in registers)
    if mnemonic.startswith("sub") and operands.startswith("sp,"):
        return int(operands.split("#")[1], 0) if re.fullmatch(r"sp, (sp, )?#\w+", operands) else None
    lowered = re.search(r"\[sp, #-(\w+)\]!", operands)
    return int(lowered[1], 0) if lowered else 0


def stack_bound(image: Image) -> int:
    """A call through a pointer is taken to reach any function that nothing calls by name."""
    names = {symbol.address: symbol.name for symbol in image.symbols if symbol.is_function}
    sizes = {symbol.address: symbol.size for symbol in image.symbols if symbol.is_function}
    starts = sorted(names)
    # The linker script puts all code before the constants, which need carry no mark.
    last = max(symbol.address + symbol.size for symbol in image.symbols if symbol.is_function)
    marks = [s for s in image.symbols if s.name.startswith(("$t", "$d")) and s.address < last]
    ends = [mark.address for mark in marks[1:]] + [last]
    decoder = Cs(CS_ARCH_ARM, CS_MODE_THUMB | CS_MODE_MCLASS)
    decoder.skipdata = True

    def owner(address: int) -> int:
        return starts[bisect_right(starts, address) - 1]

    frames: dict[int, int] = defaultdict(int)
    calls: dict[int, set[int]] = defaultdict(set)
    indirect = set()
    for mark, end in zip(marks, ends, strict=True):
        if not mark.name.startswith("$t") or end == mark.address:
            continue
        code = image.read(mark.address, end - mark.address)
        for address, _, mnemonic, operands in decoder.disasm_lite(code, mark.address):
            function = owner(address)
            if address >= function + (sizes[function] or last):
                continue  # padding, which decodes as a branch
            growth = _growth(mnemonic, operands)
            if growth is None:
                raise HarError(
                    f"{names[function]}() sizes its stack at run time. Give its arrays fixed sizes."
                )
            frames[function] += growth
            if _BRANCH.fullmatch(mnemonic):
                calls[function] |= {owner(int(operands.split("#")[1], 0))} - {function}
            elif _BRANCH_TO_REGISTER.fullmatch(mnemonic) and operands != "lr":
                indirect.add(function)

    reset, *handlers = (int.from_bytes(image.read(image.start + at, 4), "little") & ~1 for at in (4, 8, 12))
    unnamed = set(starts) - set().union(*calls.values()) - {reset, *handlers}

    @cache
    def depth(function: int, pointers_left: int) -> int:
        callees = [depth(callee, pointers_left) for callee in calls[function]]
        if pointers_left and function in indirect:
            callees += [depth(callee, pointers_left - 1) for callee in unnamed]
        return frames[function] + max(callees, default=0)

    try:
        return depth(reset, _NESTED_POINTERS)
    except RecursionError as error:
        raise HarError(
            "The firmware's functions call each other in a circle, so its stack has no bound. Remove the "
            "recursion from the board's sources."
        ) from error
