"""One trial of a sweep: a function of plain values, which can run in any process."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from har_cli import metrics, models
from har_cli.data.signal import plausibility
from har_cli.data.windows import SPLITS, Windows
from har_cli.data.windows.slower import at_rate
from har_cli.device.simulate import time_program
from har_cli.errors import HarError
from har_cli.events import scoring
from har_cli.export.project import Budget
from har_cli.export.sensor import check_has_gravity
from har_cli.export.toolchain import DoesNotFit
from har_cli.models.lowering import lower
from har_cli.sweep.budget import Cost
from har_cli.targets import ImageOptions

HEAD_FILES = ("descriptions", "text_model")  # the options whose values are paths
_TRAIN, _VAL, _TEST = (SPLITS.index(name) for name in ("train", "val", "test"))
_TIMED_WINDOWS = 2048  # at most
_DRY_RUN_WINDOWS = 8  # of each class


@dataclass(frozen=True)
class Setting:
    """One row of a sweep. It is trained once for each seed and fold."""

    model: str
    options: Mapping[str, Any]  # complete: defaults and any preset are filled in
    head: Mapping[str, Any]  # those of the head's options that were given
    channels: tuple[str, ...]
    varied: Mapping[str, str]  # what sets it apart from the other rows, as typed
    rate_hz: float | None = None  # if a search for battery life chose it

    @property
    def key(self) -> str:
        """Equal for settings that come to the same thing."""
        return json.dumps([self.model, self.options, self.head, self.channels, self.rate_hz])

    @property
    def input_label(self) -> str:
        """Its channels and its rate, as far as they vary: `acc at 12.5 Hz`."""
        parts = self.varied.get("channels"), self.rate_hz and f"{self.rate_hz:g} Hz"
        return " at ".join(part for part in parts if part)

    @property
    def label(self) -> str:
        parts = [
            value if key in ("model", "channels") else f"{key}={value}" for key, value in self.varied.items()
        ]
        return ", ".join(parts) or self.model


@dataclass(frozen=True)
class Target:
    image: ImageOptions
    budget: Budget  # a larger image is not built


@dataclass(frozen=True)
class Trial:
    setting: Setting
    seed: int
    fold: int
    folds: int  # 1 keeps the windows' validation people
    target: Target | None  # with one, the integer program is scored, built and timed
    dry_run: bool  # next to no training: for the cost alone, where the shape decides it


@dataclass(frozen=True)
class Scored:
    """One trial on one split."""

    confusion: list[list[int]]  # counts [true class, predicted class]
    events: dict[str, Any] | None  # an event model's scores: see `events.scoring`


@dataclass(frozen=True)
class Outcome:
    classes: tuple[str, ...]  # the model's, which may include `unknown`
    val: Scored
    test: Scored | None  # None if the windows have no test people
    parameters: int
    fit_seconds: float
    cost: Cost | None


def fold_of(windows: Windows, fold: int, folds: int) -> Windows:
    """The training and validation people, dealt into `folds` in turn; those of `fold` now validate.

    The test people stay where they are.
    """
    if folds == 1:
        return windows
    pool = windows.split != _TEST
    people = np.unique(windows.subject[pool])
    if folds > len(people):
        raise HarError(
            f"--folds {folds} needs that many people outside the test split, and there are {len(people)}. "
            "Give fewer folds."
        )
    split = np.where(pool, np.where(np.isin(windows.subject, people[fold::folds]), _VAL, _TRAIN), _TEST)
    missing = np.setdiff1d(windows.y[pool], windows.y[split == _TRAIN])
    if len(missing):
        raise HarError(
            f"Fold {fold + 1} of {folds} would hold every window of {windows.classes[missing[0]]!r}, "
            "leaving none to train on. Give another number of folds, or leave --folds out."
        )
    return replace(windows, split=split.astype(np.int8))


def _evenly(indices: np.ndarray, most: int) -> np.ndarray:
    return indices[:: max(-(-len(indices) // most), 1)]


def _few_of_each_class(windows: Windows) -> Windows:
    few = [_evenly(np.flatnonzero(windows.y == label), _DRY_RUN_WINDOWS) for label in np.unique(windows.y)]
    return replace(windows.take(np.sort(np.concatenate(few))), background=None)


def _outcome(windows: Windows, trial: Trial, threads: int) -> Outcome:
    setting = trial.setting
    windows = fold_of(windows, trial.fold, trial.folds).select(setting.channels)
    windows = at_rate(windows, setting.rate_hz or windows.recipe.rate_hz)
    train, val = windows.part("train"), windows.part("val")
    options, head = dict(setting.options), dict(setting.head)
    if trial.dry_run:
        train, val = _few_of_each_class(train), _few_of_each_class(val)
        options.update(epochs=1, batch_size=8)
        if "semantics" in head:
            head["gamma"] = 0
    fit = models.Trainer.of(setting.model, options, head).fit(models.Job(train, val, trial.seed, threads))
    # `usable` leaves a zero-shot model's unseen classes to the test people, so they have no say in a choice.
    train, val, test = map(fit.model.usable, (train, val, windows.part("test")))
    program = lower(fit.model, train) if trial.target else None

    def scored(part: Windows) -> Scored:
        scores = program.run(program.counts(part.x)) if program else fit.model.scores(part.x)
        confusion = metrics.confusion(part.y, scores.argmax(axis=1), len(fit.model.classes)).tolist()
        has_events = part.events and not trial.dry_run
        return Scored(confusion, scoring.score(program or fit.model, part) if has_events else None)

    cost = None
    if program and trial.target:
        timed = _evenly(val.x, _TIMED_WINDOWS)
        if trial.target.image.live:
            check_has_gravity(program, plausibility.describe(timed, val.recipe))
        counts = program.counts(timed)
        figures = time_program(program, counts, trial.target.image, trial.target.budget).figures
        if figures.drops_samples:
            raise DoesNotFit("The model is too slow for its sensor. Preprocess with a longer --stride.")
        assert figures.latency_max_ms and figures.cycles_max
        cost = Cost(
            figures.flash_bytes,
            figures.ram_bytes,
            figures.latency_max_ms,
            figures.cycles_max,
            figures.current_ua,
        )
    tested = scored(test) if len(test) else None
    return Outcome(fit.model.classes, scored(val), tested, fit.model.parameters, fit.seconds, cost)


def run_trial(windows: Windows, trial: Trial, threads: int) -> tuple[Trial, Outcome | HarError]:
    """Train and score one model, keeping no file. A setting that cannot be trained returns the reason."""
    try:
        return trial, _outcome(windows, trial, threads)
    except HarError as error:
        return trial, error
