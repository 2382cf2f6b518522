"""Fitting a model of any family against false triggers, and choosing its threshold on validation people."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from har_cli.artifacts.kinds.task import EventInfo
from har_cli.data.windows.continuous import NONE
from har_cli.events.detect import FLOAT_COUNTS, SMOOTHING, Detector
from har_cli.events.scoring import Trial, rate_interval, summary
from har_cli.models.base import Fit, Job
from har_cli.models.events.examples import Examples
from har_cli.models.options import TrainingOptions, Variation

# An event in a mirror may be another, or everyday motion. Label smoothing flattens the highest scores, among
# which the threshold lies.
_DEFAULTS = {"flip": 0, "label_smoothing": 0.02}
# Gestures differ in shape, and people make them at many sizes and paces. A fall is known partly by its force.
_FOR_SEVERAL = {"gain": 0.3, "stretch": 0.22}
_CANDIDATES = 100
_ROUNDS, _SCANS = 2, 8  # for a family that cannot be shown new windows as it learns
_GIVEN_UP = 0.05  # of the hits, where nothing shows what else would fire


def options_for_events(options: Any, classes: int) -> tuple[Any, float]:
    """A family's options with the defaults that suit so many event `classes`, and the variation of pace.

    Events change pace as they are cut, since a window that is played slower loses its ends.
    """
    if not isinstance(options, TrainingOptions):
        return options, Variation().stretch
    defaults = _DEFAULTS | (_FOR_SEVERAL if classes > 1 else {})
    given = options.model_dump(include=options.model_fields_set & defaults.keys())
    options = options.model_copy(update=defaults | given)
    return options.model_copy(update={"stretch": 0}), options.stretch


def _threshold(trial: Trial, false_per_hour: float) -> int:
    """The best event F1 among the thresholds that keep to the rate.

    Of those that tie it takes the lowest, or the middle one if the background is too short to set a floor.
    """
    part = trial.part
    highest = max(int(leads.max(initial=1)) for leads, _ in trial.leads) + 1
    candidates = np.unique(np.linspace(1, highest, _CANDIDATES).round().astype(int))
    counts = [trial.counts(threshold) for threshold in candidates]
    scores = [summary(each.cases, part.events) for each in counts]
    if not part.background and not part.episodes and part.classes == (*part.events, NONE):
        recall = np.array([each["recall"] for each in scores])
        # A few events cannot show which share is lost, so the last of them keeps a margin.
        last = candidates[recall >= (1 - _GIVEN_UP) * recall.max()][-1] if recall.any() else 1
        return round(last * min(1, 0.5 + scores[0]["count"] * _GIVEN_UP / 2))
    f1 = np.array([each["f1"] for each in scores])
    f1[[each.false_triggers > false_per_hour * each.hours for each in counts]] = -1
    tied = candidates[f1 == f1.max()]
    has_hours = false_per_hour * counts[0].hours >= 1
    return int(tied[0] if has_hours or f1.max() <= 0 else tied[len(tied) // 2])


def promise_note(hours: float, false_per_hour: float, estimated: bool) -> str | None:
    """What `hours` of validation background cannot promise."""
    if not hours:
        return (
            "False triggers in everyday life were not measured, since the validation people have no "
            "background. Give `har preprocess` some hours of everyday motion with --background."
        )
    notes, needed = [], rate_interval(0, 1)[1] / false_per_hour
    if hours < needed:
        notes.append(
            f"The validation people have {hours:.3g} hours of background, which is too few to promise "
            f"{false_per_hour:g} false triggers per hour. Showing that rate takes {needed:.3g} hours, even "
            "if no trigger fires. Give `har preprocess` more --background."
        )
    if estimated:
        notes.append("The background has no gyroscope, so false triggers were counted with an estimated one.")
    return " ".join(notes) or None


def _with_threshold(fitted: Fit, job: Job, false_per_hour: float) -> Fit:
    """Gives its model the `events`, and adds the threshold and the hours behind it to its details."""
    model, train, background = fitted.model, job.train, job.train.background
    limits = background.info.limits if background else {}
    model.events = info = EventInfo(
        classes=train.events,
        episodes=train.episodes,
        lead=train.event_lead,
        false_per_hour=false_per_hour,
        threshold=job.chosen.get("event_threshold", 0),
        limits={c.name: limits[c.name] for c in train.recipe.sensor_channels if c.name in limits},
    )
    threshold, hours, trial = info.threshold, job.chosen.get("threshold_hours", 0.0), None
    if job.val is not None:
        trial = Trial(model, job.val, "Choosing the threshold")
        threshold = _threshold(trial, false_per_hour) / (SMOOTHING * FLOAT_COUNTS)
        hours = job.val.background.hours if job.val.background else 0.0
    estimated = bool(background and set(background.info.estimated) & set(train.recipe.names))
    note = promise_note(hours, false_per_hour, estimated)
    model.events = info.model_copy(update={"threshold": threshold, "note": note})
    if trial and (detector := Detector.of(model)):
        trial.detector = detector  # its leads are the same at any threshold
    chosen = {"event_threshold": threshold, "threshold_hours": hours}
    return replace(fitted, details=fitted.details | chosen, val_trial=trial)


def fit_events(fit: Callable[[Job], Fit], job: Job, false_per_hour: float, pace: float, renews: bool) -> Fit:
    """If `fit` `renews` its windows before each epoch, one call does. Otherwise mining goes between calls."""
    examples = Examples(job.train, job.seed, pace, renews)
    fitted = fit(replace(job, train=examples.windows, renew=examples.renew))
    for _ in range(0 if renews else _ROUNDS):
        examples.renew(fitted.model.class_scores, _SCANS)
        again = fit(replace(job, train=examples.windows))
        fitted = replace(again, seconds=fitted.seconds + again.seconds)
    return _with_threshold(fitted, job, false_per_hour)
