"""How unlike the trained motion a window is."""

import numpy as np

from har_cli.operators.base import Code, Tensor, Value, WindowOperator, c_call, c_loop
from har_cli.operators.conv import Conv

GAIN_BITS = 16  # fraction bits of a gain from scores to logits


def _packed(projection: np.ndarray, sizes: list[int]) -> np.ndarray:
    """[coordinate, feature] as the words of `har_four_sums`. Each input is padded to whole pairs."""
    parts = np.split(projection, np.cumsum(sizes)[:-1], axis=1)
    padded = np.hstack([np.pad(part, ((0, -len(part) % 4), (0, part.shape[1] % 2))) for part in parts])
    split = padded.reshape(len(padded) // 4, 2, 2, -1, 2)  # [group, word, sum, pair, tap]
    return split.transpose(0, 3, 1, 4, 2).ravel().view("<u4")


class Novelty(WindowOperator):
    """Turns scores and int8 features into the int32 logit of `unknown`, in 1/256 bit. Above 0 is unknown.

    The features are projected to a point. The logit is a weighted distance from there to the centre of the
    class with the highest score. A class that was not trained on has no centre, and its slope makes the
    logit rise as its score falls.
    """

    projection: np.ndarray  # int8 [coordinate, 1, feature]; with the next two, a `Conv`'s constants
    bias: np.ndarray
    multiplier: np.ndarray
    centres: np.ndarray  # int8 [class, coordinate]
    weights: np.ndarray  # int8 [class, coordinate]
    offsets: np.ndarray  # int32 [class]
    shift: int
    slopes: np.ndarray | None = None  # int32 [class], as gains

    def run(self, scores: np.ndarray, *features: np.ndarray) -> np.ndarray:
        project, best = Conv("", (), self.projection, self.bias, self.multiplier), scores[:, 0].argmax(axis=1)
        point = project.run(np.concatenate(features, axis=2))[:, 0].astype(np.int64)
        distance = (np.abs(point - self.centres[best]) * self.weights[best]).sum(axis=1)
        logit = (distance >> self.shift) + self.offsets[best]
        if self.slopes is not None:
            logit -= scores[:, 0].max(axis=1).astype(np.int64) * self.slopes[best] >> GAIN_BITS
        return logit.astype(np.int32)[:, None, None]

    def graph(self, scores: Value, *features: Value) -> Value:
        graph, classes = scores.graph, len(self.centres)
        top = scores.reduce("max", 2)
        is_top = (scores - top + 1).binary("maximum", 0)
        best = ((is_top * np.arange(classes, 0, -1)).reduce("max", 2) - classes) * -1  # the first of a tie

        def of_best(values: np.ndarray) -> Value:
            return graph.constant(values).take(best).reshape(1, -1)

        project = Conv("", (), self.projection, self.bias, self.multiplier)
        away = project.graph(graph.concatenate(features, 2)) - of_best(self.centres)
        distance = (away.binary("maximum", away * -1) * of_best(self.weights)).reduce("sum", 2)
        logit = distance // (1 << self.shift) + of_best(self.offsets)
        return logit if self.slopes is None else logit - top * of_best(self.slopes) // (1 << GAIN_BITS)

    def multiply_accumulates(self, output: Tensor) -> int:
        return self.projection.size

    def emit(self, code: Code) -> None:
        """It has a kernel of its own, since CMSIS-NN is three times slower on one row."""
        (scores, *_, y), (classes, rank) = code.pointers(self), self.centres.shape
        sizes, groups = {name: code.tensors[name].size for name in self.inputs[1:]}, -(-rank // 4)
        by_fours = code.array(self, "projection", _packed(self.projection[:, 0], list(sizes.values())))
        for name, size in sizes.items():
            code.read_past(name, code.places[name].dtype.itemsize * (size % 2))
        *requantising, centres, weights, offsets = code.arrays(
            self, "bias", "multiplier", "centres", "weights", "offsets"
        )
        products = [
            c_call("next = har_four_sums", "&sums[4 * i]", code.pointer(name), -(-size // 2), "next")
            for name, size in sizes.items()
        ]
        rows = f"&{centres}[{rank} * best]", f"&{weights}[{rank} * best]"
        statements = [
            f"const uint32_t *next = {by_fours};",
            f"int32_t sums[{4 * groups}];",
            "int best = 0;",
            c_loop(4 * groups, "sums[i] = 0;"),
            "HAR_UNROLL(1)",
            c_loop(groups, "\n".join(products)),
            "HAR_UNROLL(1)",
            c_loop(classes, f"best = ({scores})[i] > ({scores})[best] ? i : best;"),
            c_call("const int32_t distance = har_weighted_distance", "sums", *requantising, *rows, rank),
            f"*{y} = (distance >> {self.shift}) + {offsets}[best];",
        ]
        if self.slopes is not None:
            slopes = code.array(self, "slopes", self.slopes)
            statements.append(
                f"*{y} -= (int32_t)((int64_t)({scores})[best] * {slopes}[best] >> {GAIN_BITS});"
            )
        code.include("har_novelty.h")
        code.step(self.name, "The logit of `unknown`.", *statements)
