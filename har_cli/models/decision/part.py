"""A model's decision part. It is integer from the start, so the float model and its program share it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import safetensors.numpy

from har_cli.artifacts import Draft, Task
from har_cli.models.decision.geometry import Arrays, Evidence
from har_cli.operators.adapt import MEANS, Adapt
from har_cli.operators.decide import BIT, NO_STEADYING, Answers, Decide
from har_cli.operators.novelty import GAIN_BITS, Novelty
from har_cli.recipe import Recipe

_FILE = "decision.safetensors"
_PARTS = ("novelty", "space", "lessons")
_STEADY_WEIGHT = 0.4  # of an answer half a window after the last: one alone cannot change the label


def steady_weight(recipe: Recipe) -> int:
    """A change of activity shows about two thirds of a window late, whatever the stride."""
    kept = (1 - _STEADY_WEIGHT) ** min(2 * recipe.stride / recipe.window, 1)
    return max(round(NO_STEADYING * (1 - kept)), 1)


def _resized(rows: np.ndarray, count: int) -> np.ndarray:
    return np.concatenate([rows, np.zeros((count - len(rows), *rows.shape[1:]), rows.dtype)])


@dataclass(frozen=True, eq=False)
class DecisionPart:
    classes: int
    temperature: float  # the lead in class score that makes a class e times as likely
    novelty: Arrays = field(default_factory=dict)  # the constants of `Novelty`; empty without `unknown`
    space: Arrays = field(default_factory=dict)  # those of `Adapt`; empty if it cannot learn
    lessons: Arrays = field(default_factory=dict)  # a wearer's `counts` and `means`, after `har enroll`

    def logits(self, scores: np.ndarray) -> np.ndarray:
        """Float class scores as the int32 scores [window, 1, class] that have a gain of 1."""
        return np.rint(scores * (BIT / np.log(2) / self.temperature)).astype(np.int32)[:, None]

    def novelty_operator(self, inputs: tuple[str, ...] = (), gain: float = 1, offset: float = 0) -> Novelty:
        """For scores whose logits are gain × score + offset."""
        arrays: dict[str, Any] = self.novelty | {"shift": int(self.novelty["shift"][0])}
        if (by_score := arrays.pop("by_score", None)) is not None:
            arrays["offsets"] = (arrays["offsets"] - by_score * offset).astype(np.int32)
            arrays["slopes"] = (by_score * gain * 2**GAIN_BITS).astype(np.int32)
        return Novelty("novelty", inputs, **arrays)

    def novelty_of(self, evidence: Evidence) -> np.ndarray:
        """The logit of `unknown`: int32 [window, 1, 1]."""
        return self.novelty_operator().run(self.logits(evidence.scores), evidence.features[:, None])

    def operator(
        self,
        scores: str = "",
        features: Sequence[str] = ("",),
        gain: float = 1,
        weight: int = NO_STEADYING,
        summed: int = 1,
        spares: int = 0,
    ) -> Decide:
        """With the defaults, it takes the `inputs` of a float model."""
        inputs = (scores, "novelty") if self.novelty else (scores,)
        fixed_gain = int(np.clip(round(gain * 2**GAIN_BITS), summed, 2**31 - 1))
        settings = self.classes, fixed_gain, summed, weight, bool(self.novelty)
        if not self.space:
            return Decide("decide", inputs, *settings)
        rows, rank = self.classes + spares, len(self.space["projection"])
        space: dict[str, Any] = self.space
        return Adapt(
            "decide",
            (*inputs, *features),
            *settings,
            **space,
            spares=[f"spare {number + 1}" for number in range(spares)],
            counts=_resized(self.lessons.get("counts", np.zeros((0, MEANS), np.uint8)), rows),
            means=_resized(self.lessons.get("means", np.zeros((0, MEANS, rank), np.int8)), rows),
        )

    def inputs(self, evidence: Evidence) -> list[np.ndarray]:
        inputs = [self.logits(evidence.scores)]
        if self.novelty:
            inputs.append(self.novelty_of(evidence))
        if self.space:
            inputs.append(evidence.features[:, None])
        return inputs

    def answers(self, evidence: Evidence) -> Answers:
        return Answers.of(evidence.scores, self.operator().classify(*self.inputs(evidence)))

    def start(self, steadied_for: Recipe | None) -> Callable[[Evidence], Answers]:
        operator = self.operator(weight=steady_weight(steadied_for) if steadied_for else NO_STEADYING)
        state = operator.initial_state()
        return lambda found: Answers.of(found.scores, operator.decide(state, *self.inputs(found))[1])

    def taught(self, wearer: np.ndarray) -> DecisionPart:
        return replace(self, lessons={key: np.array(wearer[key]) for key in ("counts", "means")})

    def save(self, draft: Draft) -> None:
        arrays = {
            f"{part}.{key}": np.ascontiguousarray(array)
            for part in _PARTS
            for key, array in getattr(self, part).items()
        }
        (draft.path / _FILE).write_bytes(safetensors.numpy.save(arrays))

    @classmethod
    def load(cls, task: Task) -> DecisionPart | None:
        """None for a model of an earlier release."""
        if (temperature := task.info.decision.temperature) is None:
            return None
        parts: Mapping[str, Arrays] = {part: {} for part in _PARTS}
        for name, array in safetensors.numpy.load(task.read(_FILE)).items():
            part, key = name.split(".")
            parts[part][key] = array
        return cls(len(task.info.classes), temperature, **parts)
