"""The score of `unknown`."""

import numpy as np

from har_cli.operators.base import Code, Value, WindowOperator, c_call

UNKNOWN = "unknown"  # the name of the last class of a program that can reject a window


def with_unknown(scores: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    unknown = scores.max(axis=-1, keepdims=True) - (scores - thresholds).max(axis=-1, keepdims=True)
    return np.concatenate([scores, unknown], axis=-1)


class Reject(WindowOperator):
    """Appends a score for `unknown`, which is the highest exactly when no class reaches its threshold."""

    thresholds: np.ndarray  # int32 [class]

    def run(self, scores: np.ndarray) -> np.ndarray:
        return with_unknown(scores, self.thresholds)

    def graph(self, scores: Value) -> Value:
        unknown = scores.reduce("max", 2) - (scores - self.thresholds).reduce("max", 2)
        return scores.graph.concatenate([scores, unknown], 2)

    def emit(self, code: Code) -> None:
        code.include("har_cosine.h")
        call = c_call(
            "har_reject", *code.pointers(self), len(self.thresholds), *code.arrays(self, "thresholds")
        )
        code.step(self.name, "The score of `unknown`.", call)
