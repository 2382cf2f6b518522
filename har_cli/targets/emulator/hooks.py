"""The two emulator callbacks that run millions of times in a bench, compiled by Numba.

In Python they would be nine tenths of a run. They only add up costs that Python has worked out, and hand
over bytes that Python has queued. Their state is in C structs of 64-bit words, addresses included.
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
Write = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_uint64, ctypes.c_uint, ctypes.c_uint64)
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


class Receiver(ctypes.Structure):
    _fields_ = (
        ("next", ctypes.c_uint64),  # the queued bytes lie from here to `end`
        ("end", ctypes.c_uint64),
        ("status_offset", ctypes.c_uint64),
        ("data_offset", ctypes.c_uint64),
        ("status", ctypes.c_uint64),  # the status register while a byte is waiting
        ("otherwise", ctypes.c_uint64),  # a Callback that answers every other read, from its offset and size
    )


_intrinsic: Any = numba.extending.intrinsic  # its declared type counts the typing context as an argument
_COUNTER, _RECEIVER = np.dtype(Counter), np.dtype(Receiver)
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
    receiver = carray(_pointer(state), 1, _RECEIVER)[0]
    if receiver.next < receiver.end and offset == receiver.status_offset:
        return receiver.status
    if receiver.next < receiver.end and offset == receiver.data_offset:
        receiver.next += 1
        return carray(_pointer(receiver.next - 1), 1, np.uint8)[0]
    return _call(receiver.otherwise, offset, size)
