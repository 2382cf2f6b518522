"""Smoothing a stream's scores."""

import numpy as np

from har_cli.operators.base import DecisionOperator, Outputs, State, StreamCode, Tensor


class Smooth(DecisionOperator):
    """Gives the sum of each window's scores and those of the `windows` - 1 before it."""

    windows: int  # at least 2

    def describe(self) -> str:
        return f"Add up the scores of the last {self.windows} windows."

    def initial_state(self, scores: Tensor) -> State:
        return {"history": np.zeros((self.windows - 1, scores.channels), np.int32)}  # oldest first

    def decide(self, state: State, scores: np.ndarray) -> tuple[np.ndarray, Outputs]:
        rows = np.concatenate([state["history"], scores[:, 0]], dtype=np.int32)
        state["history"][:] = rows[len(scores) :]
        total = np.cumsum(rows, axis=0, dtype=np.int64)
        total[self.windows :] -= total[: -self.windows].copy()
        return total[self.windows - 1 :, None].astype(np.int32), {}

    def emit(self, code: StreamCode) -> None:
        code.include("har_smooth.h")
        classes = code.tensors[self.name].channels
        code.step(self, "har_smooth", code.state(self, "history"), self.windows - 1, classes)
