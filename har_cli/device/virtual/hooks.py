"""The two emulator callbacks that run millions of times in a bench, compiled at start-up.

A Python callback costs about a microsecond, which would be nine tenths of a run. These only add up costs that
Python has worked out and hand over bytes that Python has queued. They are LLVM IR because llvmlite loads and
compiles them in a twentieth of the time that Numba takes to import.
"""

import ctypes
from functools import cache

import llvmlite.binding as llvm

Learn = ctypes.CFUNCTYPE(None, ctypes.c_uint64, ctypes.c_uint32)
Read = ctypes.CFUNCTYPE(ctypes.c_uint64, ctypes.c_uint64)


class Cost(ctypes.Structure):
    _fields_ = [(name, ctypes.c_uint16) for name in ("instructions", "cycles", "refill", "entry_refill")]


class Counter(ctypes.Structure):
    _fields_ = (
        ("cycles", ctypes.c_uint64),
        ("instructions", ctypes.c_uint64),
        ("deadline", ctypes.c_uint64),  # the emulator stops before the first block from this cycle on
        ("next", ctypes.c_uint64),  # where the last block leads if it does not branch
        ("refill", ctypes.c_uint64),  # and what it costs if it does
        ("costs", ctypes.c_void_p),  # a Cost for each halfword of flash, as if flash began at 0
        ("learn", Learn),  # fills in the Cost of a block that is met for the first time
        ("stop", ctypes.c_void_p),  # uc_emu_stop
    )


class Receiver(ctypes.Structure):
    _fields_ = (
        ("next", ctypes.c_uint64),  # the queued bytes lie from here to `end`
        ("end", ctypes.c_uint64),
        ("status_offset", ctypes.c_uint64),
        ("data_offset", ctypes.c_uint64),
        ("status", ctypes.c_uint64),  # the status register while a byte is waiting
        ("otherwise", Read),  # answers every other read
    )


_SOURCE = """
%Cost = type {i16, i16, i16, i16}
%Counter = type {i64, i64, i64, i64, i64, ptr, ptr, ptr}
%Receiver = type {i64, i64, i64, i64, i64, ptr}

define void @count_block(ptr %uc, i64 %address, i32 %size, ptr %counter) {
  %state = load %Counter, ptr %counter
  %cycles = extractvalue %Counter %state, 0
  %deadline = extractvalue %Counter %state, 2
  %due = icmp uge i64 %cycles, %deadline
  br i1 %due, label %stop, label %look_up
stop:
  %uc_emu_stop = extractvalue %Counter %state, 7
  call i32 %uc_emu_stop(ptr %uc)
  ret void
look_up:
  %costs = extractvalue %Counter %state, 5
  %halfword = lshr i64 %address, 1
  %place = getelementptr %Cost, ptr %costs, i64 %halfword
  %known = load i16, ptr %place
  %is_new = icmp eq i16 %known, 0
  br i1 %is_new, label %learn, label %add
learn:
  %python = extractvalue %Counter %state, 6
  call void %python(i64 %address, i32 %size)
  br label %add
add:
  %narrow = load <4 x i16>, ptr %place, align 2
  %cost = zext <4 x i16> %narrow to <4 x i64>
  %own_instructions = extractelement <4 x i64> %cost, i32 0
  %own_cycles = extractelement <4 x i64> %cost, i32 1
  %own_refill = extractelement <4 x i64> %cost, i32 2
  %entry_refill = extractelement <4 x i64> %cost, i32 3
  %instructions = extractvalue %Counter %state, 1
  %expected = extractvalue %Counter %state, 3
  %last_refill = extractvalue %Counter %state, 4
  %branched = icmp ne i64 %address, %expected
  %longer = call i64 @llvm.umax.i64(i64 %last_refill, i64 %entry_refill)
  %refill = select i1 %branched, i64 %longer, i64 0
  %spent = add i64 %own_cycles, %refill
  %new_cycles = add i64 %cycles, %spent
  %new_instructions = add i64 %instructions, %own_instructions
  %length = zext i32 %size to i64
  %next = add i64 %address, %length
  %at_instructions = getelementptr %Counter, ptr %counter, i32 0, i32 1
  %at_next = getelementptr %Counter, ptr %counter, i32 0, i32 3
  %at_refill = getelementptr %Counter, ptr %counter, i32 0, i32 4
  store i64 %new_cycles, ptr %counter
  store i64 %new_instructions, ptr %at_instructions
  store i64 %next, ptr %at_next
  store i64 %own_refill, ptr %at_refill
  ret void
}

define i64 @read_uart(ptr %uc, i64 %offset, i32 %size, ptr %receiver) {
  %state = load %Receiver, ptr %receiver
  %next = extractvalue %Receiver %state, 0
  %end = extractvalue %Receiver %state, 1
  %waiting = icmp ult i64 %next, %end
  br i1 %waiting, label %maybe_status, label %otherwise
maybe_status:
  %status_offset = extractvalue %Receiver %state, 2
  %is_status = icmp eq i64 %offset, %status_offset
  br i1 %is_status, label %status, label %maybe_data
status:
  %flags = extractvalue %Receiver %state, 4
  ret i64 %flags
maybe_data:
  %data_offset = extractvalue %Receiver %state, 3
  %is_data = icmp eq i64 %offset, %data_offset
  br i1 %is_data, label %data, label %otherwise
data:
  %place = inttoptr i64 %next to ptr
  %byte = load i8, ptr %place
  %after = add i64 %next, 1
  store i64 %after, ptr %receiver
  %value = zext i8 %byte to i64
  ret i64 %value
otherwise:
  %python = extractvalue %Receiver %state, 5
  %answer = call i64 %python(i64 %offset)
  ret i64 %answer
}

declare i64 @llvm.umax.i64(i64, i64)
"""


@cache
def _engine() -> llvm.ExecutionEngine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_default_triple().create_target_machine(jit=True)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(_SOURCE), machine)
    engine.finalize_object()
    return engine


def address_of(function: str) -> ctypes.c_void_p:
    return ctypes.c_void_p(_engine().get_function_address(function))
