"""What every model offers, and what it is fitted on."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from har_cli.artifacts import Draft, Task
from har_cli.artifacts.kinds.model import Decision, ModelInfo, ModelTask
from har_cli.artifacts.kinds.task import EventInfo
from har_cli.data.windows import Windows
from har_cli.errors import HarError
from har_cli.models.decision.geometry import Evidence
from har_cli.models.decision.part import DecisionPart
from har_cli.models.options import Variation
from har_cli.operators import Operator
from har_cli.operators.cosine import ONE
from har_cli.operators.decide import Answers
from har_cli.operators.reject import UNKNOWN, Reject, with_unknown
from har_cli.program.scales import Units
from har_cli.recipe import Recipe

if TYPE_CHECKING:
    from har_cli.events.scoring import Trial
    from har_cli.models.tsetlin.booleanizer import Booleanizer


def only(windows: Windows, classes: Sequence[str]) -> Windows:
    """The windows of these classes, numbered in this order."""
    if windows.classes == classes:
        return windows
    numbers = np.array([classes.index(name) if name in classes else -1 for name in windows.classes], np.int32)
    kept = windows.take(numbers[windows.y] >= 0)
    return replace(kept, y=numbers[kept.y], classes=tuple(classes))


@dataclass(frozen=True)
class Job:
    """All that a fit may see. The test people are not in it."""

    train: Windows
    val: Windows | None
    seed: int = 0
    threads: int | None = None  # at most; None is every core
    booleanizer: Booleanizer | None = None  # when the input is a `bits` artifact
    chosen: Mapping[str, Any] = field(default_factory=dict)  # with no `val`: the details of fits that had one
    strange: bool = False  # whether a network also trains on motion of no class, for `unknown`
    # With events: given the model's class scores so far, it rewrites `train` in place for the next epoch.
    renew: Callable[[Callable[[np.ndarray], np.ndarray]], None] | None = None

    def only(self, classes: Sequence[str]) -> Job:
        val = None if self.val is None else only(self.val, classes)
        return replace(self, train=only(self.train, classes), val=val)


@dataclass(frozen=True)
class Fit:
    model: Model
    seconds: float  # learning alone: no compilation or evaluation
    details: dict[str, Any] = field(default_factory=dict)  # JSON values, the same for the same seed
    val_trial: Trial | None = None  # with events: the pass over the validation people that set the threshold


class Model(ABC):
    """One task's classifier. A family gives the class scores, and the decision part follows them."""

    name: str  # as in `--model`
    recipe: Recipe
    classes: tuple[str, ...]  # `unknown` is the last, if the decision has thresholds
    decision = Decision()
    decider: DecisionPart | None = None  # a model of release 0.1 has none
    events: EventInfo | None = None
    deploys = True  # whether it has an integer form
    has_features = False  # whether `evidence` gives any
    temperature = 1.0  # before calibration: the lead in class score that makes a class e times as likely

    @abstractmethod
    def class_scores(self, x: np.ndarray) -> np.ndarray:
        """Windows [window, time, channel] in physical units to scores [window, class]."""

    def scores(self, x: np.ndarray) -> np.ndarray:
        """The class scores, and after them that of `unknown` if the decision has thresholds."""
        scores, thresholds = self.class_scores(x), self.decision.thresholds
        return with_unknown(scores, np.array(thresholds)) if thresholds else scores

    def probabilities(self, x: np.ndarray) -> np.ndarray:
        """The softmax of the class scores, calibrated if the model has a decision part."""
        from scipy.special import softmax

        return softmax(self.class_scores(x) / (self.decision.temperature or self.temperature), axis=1)

    def evidence(self, x: np.ndarray) -> Evidence:
        """The class scores, and the int8 features that the program's `feature_tensors` hold."""
        return Evidence(self.class_scores(x), np.empty((len(x), 0), np.int8))

    def feature_tensors(self, units: Units) -> tuple[list[Operator], tuple[str, ...]]:
        """Any further operators that the features need, and the names of the features' tensors."""
        return [], ()

    def deciding(self, decider: DecisionPart, **changes: Any) -> Self:
        """A copy with this decision part, and these changes to its `decision`."""
        model = copy.copy(self)
        model.decider, model.decision = decider, self.decision.model_copy(update=changes)
        return model

    def without_thresholds(self) -> Self:
        """Without the score that `unknown` had in release 0.1."""
        return self

    @property
    def label_names(self) -> tuple[str, ...]:
        return (*self.classes, UNKNOWN) if self.decider else self.classes

    def answers(self, x: np.ndarray) -> Answers:
        """For windows that have nothing to do with each other."""
        return self.decider.answers(self.evidence(x)) if self.decider else Answers.of(self.scores(x), {})

    def start(self) -> Callable[[np.ndarray], Answers]:
        """`answers` for the windows of one stream, a few at a time. The labels are steadied."""
        if not self.decider:
            return self.answers
        decide = self.decider.start(self.recipe if self.decision.steady else None)
        return lambda x: decide(self.evidence(x))

    @property
    def trained_classes(self) -> tuple[str, ...]:
        """Those that it has training windows of."""
        return self.classes

    @property
    def described(self) -> list[str]:
        """The classes that it knows by their meaning alone."""
        return []

    @property
    def examples(self) -> Mapping[str, np.ndarray]:
        """The windows of each class that was enrolled."""
        return {}

    @property
    def variation(self) -> Variation:
        """How its classes' windows may vary."""
        return Variation()

    def window_operators(self, units: Units, calibration: np.ndarray) -> list[Operator]:
        """From counts in these `units` to class scores. `calibration` holds training windows."""
        raise HarError(
            f"The {self.name} model has no integer form, so it cannot run on a chip. Train a kan, a cnn or "
            "a tsetlin model."
        )

    def lower(self, units: Units, calibration: np.ndarray) -> list[Operator]:
        """The integer form of `scores`."""
        operators = self.window_operators(units, calibration)
        if self.decision.thresholds:
            thresholds = np.rint(ONE * np.array(self.decision.thresholds)).astype(np.int32)
            operators.append(Reject("reject", (operators[-1].name,), thresholds))
        return operators

    def fine_tuned(self, job: Job, prune: float, quantisation_aware: bool, epochs: int) -> Model:
        """A copy without the fraction `prune` of its neurons, trained further."""
        raise HarError(f"--prune and --qat do not apply to the {self.name} model. Leave them out.")

    def usable(self, windows: Windows) -> Windows:
        """Its data set as it may be tuned and scored on: with the model's classes, none of them hidden."""
        return windows

    @property
    @abstractmethod
    def parameters(self) -> int:
        """How many numbers were learned."""

    @abstractmethod
    def save(self, draft: Draft) -> dict[str, Any]:
        """Write its files, and return its family's fields of `ModelTask`."""

    @classmethod
    @abstractmethod
    def load(cls, task: Task[ModelTask]) -> Self: ...

    def with_stored_decision(self, task: Task[ModelTask]) -> Self:
        """What `load` gave, with what `save_task` adds to a family's files."""
        self.events, self.decision, self.decider = (
            task.info.events,
            task.info.decision,
            DecisionPart.load(task),
        )
        return self

    def save_task(self, draft: Draft, **fields: Any) -> ModelTask:
        """Write its files, and return its entry in the manifest, with these further `fields`."""
        if self.decider:
            self.decider.save(draft)
        fields = self.save(draft) | {"events": self.events} | fields
        return ModelTask(recipe=self.recipe, classes=self.classes, decision=self.decision, **fields)

    def store(self, draft: Draft, **fields: Any) -> None:
        """Write it as a model of one task. `fields` are such as `signal`, `split_by` and `folds`."""
        draft.info = ModelInfo(family=self.name, tasks=[self.save_task(draft, **fields)])
