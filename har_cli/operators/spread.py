"""The operator that gives a window's statistics."""

import numpy as np

from har_cli.operators.base import Code, Tensor, Value, WindowOperator, c_call, saturate

LOG_BITS = 8  # fraction bits of a logarithm
SQUARE_SHIFT = 2  # sums of squares lose two bits, so that vigorous motion fits 32
_MAX_OFFSET = 4095  # bytes that a load's immediate offset covers


def log2(value: np.ndarray) -> np.ndarray:
    """Of integers from 1 to 2**32 - 1, in Q8 and within 0.02: a parabola between the powers of two."""
    whole = np.frexp(value)[1].astype(np.int64) - 1
    fraction = (value << (31 - whole) >> 23) & 255
    return (whole << LOG_BITS) + fraction + (fraction * (256 - fraction) * 89 >> 16)


def graph_log2(value: Value) -> Value:
    """`log2`, of one row."""
    whole = value.graph.top_bit(value)
    fraction = value * 256 // value.graph.constant(2 ** np.arange(32)).take(whole) - 256
    return whole * (1 << LOG_BITS) + fraction + fraction * (fraction - 256) * -89 // (1 << 16)


def paired_rows(time: int, pairs: int) -> tuple[slice, slice]:
    """`pairs` evenly spaced rows of a window, and the row after each."""
    hop = time // pairs
    return slice(0, pairs * hop, hop), slice(1, pairs * hop, hop)


class Spread(WindowOperator):
    """Turns int16 samples and their means into an int16 row of each channel's mean, size and roughness.

    Size is log2 of the summed squares about the mean. Roughness is log2 of the summed squares of the
    steps to the next row, less the size. Differences saturate at int16, and sums at 32 bits.
    """

    pairs: int  # rows that are read, with the row after each; at most half the window
    floor: np.ndarray  # uint32 [channel, 2], at least 1: added to the two sums, so that silence has a size

    def run(self, x: np.ndarray, mean: np.ndarray) -> np.ndarray:
        first, second = (x[:, rows].astype(np.int32) for rows in paired_rows(x.shape[1], self.pairs))
        logs = []
        for difference, floor in zip((first - mean, second - first), self.floor.T, strict=True):
            clipped = saturate(difference, np.int16)
            squares = np.einsum("ntc,ntc->nc", clipped, clipped, dtype=np.int64)
            logs.append(log2(np.minimum((squares >> SQUARE_SHIFT) + floor, 2**32 - 1)))
        return np.hstack([mean[:, 0], logs[0], logs[1] - logs[0]]).astype(np.int16)[:, None]

    def multiply_accumulates(self, output: Tensor) -> int:
        return self.pairs * self.floor.size

    def graph(self, x: Value, mean: Value) -> Value:
        time = x.shape[1]
        first, second = (x.wide().take(np.arange(time)[rows], 1) for rows in paired_rows(time, self.pairs))
        logs = []
        for difference, floor in zip((first - mean, second - first), self.floor.T, strict=True):
            clipped = difference.clip(-32768, 32767)
            total = (clipped * clipped).reduce("sum", 1) // (1 << SQUARE_SHIFT) + floor
            logs.append(graph_log2(total.binary("minimum", 2**32 - 1)))
        return x.graph.concatenate([mean, logs[0], logs[1] - logs[0]], 2)

    def emit(self, code: Code) -> None:
        _, time, channels = code.tensors[self.inputs[0]]
        x, mean, y = code.pointers(self)
        shape = {"channels": channels, "pairs": self.pairs, "hop": time // self.pairs}
        code.include("har_spread.h")
        squares = c_call("har_squares", x, "sums", mean, *shape.values())
        if channels > 1 and self.pairs % 4 == 0 and 8 * channels * shape["hop"] <= _MAX_OFFSET:
            squares = code.assembly_or(
                squares, "har_spread_m4.h", "har_squares", self.name, shape, x, "sums", mean
            )
        logs = c_call("har_spread", "sums", y, mean, channels, *code.arrays(self, "floor"))
        comment = f"Each channel's mean, size and roughness, from {self.pairs} pairs of rows."
        code.step(self.name, comment, f"uint64_t sums[{channels}][2];", squares, logs)
