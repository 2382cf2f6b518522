"""The layer operator: a convolution over time, requantised, then one spline a channel."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from har_cli.program.arithmetic import saturate, shift_right
from har_cli.program.operator import Operator, Tensor

MULTIPLIER_BITS = 24
MAX_MULTIPLIER = (1 << (MULTIPLIER_BITS - 1)) - 1  # under one half, so that one SMMULR applies it


def interpolate(table: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Each channel's spline at int8 `x` [..., channel]. `table` [channel, 2**n + 1] spans -128 to 128."""
    bits = segment_bits(table)
    place = x.astype(np.int32) + 128
    channel, segment = np.arange(len(table)), place >> bits
    left, right = table[channel, segment].astype(np.int32), table[channel, segment + 1]
    return (left + shift_right((right - left) * (place & ((1 << bits) - 1)), bits)).astype(np.int8)


def segment_bits(table: np.ndarray) -> int:
    """log2 of the input steps between two entries."""
    return 9 - (table.shape[1] - 1).bit_length()


@dataclass(frozen=True, eq=False)
class Conv(Operator):
    """int8 to int8, without padding. A dense layer is one whose kernel is as long as its input.

    (bias + Σ weight × x) × multiplier / 2**24 is rounded once and saturated, then goes through the
    channel's spline if there is a table. Zero points are folded into the bias, so there are none here.
    """

    weight: np.ndarray  # int8 [output channel, kernel, input channel], within ±127
    bias: np.ndarray  # int32 [output channel]
    multiplier: np.ndarray  # int32 [output channel], 0 to MAX_MULTIPLIER
    stride: int = 1
    table: np.ndarray | None = None  # int8 [output channel, 2**n + 1], n from 1 to 8

    def run(self, *inputs: np.ndarray) -> np.ndarray:
        (x,) = inputs
        channels, kernel, depth = self.weight.shape
        rows = sliding_window_view(x.reshape(len(x), -1), kernel * depth, axis=1)[:, :: self.stride * depth]
        # Doubles hold these sums exactly, and BLAS has no integer product.
        products = rows.astype(np.float64).reshape(-1, kernel * depth) @ self.weight.reshape(channels, -1).T
        total = products.astype(np.int64).reshape(len(x), -1, channels) + self.bias
        y = saturate(shift_right(total * self.multiplier, MULTIPLIER_BITS), np.int8)
        if self.table is None:
            return y
        every_input = np.arange(-128, 128, dtype=np.int8)[:, None]
        return interpolate(self.table, every_input).ravel()[
            (y + np.int32(128)) * channels + np.arange(channels)
        ]

    def largest_sum(self) -> int:
        """No accumulator can exceed this in magnitude, whatever the input."""
        weights = np.abs(self.weight.astype(np.int64)).sum(axis=(1, 2))
        return int((128 * weights + np.abs(self.bias.astype(np.int64))).max())

    def multiply_accumulates(self, output: Tensor) -> int:
        return output.time * self.weight.size
