"""Scores as events, on continuous recordings: hits, repeats, delay, and false triggers per hour.

A trigger belongs to an event if its time is within half a window of it. A hit is an event with exactly one
trigger, of the right class. An episode can be long, so it is a hit however often its class fires, but each
repeat still lowers the precision. False triggers per hour are those on the background.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from har_cli.data.recording import UNLABELLED
from har_cli.data.signal.summary import spaced
from har_cli.data.windows import Windows
from har_cli.data.windows.continuous import QUIET
from har_cli.events.detect import Detector, Event, Model, stream_scores
from har_cli.feedback import progress
from har_cli.program import TaskProgram

_CURVE = np.linspace(0, 3, 31)  # thresholds, as multiples of the one in use
_ON_CURVE = ("recall", "precision")
_OF_MISTAKES = ("kind", "file", "time_s", "label", "confidence")
_MISTAKES = ("missed", "wrong", "repeat", "false")
_MOST_MISTAKES = 40  # of each kind are listed


def rate_interval(count: int, hours: float) -> list[float]:
    """The exact 95% interval of a Poisson rate (Garwood, 1936). It takes triggers to be independent."""
    from scipy.special import gammaincinv

    low = float(gammaincinv(count, 0.025)) if count else 0.0
    return [low / hours, float(gammaincinv(count + 1, 0.975)) / hours]


def match(
    triggers: Sequence[Event], spans: np.ndarray, labels: np.ndarray, window: int
) -> tuple[list[list[Event]], list[Event]]:
    """The triggers of each event, and the false ones. Those in unlabelled time are neither.

    `spans` [event, 2] are the first sample and the end of each event in a stretch with these `labels`.
    """
    theirs: list[list[Event]] = [[] for _ in spans]
    false = []
    for trigger in triggers:
        distances = [max(first - trigger.sample, trigger.sample - end, 0) for first, end in spans.tolist()]
        if min(distances, default=np.inf) <= window / 2:
            theirs[distances.index(min(distances))].append(trigger)
        elif labels[max(trigger.sample, 0)] != UNLABELLED:
            false.append(trigger)
    return theirs, false


class Case(NamedTuple):
    """An event and its triggers; or, with no `label`, a false trigger."""

    subject: str
    file: str
    time_s: float
    label: str | None
    said: tuple[str, ...]
    confidence: float | None  # of the first trigger
    delay_s: float | None = None  # from the end of an event, or from the start of an episode
    sample: int | None = None  # its place in the continuous samples of the windows, or in their background
    in_background: bool = False
    is_episode: bool = False

    @property
    def kind(self) -> str:
        if self.label is None:
            return "false"
        if self.is_episode and self.label in self.said:
            return "hit"
        if len(self.said) != 1:
            return "repeat" if self.said else "missed"
        return "hit" if self.said[0] == self.label else "wrong"

    def as_json(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in _OF_MISTAKES} | {"said": list(self.said)}


def _listed(cases: Sequence[Case]) -> Iterator[dict[str, Any]]:
    """Some mistakes of each kind: the most confident triggers, and missed events from all over the split."""
    for kind in _MISTAKES:
        found = sorted(
            (case for case in cases if case.kind == kind), key=lambda case: -(case.confidence or 0)
        )
        places = spaced(len(found), _MOST_MISTAKES) if kind == "missed" else range(len(found))
        for case in (found[place] for place in places[:_MOST_MISTAKES]):
            yield case.as_json() | {key: getattr(case, key) for key in ("subject", "sample", "in_background")}


def summary(cases: Sequence[Case], names: Sequence[str]) -> dict[str, Any]:
    """Of these classes. Precision counts each event that was found once, so a repeat is a wrong trigger."""
    events = [case for case in cases if case.label in names]
    kinds = Counter(case.kind for case in events)
    said = sum(name in names for case in cases for name in case.said)
    recall = kinds["hit"] / max(len(events), 1)
    precision = sum(case.label in case.said for case in events) / max(said, 1)
    f1 = 2 * recall * precision / (recall + precision) if recall else 0.0
    return {
        "recall": recall,
        "precision": precision,
        "f1": f1,
        "repeats": sum(len(case.said) > 1 for case in events),
        "count": len(events),
    }


@dataclass
class Counts:
    """What a trigger did at one threshold. Those of several folds add up."""

    hours: float = 0.0  # of background
    false_triggers: int = 0  # in it
    cases: list[Case] = field(default_factory=list)  # in the labelled recordings
    hours_between: float = 0.0  # that are known to hold no event, in those recordings
    quiet: list[bool] = field(default_factory=list)  # whether each recording with no event had no trigger
    in_background: list[Case] = field(default_factory=list)  # its false triggers, where they are listed

    def __add__(self, other: Counts) -> Counts:
        return Counts(**{name: value + getattr(other, name) for name, value in vars(self).items()})

    @property
    def false_per_hour(self) -> float | None:
        return self.false_triggers / self.hours if self.hours else None


class Trial:
    """A model's leads on one split, computed once, and then counted at any threshold."""

    def __init__(
        self, runner: Model | TaskProgram, part: Windows, description: str = "Scoring events"
    ) -> None:
        detector = Detector.of(runner)
        assert detector and part.continuous
        self.detector, self.part, self.signal = detector, part, part.continuous
        self.pieces = self.signal.pieces(part.recording, part.start, part.recipe.window)
        self.first_windows = np.searchsorted(
            self.signal.edges[part.recording] + part.start, self.pieces[:, 0]
        )
        stretches = [self.signal.samples[first:end] for first, end in self.pieces]
        stretches += part.background.stretches() if part.background else ()
        no_event = [QUIET, *(n for n, name in enumerate(part.classes) if name not in part.events)]
        between = sum(np.isin(self.signal.labels[first:end], no_event).sum() for first, end in self.pieces)
        self.hours_between = float(between / part.recipe.rate_hz / 3600)
        self.leads = []
        with progress(description, sum(map(len, stretches))) as advance:
            for rows in stretches:
                fresh = Detector(detector.trigger, detector.recipe, detector.counts)
                self.leads.append(fresh.leads(stream_scores(runner, rows)))
                advance(len(rows))

    def _events(self, threshold: int) -> list[list[Event]]:
        trigger, found = replace(self.detector.trigger, threshold=max(threshold, 1)), []
        for leads in self.leads:
            fresh = Detector(trigger, self.detector.recipe)
            found.append([fresh.event(firing) for firing in trigger.peaks(fresh.state, *leads)])
        return found

    def _cases(self, piece: int, triggers: Sequence[Event]) -> list[Case]:
        part, signal, rate = self.part, self.signal, self.part.recipe.rate_hz
        begin, stop = self.pieces[piece].tolist()
        events = signal.events[slice(*np.searchsorted(signal.events[:, 1], [begin, stop]))]
        theirs, false = match(triggers, events[:, [0, 2]] - begin, signal.labels[begin:], part.recipe.window)
        window = self.first_windows[piece]
        subject, (file, seconds) = part.subjects[part.subject[window]], part.origin(window)
        seconds += float(begin - signal.edges[part.recording[window]] - part.start[window]) / rate

        def case(sample: int, label: str | None, near: Sequence[Event], due: int = 0) -> Case:
            said = tuple(part.classes[trigger.label] for trigger in near)
            confidence, delay_s = (near[0].confidence, (near[0].fired - due) / rate) if near else (None, None)
            time_s = round(seconds + sample / rate, 2)
            return Case(subject, file, time_s, label, said, confidence, delay_s, begin + sample)

        cases = []
        for (first, middle, end, label), near in zip(events.tolist(), theirs, strict=True):
            is_episode = part.classes[label] in part.episodes
            found = case(middle - begin, part.classes[label], near, (first if is_episode else end) - begin)
            cases.append(found._replace(is_episode=is_episode))
        return cases + [case(trigger.sample, None, [trigger]) for trigger in false]

    def counts(self, threshold: int) -> Counts:
        found, background = self._events(threshold), self.part.background
        counts = Counts(background.hours if background else 0.0, sum(map(len, found[len(self.pieces) :])))
        counts.hours_between = self.hours_between
        for piece in range(len(self.pieces)):
            cases = self._cases(piece, found[piece])
            counts.cases += cases
            if all(case.label is None for case in cases):
                counts.quiet.append(not cases)
        return counts

    def _in_background(self, threshold: int) -> Iterator[Case]:
        if background := self.part.background:
            for stretch, triggers in enumerate(self._events(threshold)[len(self.pieces) :]):
                file, start_s = background.origin(stretch)
                first, _, person, _ = background.spans[stretch].tolist()
                for trigger in triggers:
                    time_s = round(start_s + trigger.sample / self.part.recipe.rate_hz, 2)
                    said = (self.part.classes[trigger.label],)
                    case = Case(
                        background.info.subjects[person], file, time_s, None, said, trigger.confidence
                    )
                    yield case._replace(sample=first + trigger.sample, in_background=True)

    def outcome(self) -> Outcome:
        threshold = self.detector.trigger.threshold
        # A threshold near zero would leave no room for the stricter part of the curve.
        span = max(threshold, 8 * self.detector.trigger.confidence_step)
        curve = [self.counts(round(threshold * min(share, 1) + span * max(share - 1, 0))) for share in _CURVE]
        counts = replace(self.counts(threshold), in_background=list(self._in_background(threshold)))
        return Outcome(self.part.events, counts, curve)


@dataclass(frozen=True)
class Outcome:
    classes: tuple[str, ...]  # the events
    counts: Counts
    curve: list[Counts]  # from the lowest threshold to the highest

    def __add__(self, other: Outcome) -> Outcome:
        curve = [mine + theirs for mine, theirs in zip(self.curve, other.curve, strict=True)]
        return Outcome(self.classes, self.counts + other.counts, curve)

    @property
    def scores(self) -> dict[str, Any]:
        """As JSON values. What was not measured is None."""
        counts = self.counts
        delays = [case.delay_s or 0.0 for case in counts.cases if case.kind == "hit"]
        interval = rate_interval(counts.false_triggers, counts.hours) if counts.hours else None
        kinds = Counter(case.kind for case in counts.cases)
        in_background = Counter(case.said[0] for case in counts.in_background)
        curve = [
            {key: value for key, value in summary(each.cases, self.classes).items() if key in _ON_CURVE}
            | {"threshold": round(float(share), 2), "false_per_hour": each.false_per_hour}
            for share, each in zip(_CURVE, self.curve, strict=True)
        ]
        return summary(counts.cases, self.classes) | {
            "false_per_hour": counts.false_per_hour,
            "false_per_hour_interval": interval,
            "false_triggers": counts.false_triggers if counts.hours else None,
            "background_hours": counts.hours,
            "hours_between_events": counts.hours_between,
            "delay_s": float(np.median(delays)) if delays else None,
            "quiet_recordings": float(np.mean(counts.quiet)) if counts.quiet else None,
            "outcomes": {kind: kinds[kind] for kind in ("hit", *_MISTAKES)},  # in the labelled recordings
            "per_class": {
                name: summary(counts.cases, [name])
                | {"false_triggers": in_background[name] if counts.hours else None}
                for name in self.classes
            },
            "per_subject": {
                name: summary([case for case in counts.cases if case.subject == name], self.classes)
                for name in dict.fromkeys(case.subject for case in counts.cases if case.label)
            },
            "curve": curve,
            "mistakes": list(_listed(counts.cases + counts.in_background)),
        }


def score(runner: Model | TaskProgram, part: Windows) -> dict[str, Any]:
    """The scores of a model or a program with events, on one split of its windows."""
    return Trial(runner, part).outcome().scores
