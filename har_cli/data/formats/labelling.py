"""Giving the rows of a recording the labels of its --labels intervals."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise

import numpy as np

from har_cli.data.formats.intervals import Interval
from har_cli.data.recording import UNLABELLED, Recording, Tally, Track
from har_cli.errors import HarError

_TOUCHING = 0.1  # seconds by which two labels may overlap
_EPOCH_MS = 1e11  # a number above this is no time in seconds since 1970


class _Labeller:
    """The intervals on the clock of one recording, whose times run from `first` to `last`.

    An interval's times count from the first sample, unless they only fit the recording's own clock.
    """

    def __init__(
        self, recording: Recording, intervals: Sequence[Interval], first: float, last: float
    ) -> None:
        track, spans = recording.tracks[0], np.array([(one.start, one.end) for one in intervals])
        if intervals[0].in_counts:
            spans *= track.seconds_a_count if track.time is not None else 1 / (track.rate_hz or 1)
        elif not intervals[0].in_rows:
            midnight = first // 86_400 * 86_400
            readings = [first + spans, spans, spans * track.seconds_a_count, midnight + spans]
            readings += [spans / 1000] if spans.min() > _EPOCH_MS else []
            spans = max(readings, key=lambda each: np.sum((each >= first - 1) & (each <= last + 1)))
            given, length = readings[1][readings[1] > 0], last - first + 1
            is_mostly_beyond = spans is readings[0] and 2 * np.sum(given > length) > len(given)
            if is_mostly_beyond and 100 < given.max() / length <= 1000:
                raise HarError(
                    f"--labels: {recording.name} lasts {last - first:,.0f} s, and its intervals run to "
                    f"{given.max():,.0f} s. If their times are milliseconds, name the columns start_ms "
                    "and end_ms."
                )
        self._name, self._intervals, self._spans = recording.name, intervals, spans
        self.latest_start = spans[:, 0].max()
        self._labels = [one.label or "".join(recording.classes[:1]) for one in intervals]
        self._classes = tuple(dict.fromkeys(self._labels))
        self._has_rows = np.zeros(len(intervals), bool)

    def labelled(self, piece: Recording, time: np.ndarray) -> Recording:
        """`piece` is the recording or a part of it, and `time` has the time of each row."""
        labels, order = np.full(len(time), UNLABELLED, np.int32), np.argsort(time, kind="stable")
        first_row, end_row = np.searchsorted(time, self._spans - 1e-6, sorter=order).T
        has_rows, is_reversed = first_row < end_row, self._spans[:, 1] < self._spans[:, 0]
        self._has_rows |= has_rows
        for number in np.flatnonzero(has_rows | is_reversed).tolist():
            rows, code = order[first_row[number] : end_row[number]], self._classes.index(self._labels[number])
            clash = rows[(labels[rows] != UNLABELLED) & (labels[rows] != code)]
            if is_reversed[number]:
                raise self._refusal(number, "ends before it starts")
            if len(clash) and np.ptp(time[clash]) > _TOUCHING:
                raise self._refusal(number, f"overlaps {self._classes[labels[clash[0]]]!r}")
            labels[rows] = code
        others = (replace(other, labels=None) for other in piece.tracks[1:])
        return replace(
            piece, tracks=(replace(piece.tracks[0], labels=labels), *others), classes=self._classes
        )

    def _refusal(self, number: int, fault: str) -> HarError:
        return HarError(
            f"--labels: in {self._name}, {self._labels[number]!r} from {self._intervals[number].start:g} s "
            f"{fault}. Give each moment one label."
        )

    def count_unused(self, tally: Tally) -> None:
        reason = f"--labels gives a time without samples in {self._name}"
        tally.drop(np.sum(~self._has_rows), "intervals", reason)


def with_intervals(
    recordings: Sequence[Recording], intervals: Sequence[Interval], tally: Tally
) -> list[Recording]:
    """The recordings of one file. Intervals that start too late for any of them are for the whole file."""
    if not intervals:
        return list(recordings)
    times = [time for _, time in _with_times(recordings, intervals[0].in_rows)]
    extents = [(np.nanmin(time), np.nanmax(time)) for time in times]
    if max(one.start for one in intervals) <= max(last - first for first, last in extents):
        labellers = [_Labeller(one, intervals, *ends) for one, ends in zip(recordings, extents, strict=True)]
    else:
        whole = _Labeller(recordings[0], intervals, np.min(extents), np.max(extents))
        restarts = any(later[0] < earlier[1] for earlier, later in pairwise(sorted(extents)))
        if restarts and whole.latest_start > np.max(extents):
            raise HarError(
                f"--labels: {recordings[0].files[0]} holds {len(recordings)} recordings, each with its own "
                "start, and an interval lies beyond them all. Save each in a file of its own, or put the "
                "labels in a column."
            )
        labellers = [whole] * len(recordings)
    found = [by.labelled(one, time) for by, one, time in zip(labellers, recordings, times, strict=True)]
    for labeller in dict.fromkeys(labellers):
        labeller.count_unused(tally)
    return found


def _sample_numbers(track: Track, before: int) -> np.ndarray:
    """Those of a time column that counts samples, or else the rows' own."""
    counts = np.empty(0) if track.time is None else track.time / track.seconds_a_count
    if len(counts) > 1 and np.isclose(np.nanmedian(np.diff(counts)), 1):
        return np.rint(counts)
    return before + np.arange(len(track.values))


def _with_times(pieces: Iterable[Recording], in_rows: bool) -> Iterator[tuple[Recording, np.ndarray]]:
    """Each piece with the times of its rows, or their numbers. Those count on from the piece before."""
    before = 0
    for piece in pieces:
        track, before = piece.tracks[0], before if piece.continues else 0
        if in_rows:
            yield piece, _sample_numbers(track, before)
        else:
            yield piece, before / (track.rate_hz or 1) + track.seconds if track.time is None else track.time
        before += len(track.values)


def _extents(pieces: Iterable[Recording]) -> dict[str, tuple[float, float]]:
    """The earliest and the latest time of each recording, by its name."""
    found: dict[str, tuple[float, float]] = {}
    for piece, time in _with_times(pieces, in_rows=False):
        first, last = found.get(piece.name, (np.nan, np.nan))
        found[piece.name] = np.fmin.reduce(time, initial=first), np.fmax.reduce(time, initial=last)
    return found


def pieces_with_intervals(
    read: Callable[[Tally], Iterator[Recording]], intervals: Sequence[Interval], tally: Tally
) -> Iterator[Recording]:
    """What `read` gives, labelled. A file that comes in pieces is read twice, so that it is never held whole.

    The extra pass finds where each recording ends, which decides what clock the intervals are on.
    """
    if not intervals:
        yield from read(tally)
        return
    extents: dict[str, tuple[float, float]] = {}
    pieces = _with_times(read(tally), intervals[0].in_rows)
    for (piece, time), (following, _) in pairwise(chain(pieces, [(None, None)])):
        assert piece and time is not None
        is_first, is_last = not piece.continues, not (following and following.continues)
        if is_first and is_last:
            yield from with_intervals([piece], intervals, tally)
            continue
        if is_first:
            extents = extents or _extents(read(Tally()))
            labeller = _Labeller(piece, intervals, *extents[piece.name])
        yield labeller.labelled(piece, time)
        if is_last:
            labeller.count_unused(tally)
