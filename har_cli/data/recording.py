"""What every reader gives: samples as the files have them, before any resampling or conversion."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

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


@dataclass(frozen=True)
class Recording:
    """One sitting of one person. Its tracks' times have one origin."""

    name: str
    tracks: tuple[Track, ...]
    classes: tuple[str, ...] = ()  # if no track has `labels`, the one label of the whole, or none
    subject: str | None = None
    split: str | None = None  # where the files themselves put it
    # Columns that are no channel unless asked for, and why.
    aside: dict[str, str] = field(default_factory=dict)
    # What it has in columns such as `id` and `name`, which may or may not be the person.
    unclear: dict[str, str] = field(default_factory=dict)

    @property
    def channels(self) -> tuple[Channel, ...]:
        return tuple(channel for track in self.tracks for channel in track.channels)


@dataclass
class Tally:
    """What was dropped or mended on the way, by (reason, what is counted)."""

    dropped: Counter[tuple[str, str]] = field(default_factory=Counter)
    mended: Counter[tuple[str, str]] = field(default_factory=Counter)

    def drop(self, count: int | np.integer, things: str, reason: str) -> None:
        if count:
            self.dropped[reason, things] += int(count)

    def mend(self, count: int | np.integer, things: str, how: str) -> None:
        if count:
            self.mended[how, things] += int(count)

    def entries(self) -> dict[str, Any]:
        """As JSON values."""
        return {
            title: [
                {"count": n, "of": _counted(n, things), "why": why} for (why, things), n in counts.items()
            ]
            for title, counts in (("dropped", self.dropped), ("mended", self.mended))
        }

    def notices(self, dropped_only: bool = False) -> list[str]:
        """As sentences."""
        return [
            f"{title.capitalize()} {entry['count']:,} {entry['of']} ({entry['why']})."
            for title, entries in self.entries().items()
            for entry in entries[:5]
            if title == "dropped" or not dropped_only
        ]


def _counted(count: int, plural: str) -> str:
    return plural if count > 1 else re.sub(r"((?<=ch)e)?s$", "", plural)


def runs(breaks: np.ndarray) -> list[slice]:
    """Slices of `len(breaks) + 1` items, cut after each item where `breaks` is true."""
    edges = [0, *(np.flatnonzero(breaks) + 1).tolist(), len(breaks) + 1]
    return list(map(slice, edges, edges[1:]))
