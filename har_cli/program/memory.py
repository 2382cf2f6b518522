"""The memory plan: one arena, in which tensors that are never alive together share bytes."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from har_cli.operators.base import DecisionOperator
from har_cli.operators.base.code import Halves, Place
from har_cli.operators.base.schedule import Schedule
from har_cli.operators.compand import Compand
from har_cli.operators.conv import Conv
from har_cli.operators.conv_column import GROUP
from har_cli.program.task import TaskProgram

_ALIGNMENT = 4


class Buffer(NamedTuple):
    name: str
    size: int  # bytes
    first: int  # the step that writes it
    last: int  # the last step that reads it


def aligned(size: int) -> int:
    return -(-size // _ALIGNMENT) * _ALIGNMENT


def allocate(buffers: Sequence[Buffer]) -> dict[str, int]:
    """Each buffer's offset: largest first, each at the lowest that is free throughout its life."""
    placed: list[tuple[int, int, Buffer]] = []
    for buffer in sorted(buffers, key=lambda buffer: -buffer.size):
        size, offset = aligned(buffer.size), 0
        for start, end, other in sorted(placed):
            alive_together = other.first <= buffer.last and buffer.first <= other.last
            if alive_together and start < offset + size:
                offset = max(offset, end)
        placed.append((offset, offset + size, buffer))
    return {buffer.name: start for start, _, buffer in placed}


def find_halves(task: TaskProgram) -> Halves | None:
    """Where a layer follows the compander, is its only reader, and is long enough to lose little."""
    for compand, conv in pairwise(task.operators):
        readers = [op for op in task.operators if compand.name in op.inputs]
        if isinstance(compand, Compand) and isinstance(conv, Conv) and readers == [conv]:
            positions = task.tensors[conv.name].time
            half = -(-positions // 2)
            rows = (half - 1) * conv.stride + conv.weight.shape[1]
            if positions >= 16:
                return Halves(compand.name, conv.name, rows, half, positions - half, conv.stride)
    return None


def plan_arena(
    task: TaskProgram, activation: np.dtype, halves: Halves | None, schedule: Schedule | None
) -> dict[str, Place]:
    """The place of each window operator's output. int8 values are kept in the type `activation`."""
    operators, buffers, dtypes = task.window_operators, [], {}
    for first, operator in enumerate(operators):
        name, (dtype, time, channels) = operator.name, task.tensors[operator.name]
        readers = {step: other.name for step, other in enumerate(operators) if name in other.inputs}
        last = max(readers, default=len(operators))
        if any(name in other.inputs for other in task.operators if isinstance(other, DecisionOperator)):
            last = len(operators)
        if halves and name == halves.compand:
            time = halves.rows
        if halves and name == halves.conv:
            first -= 1  # its first half is alive while the compander makes the second
        if halves and readers.get(last) == halves.compand:
            last += 1  # the second half reads it after the first has been through the layer
        dtypes[name] = activation if dtype == np.int8 else dtype
        if schedule and name in schedule.rows:
            time = schedule.rows[name]
            if isinstance(operator, Conv) and time > 1:
                first, last = 0, len(operators)  # its rows wait for later patches
        values = time * channels
        if schedule and isinstance(operator, Conv):
            values += -channels % GROUP
        buffers.append(Buffer(name, values * dtypes[name].itemsize, first, last))
    offsets = allocate(buffers)
    return {name: Place(dtypes[name], offsets[name], size) for name, size, _, _ in buffers}
