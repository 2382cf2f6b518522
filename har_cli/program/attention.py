"""Operators for encoders that filter each sensor channel apart, and weigh time steps by attention."""

from dataclasses import dataclass

import numpy as np

from har_cli.program.arithmetic import saturate, shift_right
from har_cli.program.conv import Conv
from har_cli.program.operator import Operator, Tensor

MEAN_BITS = 4  # fraction bits of the weighted mean
GAIN_BITS = 8


@dataclass(frozen=True, eq=False)
class ChannelConv(Operator):
    """int8 to int8: one `Conv` without a table, over each group of neighbouring channels in turn."""

    weight: np.ndarray  # int8 [output channel of a group, kernel, input channel of a group]
    bias: np.ndarray  # int32 [output channel of a group]
    multiplier: np.ndarray  # int32 [output channel of a group]
    stride: int

    def run(self, *inputs: np.ndarray) -> np.ndarray:
        (x,) = inputs
        (count, time, _), (filters, _, depth) = x.shape, self.weight.shape
        groups = x.reshape(count, time, -1, depth).transpose(0, 2, 1, 3).reshape(-1, time, depth)
        y = Conv(**self.parameters()).run(groups)
        return y.reshape(count, -1, y.shape[1], filters).transpose(0, 2, 1, 3).reshape(count, y.shape[1], -1)

    def multiply_accumulates(self, output: Tensor) -> int:
        return output.size * self.weight[0].size


@dataclass(frozen=True, eq=False)
class Attend(Operator):
    """int8 rows and one int8 logit a row, to one int8 row: their mean under the logits' softmax, rescaled.

    A row's weight is `table` at its logit's distance below the largest. The mean is rounded to MEAN_BITS
    fraction bits; then mean × gain + offset is rounded and saturated. Up to 2,048 rows fit 32 bits.
    """

    table: np.ndarray  # uint8 [256]; the first entry is not zero
    gain: np.ndarray  # int32 [channel], with GAIN_BITS fraction bits; at most 256
    offset: np.ndarray  # int32 [channel], with MEAN_BITS + GAIN_BITS

    @classmethod
    def of(
        cls, name: str, x: str, logits: str, step: float, gain: np.ndarray, offset: np.ndarray
    ) -> "Attend":
        """`step` is the real logit of one int8 step. The real `gain` and `offset` apply to the int8 mean."""
        table = np.rint(255 * np.exp(-step * np.arange(256))).astype(np.uint8)
        whole = np.rint(gain * 2**GAIN_BITS), np.rint(offset * 2 ** (MEAN_BITS + GAIN_BITS))
        return cls(
            name, (x, logits), table, *(np.clip(part, -(2**29), 2**29).astype(np.int32) for part in whole)
        )

    def run(self, *inputs: np.ndarray) -> np.ndarray:
        x, logits = (values.astype(np.int64) for values in inputs)
        weights = self.table[logits.max(axis=1, keepdims=True) - logits].astype(np.int64)
        total, sums = weights.sum(axis=1, keepdims=True), (weights * x).sum(axis=1, keepdims=True)
        mean = ((sums << MEAN_BITS) + total // 2) // total
        return saturate(shift_right(mean * self.gain + self.offset, MEAN_BITS + GAIN_BITS), np.int8)
