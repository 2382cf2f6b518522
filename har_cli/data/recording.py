"""What every reader gives: samples as the files have them, and an account of all that was left out."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from har_cli.errors import HarError
from har_cli.recipe import Channel

UNLABELLED = -1


@dataclass(frozen=True)
class Track:
    """Channels that share a clock. It has `time`, or else evenly spaced rows at `rate_hz`."""

    channels: tuple[Channel, ...]
    values: np.ndarray  # float32 [row, channel], in each channel's `unit`; NaN where a value is missing
    time: np.ndarray | None = None  # float64 [row], seconds, as stamped: it may repeat, jitter or restart
    rate_hz: float | None = None
    labels: np.ndarray | None = None  # int [row], an index into the recording's `classes`, or UNLABELLED
    seconds_a_count: float = 1.0  # of the file's time column

    def take(self, rows: np.ndarray | slice) -> "Track":
        time, labels = (None if array is None else array[rows] for array in (self.time, self.labels))
        return replace(self, values=self.values[rows], time=time, labels=labels)

    @property
    def seconds(self) -> np.ndarray:
        """Each row's time."""
        return np.arange(len(self.values)) / (self.rate_hz or 1) if self.time is None else self.time


@dataclass(frozen=True)
class Recording:
    """One sitting of one person. Its tracks' times have one origin."""

    name: str
    tracks: tuple[Track, ...]
    classes: tuple[str, ...] = ()  # if no track has `labels`, the one label of the whole, or none
    subject: str | None = None
    split: str | None = None  # where the files themselves put it
    files: tuple[str, ...] = ()
    aside: dict[str, str] = field(default_factory=dict)  # columns that are no channel unless named, and why
    tags: dict[str, tuple[str, ...]] = field(default_factory=dict)  # its values in columns of unknown role
    from_ios: bool = False  # its acceleration has Apple's sign, the opposite of Android's and every chip's
    axes: str | None = None  # --axes for its files, which `align` applies
    continues: bool = False  # when a long recording is read in pieces: it follows on from the last one

    @property
    def channels(self) -> tuple[Channel, ...]:
        return tuple(channel for track in self.tracks for channel in track.channels)

    @property
    def labels(self) -> tuple[str, ...]:
        """Those of its classes that it has samples of."""
        codes = next((np.unique(t.labels) for t in self.tracks if t.labels is not None), None)
        return self.classes if codes is None else tuple(self.classes[code] for code in codes if code >= 0)

    def labelled(self, label: str) -> "Recording":
        """With one label for the whole."""
        return replace(self, tracks=tuple(replace(t, labels=None) for t in self.tracks), classes=(label,))


@dataclass
class Tally:
    """What happened to the files and rows that did not go through as they were."""

    lenient: bool = False  # list what would be refused, and go on
    dropped: Counter[tuple[str, str]] = field(default_factory=Counter)  # by reason, and what is counted
    mended: Counter[tuple[str, str]] = field(default_factory=Counter)
    skipped: dict[str, str] = field(default_factory=dict)  # the reason, by file
    excluding: set[str] = field(default_factory=set)  # the patterns that have left out a file
    problems: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # by recording
    gaps: Counter[str] = field(default_factory=Counter)  # the long ones, by recording
    refusals: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)  # guesses and doubts that the user should check
    people_are: str = "person"  # or "group", if only recurring numbers suggest that they are people

    def drop(self, count: int | np.integer, things: str, reason: str) -> None:
        if count:
            self.dropped[reason, things] += int(count)

    def mend(self, count: int | np.integer, things: str, how: str) -> None:
        if count:
            self.mended[how, things] += int(count)

    @contextmanager
    def refusing(self, file: str | None = None) -> Iterator[None]:
        """A `HarError` goes through. If `lenient` it is listed instead, as the reason to skip `file`."""
        try:
            yield
        except HarError as error:
            if not self.lenient:
                raise
            self.refusals.append(str(error))
            if file:
                self.skipped[file] = str(error)

    def entries(self) -> dict[str, Any]:
        """As JSON values."""
        files = {(f"{reason}: {name}", "files"): 1 for name, reason in self.skipped.items()}
        return {
            title: [
                {"count": n, "of": _counted(n, things), "why": why} for (why, things), n in counts.items()
            ]
            for title, counts in (("dropped", {**self.dropped, **files}), ("mended", self.mended))
        }

    def warnings(self, most: int = 8) -> list[str]:
        """The cautions, and the first few problems in the samples."""
        found = [f"{name}: {problem}." for name, each in self.problems.items() for problem in each]
        more = [f"`har inspect` lists all {len(found):,} of these problems."] if len(found) > most else []
        return [*self.cautions, *found[:most], *more]

    def notices(self, titles: Iterable[str] = ("dropped", "mended")) -> list[str]:
        """The first few entries, as sentences."""
        entries = self.entries()
        return [
            f"{title.capitalize()} {entry['count']:,} {entry['of']} ({entry['why']})."
            for title in titles
            for entry in entries[title][:5]
        ]


def _counted(count: int, plural: str) -> str:
    return plural if count > 1 else re.sub(r"((?<=ch)e)?s$", "", plural)


def runs(breaks: np.ndarray) -> list[slice]:
    """Slices of `len(breaks) + 1` items, cut after each item where `breaks` is true."""
    edges = [0, *(np.flatnonzero(breaks) + 1).tolist(), len(breaks) + 1]
    return list(map(slice, edges, edges[1:]))


def true_runs(mask: np.ndarray) -> np.ndarray:
    """[run, 2]: where each run of true values starts and stops."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def natural(names: Iterable[str]) -> list[str]:
    """Without repeats, and in the order that people expect: p2 before p10."""

    def key(name: str) -> tuple[list[str | int], str]:
        pieces = re.split(r"(\d{1,18})", name.casefold())
        return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)], name

    return sorted(set(names), key=key)
