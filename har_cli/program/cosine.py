"""The cosine head's operators: a projection, and cosines against prototypes."""

import math
from dataclasses import dataclass

import numpy as np

from har_cli.program.arithmetic import shift_right
from har_cli.program.operator import Operator, Tensor

UNKNOWN = "unknown"  # the name of the last class of a program that can reject a window
ONE = 1 << 15  # the score of a cosine of 1
PROTOTYPE_BITS = 13
PLACE_LIMIT = 8192  # a projection saturates here, so that the squares of MAX_RANK of them fit 32 bits
MAX_RANK = 32
RERANK_STEP = 32  # score for one step of the linear head's int8 output


@dataclass(frozen=True, eq=False)
class Project(Operator):
    """int8 rows, side by side, to an int16 row: (bias + Σ weight × x) / 2**shift, within ±PLACE_LIMIT."""

    weight: np.ndarray  # int16 [rank, feature]; no sum can leave int32
    bias: np.ndarray  # int32 [rank]
    shift: int

    def run(self, *inputs: np.ndarray) -> np.ndarray:
        total = (np.concatenate(inputs, axis=2).astype(np.float64) @ self.weight.T).astype(np.int64)
        place = shift_right(total + self.bias, self.shift)
        return place.clip(-PLACE_LIMIT, PLACE_LIMIT - 1).astype(np.int16)

    def multiply_accumulates(self, output: Tensor) -> int:
        return self.weight.size


@dataclass(frozen=True, eq=False)
class Cosine(Operator):
    """An int16 row to int32 scores: each class's best cosine with its prototypes, in Q15, plus its offset.

    The row gains a last coordinate, `lift`. A class without prototypes scores its offset.
    """

    prototypes: np.ndarray  # int16 [prototype, rank + 1], Q13, class after class; each shorter than 4
    counts: np.ndarray  # uint8 [class]
    offsets: np.ndarray  # int32 [class]
    lift: int  # 0 to PLACE_LIMIT

    def run(self, *inputs: np.ndarray) -> np.ndarray:
        place = np.pad(inputs[0][:, 0].astype(np.int64), ((0, 0), (0, 1)), constant_values=self.lift)
        norms = np.array([max(math.isqrt(square), 1) for square in (place**2).sum(axis=1).tolist()], np.int64)
        products = place @ self.prototypes.T.astype(np.int64)
        best = np.zeros((len(place), len(self.counts)), np.int64)
        starts = np.cumsum(self.counts, dtype=np.int64) - self.counts
        best[:, self.counts > 0] = np.maximum.reduceat(products, starts[self.counts > 0], axis=1)
        cosines = best * ((2**31 - 1) // norms[:, None]) >> (31 + PROTOTYPE_BITS - 15)
        return (cosines + self.offsets).astype(np.int32)[:, None]

    def multiply_accumulates(self, output: Tensor) -> int:
        return self.prototypes.size


@dataclass(frozen=True, eq=False)
class Reject(Operator):
    """Scores, and after them that of `unknown`: the highest exactly when no class reaches its threshold."""

    thresholds: np.ndarray  # int32 [class]

    def run(self, *inputs: np.ndarray) -> np.ndarray:
        return with_unknown(inputs[0], self.thresholds)


def with_unknown(scores: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    unknown = scores.max(axis=-1, keepdims=True) - (scores - thresholds).max(axis=-1, keepdims=True)
    return np.concatenate([scores, unknown], axis=-1)


@dataclass(frozen=True, eq=False)
class Rerank(Operator):
    """Scores and a linear head's int8 outputs to scores, in which that head orders its own classes.

    Its favourite takes the best score among them. Later classes keep theirs.
    """

    def run(self, *inputs: np.ndarray) -> np.ndarray:
        return reranked(inputs[0], inputs[1].astype(np.int32), RERANK_STEP)


def reranked(scores: np.ndarray, logits: np.ndarray, step: float) -> np.ndarray:
    trained = logits.shape[-1]
    behind = logits.max(axis=-1, keepdims=True) - logits
    own = scores[..., :trained].max(axis=-1, keepdims=True) - step * behind
    return np.concatenate([own, scores[..., trained:]], axis=-1)
