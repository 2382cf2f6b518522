"""Stretches into windows with majority labels (TinyKAN-HAR §3.2.2)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from har_cli.data.recording import UNLABELLED, Tally
from har_cli.data.signal.align import MAX_VALUES, Stretch
from har_cli.errors import HarError
from har_cli.recipe import Recipe

MAX_WINDOWS = 2_000_000


def window_starts(length: int, recipe: Recipe) -> np.ndarray:
    return np.arange(0, length - recipe.window + 1, recipe.stride)


def cut(samples: np.ndarray, starts: np.ndarray, window: int) -> np.ndarray:
    """[window, time, channel] from `samples` [time, channel]."""
    return samples.take(starts[:, None] + np.arange(window), axis=0)


class Slider:
    """Finds the windows of a stretch that comes in pieces."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe, self._skip = recipe, 0
        self._rest: list[np.ndarray] = []

    def push(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows so far that are still needed, and where in them the newly completed windows start."""
        rows = np.concatenate([*self._rest, rows])
        starts = self._skip + window_starts(len(rows) - self._skip, self._recipe)
        following = self._skip + len(starts) * self._recipe.stride
        self._rest, self._skip = [rows[following:].copy()], max(following - len(rows), 0)
        return rows, starts


def majority(labels: np.ndarray, starts: np.ndarray, window: int) -> tuple[np.ndarray, np.ndarray]:
    """Each window's most frequent label (eq. 3), UNLABELLED in a tie; and that label's share of it."""
    best, most = np.full(len(starts), UNLABELLED, np.int32), np.zeros(len(starts), np.int64)
    for label in np.unique(labels):
        places = np.flatnonzero(labels == label)
        count = np.searchsorted(places, starts + window) - np.searchsorted(places, starts)
        best[count == most] = UNLABELLED
        best[count > most] = label
        most = np.maximum(most, count)
    return best, most / window


def check_size(windows: int, values_each: int) -> None:
    values = windows * values_each
    if windows > MAX_WINDOWS or values > MAX_VALUES:
        raise HarError(
            f"These options would make at least {windows:,} windows and {values:,} values; the limits are "
            f"{MAX_WINDOWS:,} and {MAX_VALUES:,}. Raise --stride, or take fewer channels or recordings."
        )


@dataclass(frozen=True)
class Cuts:
    """Where the labelled windows are, by stretch and time. Their samples are copied only when saved."""

    stretches: Sequence[Stretch]
    recipe: Recipe
    classes: tuple[str, ...]
    stretch: np.ndarray  # int32 [window]
    start: np.ndarray  # int32 [window]
    y: np.ndarray  # int32 [window]
    events: tuple[str, ...] = ()  # the classes that have one window for each event

    @property
    def is_event(self) -> np.ndarray:
        return np.isin(self.classes, self.events)[self.y]

    def take(self, mask: np.ndarray) -> "Cuts":
        return replace(self, stretch=self.stretch[mask], start=self.start[mask], y=self.y[mask])

    def without_empty_classes(self) -> "Cuts":
        present, y = np.unique(self.y, return_inverse=True)
        return replace(self, classes=tuple(self.classes[i] for i in present), y=y.astype(np.int32))

    def blocks(self) -> Iterator[np.ndarray]:
        """The windows' samples, some megabytes at a time."""
        size = max(1, 2**21 // (self.recipe.window * len(self.recipe.channels)))
        edges = np.searchsorted(self.stretch, np.arange(len(self.stretches) + 1))
        for stretch, first, last in zip(self.stretches, edges, edges[1:], strict=False):
            for begin in range(first, last, size):
                yield cut(stretch.samples, self.start[begin : min(begin + size, last)], self.recipe.window)


def find_cuts(stretches: Sequence[Stretch], recipe: Recipe, classes: Sequence[str], tally: Tally) -> Cuts:
    """The windows whose majority label is one of `classes`."""
    index = {name: place for place, name in enumerate(classes)}
    parts = []
    for number, stretch in enumerate(stretches):
        starts = window_starts(len(stretch.samples), recipe)
        commonest, _ = majority(stretch.labels, starts, recipe.window)
        y = np.array([*(index.get(name, UNLABELLED) for name in stretch.classes), UNLABELLED])[commonest]
        why = (
            "mostly unlabelled, or split equally between labels"
            if stretch.classes
            else "in files with no label column; --layout takes labels from the paths"
        )
        tally.drop((commonest == UNLABELLED).sum(), "windows", why)
        tally.drop(
            (commonest != UNLABELLED).sum() - (y != UNLABELLED).sum(),
            "windows",
            "of a class that was not asked for",
        )
        parts.append(np.stack([np.full(len(y), number), starts, y])[:, y != UNLABELLED])
    number, start, y = np.concatenate(parts, axis=1).astype(np.int32)
    return Cuts(stretches, recipe, tuple(classes), number, start, y)
