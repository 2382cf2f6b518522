"""The memory plan: one arena, in which tensors that are never alive together share bytes."""

from collections.abc import Sequence
from typing import NamedTuple

ALIGNMENT = 4


class Buffer(NamedTuple):
    name: str
    size: int  # bytes
    first: int  # the step that writes it
    last: int  # the last step that reads it


class Plan(NamedTuple):
    offsets: dict[str, int]
    size: int


def plan(buffers: Sequence[Buffer]) -> Plan:
    """Largest first, each at the lowest offset that is free throughout its life."""
    placed: list[tuple[int, int, Buffer]] = []
    for buffer in sorted(buffers, key=lambda buffer: -buffer.size):
        size, offset = -(-buffer.size // ALIGNMENT) * ALIGNMENT, 0
        for start, end, other in sorted(placed):
            alive_together = other.first <= buffer.last and buffer.first <= other.last
            if alive_together and start < offset + size:
                offset = max(offset, end)
        placed.append((offset, offset + size, buffer))
    return Plan(
        {buffer.name: start for start, _, buffer in placed}, max((end for _, end, _ in placed), default=0)
    )
