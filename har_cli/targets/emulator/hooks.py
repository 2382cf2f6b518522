"""The emulator callbacks that run millions of times in a bench, compiled by Numba.

In Python they would be nine tenths of a run. They only add up costs that Python has worked out, and hand
over the bytes of the serial port. Their state is in C structs of 64-bit words, addresses included.
"""

import ctypes
from collections.abc import Callable
from typing import Any, NamedTuple

import numba.extending
import numpy as np
from llvmlite import ir
from numba import carray, uint32, uint64

from har_cli.compiling import can_cache


class BlockCost(NamedTuple):
    """What a core's `timing.block_cost` says of straight-line code."""

    instructions: int
    cycles: int  # if its last instruction does not branch
    refill: int  # more if it does
    entry_refill: int  # the least refill of a branch to this block


Callback = ctypes.CFUNCTYPE(ctypes.c_uint64, ctypes.c_uint64, ctypes.c_uint64)
COST = np.dtype([(name, np.uint16) for name in BlockCost._fields])


class Counter(ctypes.Structure):
    _fields_ = (
        ("cycles", ctypes.c_uint64),
        ("instructions", ctypes.c_uint64),
        ("deadline", ctypes.c_uint64),  # the emulator stops before the first block from this cycle on
        ("next", ctypes.c_uint64),  # where the last block leads if it does not branch
        ("refill", ctypes.c_uint64),  # and what it costs if it does
        ("costs", ctypes.c_uint64),  # a COST for each halfword of flash, as if flash began at 0
        ("learn", ctypes.c_uint64),  # a Callback that fills in the COST of a block, from its address and size
        ("stop", ctypes.c_uint64),  # uc_emu_stop
    )


class Line(ctypes.Structure):
    """A serial port's bytes, each way. One that is all zeros leaves every access to Python."""

    _fields_ = (
        ("next", ctypes.c_uint64),  # the bytes to receive lie from here to `end`
        ("end", ctypes.c_uint64),
        ("sent", ctypes.c_uint64),  # there is room for sent bytes from here to `sent_end`
        ("sent_end", ctypes.c_uint64),
        ("status_offset", ctypes.c_uint64),
        ("receive_offset", ctypes.c_uint64),
        ("transmit_offset", ctypes.c_uint64),
        ("status", ctypes.c_uint64),  # the status register while a byte is waiting
        ("empty_status", ctypes.c_uint64),  # and while none is
        ("empty_polls", ctypes.c_uint64),  # since a byte was last sent
        ("quiet_polls", ctypes.c_uint64),  # so many of those need no Python
        ("other_read", ctypes.c_uint64),  # a Callback, given the offset and the size
        ("other_write", ctypes.c_uint64),  # a Callback, given the offset and the value
    )


_intrinsic: Any = numba.extending.intrinsic  # its declared type counts the typing context as an argument
_COUNTER, _LINE = np.dtype(Counter), np.dtype(Line)
_COST_BYTES_AN_ADDRESS = COST.itemsize // 2


@_intrinsic
def _pointer(typing_context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], ir.IntType(8).as_pointer())

    return numba.types.voidptr(uint64), generate


@_intrinsic
def _call(typing_context: Any, address: Any, first: Any, second: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        callback = ir.FunctionType(ir.IntType(64), [ir.IntType(64)] * 2)
        return builder.call(builder.inttoptr(arguments[0], callback.as_pointer()), arguments[1:])

    return uint64(uint64, uint64, uint64), generate


def _hook(function: Callable[..., Any]) -> Any:
    """Unicorn passes its handle, an address, a size, and the address of the hook's state."""
    return numba.cfunc(uint64(uint64, uint64, uint32, uint64), cache=can_cache(function))(function)


@_hook
def count_block(uc: int, address: int, size: int, state: int) -> int:
    counter = carray(_pointer(state), 1, _COUNTER)[0]
    if counter.cycles >= counter.deadline:
        return _call(counter.stop, uc, 0)
    cost = carray(_pointer(counter.costs + address * _COST_BYTES_AN_ADDRESS), 1, COST)[0]
    if not cost.instructions:
        _call(counter.learn, address, size)
    if address != counter.next:
        counter.cycles += max(counter.refill, cost.entry_refill)
    counter.cycles += cost.cycles
    counter.instructions += cost.instructions
    counter.next, counter.refill = address + size, cost.refill
    return 0


@_hook
def read_register(uc: int, offset: int, size: int, state: int) -> int:
    line = carray(_pointer(state), 1, _LINE)[0]
    if line.next < line.end and offset == line.status_offset:
        return line.status
    if line.next < line.end and offset == line.receive_offset:
        line.next += 1
        return carray(_pointer(line.next - 1), 1, np.uint8)[0]
    if line.empty_polls < line.quiet_polls and offset == line.status_offset:
        line.empty_polls += 1
        return line.empty_status
    return _call(line.other_read, offset, size)


@numba.cfunc(uint64(uint64, uint64, uint32, uint64, uint64), cache=can_cache(_hook))
def write_register(uc: int, offset: int, size: int, value: int, state: int) -> int:
    line = carray(_pointer(state), 1, _LINE)[0]
    if line.sent_end and offset == line.status_offset:  # clearing a flag, which follows the bytes anyway
        return 0
    if line.sent >= line.sent_end or offset != line.transmit_offset:
        return _call(line.other_write, offset, value)
    carray(_pointer(line.sent), 1, np.uint8)[0] = value
    line.sent += 1
    line.empty_polls = 0
    return 0
