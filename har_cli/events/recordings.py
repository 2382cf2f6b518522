"""Events in a user's own recordings: reading them for a trigger, and scoring it against their labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from har_cli.artifacts.kinds import TaskInfo
from har_cli.data.conform import read_for, stream_for
from har_cli.data.harmonise import merged_name
from har_cli.data.recording import UNLABELLED, runs
from har_cli.data.settings import ModelReading, Settings
from har_cli.data.signal.align import Stretch
from har_cli.data.sources.folders import root_at
from har_cli.data.windows import takes
from har_cli.data.windows.continuous import PADDING, QUIET
from har_cli.data.windows.events import joined
from har_cli.events.detect import Detector, Event
from har_cli.events.scoring import Case, match, rate_interval, summary
from har_cli.names import class_named
from har_cli.operators.smooth import Smooth
from har_cli.program import TaskProgram
from har_cli.program.task import Streamed

_BLOCK = 8192  # samples
_LEFT_OUT = PADDING - 1  # the code of a label that the har.toml's `classes` do not keep


def stretches_for(path: Path, task: TaskInfo, how: ModelReading, whole: bool = False) -> Iterator[Stretch]:
    """The recordings at `path` as `task` takes them, a long one in pieces unless `whole` is set.

    A trigger needs signal on both sides of an event. So if the task learned from takes, a stretch as short
    as one gets a window of rest at each end, as in training. Those samples have the label PADDING.
    """
    recipe, signal = task.recipe, task.signal if how.check_units else None
    read = read_for if whole else stream_for
    if not (task.events and recipe.pads_takes):
        yield from read(path, recipe, how, signal, how.mapping)
        return
    window = recipe.window
    shortest = recipe.model_copy(update={"window": window // 2})
    for stretch in read(path, shortest, how, signal, how.mapping):
        if stretch.continues or len(stretch.samples) > takes.LONGEST * window:
            yield stretch
        else:
            yield replace(
                stretch,
                samples=takes.with_rest(stretch.samples, window, window, recipe, derived=False),
                labels=np.pad(stretch.labels, window, constant_values=PADDING),
                start_s=stretch.start_s - window / recipe.rate_hz,
            )


class ProgramStream:
    """A program's stream, with the events of its trigger."""

    def __init__(self, program: TaskProgram) -> None:
        self._stream, self._detector = program.start(), Detector.of(program)
        # The trigger reads the scores before `quantize --smooth` sums them.
        is_smoothed = any(isinstance(operator, Smooth) for operator in program.operators)
        self._unsmoothed = program.start() if is_smoothed else None

    def push(self, counts: np.ndarray) -> tuple[Streamed, list[Event]]:
        answers, detector = self._stream.answers(counts), self._detector
        if not detector:
            return answers, []
        scores = answers.scores
        if self._unsmoothed:
            blocks = np.split(counts, range(_BLOCK, len(counts), _BLOCK))
            scores = np.concatenate([self._unsmoothed.trace(b, detector.trigger.name)[:, 0] for b in blocks])
        return answers, detector.push(scores)


@dataclass
class _Unbroken:
    recording: str
    start_s: float
    labels: list[np.ndarray] = field(default_factory=list)  # of each piece: an event's class, or a code
    triggers: list[Event] = field(default_factory=list)


class Scorer:
    """Takes stretches with their triggers. A trigger is false unless an event is labelled near it.

    Where activities are labelled too, an event may hide in the time without a label, so that is not scored.
    Neither is time whose label the har.toml for `path` leaves out, as it is left out of training.
    """

    def __init__(self, task: TaskInfo, path: Path) -> None:
        assert task.events
        self._task, self._events = task, task.events.classes
        saved = root_at(path, Settings()).reading
        self._kept = [each for name in saved.classes or () for each in (name, merged_name(name, saved.merge))]
        self._stretches: list[_Unbroken] = []
        self.has_labels = False

    def _code(self, label: str) -> int:
        if event := class_named(label, self._events):
            return self._task.classes.index(event)
        is_kept = not self._kept or class_named(label, [*self._kept, *self._task.classes])
        return QUIET if is_kept else _LEFT_OUT

    def add(self, stretch: Stretch, triggers: Sequence[Event]) -> None:
        if not stretch.continues:
            self._stretches.append(_Unbroken(stretch.recording, stretch.start_s))
        self.has_labels |= bool((stretch.labels >= 0).any())
        codes = np.array([*map(self._code, stretch.classes), PADDING, QUIET, UNLABELLED], np.int16)
        self._stretches[-1].labels.append(codes[stretch.labels])
        self._stretches[-1].triggers += triggers

    def _cases(self, stretch: _Unbroken, labels: np.ndarray) -> Iterator[Case]:
        classes, recipe = self._task.classes, self._task.recipe
        assert self._task.events
        episodes = self._task.events.episodes
        bouts = [
            (run.start, (run.start + run.stop) // 2, run.stop, labels[run.start])
            for run in runs(np.diff(labels) != 0)
            if labels[run.start] >= 0
        ]
        spans = joined(np.array(bouts), [classes.index(name) for name in episodes], recipe.window)
        theirs, false = match(stretch.triggers, spans[:, [0, 2]], labels, recipe.window)
        found: list[tuple[float, str | None, list[Event]]] = [(each.sample, None, [each]) for each in false]
        found += [
            ((first + end) / 2, classes[label], near)
            for (first, _, end, label), near in zip(spans.tolist(), theirs, strict=True)
        ]
        for sample, label, near in sorted(found, key=lambda each: each[0]):
            time_s = round(stretch.start_s + sample / recipe.rate_hz, 2)
            said = tuple(classes[trigger.label] for trigger in near)
            confidence = near[0].confidence if near else None
            yield Case("", stretch.recording, time_s, label, said, confidence, is_episode=label in episodes)

    def scores(self) -> dict[str, Any]:
        """As JSON values. Recall and precision are None if no event is labelled."""
        cases: list[Case] = []
        quiet = 0
        for stretch in self._stretches:
            labels = np.concatenate(stretch.labels)
            if not (labels == QUIET).any():
                labels[labels == UNLABELLED] = QUIET
            labels[labels == _LEFT_OUT] = UNLABELLED
            quiet += int((labels == QUIET).sum())
            cases += self._cases(stretch, labels)
        found, hours = summary(cases, self._events), quiet / self._task.recipe.rate_hz / 3600
        if not found["count"]:
            found |= dict.fromkeys(("recall", "precision", "f1"))
        false = sum(case.kind == "false" for case in cases)
        return found | {
            "false_triggers": false,
            "background_hours": hours,
            "false_per_hour": false / hours if hours else None,
            "false_per_hour_interval": rate_interval(false, hours) if hours else None,
            "mistakes": [case.as_json() for case in cases if case.kind != "hit"],
        }
