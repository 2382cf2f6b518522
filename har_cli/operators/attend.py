"""Pooling over time by attention."""

import numpy as np

from har_cli.operators.base import Code, Value, WindowOperator, c_call, saturate, shift_right

MEAN_BITS = 4  # fraction bits of the weighted mean
GAIN_BITS = 8


class Attend(WindowOperator):
    """Takes the mean of int8 rows, weighted by the softmax of one int8 logit per row, and rescales it.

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
        rounded = np.rint([gain * 2**GAIN_BITS, offset * 2 ** (MEAN_BITS + GAIN_BITS)])
        return cls(name, (x, logits), table, *rounded.clip(-(2**29), 2**29).astype(np.int32))

    def run(self, x: np.ndarray, logits: np.ndarray) -> np.ndarray:
        logits = logits.astype(np.int64)
        weights = self.table[logits.max(axis=1, keepdims=True) - logits].astype(np.int64)
        total, sums = weights.sum(axis=1, keepdims=True), (weights * x).sum(axis=1, keepdims=True)
        mean = ((sums << MEAN_BITS) + total // 2) // total
        return saturate(shift_right(mean * self.gain + self.offset, MEAN_BITS + GAIN_BITS), np.int8)

    def graph(self, x: Value, logits: Value) -> Value:
        weights = x.graph.constant(self.table).take(logits.reduce("max", 1) - logits)
        total, sums = weights.reduce("sum", 1), (weights * x).reduce("sum", 1)
        mean = (sums * (1 << MEAN_BITS) + total // 2) // total
        return (mean * self.gain + self.offset).shift_right(MEAN_BITS + GAIN_BITS).clip(-128, 127)

    def emit(self, code: Code) -> None:
        _, time, channels = code.tensors[self.inputs[0]]
        code.include("har_attention.h")
        constants = code.arrays(self, "table", "gain", "offset")
        call = c_call("har_attend", *code.pointers(self), time, channels, *constants)
        code.step(self.name, f"The mean of {time} rows, weighted by the softmax of {self.inputs[1]}.", call)
