"""What the samples themselves show: values that are no measurement, and sensors that are dead or clipped."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from har_cli.data.recording import Recording, Tally, Track, true_runs

_ERROR_CODES = (-32768, 32767, 65535)  # what a failed read of a 16-bit register leaves
_FROZEN_SECONDS = 10
_BLOCK = 32  # rows
Fault = tuple[np.ndarray, str]  # which values [row, axis], and what is wrong with them


def _absurd(values: np.ndarray, least: int) -> Iterator[Fault]:
    """Motion passes through all sizes on its way to a peak. A code such as -9999 lies far beyond them.

    A sensor at rest may well be knocked, so no value under `least` is absurd.
    """
    sizes = np.nan_to_num(np.abs(values), posinf=3e38)
    if sizes.max() < least:
        return
    octaves, counts = np.unique(np.frexp(sizes[sizes > 0])[1], return_counts=True)
    leaps = (
        (np.diff(octaves) > 5) & (2.0 ** octaves[1:] > least) & (np.cumsum(counts)[:-1] > counts.sum() / 2)
    )
    if leaps.any():
        absurd = sizes >= 2.0 ** (octaves[1:][leaps][0] - 1)
        yield absurd, f"has absurd values, such as {values[absurd][0]:g}"
    for code in _ERROR_CODES:
        # A saturated sensor climbs to its limit, and a failed read jumps there.
        is_code = values == code
        reached = is_code[1:] & ~is_code[:-1]
        if reached.sum() >= 3 and np.mean(np.abs(values[:-1][reached] - code) > abs(code) / 2) > 0.8:
            yield is_code, f"jumps to {code}, as after a failed read"


def _feels_gravity(values: np.ndarray) -> bool:
    """Whether most blocks of rows have a steady part that is most of their size."""
    if len(values) < _BLOCK:
        return False
    blocks = np.nan_to_num(values[: len(values) // _BLOCK * _BLOCK], posinf=0, neginf=0).reshape(
        -1, _BLOCK, 3
    )
    steady = np.linalg.norm(blocks.mean(axis=1, dtype=np.float64), axis=1)
    size = np.linalg.norm(blocks.astype(np.float64), axis=2)
    return bool(np.median(steady) > max(0.6 * np.median(size), 0.5))


def _asleep(values: np.ndarray) -> Iterator[Fault]:
    """An accelerometer that feels gravity cannot read 0, 0, 0."""
    zero = np.count_nonzero(values, axis=1) == 0
    if values.shape[1] == 3 and zero.any() and _feels_gravity(values[~zero][:100_000]):
        yield np.repeat(zero[:, None], 3, axis=1), "reads 0, 0, 0, as when a logger sleeps"


def _remarks(values: np.ndarray, time: np.ndarray, axes: list[str]) -> Iterator[tuple[int, str]]:
    """The first row and the nature of what is suspect, but may be true."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    # At rest a coarse sensor may hold one axis, so that is suspect only beside others that swing.
    if (low == high).all() or ((low == high).any() and np.max(high - low) > 0.2 * np.abs(high).max()):
        which = "" if (low == high).all() else f"on {' and '.join(np.compress(low == high, axes))} "
        yield 0, f"never changes {which}and may be dead"
    if not (low == high).all():
        still = true_runs((values[1:] == values[:-1]).all(axis=1))
        if len(frozen := still[time[still[:, 1]] - time[still[:, 0]] > _FROZEN_SECONDS]):
            yield frozen[0, 0], f"is flat for {np.sum(time[frozen[:, 1]] - time[frozen[:, 0]]):,.0f} s"
    for column, limit in zip((*values.T, *values.T), (*low, *high), strict=True):
        # Values pile up at a sensor's limit, and thin out towards a peak of motion.
        if abs(limit) < 0.99 * max(high.max(), -low.min()) or (count := np.sum(column == limit)) < 5:
            continue
        near = np.sum(np.abs(column - limit) < 0.1 * abs(limit))
        if 2 * count > near and len(np.unique(column[:5000])) > 50:
            yield int(np.argmax(column == limit)), f"is clipped at {limit:g} in {count:,} samples"


def _seems_in_g(values: np.ndarray) -> bool:
    """Whether three axes have a steady part of about 1, which in any unit but g is far less than gravity."""
    mean = np.nan_to_num(values[:1000]).mean(axis=0, dtype=np.float64)
    return len(mean) == 3 and bool(0.85 < np.linalg.norm(mean) < 1.15)


def _check(track: Track, used: Collection[str], problems: list[str], origin: float) -> None:
    sensors = defaultdict(list)
    for index, channel in enumerate(track.channels):
        if channel.name in used:
            sensors[(channel.sensor or "the sensor") if channel.axis else channel.name].append(index)
    time = track.seconds
    for sensor, columns in sensors.items():
        values, channel = np.asfortranarray(track.values[:, columns]), track.channels[columns[0]]
        may_feel_gravity = channel.quantity in ("acceleration", "other") and "linear" not in sensor
        least = 64 if may_feel_gravity and channel.unit in ("g", "m/s²") else 999
        for wrong, fault in (*_absurd(values, least), *(_asleep(values) if may_feel_gravity else ())):
            rows = wrong.any(axis=1)
            problems.append(
                f"from {time[rows.argmax()] - origin:.1f} s, {sensor} {fault}; "
                f"such rows count as missing ({rows.sum():,})"
            )
            values[wrong] = np.nan
            track.values[:, columns] = values
        if channel.axis or channel.quantity != "other":
            for row, remark in _remarks(values, time, [track.channels[i].axis for i in columns]):
                problems.append(f"from {time[row] - origin:.1f} s, {sensor} {remark}")
        if may_feel_gravity and channel.unit in ("m/s²", "mg") and _seems_in_g(values):
            problems.append(f"{sensor} stays near 1, so it may be in g and not in {channel.unit}")


def checked(
    recording: Recording, used: Collection[str], tally: Tally, origin: float | None = None
) -> Recording:
    """The recording with false values as missing. All that is found in the channels `used` is in `tally`."""
    tracks = [track for track in recording.tracks if len(track.values)]
    origin = min((track.seconds[0] for track in tracks), default=0) if origin is None else origin
    for track in tracks:
        _check(track, used, tally.problems[recording.name], origin)
    return replace(recording, tracks=tuple(tracks))
