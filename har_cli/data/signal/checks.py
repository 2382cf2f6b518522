"""What the samples themselves show: values that are no measurement, and sensors that are dead or clipped."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from har_cli.data.formats.columns import is_called
from har_cli.data.recording import Recording, Tally, Track, true_runs
from har_cli.errors import HarError
from har_cli.recipe import Channel

_ERROR_CODES = (-32768, 32767, 65535)  # what a failed read of a 16-bit register leaves
FROZEN_S = 10
PAUSE_S = 0.25  # a coarse sensor at rest is often flat for this long, and a finer one never
_STARTING_S = 10  # a sensor may read zeros for this long before its first measurement
_ASLEEP = "reads 0, 0, 0, as when a logger sleeps"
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


def gravity_in(values: np.ndarray) -> float | None:
    """The size of gravity in [row, 3], if a steady part is most of the size of most blocks of rows."""
    values = values[np.count_nonzero(values, axis=1) > 0][:100_000]
    if len(values) < _BLOCK:
        return None
    whole = np.nan_to_num(values[: len(values) // _BLOCK * _BLOCK], posinf=0, neginf=0)
    blocks = whole.reshape(-1, _BLOCK, 3).astype(np.float64)
    steady = np.median(np.linalg.norm(blocks.mean(axis=1), axis=1))
    size = np.median(np.linalg.norm(blocks, axis=2))
    return float(size) if steady > max(0.6 * size, 0.5) else None


def _asleep(values: np.ndarray) -> Iterator[Fault]:
    """An accelerometer that feels gravity cannot read 0, 0, 0."""
    zero = np.count_nonzero(values, axis=1) == 0
    if values.shape[1] == 3 and zero.any() and gravity_in(values):
        yield np.repeat(zero[:, None], 3, axis=1), _ASLEEP


def _flat_runs(values: np.ndarray, time: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first and last row [run, 2] of each run in which no axis changes, and its seconds."""
    still = true_runs((values[1:] == values[:-1]).all(axis=1))
    return still, time[still[:, 1]] - time[still[:, 0]]


def _remarks(values: np.ndarray, time: np.ndarray, axes: list[str]) -> Iterator[tuple[int, str]]:
    """The first row and the nature of what is suspect, but may be true."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    # At rest a coarse sensor may hold one axis, so that is suspect only beside others that swing.
    if (low == high).all() or ((low == high).any() and np.max(high - low) > 0.2 * np.abs(high).max()):
        which = "" if (low == high).all() else f"on {' and '.join(np.compress(low == high, axes))} "
        yield 0, f"never changes {which}and may be dead"
    if not (low == high).all():
        still, seconds = _flat_runs(values, time)
        if (is_long := seconds > FROZEN_S).any():
            yield still[is_long][0, 0], f"is flat for {seconds[is_long].sum():,.0f} s"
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


def _sensors(track: Track, used: Collection[str]) -> dict[str, list[int]]:
    """The columns of each sensor that has a channel in `used`."""
    sensors = defaultdict(list)
    for index, channel in enumerate(track.channels):
        if channel.name in used:
            sensors[(channel.sensor or "the sensor") if channel.axis else channel.name].append(index)
    return sensors


def _may_be_in_g(sensor: str, channel: Channel, values: np.ndarray) -> bool:
    return channel.unit in ("m/s²", "mg") and "linear" not in sensor and _seems_in_g(values)


def _check(track: Track, used: Collection[str], problems: list[str], tally: Tally, origin: float) -> None:
    time = track.seconds
    for sensor, columns in _sensors(track, used).items():
        values, channel = np.asfortranarray(track.values[:, columns]), track.channels[columns[0]]
        may_feel_gravity = channel.quantity in ("acceleration", "other") and "linear" not in sensor
        least = 64 if may_feel_gravity and channel.unit in ("g", "m/s²") else 999
        for wrong, fault in (*_absurd(values, least), *(_asleep(values) if may_feel_gravity else ())):
            rows = np.flatnonzero(wrong.any(axis=1))
            if fault == _ASLEEP and rows[0] == 0 and time[rows[-1]] - origin < _STARTING_S:
                tally.drop(len(rows), "readings", "0, 0, 0 while a sensor was starting")
            else:
                problems.append(
                    f"from {time[rows[0]] - origin:.1f} s, {sensor} {fault}; "
                    f"such rows count as missing ({len(rows):,})"
                )
            values[wrong] = np.nan
            track.values[:, columns] = values
        if channel.axis or channel.quantity != "other":
            for row, remark in _remarks(values, time, [track.channels[i].axis for i in columns]):
                problems.append(f"from {time[row] - origin:.1f} s, {sensor} {remark}")
        if _may_be_in_g(sensor, channel, values):
            problems.append(f"{sensor} stays near 1, so it may be in g and not in {channel.unit}")


def checked(
    recording: Recording, used: Collection[str], tally: Tally, origin: float | None = None
) -> Recording:
    """The recording with false values as missing. All that is found in the channels `used` is in `tally`."""
    tracks = [track for track in recording.tracks if len(track.values)]
    origin = min((track.seconds[0] for track in tracks), default=0) if origin is None else origin
    for track in tracks:
        _check(track, used, tally.problems[recording.name], tally, origin)
    return replace(recording, tracks=tuple(tracks))


def fit_to_train_on(
    recording: Recording, used: Collection[str], stated: Collection[str], tally: Tally
) -> Recording:
    """As `checked`, but a frozen sensor counts as missing, and a unit that gravity denies is refused.

    `stated` are the names that --units gives a unit for, which is then believed.
    """
    recording = checked(recording, used, tally)
    for track in recording.tracks:
        for sensor, columns in _sensors(track, used).items():
            values, channel = track.values[:, columns], track.channels[columns[0]]
            if _may_be_in_g(sensor, channel, values) and not any(is_called(channel, name) for name in stated):
                unit = channel.unit.replace("²", "2")
                raise HarError(
                    f"{recording.name}: {sensor} is said to be in {unit}, but stays near 1, as gravity does "
                    f"in g. Correct its header. For all the files at once, give --units {sensor}=g; or "
                    f"--units {sensor}={unit} if the header is right."
                )
            still, seconds = _flat_runs(values, track.seconds)
            frozen, pauses = still[seconds > FROZEN_S], np.sum((seconds > PAUSE_S) & (seconds <= FROZEN_S))
            # A sensor that never changes may be a coarse one at rest, and so may one that often pauses.
            if channel.axis and len(frozen) > pauses and (values != values[0]).any():
                for first, last in frozen:
                    track.values[first + 1 : last + 1, columns] = np.nan
                    tally.drop(last - first, "readings", "a sensor was frozen")
    return recording
