"""The events of a stream, from a float model or from an integer program. Both go through one `Trigger`."""

from __future__ import annotations

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple, Protocol

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from har_cli.artifacts.kinds.task import EventInfo
from har_cli.data.signal import filters
from har_cli.operators import Tensor
from har_cli.operators.trigger import Firing, Trigger
from har_cli.program import TaskProgram
from har_cli.recipe import Recipe

SMOOTHING = 3  # answers
FLOAT_COUNTS = 256  # a logit of a float model, as the trigger's integers
_HOLD = 1  # answers
_REFRACTORY = 0.75  # of a window: by then most of the event has left it
_CONFIDENCE_STEP, _CONFIDENCES = 0.25, 24  # logits from one entry of the table to the next, and entries
_AT_ONCE = 8192  # windows


class Model(Protocol):
    """What a trigger needs of a float model."""

    recipe: Recipe
    classes: tuple[str, ...]
    events: EventInfo | None
    temperature: float

    def class_scores(self, x: np.ndarray) -> np.ndarray: ...


class Event(NamedTuple):
    sample: int  # its middle, as estimated, from the stream's first sample
    label: int
    confidence: float  # from 0.5 to 1: the model's belief in this event against no event
    fired: int  # the samples that had been pushed when it fired


def trigger_for(
    info: EventInfo, classes: Sequence[str], recipe: Recipe, scores: str, counts: float
) -> Trigger:
    """For the tensor `scores`, which has a column for each of `classes`, and `counts` to a logit."""
    step = max(round(_CONFIDENCE_STEP * SMOOTHING * counts), 1)
    logits = (np.arange(_CONFIDENCES) + 0.5) * step / (SMOOTHING * counts)
    return Trigger(
        "trigger",
        (scores,),
        is_event=np.isin(classes, info.classes).astype(np.uint8),
        smoothing=SMOOTHING,
        threshold=max(ceil(info.threshold * SMOOTHING * counts - 1e-6), 1),
        hold=_HOLD,
        refractory=ceil(_REFRACTORY * recipe.window / recipe.stride),
        age=info.lead + (_HOLD + SMOOTHING // 2) * recipe.stride,
        confidences=np.rint(100 / (1 + np.exp(-logits))).astype(np.uint8),
        confidence_step=step,
    )


class Detector:
    """The trigger of one unbroken stream, whose class scores can be pushed in blocks of any size."""

    def __init__(self, trigger: Trigger, recipe: Recipe, counts: float = 1) -> None:
        """`counts` is what a class score is multiplied by."""
        self.trigger, self.recipe, self.counts, self.answers = trigger, recipe, counts, 0
        self.state = trigger.initial_state(Tensor(np.dtype(np.int32), 1, len(trigger.is_event)))

    @classmethod
    def of(cls, runner: Model | TaskProgram) -> Detector | None:
        """None if it has no events."""
        if isinstance(runner, TaskProgram):
            triggers = [operator for operator in runner.operators if isinstance(operator, Trigger)]
            return cls(triggers[0], runner.recipe) if triggers else None
        if runner.events is None:
            return None
        trigger = trigger_for(runner.events, runner.classes, runner.recipe, "scores", FLOAT_COUNTS)
        return cls(trigger, runner.recipe, FLOAT_COUNTS / runner.temperature)

    def leads(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.trigger.leads(self.state, np.rint(scores * self.counts).astype(np.int32))

    def event(self, firing: Firing) -> Event:
        fired = (self.answers + firing.step) * self.recipe.stride + self.recipe.window
        return Event(
            fired - self.trigger.age, firing.label, self.trigger.confidence(firing.peak) / 100, fired
        )

    def push(self, scores: np.ndarray) -> list[Event]:
        """The events that fire at these next class scores [window, class], which are not smoothed."""
        if not len(scores):
            return []
        events = [self.event(firing) for firing in self.trigger.peaks(self.state, *self.leads(scores))]
        self.answers += len(scores)
        return events


def stream_scores(runner: Model | TaskProgram, rows: np.ndarray) -> np.ndarray:
    """The class scores of every window of an unbroken stretch [time, channel] in physical units."""
    recipe = runner.recipe
    if len(rows) < recipe.window:
        return np.empty((0, len(runner.classes)))
    if isinstance(runner, TaskProgram):
        rows = runner.counts(rows)
    run = runner.run if isinstance(runner, TaskProgram) else runner.class_scores
    x = sliding_window_view(rows, recipe.window, axis=0)[:: recipe.stride].mT
    scores = np.concatenate([run(x[first : first + _AT_ONCE]) for first in range(0, len(x), _AT_ONCE)])
    return scores[runner.scored_windows(x)] if isinstance(runner, TaskProgram) else scores


def events_in(runner: Model | TaskProgram, samples: np.ndarray) -> list[Event]:
    """The events of one unbroken stretch [time, sensor channel] in physical units, at the recipe's rate."""
    if (detector := Detector.of(runner)) is None:
        return []
    if isinstance(runner, TaskProgram):
        stream, counts = runner.start(), runner.units.counts(samples)
        blocks = np.split(counts, range(_AT_ONCE, len(counts), _AT_ONCE))
        scores = (stream.trace(block, until=detector.trigger.name)[:, 0] for block in blocks)
        return [event for block in scores for event in detector.push(block)]
    return detector.push(stream_scores(runner, filters.derive(samples, runner.recipe)))
