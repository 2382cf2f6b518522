"""The operator that gives a window's statistics."""

from dataclasses import dataclass

import numpy as np

from har_cli.program.arithmetic import saturate
from har_cli.program.operator import Operator, Tensor

LOG_BITS = 8  # fraction bits of a logarithm
SQUARE_SHIFT = 2  # sums of squares lose two bits, so that vigorous motion fits 32


def log2(value: np.ndarray) -> np.ndarray:
    """Of integers from 1 to 2**32 - 1, in Q8 and within 0.02: a parabola between the powers of two."""
    whole = np.frexp(value)[1].astype(np.int64) - 1
    fraction = (value << (31 - whole) >> 23) & 255
    return (whole << LOG_BITS) + fraction + (fraction * (256 - fraction) * 89 >> 16)


def paired_rows(time: int, pairs: int) -> tuple[slice, slice]:
    """`pairs` evenly spaced rows of a window, and the row after each."""
    hop = time // pairs
    return slice(0, pairs * hop, hop), slice(1, pairs * hop, hop)


@dataclass(frozen=True, eq=False)
class Spread(Operator):
    """int16 samples and their means to one int16 row: each channel's mean, size and roughness.

    Size is log2 of the summed squares about the mean. Roughness is log2 of the summed squares of the
    steps to the next row, less the size. Differences saturate at int16, and sums at 32 bits.
    """

    pairs: int  # rows that are read, with the row after each; at most half the window
    floor: np.ndarray  # uint32 [channel, 2], at least 1: added to the two sums, so that silence has a size

    def run(self, *inputs: np.ndarray) -> np.ndarray:
        x, mean = inputs
        first, second = (x[:, rows].astype(np.int32) for rows in paired_rows(x.shape[1], self.pairs))
        logs = []
        for difference, floor in zip((first - mean, second - first), self.floor.T, strict=True):
            clipped = saturate(difference, np.int16)
            squares = np.einsum("ntc,ntc->nc", clipped, clipped, dtype=np.int64)
            logs.append(log2(np.minimum((squares >> SQUARE_SHIFT) + floor, 2**32 - 1)))
        return np.hstack([mean[:, 0], logs[0], logs[1] - logs[0]]).astype(np.int16)[:, None]

    def multiply_accumulates(self, output: Tensor) -> int:
        return self.pairs * self.floor.size
