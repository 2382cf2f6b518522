"""Lowering a fast sensor's rate by a whole factor."""

import numpy as np

from har_cli.operators.base import State, StreamCode, StreamOperator, Tensor


class Average(StreamOperator):
    """Lowers the rate: each output is the rounded mean of `factor` int16 samples. That weakens aliasing."""

    factor: int  # at most 32,767

    def describe(self) -> str:
        return f"Take the mean of every {self.factor} samples."

    def samples_for(self, outputs: np.ndarray) -> np.ndarray:
        """How many samples it takes to give so many outputs."""
        return outputs * self.factor

    def initial_state(self, sample: Tensor) -> State:
        return {"sums": np.zeros(sample.channels, np.int32), "count": np.zeros((), np.int32)}

    def push(self, state: State, x: np.ndarray) -> np.ndarray:
        running = state["sums"] + x[:, 0].cumsum(axis=0, dtype=np.int64)
        totals = running[self.factor - 1 - state["count"] :: self.factor]
        state["sums"][:] = running[-1] - (totals[-1] if len(totals) else 0)
        state["count"][...] = (state["count"] + len(x)) % self.factor
        means = (
            np.diff(totals, axis=0, prepend=np.zeros_like(running[:1])) + self.factor // 2
        ) // self.factor
        return means.astype(np.int16)[:, None]

    def emit(self, code: StreamCode) -> None:
        code.include("har_convert.h")
        state = code.state(self, "sums"), code.state(self, "count")
        code.step(self, "har_average_push", *state, code.tensors[self.name].channels, self.factor)
