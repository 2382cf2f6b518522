"""Sensors onto one even time grid (TinyKAN-HAR §3.2.1, §3.2.5): short gaps are bridged, long ones cut."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from har_cli.data.recording import UNLABELLED, Recording, Tally, Track, runs
from har_cli.data.settings import Reading
from har_cli.data.signal import clock, filters, units
from har_cli.errors import HarError
from har_cli.recipe import Channel

MAX_VALUES = 2**30  # samples × channels in one stretch, and in all windows together: 4 GiB


@dataclass(frozen=True)
class Stretch:
    """Evenly spaced samples with no gap, from one recording."""

    samples: np.ndarray  # float32 [time, channel]
    start_s: float  # from the recording's first sample
    labels: np.ndarray  # int32 [time], an index into `classes`, or UNLABELLED
    classes: tuple[str, ...]
    recording: str
    subject: str | None
    split: str | None


@dataclass(frozen=True)
class _Series:
    """Columns of a track that are present in the same rows."""

    track: Track
    columns: list[tuple[int, int, float]]  # (place in the track, place in the result, unit factor)
    rows: np.ndarray | None  # None is all of them
    time: np.ndarray
    period: float
    spans: np.ndarray  # [span, 2]: the first and last time of each part without a long gap


def timed(recording: Recording, reading: Reading, tally: Tally) -> Recording:
    """The recording with every track's clock mended and its rate measured. `align` takes only these."""
    shared, tracks = len(recording.tracks) > 1, []
    for track in recording.tracks:
        tracks.append(clock.mend(track, recording.name, reading.longest_gap, shared, tally))
        stated, measured = track.rate_hz, tracks[-1].rate_hz
        if stated and measured and abs(measured / stated - 1) > 0.1:
            raise HarError(
                f"{recording.name}: its times give {measured:.4g} Hz, and --source-rate says {stated:g}. "
                "Leave that option out, or ignore the times with --time-column none."
            )
    return replace(recording, tracks=tuple(tracks))


def _series(
    track: Track, columns: list[tuple[int, int, float]], max_gap: float, tally: Tally
) -> Iterator[_Series]:
    assert track.time is not None
    groups: dict[bytes, list[tuple[int, int, float]]] = {}
    present = np.isfinite(track.values).T
    for column in columns:
        groups.setdefault(np.packbits(present[column[0]]).tobytes(), []).append(column)
    masks = [present[group[0][0]].copy() for group in groups.values()]
    del present
    for group, mask in zip(groups.values(), masks, strict=True):
        rows = None if mask.all() else np.flatnonzero(mask).astype(np.int32)
        time = track.time if rows is None else track.time[rows]
        if len(time) < 2:
            yield _Series(track, group, rows, time, np.inf, np.empty((0, 2)))
            continue
        step = np.diff(time)
        period = float(np.median(step))
        long = step > clock.gap_limit(period, max_gap)
        wide = np.flatnonzero(~long & (step > 1.75 * period))
        around = np.minimum(step[wide - 1], step[(wide + 1) % len(step)])
        tally.mend((step[wide] > 1.75 * around).sum(), "short gaps", "interpolated")
        spans = np.array([(time[run.start], time[run.stop - 1]) for run in runs(long)])
        yield _Series(track, group, rows, time, period, spans)


def _common(spans: Sequence[np.ndarray]) -> np.ndarray:
    """The spans that all of these cover."""
    edges = np.concatenate([np.concatenate(spans)[:, 0], np.concatenate(spans)[:, 1]])
    order = np.argsort(edges, kind="stable")
    covering = np.cumsum(np.repeat([1, -1], len(edges) // 2)[order])
    opens = np.flatnonzero(covering == len(spans))
    return np.stack([edges[order[opens]], edges[order[opens + 1]]], axis=1)


def _resample(series: _Series, grid: np.ndarray, rate_hz: float, out: np.ndarray) -> None:
    """Write the series' columns of `out` [grid, channel]."""
    span = series.spans[max(np.searchsorted(series.spans[:, 0], grid[0], "right") - 1, 0)]
    margin = 13 / rate_hz + 2 * series.period  # what the filter reaches
    first = np.searchsorted(series.time, max(span[0], grid[0] - margin))
    last = np.searchsorted(series.time, min(span[1], grid[-1] + margin), "right")
    time = series.time[first:last]
    rows = slice(first, last) if series.rows is None else series.rows[first:last]
    period = float(np.median(np.diff(time)))

    # Samples that already lie on the grid are kept as they are.
    offset = int(np.searchsorted(time, grid[0] - period / 2))
    own = time[offset : offset + len(grid)]
    kept = len(own) == len(grid) and np.abs(own - grid).max() < 0.25 * period

    # The rate may change within a recording. Only the parts that are faster than the grid are filtered.
    lag = min(16, len(time) - 1)
    local = (time[lag:] - time[:-lag]) / lag
    fast = local * rate_hz < 0.9
    if filtered := fast.any():
        quick = float(np.median(local[fast]))
        taps = filters.anti_alias_taps(1 / (quick * rate_hz))
        even = np.linspace(time[0], time[-1], round((time[-1] - time[0]) / quick) + 1)
        is_even = len(even) == len(time) and np.abs(even - time).max() < 0.01 * quick
        plain = np.flatnonzero(np.interp(grid, (time[lag:] + time[:-lag]) / 2, fast) < 0.5)
    for source, target, factor in series.columns:
        values = series.track.values[rows, source]
        if filtered:
            evened = values.astype(np.float64) if is_even else np.interp(even, time, values)
            result = np.interp(grid, even, filters.smooth(evened, taps))
            if len(plain):
                result[plain] = np.interp(grid[plain], time, values)
        else:
            result = values[offset : offset + len(grid)] if kept else np.interp(grid, time, values)
        out[:, target] = result * factor


def _labels(recording: Recording, grid: np.ndarray) -> np.ndarray:
    for track in recording.tracks:
        if track.labels is not None and track.time is not None:
            first, last = np.searchsorted(track.time, grid[[0, -1]])
            near = slice(max(first - 1, 0), last + 1)
            time = track.time[near]
            return track.labels[near][np.searchsorted((time[1:] + time[:-1]) / 2, grid)].astype(np.int32)
    return np.full(len(grid), 0 if recording.classes else UNLABELLED, np.int32)


def align(
    recording: Recording,
    sources: Sequence[str],
    targets: Sequence[Channel],
    rate_hz: float,
    shortest: int,
    max_gap: float,
    tally: Tally,
) -> list[Stretch]:
    """The channels named `sources` of a `timed` recording, at `rate_hz` and in the units of `targets`.

    A stretch of fewer than `shortest` samples is dropped.
    """
    series: list[_Series] = []
    for track in recording.tracks:
        places = {channel.name: place for place, channel in enumerate(track.channels)}
        columns = []
        for index, (name, target) in enumerate(zip(sources, targets, strict=True)):
            if name in places:
                source = track.channels[places[name]]
                if (factor := units.factor(source, target)) is None:
                    raise HarError(
                        f"{recording.name}: {name} is in {source.unit}, which cannot be converted to "
                        f"{target.unit}. Correct its header, or give its unit with --units."
                    )
                columns.append((places[name], index, factor))
        if columns:
            series += _series(track, columns, max_gap, tally)

    spans = _common([one.spans for one in series])
    if not len(spans):
        tally.drop(1, "recordings", "no time at which all channels have values")
        return []
    tally.mend(len(spans) - 1, "long gaps", "cut there")
    origin = min(one.track.time[0] for one in series if one.track.time is not None)
    stretches = []
    for start, end in spans:
        length = clock.samples_in(end - start, rate_hz)
        if length < shortest:
            tally.drop(1, "stretches", "shorter than a window")
            continue
        if length * len(targets) > MAX_VALUES:
            raise HarError(
                f"{recording.name} lasts {end - start:,.0f} s, which at {rate_hz:g} Hz is past the limit of "
                f"{MAX_VALUES:,} values. Check --time-unit, or lower --rate."
            )
        grid = start + np.arange(length) / rate_hz
        samples = np.empty((length, len(targets)), np.float32)
        for one in series:
            _resample(one, grid, rate_hz, samples)
        about = recording.classes, recording.name, recording.subject, recording.split
        stretches.append(Stretch(samples, float(start - origin), _labels(recording, grid), *about))
    return stretches
