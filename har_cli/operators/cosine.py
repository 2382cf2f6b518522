"""The cosine head's scores."""

import math

import numpy as np

from har_cli.operators.base import Code, Tensor, Value, WindowOperator, c_call
from har_cli.operators.project import emit_product, graph_product

ONE = 1 << 15  # the score of a cosine of 1
PROTOTYPE_BITS = 13
_SHIFT = 31 + PROTOTYPE_BITS - 15  # takes a product times a Q31 reciprocal to Q15


class Cosine(WindowOperator):
    """Gives each class an int32 score: an int16 row's best cosine with its prototypes in Q15, plus an offset.

    The row gains a last coordinate, `lift`. A class without prototypes scores its offset.
    """

    prototypes: np.ndarray  # int16 [prototype, rank + 1], Q13, class after class; each shorter than 4
    counts: np.ndarray  # uint8 [class]
    offsets: np.ndarray  # int32 [class]
    lift: int  # 0 to PLACE_LIMIT

    def run(self, x: np.ndarray) -> np.ndarray:
        point = np.pad(x[:, 0].astype(np.int64), ((0, 0), (0, 1)), constant_values=self.lift)
        norms = np.array([max(math.isqrt(square), 1) for square in (point**2).sum(axis=1).tolist()], np.int64)
        products = point @ self.prototypes.T.astype(np.int64)
        best = np.zeros((len(point), len(self.counts)), np.int64)
        starts = np.cumsum(self.counts, dtype=np.int64) - self.counts
        best[:, self.counts > 0] = np.maximum.reduceat(products, starts[self.counts > 0], axis=1)
        cosines = best * ((2**31 - 1) // norms[:, None]) >> _SHIFT
        return (cosines + self.offsets).astype(np.int32)[:, None]

    def multiply_accumulates(self, output: Tensor) -> int:
        return self.prototypes.size

    def graph(self, x: Value) -> Value:
        norm = x.graph.whole_root((x * x).reduce("sum", 2) + self.lift**2).binary("maximum", 1)
        lifted = self.lift * self.prototypes[:, -1].astype(np.int64)
        products = graph_product(x, self.prototypes[:, :-1]) + lifted
        # A class with fewer prototypes than the most repeats its last. One with none is multiplied by zero.
        counts = self.counts.astype(np.int64)[:, None]
        by_class = np.cumsum(counts, axis=0) - counts + np.minimum(np.arange(counts.max()), counts - 1)
        best = products.take(by_class.clip(0), 2).reduce("max", 3).reshape(1, -1) * (self.counts > 0)
        return best * (x.graph.constant(2**31 - 1) // norm) // (1 << _SHIFT) + self.offsets

    def emit(self, code: Code) -> None:
        (x, y), rank = code.pointers(self), self.prototypes.shape[1] - 1
        code.read_past(self.inputs[0], 2 * (rank % 2))
        lifted = self.lift * self.prototypes[:, -1].astype(np.int32)
        products = emit_product(code, self.name, x, self.prototypes[:, :-1], lifted)
        constants = code.arrays(self, "counts", "offsets")
        call = c_call("har_cosines", x, "sums", y, rank, self.lift, len(self.counts), *constants)
        comment = f"Each class's best cosine, among {len(self.prototypes)} prototypes."
        code.step(self.name, comment, products, call)
