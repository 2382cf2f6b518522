"""From scores to a label and its confidence. Logits are in 1/256 bit, and probabilities in Q15."""

import textwrap
from typing import NamedTuple

import numpy as np

from har_cli.operators.base import DecisionOperator, Outputs, State, StreamCode, Tensor, c_call
from har_cli.operators.novelty import GAIN_BITS
from har_cli.operators.reject import UNKNOWN

BIT = 256  # the logit that doubles the odds
NEVER = -(1 << 20)  # the logit of a label that cannot be the answer
NO_STEADYING = 256
_CERTAIN = 1 << 15


class Answers(NamedTuple):
    scores: np.ndarray  # [window, class]
    labels: np.ndarray  # a place in `label_names`: a class, `unknown` after those, and then the spare slots
    confidence: np.ndarray | None  # from 0 to 1; None for what an earlier release made

    @classmethod
    def of(cls, scores: np.ndarray, outputs: Outputs) -> "Answers":
        """From the outputs of the decision operators."""
        if "label" not in outputs:
            return cls(scores, scores.argmax(axis=1), None)
        return cls(scores, outputs["label"], outputs["confidence"] / 100)


def _odds(cost: np.ndarray) -> np.ndarray:
    """2**(-cost / 256) for costs of 0 or more, by a parabola between the powers of two."""
    fraction = cost & 255
    return (_CERTAIN - (fraction * (22016 - 22 * fraction) >> 8)) >> np.minimum(cost >> 8, 16)


def _probabilities(logits: np.ndarray, unknown: int) -> np.ndarray:
    """The softmax over all labels but `unknown`, which takes the sigmoid of its own logit."""
    odds = _odds(np.abs(logits))
    lesser = odds[:, unknown] * _CERTAIN // (_CERTAIN + odds[:, unknown])
    odds[:, unknown] = 0
    shares = odds * (2**31 // odds.sum(axis=1, keepdims=True)) >> 16
    shares[:, unknown] = np.where(logits[:, unknown] > 0, _CERTAIN - lesser, lesser)
    return shares


def _steadied(shares: np.ndarray, means: np.ndarray, weight: int) -> np.ndarray:
    """Running means. The last of `means` says whether the others hold any yet."""
    mean = means[:-1].astype(np.int64) if means[-1] else shares[0]
    if weight != NO_STEADYING:
        for row in shares:
            mean = row[:] = mean + ((row - mean) * weight >> 8)
    means[:-1], means[-1] = shares[-1], 1
    return shares


class Decide(DecisionOperator):
    """Gives each answer's `label`, and its `confidence` in percent. It leaves the scores as they are.

    If it `rejects`, its second input is the logit of `unknown`.
    """

    classes: int
    gain: int  # Q16, from one window's scores to calibrated logits
    summed: int  # windows whose scores were added up before they reach it in a stream
    weight: int  # of the newest answer in a stream's running means, in 1/256
    rejects: bool

    @property
    def more_labels(self) -> tuple[str, ...]:
        """The names of the labels after the classes."""
        return (UNKNOWN,)

    @property
    def labels(self) -> int:
        return self.classes + len(self.more_labels)

    def describe(self) -> str:
        steady = "" if self.weight == NO_STEADYING else ", steadied over time"
        return f"Choose the likeliest class{' or `unknown`' if self.rejects else ''}{steady}."

    def initial_state(self, *inputs: Tensor) -> State:
        return {"means": np.zeros(self.labels + 1, np.uint16)}

    def logits(self, state: State, gain: int, scores: np.ndarray, *more: np.ndarray) -> np.ndarray:
        """int64 [window, label]. The highest is 0, but for that of `unknown`."""
        behind = scores[:, 0].astype(np.int64) - scores[:, 0].max(axis=1, keepdims=True)
        logits = np.full((len(scores), self.labels), NEVER, np.int64)
        logits[:, : self.classes] = np.maximum(behind * gain >> GAIN_BITS, NEVER)
        if self.rejects:
            logits[:, self.classes] = more[0][:, 0, 0]
        return logits

    def _outputs(self, shares: np.ndarray, means: np.ndarray) -> Outputs:
        """The means lag after a change, so a class's chance is this window's if that is higher."""
        unknown, best = (
            means[:, self.classes],
            np.where(np.arange(self.labels) == self.classes, 0, means).argmax(1),
        )
        rejected, chance = unknown > _CERTAIN // 2, np.maximum(shares, means)[np.arange(len(best)), best]
        label = np.where(rejected, self.classes, best)
        # A class loses confidence as `unknown` comes near to winning.
        share = np.where(rejected, unknown, chance * (_CERTAIN - (unknown * unknown >> 15)) >> 15)
        percent = (100 * share + _CERTAIN // 2) >> 15
        return {"label": label.astype(np.int32), "confidence": percent.astype(np.int32)}

    def decide(self, state: State, *inputs: np.ndarray) -> tuple[np.ndarray, Outputs]:
        shares = _probabilities(self.logits(state, self.gain // self.summed, *inputs), self.classes)
        return inputs[0], self._outputs(shares, _steadied(shares.copy(), state["means"], self.weight))

    def classify(self, *inputs: np.ndarray) -> Outputs:
        """For windows that have nothing to do with each other."""
        shares = _probabilities(self.logits({}, self.gain, *inputs), self.classes)
        return self._outputs(shares, shares)

    def _function(self, code: StreamCode, function: str, parameters: str = "", *adjustments: str) -> str:
        """A static C function that does what `decide` does. `adjustments` are statements on its `logits`."""
        novelty = f"*{code.pointer(self.inputs[1])}" if self.rejects else "HAR_NEVER"
        labels = self.labels if adjustments else self.classes + 1
        start = f"static HAR_NOINLINE int {function}("
        statements = [
            f"int32_t logits[{labels}];",
            f"har_logits(scores, logits, {self.classes}, gain);",
            f"logits[{self.classes}] = {novelty};",
            *(adjustments or ["(void)work;"]),
            f"return har_pick(logits, {labels}, {self.classes}, means, {self.weight}, confidence);",
        ]
        return (
            f"{start}const int32_t *scores, const {code.prefix}_workspace_t *work, int32_t gain,\n"
            f"{' ' * len(start)}uint16_t *means, int32_t *confidence{parameters})\n"
            "{\n" + textwrap.indent("\n".join(statements), "    ") + "\n}"
        )

    def _define(self, code: StreamCode) -> tuple[str, ...]:
        """Defines the C function that answers. Returns its name, and any arguments after the usual ones."""
        code.define(self._function(code, "decide"), 0)
        return ("decide",)

    def emit(self, code: StreamCode) -> None:
        name, upper = code.prefix, code.prefix.upper()
        never = "" if self.rejects else " This model never gives it."
        code.include("har_decide.h")
        code.declare(
            f"#define {upper}_HAS_CONFIDENCE 1\n"
            f"/* The label of motion that is unlike every class. It has a name, but no score.{never} */\n"
            f"#define {upper}_UNKNOWN {self.classes}"
        )
        function, *more = self._define(code)
        confidence = code.output(
            "confidence", "Returns the chance, in percent, that the last answer is right."
        )
        arguments = "scores", "work", self.gain // self.summed, code.state(self, "means"), confidence, *more
        alone = (
            "int32_t percent;",
            c_call(f"label = {function}", "scores", "work", self.gain, 0, "&percent", *more),
            "if (confidence) {\n    *confidence = (int)percent;\n}",
        )
        code.choose(self, c_call(f"label = {function}", *arguments), "\n".join(alone))
        code.function(
            f"Does what {name}_classify does, and also gives the chance, in percent, that the label is "
            "right.",
            f"int {name}_classify_with_confidence(const int16_t *window, int32_t *scores, int *confidence)",
            "return answer_window(&shared_workspace, window, scores, confidence);",
        )
        code.function(
            "Does the same in your own workspace.",
            f"int {name}_classify_with_confidence_in({name}_workspace_t *workspace, const int16_t *window, "
            "int32_t *scores, int *confidence)",
            "return answer_window(workspace, window, scores, confidence);",
        )
