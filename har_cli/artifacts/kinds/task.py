"""A task is one set of classes, told apart on one kind of window. Most artifacts hold one."""

from typing import Any, Self

from pydantic import Field

from har_cli.artifacts.kinds.base import Info
from har_cli.recipe import Recipe, Signal

_SPLIT_NOTES = {
    "group": "The split is by groups that may or may not be people. If they are not, expect lower scores on "
    "new people.",
    "recording": "The split is by recording, not by person, so expect lower scores on new people.",
    "time": "The split is by time within the same recordings, so expect lower scores on new recordings "
    "and new people.",
    "unknown": "It is not recorded whether the split is by person, so the scores may not hold on new people.",
}


class ScoredTask(Info, frozen=True):
    """A task's classes, and how its scores were obtained."""

    name: str = ""  # The task's name. Only `har incremental` names its tasks.
    classes: tuple[str, ...]  # The classes, in the order of their scores.
    split_by: str = "person"  # What the splits keep apart: person, group, recording, time or unknown.
    folds: int | None = None  # The number of folds, if it was cross-validated and then trained on everyone.
    fold_accuracy: float | None = None  # The folds' accuracy, which then stands in for a test score.
    fold_macro_f1: float | None = None  # The folds' macro F1.
    # A class with over two thirds of the windows, and its share of the test windows.
    dominant: tuple[str, float] | None = None
    untested: tuple[str, ...] = ()  # The classes that the test split has no windows of.

    @classmethod
    def like(cls, other: "ScoredTask", **fields: Any) -> Self:
        """The same task at a later stage: the fields that both have, and `fields`."""
        shared = {key: value for key, value in other if key in cls.model_fields}
        return cls(**shared | fields)

    @property
    def score_caveats(self) -> dict[str, Any]:
        """The fields that `Windows.score_caveats` gave, for a model that is made from this one."""
        return self.model_dump(include={"split_by", "dominant", "untested"})

    @property
    def score_note(self) -> str | None:
        """What to say beside a score, unless it is a plain test score on new people."""
        notes = []
        if self.folds:
            notes.append(
                f"The model was trained on all of its windows after {self.folds}-fold cross-validation, "
                "so only the folds' scores are test scores."
            )
        if self.split_by in _SPLIT_NOTES:
            notes.append(_SPLIT_NOTES[self.split_by])
        if self.untested:
            names = ", ".join(map(repr, self.untested))
            notes.append(f"The test split has no windows of {names}, so the test scores leave that out.")
        if self.dominant:
            name, share = self.dominant
            notes.append(
                f"Always answering {name!r} would get {share:.1%} of the test windows right, so accuracy "
                "says little here. Judge the model by the recall and precision of each class."
            )
        return " ".join(notes) or None


class EventInfo(Info, frozen=True):
    """A task's trigger. Its margin is the lead of the best event over the best other class, in logits."""

    classes: tuple[str, ...]  # The classes that are events.
    episodes: tuple[str, ...] = ()  # Those of them that can last for any length of time.
    lead: int  # The samples from an event's middle to the end of the window that suits it best.
    false_per_hour: float  # The rate of false triggers that was asked for.
    threshold: float  # The least mean margin that fires the trigger.
    # The range that each channel was clipped to in training.
    limits: dict[str, float] = Field(default_factory=dict)
    note: str | None = None  # Why its false triggers may exceed the rate that was asked for.


class Motions(Info, frozen=True):
    """Typical training windows, as points of `data/signal/wearing.py`. They show how the sensor was worn."""

    centres: list[list[float]]  # The typical windows.
    spread: float  # The median distance from a training window to the nearest of them.


class TaskInfo(ScoredTask, frozen=True):
    """A task that can be run: a model's, a program's or an image's."""

    recipe: Recipe  # The windows that it takes.
    # Percentiles of the training signals, by which wrong units are noticed.
    signal: Signal = Field(default_factory=dict)
    events: EventInfo | None = None  # It is set if some of the classes are events.
    motions: Motions | None = None  # The training motion, by which a turned sensor is noticed.
    first_label: int = 0  # A class's global label is this plus its place in `classes`.
