"""How unlike the trained motion a window is."""

import numpy as np

from har_cli.operators.base import Code, WindowOperator, c_call, c_loop

GAIN_BITS = 16  # fraction bits of a gain from scores to logits


class Novelty(WindowOperator):
    """Scores and an int8 point to the int32 logit of `unknown`, in 1/256 bit: above 0 the window is unknown.

    It is a weighted distance from the point to the centre of the class with the highest score. A class that
    was not trained on has no centre, and its slope makes the logit rise as its score falls.
    """

    centres: np.ndarray  # int8 [class, coordinate]
    weights: np.ndarray  # int8 [class, coordinate]
    bias: np.ndarray  # int32 [class]
    shift: int
    slopes: np.ndarray | None = None  # int32 [class], as gains

    def run(self, scores: np.ndarray, point: np.ndarray) -> np.ndarray:
        best = scores[:, 0].argmax(axis=1)
        distance = np.abs(point[:, 0].astype(np.int64) - self.centres[best]) * self.weights[best]
        logit = (distance.sum(axis=1) >> self.shift) + self.bias[best]
        if self.slopes is not None:
            logit -= scores[:, 0].max(axis=1).astype(np.int64) * self.slopes[best] >> GAIN_BITS
        return logit.astype(np.int32)[:, None, None]

    def emit(self, code: Code) -> None:
        (scores, point, y), (classes, rank) = code.pointers(self), self.centres.shape
        centres, weights, bias = code.arrays(self, "centres", "weights", "bias")
        code.include("har_novelty.h")
        rows = f"&{centres}[{rank} * best]", f"&{weights}[{rank} * best]"
        statements = [
            "int best = 0;",
            "HAR_UNROLL(1)",
            c_loop(classes, f"best = ({scores})[i] > ({scores})[best] ? i : best;"),
            c_call("const int32_t distance = har_weighted_distance", point, *rows, rank),
            f"*{y} = (distance >> {self.shift}) + {bias}[best];",
        ]
        if self.slopes is not None:
            slopes = code.array(self, "slopes", self.slopes)
            statements.append(
                f"*{y} -= (int32_t)((int64_t)({scores})[best] * {slopes}[best] >> {GAIN_BITS});"
            )
        code.step(self.name, "The logit of `unknown`.", *statements)
