"""The anti-aliasing filter of a device whose sensor has none."""

import math
from typing import Self

import numpy as np

from har_cli.operators.base import SAMPLE, State, StreamCode, StreamOperator, Tensor, saturate, shift_right
from har_cli.operators.window import Window

TAP_BITS = 14


class LowPass(StreamOperator):
    """A symmetric FIR filter on int16 samples. Output k is centred on sample k × `factor`.

    The first sample stands in for those before it.
    """

    taps: np.ndarray  # int16, in Q14; an odd number, and more than `factor`
    factor: int

    @classmethod
    def before(cls, ratio: float, source: str = SAMPLE) -> Self:
        """For a rate that falls by `ratio`. It has the cut-off of `har preprocess`, but a sixth of the taps.

        An output then waits for only two samples of the lower rate.
        """
        from scipy.signal import firwin

        half = math.ceil(2 * ratio)
        taps = np.rint(2**TAP_BITS * firwin(2 * half + 1, 0.85 / ratio, window=("kaiser", 3)))
        taps[half] += 2**TAP_BITS - taps.sum()
        return cls("low_pass", (source,), taps.astype(np.int16), int(ratio))

    @property
    def _window(self) -> Window:
        return Window(self.name, self.inputs, len(self.taps), self.factor)

    def describe(self) -> str:
        return f"Filter out the motion that would alias, and keep one sample in {self.factor}."

    def samples_for(self, outputs: np.ndarray) -> np.ndarray:
        """How many samples it takes to give so many outputs."""
        return (outputs - 1) * self.factor + len(self.taps) // 2 + 1

    def initial_state(self, sample: Tensor) -> State:
        return self._window.initial_state(sample)

    def push(self, state: State, x: np.ndarray) -> np.ndarray:
        if state["filled"] == 0:
            x = np.concatenate([x[:1].repeat(len(self.taps) // 2, axis=0), x])
        sums = np.einsum("ntc,t->nc", self._window.push(state, x), self.taps, dtype=np.int64)
        return saturate(shift_right(sums, TAP_BITS), np.int16)[:, None]

    def emit(self, code: StreamCode) -> None:
        code.include("har_low_pass.h")
        state = code.state(self, "filled"), code.state(self, "rows", cleared=False)
        shape = len(self.taps), self.factor, code.tensors[self.name].channels
        code.step(self, "har_low_pass_push", *state, *code.arrays(self, "taps"), *shape)
