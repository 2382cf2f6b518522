"""Cross-validation by person: everyone is scored once, by a model that never saw them.

Where there are no people, `Windows.subjects` holds the recordings or blocks of time that stand in for them.

Blocks of time are those that `preprocess` cut. They differ in length, so such a fold may have little to train
on.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from statistics import stdev
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator

from har_cli import metrics, process
from har_cli.data.windows import SPLITS, Windows
from har_cli.data.windows.copies import copies_of
from har_cli.data.windows.splits import with_every_class
from har_cli.errors import HarError
from har_cli.events.scoring import Outcome, Trial
from har_cli.feedback import log, progress
from har_cli.models import Job, Trainer
from har_cli.models.testing import answered
from har_cli.options import Option

_TRAIN, _VAL, _TEST = (SPLITS.index(name) for name in ("train", "val", "test"))
_LEFT_OUT = -1
_VALIDATE_EVERY = 7  # one in so many of a fold's training people, or of its windows of a class


def _fold_count(given: Any) -> Any:
    if given not in (None, "people") and not (str(given).isdecimal() and int(given) >= 2):
        raise ValueError(f"give a number that is 2 or more, or `people`, not {given!r}")
    return given


Folds = Annotated[
    int | Literal["people"] | None,
    BeforeValidator(_fold_count),
    Option(
        "Cross-validate over K groups of people, or over each person, so that everyone is scored once. The "
        "model that is saved is then trained on everyone.",
        "K|people",
    ),
]


def _holds(windows: Windows) -> np.ndarray:
    """[person, class]: whether the person has windows of the class."""
    holds = np.zeros((len(windows.subjects), len(windows.classes)), bool)
    holds[windows.subject, windows.y] = True
    return holds


def deal(windows: Windows, count: int | Literal["people"]) -> list[np.ndarray]:
    """The people of each fold. Those with the same rarest class are dealt in turn, which spreads it."""
    people = np.unique(windows.subject)
    count = len(people) if count == "people" else count
    if not 2 <= count <= len(people):
        unit = "block of time" if windows.split_by == "time" else windows.split_by
        raise HarError(
            f"Each of {max(count, 2)} folds needs a {unit} to test, and there are only {len(people)}. "
            "Give fewer --folds, or record more."
        )
    holds = _holds(windows)
    rarest = np.where(holds[people], holds.sum(axis=0), np.inf).argmin(axis=1)
    order = people[np.argsort(rarest, kind="stable")]
    return [order[first::count] for first in range(count)]


def _near(windows: Windows, chosen: np.ndarray) -> np.ndarray:
    """The `chosen` windows, and those that overlap one or come within half a window of it."""
    reach = windows.recipe.window * 3 // 2
    place = windows.recording.astype(np.int64) * 2**33 + windows.start
    places = np.sort(place[chosen])
    return np.searchsorted(places, place + reach) > np.searchsorted(places, place - reach, "right")


def _validation_people(windows: Windows, training: np.ndarray, after: int) -> np.ndarray:
    """The windows of the next few training people after person `after`, if their classes can spare them.

    If they lack a class, they are swapped for people who have it, since thresholds are chosen on them.
    """
    people = np.unique(windows.subject[training])
    wanted = max(1, round(len(people) / _VALIDATE_EVERY))
    chosen: list[int] = []
    classes = len(np.unique(windows.y[training]))
    for person in np.roll(people, -np.searchsorted(people, after)):
        rest = training & ~np.isin(windows.subject, [*chosen, person])
        if len(chosen) < wanted and len(np.unique(windows.y[rest])) == classes:
            chosen.append(person)
    parts = np.where(np.isin(people, chosen), _VAL, _TRAIN)
    if chosen:
        parts = with_every_class(parts, _holds(windows)[people], [_VAL])
    return np.isin(windows.subject, people[parts == _VAL])


def _validation_tails(windows: Windows, training: np.ndarray) -> np.ndarray:
    """The last training windows of each class, and before them those that the gap will cost."""
    tails = np.zeros(len(windows), bool)
    for label in np.unique(windows.y[training]):
        members = np.flatnonzero(training & (windows.y == label))
        tail = members[-max(1, len(members) // _VALIDATE_EVERY) :]
        with_gap = members[_near(windows, tail)[members]]
        if len(with_gap) < len(members):  # else the class has too little to spare
            tails[with_gap] = True
    return tails


def split_for(windows: Windows, tested: np.ndarray) -> np.ndarray:
    """Each window's split in the fold that tests these people. No sample is in two splits."""
    test = np.isin(windows.subject, tested)
    training = ~_near(windows, test)
    if (copies := training & copies_of(windows.x, test)).any():
        log.info(
            "%d windows of %s repeat samples of the people that a fold tests, so that fold leaves them out.",
            copies.sum(),
            ", ".join(windows.subjects[person] for person in np.unique(windows.subject[copies])),
        )
        training &= ~copies
    val = np.zeros_like(test)
    if windows.split_by not in ("recording", "time"):  # which seldom hold more than one class each
        val = _validation_people(windows, training, tested[0]) & training
    train = training & ~val & ~copies_of(windows.x, val)
    if not val.any():
        tails = _validation_tails(windows, training)
        train = training & ~tails
        val = tails & ~_near(windows, train)

    names = ", ".join(windows.subjects[person] for person in tested)
    if len(np.unique(windows.y[train])) < 2 or not val.any():
        raise HarError(
            f"Without {names}, too few windows are left to train and validate on. Record more, or give more "
            "--folds."
        )
    if missing := [windows.classes[label] for label in np.setdiff1d(windows.y, windows.y[train])]:
        log.warning(
            "The fold that tests %s has no %s to train on, so it will get those windows wrong.",
            names,
            ", ".join(missing),
        )
    return np.select([test, val, train], [_TEST, _VAL, _TRAIN], _LEFT_OUT).astype(np.int8)


@dataclass(frozen=True)
class _Scored:
    """What a fold's model did on one split."""

    windows: metrics.Answered
    events: Outcome | None


@dataclass(frozen=True)
class _Outcome:
    val: _Scored
    test: _Scored
    classes: tuple[str, ...]
    seconds: float
    details: dict[str, Any]


def _run_fold(trainer: Trainer, windows: Windows, seed: int, threads: int) -> _Outcome:
    fit = trainer.fit(Job(windows.part("train"), windows.part("val"), seed, threads))
    usable = fit.model.usable(windows)

    def scored(part: Windows, trial: Trial | None = None) -> _Scored:
        events = (trial or Trial(fit.model, part)).outcome() if part.events else None
        return _Scored(answered(fit.model, part), events)

    val, test = scored(usable.part("val"), fit.val_trial), scored(usable.part("test"))
    return _Outcome(val, test, usable.classes, fit.seconds, fit.details)


@dataclass(frozen=True)
class CrossValidation:
    scores: np.ndarray  # float32 [window, class], each from the fold that tested the window
    metrics: dict[str, Any]  # `val` and `test` of all folds together, and `folds`
    details: list[dict[str, Any]]  # what each fold's fit chose
    seconds: float  # of learning, summed over the folds

    @property
    def task_fields(self) -> dict[str, Any]:
        """What later stages need to know that the model's own windows cannot test it."""
        folds = self.metrics["folds"]
        return {
            "folds": folds["count"],
            "fold_accuracy": folds["accuracy"],
            "fold_macro_f1": folds["macro_f1"],
        }


def _metrics(outcomes: Sequence[_Outcome], subjects: Sequence[str]) -> dict[str, Any]:
    def evaluate(parts: Sequence[_Scored]) -> dict[str, Any]:
        joined = metrics.Answered._make(map(np.concatenate, zip(*(p.windows for p in parts), strict=True)))
        classes = outcomes[0].classes
        scores = metrics.evaluate_answers(joined, classes, (*classes, "unknown"), subjects)
        if events := [part.events for part in parts if part.events]:
            scores["events"] = sum(events[1:], events[0]).scores
        return scores

    def of_fold(outcome: _Outcome) -> dict[str, Any]:
        scores = evaluate([outcome.test])
        return {key: scores[key] for key in ("accuracy", "macro_f1", "windows")} | {
            "subjects": list(scores["per_subject"]),
            "val_subjects": [subjects[person] for person in np.unique(outcome.val.windows.subject)],
        }

    test, by_fold = evaluate([each.test for each in outcomes]), [of_fold(each) for each in outcomes]
    folds = {"count": len(outcomes), "by_subject": test["per_subject"], "by_fold": by_fold}
    for key in ("accuracy", "macro_f1"):
        folds |= {key: test[key], f"{key}_std": stdev(fold[key] for fold in by_fold)}
    return {"val": evaluate([each.val for each in outcomes]), "test": test, "folds": folds}


def cross_validate(
    trainer: Trainer, windows: Windows, count: int | Literal["people"], seed: int, threads: int | None
) -> CrossValidation:
    """The windows' stored split plays no part. The result is the same for any number of `threads`."""
    splits = [split_for(windows, tested) for tested in deal(windows, count)]
    cores = process.cores(threads)
    workers = min(cores, len(splits))
    calls = [
        partial(_run_fold, trainer, windows.with_split(split, fold, len(splits)), seed, cores // workers)
        for fold, split in enumerate(splits)
    ]
    outcomes = []
    with progress(f"Training {len(splits)} folds", len(splits)) as advance:
        for outcome in process.in_workers(calls, workers):
            outcomes.append(outcome)
            advance(1)

    scores = np.empty((len(windows), len(outcomes[0].classes)), np.float32)
    for split, outcome in zip(splits, outcomes, strict=True):
        scores[split == _TEST] = outcome.test.windows.scores
    return CrossValidation(
        scores,
        _metrics(outcomes, windows.subjects),
        [outcome.details for outcome in outcomes],
        sum(outcome.seconds for outcome in outcomes),
    )
