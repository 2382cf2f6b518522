"""Sensors onto one even time grid (TinyKAN-HAR §3.2.1, §3.2.5): short gaps are bridged, long ones cut."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from har_cli.axes import source_axis
from har_cli.data.recording import UNLABELLED, Recording, Tally, Track, runs
from har_cli.data.settings import Reading
from har_cli.data.signal import clock, filters, units
from har_cli.errors import HarError
from har_cli.recipe import Channel, Recipe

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
    continues: bool = False  # when a long recording is read in pieces: it follows on from the last stretch
    axes: str | None = None  # the --axes that turned it

    def padded(self, length: int) -> "Stretch":
        """In the middle of `length` samples, with its first and last held before and after it."""
        edges = (missing := max(length - len(self.samples), 0)) // 2, missing - missing // 2
        samples = np.pad(self.samples, (edges, (0, 0)), "edge")
        return replace(self, samples=samples, labels=np.pad(self.labels, edges, "edge"))


@dataclass
class Progress:
    """How far a recording that is read in pieces has got, in seconds of its clock."""

    origin: float | None = None  # of its first sample
    done: float = -np.inf
    until: float = np.inf  # where to stop this time, since the rows near a piece's end lack their neighbours
    next_sample: float | None = None  # set if the last stretch goes on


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
        if track.time is None:
            tracks.append(replace(track, time=track.seconds))
            continue
        ordered = clock.in_order(track, recording.name, reading.longest_gap, shared, tally)
        tracks.append(clock.fit(ordered, recording.name, tally))
        stated, measured = reading.source_rate, tracks[-1].rate_hz
        if stated and measured and abs(measured / stated - 1) > 0.1:
            raise HarError(
                f"{recording.name}: its times give {measured:.4g} Hz, and --source-rate says {stated:g}. "
                "Leave that option out. If the times are wrong, ignore them with --time-column none."
            )
    return replace(recording, tracks=tuple(tracks))


def _series(
    track: Track, columns: list[tuple[int, int, float]], max_gap: float, tally: Tally
) -> Iterator[_Series]:
    groups: dict[bytes, list[tuple[int, int, float]]] = {}
    present = np.isfinite(track.values).T
    for column in columns:
        groups.setdefault(np.packbits(present[column[0]]).tobytes(), []).append(column)
    masks = [present[group[0][0]].copy() for group in groups.values()]
    del present
    for group, mask in zip(groups.values(), masks, strict=True):
        rows = None if mask.all() else np.flatnonzero(mask).astype(np.int32)
        time = track.seconds if rows is None else track.seconds[rows]
        if len(time) < 2:
            yield _Series(track, group, rows, time, np.inf, np.empty((0, 2)))
            continue
        step = np.diff(time)
        period = 1 / track.rate_hz if rows is None and track.rate_hz else float(np.median(step))
        long = step > clock.gap_limit(period, max_gap)
        wide = np.flatnonzero(~long & (step > 1.75 * period))
        around = np.minimum(step[wide - 1], step[(wide + 1) % len(step)])
        tally.mend((step[wide] > 1.75 * around).sum(), "short gaps", "interpolated")
        spans = np.array([(time[run.start], time[run.stop - 1]) for run in runs(long)])
        yield _Series(track, group, rows, time, period, spans)


def _common(spans: Sequence[np.ndarray]) -> np.ndarray:
    """The spans that all of these cover."""
    if len(spans) == 1:
        return spans[0]
    edges = np.concatenate([np.concatenate(spans)[:, 0], np.concatenate(spans)[:, 1]])
    order = np.argsort(edges, kind="stable")
    covering = np.cumsum(np.repeat([1, -1], len(edges) // 2)[order])
    opens = np.flatnonzero(covering == len(spans))
    return np.stack([edges[order[opens]], edges[order[opens + 1]]], axis=1)


def _interpolator(
    time: np.ndarray, grid: np.ndarray, period: float, near: float
) -> Callable[[np.ndarray], np.ndarray]:
    """From values at `time` to values at `grid`. A cubic spline keeps peaks that lines would cut."""
    place = np.interp(grid, time, np.arange(len(time)))
    nearest = np.rint(place).astype(np.int64)
    if np.abs(time[nearest] - grid).max() < near * period:  # such samples are kept as they are
        return lambda values: values[nearest]
    from scipy.ndimage import map_coordinates

    step = np.diff(time, append=time[-1])
    in_gap = np.flatnonzero(step[place.astype(np.int64)] > 1.5 * period)

    def interpolate(values: np.ndarray) -> np.ndarray:
        result = map_coordinates(np.pad(values, 8, "reflect", reflect_type="odd"), [place + 8], np.float64)
        result[in_gap] = np.interp(grid[in_gap], time, values)
        return result

    return interpolate


def _resample(series: _Series, grid: np.ndarray, recipe: Recipe, out: np.ndarray) -> None:
    """Write the series' columns of `out` [grid, channel]."""
    rate_hz = recipe.rate_hz
    span = series.spans[max(np.searchsorted(series.spans[:, 0], grid[0] + 1e-6, "right") - 1, 0)]
    margin = 13 / rate_hz + 8 * series.period  # what the filter and the spline reach
    first = np.searchsorted(series.time, max(span[0], grid[0] - margin))
    last = np.searchsorted(series.time, min(span[1], grid[-1] + margin), "right")
    time = series.time[first:last]
    rows = slice(first, last) if series.rows is None else series.rows[first:last]

    # The rate may change within a recording. Only the parts that are faster than the grid are filtered.
    lag = min(16, len(time) - 1)
    local = (time[lag:] - time[:-lag]) / lag
    fast = (local * rate_hz < 0.9) & (not recipe.unfiltered)
    slow = np.flatnonzero(np.interp(grid, (time[lag:] + time[:-lag]) / 2, fast) < 0.5)  # places in the grid
    if len(slow):
        plain = _interpolator(time, grid[slow], float(np.median(np.diff(time))), near=0.25)
    if len(slow) < len(grid):
        period = float(np.median(local[fast]))
        is_even = np.abs(np.diff(time) - period).max() < 0.2 * period
        even = time if is_even else np.linspace(time[0], time[-1], round((time[-1] - time[0]) / period) + 1)
        filtered = _interpolator(even, grid, period, near=0.01)
    for source, target, factor in series.columns:
        values = series.track.values[rows, source]
        if len(slow) < len(grid):
            evened = values.astype(np.float64) if is_even else np.interp(even, time, values)
            out[:, target] = factor * filtered(filters.anti_aliased(evened, 1 / (period * rate_hz)))
        if len(slow):
            out[slow, target] = factor * plain(values)


def _labels(recording: Recording, grid: np.ndarray) -> np.ndarray:
    for track in recording.tracks:
        if track.labels is not None and track.time is not None:
            first, last = np.searchsorted(track.time, grid[[0, -1]])
            near = slice(max(first - 1, 0), last + 1)
            time = track.time[near]
            return track.labels[near][np.searchsorted((time[1:] + time[:-1]) / 2, grid)].astype(np.int32)
    return np.full(len(grid), 0 if recording.classes else UNLABELLED, np.int32)


def _factor(recording: Recording, source: Channel, target: Channel, recipe: Recipe) -> float:
    if (factor := units.factor(source, target)) is None:
        raise HarError(
            f"{recording.name}: {source.name} is in {source.unit}, which cannot be converted to "
            f"{target.unit}. Correct its header, or give its unit with --units."
        )
    is_turned = recording.from_ios and recipe.converts_ios_sign and source.quantity == "acceleration"
    return -factor if is_turned else factor


def _turned(recording: Recording, name: str, target: Channel) -> tuple[str, int]:
    """The channel that takes the place of `name` under the recording's --axes, and its sign."""
    if not recording.axes:
        return name, 1
    channel = next((channel for channel in recording.channels if channel.name == name), None)
    if not (channel and channel.axis):
        return name, 1
    axis, sign = source_axis(recording.axes, channel.model_copy(update={"quantity": target.quantity}))
    for other in recording.channels:
        if (other.site, other.sensor, other.axis) == (channel.site, channel.sensor, axis):
            return other.name, sign
    raise HarError(
        f"{recording.name}: --axes={recording.axes} takes {name} from the sensor's {axis} axis, which is "
        "not among the channels. Use all three axes of that sensor."
    )


def align(
    recording: Recording,
    sources: Sequence[str],
    recipe: Recipe,
    max_gap: float,
    tally: Tally,
    progress: Progress | None = None,
) -> list[Stretch]:
    """The channels named `sources` of a `timed` recording, as the recipe's sensor channels at its rate."""
    targets, rate_hz, progress = recipe.sensor_channels, recipe.rate_hz, progress or Progress()
    if recording.axes and not any(channel.axis for channel in recording.channels):
        raise HarError(f"{recording.name} has no x, y and z channels for --axes to turn. Leave --axes out.")
    turned = [_turned(recording, name, target) for name, target in zip(sources, targets, strict=True)]
    series: list[_Series] = []
    for track in recording.tracks:
        places = {channel.name: place for place, channel in enumerate(track.channels)}
        columns = [
            (places[name], i, sign * _factor(recording, track.channels[places[name]], targets[i], recipe))
            for i, (name, sign) in enumerate(turned)
            if name in places
        ]
        series += _series(track, columns, max_gap, tally) if columns else ()
    has_all = sum(len(one.columns) for one in series) == len(sources)
    if not has_all or not len(spans := _common([one.spans for one in series])):
        tally.drop(1, "recordings", "no time at which all channels have values")
        return []
    if progress.origin is None:
        progress.origin = min(one.track.seconds[0] for one in series)
    stretches, resume, progress.next_sample = [], progress.next_sample, None
    for start, end in spans[(spans[:, 1] > progress.done) & (spans[:, 0] <= progress.until)]:
        continues = start <= progress.done and resume is not None
        start = resume if continues and resume is not None else max(start, progress.done)
        if start > spans[0, 0] and not continues:
            tally.mend(1, "long gaps", "cut there")
            tally.gaps[recording.name] += 1
        length = clock.samples_in(min(end, progress.until) - start, rate_hz)
        if length * len(targets) > MAX_VALUES:
            raise HarError(
                f"{recording.name} lasts {end - start:,.0f} s, which at {rate_hz:g} Hz is past the limit of "
                f"{MAX_VALUES:,} values. Check --time-unit, or lower --rate."
            )
        if end > progress.until:
            progress.next_sample = start + length / rate_hz
        shortest = 1 if continues or end > progress.until else 2  # a part of a stretch may be one sample
        if length >= shortest:
            grid, samples = start + np.arange(length) / rate_hz, np.empty((length, len(targets)), np.float32)
            for one in series:
                _resample(one, grid, recipe, samples)
            about = recording.classes, recording.name, recording.subject, recording.split, continues
            stretches.append(
                Stretch(
                    samples, float(start - progress.origin), _labels(recording, grid), *about, recording.axes
                )
            )
    progress.done = progress.until
    return stretches


def long_enough(stretches: Sequence[Stretch], window: int, pads: bool, tally: Tally) -> list[Stretch]:
    """Without the stretches that are shorter than a window; or, with `pads`, with those padded."""
    short = sum(len(stretch.samples) < window for stretch in stretches)
    if pads:
        tally.mend(short, "takes", "padded to the length of a window")
        return [stretch.padded(window) if len(stretch.samples) < window else stretch for stretch in stretches]
    tally.drop(short, "stretches", "shorter than a window")
    return [stretch for stretch in stretches if len(stretch.samples) >= window]
