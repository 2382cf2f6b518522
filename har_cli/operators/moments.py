"""A window's statistics, from sums that a stream can keep as the samples arrive."""

import numpy as np

from har_cli.operators.base import Code, Value, WindowOperator, c_call, c_values
from har_cli.operators.spread import SQUARE_SHIFT, graph_log2, log2

_HIGHEST = 2**32 - 1
_WORDS = 4  # of one channel's sums in har_patch.h


class Moments(WindowOperator):
    """Gives an int16 row of each channel's mean, size and roughness, over the last whole patches.

    Samples are taken in pairs. Size is log2 of the summed squares of the pairs' averages about the mean.
    Roughness is log2 of the summed squares of the steps within the pairs, less the size.
    """

    patch: int  # samples, an even number
    floor: np.ndarray  # uint32 [channel, 2], at least 1: added to the two sums, so that silence has a size
    shift: int  # bits that the sum for the size loses, so that vigorous motion fits 32

    def run(self, x: np.ndarray) -> np.ndarray:
        x = x[:, x.shape[1] % self.patch :].astype(np.int64)
        average, step = (x[:, ::2] + x[:, 1::2]) >> 1, x[:, 1::2] - x[:, ::2]
        pairs = average.shape[1]
        mean = (np.einsum("ntc->nc", average) + pairs // 2) // pairs
        motion, steps = (np.einsum("ntc,ntc->nc", part, part) for part in (average - mean[:, None], step))
        sums = motion >> self.shift, np.minimum(steps, _HIGHEST) >> SQUARE_SHIFT
        size, rough = (log2(np.minimum(sums[i] + self.floor[:, i], _HIGHEST)) for i in range(2))
        return np.hstack([mean, size, rough - size]).astype(np.int16)[:, None]

    def graph(self, x: Value) -> Value:
        rows = np.arange(x.shape[1] % self.patch, x.shape[1], 2)
        first, second = x.wide().take(rows, 1), x.wide().take(rows + 1, 1)
        average, step, pairs = (first + second) // 2, second - first, len(rows)
        mean = (average.reduce("sum", 1) + pairs // 2) // pairs
        motion, steps = ((part * part).reduce("sum", 1) for part in (average - mean, step))
        sums = motion // (1 << self.shift), steps.binary("minimum", _HIGHEST) // (1 << SQUARE_SHIFT)
        logs = graph_log2((x.graph.concatenate(sums, 2) + self.floor.T.ravel()).binary("minimum", _HIGHEST))
        size, rough = (logs.take(half, 2) for half in np.arange(self.floor.size).reshape(2, -1))
        return x.graph.concatenate([mean, size, rough - size], 2)

    def _running(self, code: Code) -> tuple[str, str, int, int]:
        """Its sums and their ring in the workspace, the ring's segments, and the patches in a segment."""
        assert code.schedule
        segments, hop = code.schedule.segments(code.schedule.used // self.patch, self.patch)
        sums = code.running(f"{self.name}_sums", np.zeros((segments, len(self.floor), _WORDS), np.uint32))
        return sums, code.running(f"{self.name}_ring", np.zeros(2, np.uint16)), segments, hop

    def next_segment(self, code: Code) -> str:
        """A C expression for the sums that the next patch is added to."""
        sums, ring, segments, hop = self._running(code)
        return f"{sums} + har_next_segment({ring}, {segments}, {hop}) * {_WORDS * len(self.floor)}"

    def emit(self, code: Code) -> None:
        sums, ring, segments, _ = self._running(code)
        pairs = code.tensors[self.inputs[0]].time // self.patch * self.patch // 2
        shape = c_values(np.array([len(self.floor), segments, pairs, self.shift]))
        oldest, y = f"har_oldest_segment({ring}, {segments})", code.pointer(self.name)
        code.step(
            self.name,
            "Each channel's mean, size and roughness.",
            f"const har_moments_shape_t shape = {shape};",
            c_call("har_moments", sums, oldest, y, "shape", *code.arrays(self, "floor")),
        )
