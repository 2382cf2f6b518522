"""From time stamps as they were logged to the times at which the samples were taken.

A sensor samples evenly. Its stamps may be rounded, shared by a packet, late, garbled or out of order.
"""

import math
from dataclasses import replace

import numpy as np

from har_cli.data.recording import Tally, Track
from har_cli.errors import HarError

_CENTURIES = 1e10  # seconds; a stamp this far off is damaged, and would cost the others their precision
_LATEST_PACKET = 5.0  # seconds by which a packet may be overtaken
_SMOOTHED = 401  # rows over which a clock's rate is taken to hold


def gap_limit(period: float, max_gap: float) -> float:
    """The longest step that is bridged. A slow sensor's ordinary step is no gap."""
    return max(max_gap, 1.9 * period) * (1 + 1e-6)


def samples_in(seconds: float, rate_hz: float) -> int:
    """How many samples there are from one at the start of this time to the last within it."""
    return math.floor(seconds * rate_hz + 0.1) + 1


def typical_steps(stamps: np.ndarray) -> tuple[float, float]:
    """The step from one stamp to the next, and from row to row: a coarse clock gives many rows one stamp."""
    stamps = stamps[np.isfinite(stamps)]
    if np.count_nonzero(np.diff(stamps) < 0) > 0.3 * len(stamps):
        stamps = np.sort(stamps)
    changes = np.append(0, np.flatnonzero(np.diff(stamps)) + 1)
    if len(changes) == 1:
        return 0.0, 0.0
    steps = np.abs(np.diff(stamps[changes])) / np.diff(changes)
    usual = np.abs(steps - np.median(steps)) <= 0.2 * steps
    if usual.mean() > 0.6:
        return float(np.median(steps * np.diff(changes))), float(steps[usual].mean())
    lag = max(1, min(len(changes) // 4, 16))  # over which bursts average out
    spans = np.abs(stamps[changes[lag:]] - stamps[changes[:-lag]])
    return float(np.median(spans) / lag), float(np.median(spans / (changes[lag:] - changes[:-lag])))


def _periods(time: np.ndarray) -> tuple[np.ndarray, int]:
    """Estimates of the period along the track, and how many changes of stamp each one spans.

    That is one if the stamps tick regularly, and enough to average out bursts if they do not.
    """
    changes = np.append(0, np.flatnonzero(np.diff(time)) + 1)
    ticks, rows = np.diff(time[changes]), np.diff(changes)
    usual = np.median(steps := ticks / rows)
    without_pauses = np.where(ticks > max(2.5, 5 * usual), usual * rows, ticks)
    elapsed = np.cumsum(np.append(0, without_pauses))
    is_regular = np.mean(np.abs(np.diff(steps, prepend=usual)) * rows <= 0.2 * steps) > 0.6
    lag = max(1, min(len(changes) // 3, 20 if is_regular and usual > 0.005 else 400))
    averaged = (elapsed[lag:] - elapsed[:-lag]) / (changes[lag:] - changes[:-lag])
    return (steps, 1) if is_regular and usual > 0.6 * np.median(averaged) else (averaged, lag)


def _without_garbled(time: np.ndarray, period: float, tally: Tally) -> np.ndarray:
    """A stamp or two far from those on both sides are put between them."""
    far = max(0.25, 12 * period)
    step = np.diff(time)
    if len(time) < 5 or max(-step.min(), step[0], step[-1]) < far:
        return time
    from scipy.ndimage import median_filter

    garbled = np.abs(time - median_filter(time, 5, mode="mirror")) > far
    for row in np.flatnonzero(garbled):  # but not the rows just before or after a restart
        garbled[row] = np.sum(np.abs(time[max(row - 2, 0) : row + 3] - time[row]) <= far) < 3
    if garbled.all() or not garbled.any():
        return time
    tally.mend(garbled.sum(), "rows", "a garbled time was put between its neighbours")
    drift = period * np.arange(len(time))
    return np.where(garbled, np.interp(drift, drift[~garbled], (time - drift)[~garbled]) + drift, time)


def _restarts(time: np.ndarray, period: float, max_gap: float) -> np.ndarray:
    """The rows after which the clock starts again. A late packet, in contrast, fills a hole."""
    found = []
    for row in np.flatnonzero(np.diff(time) < -max(max_gap, 5 * period)):
        back = time[row] - time[row + 1]
        before = time[max(0, row - round(4 * min(back, _LATEST_PACKET) / period)) : row + 1]
        taken = np.sum((before > time[row + 1] - period) & (before < time[row + 1] + max_gap + period))
        if back > _LATEST_PACKET or taken > max_gap / period / 3:
            found.append(row)
    return np.array(found, int)


def _stamped(track: Track, tally: Tally) -> Track:
    """Without the rows whose time is missing or damaged."""
    time = track.seconds
    if (valid := np.isfinite(time)).any():
        valid &= np.abs(time - np.median(time[valid][:: len(time) // 1000 + 1])) < _CENTURIES
    tally.drop((~valid).sum(), "rows", "no time")
    return track if valid.all() else track.take(valid)


def _sorts_evenly(time: np.ndarray) -> bool:
    """Shuffled rows sort into even steps. A column that is no time, such as a temperature, does not."""
    steps = np.diff(np.sort(time))
    return bool(np.mean(np.abs(steps - np.median(steps)) < 0.5 * np.median(steps)) >= 0.6)


def in_order(track: Track, name: str, max_gap: float, shared: bool, tally: Tally) -> Track:
    """Rows in time order. What follows a restart is put after a gap, unless other tracks share the clock."""
    track = _stamped(track, tally)
    step = np.diff(time := track.seconds)
    if not (step > 0).any():
        return track.take(slice(None, None, -1)) if (step < 0).any() else track
    if np.mean(step < 0) < 0.3:
        period = typical_steps(time[:20_000])[1] or step.max()
        time = _without_garbled(time, period, tally)
        if not shared and len(rows := _restarts(time, period, max(max_gap, 0.25))):
            tally.mend(len(rows), "clock restarts", "cut there")
            shift = np.zeros(len(time))
            shift[rows + 1] = max(1.0, 4 * gap_limit(period, max_gap)) + time[rows] - time[rows + 1]
            time = time + np.cumsum(shift)
    elif not _sorts_evenly(time):
        raise HarError(f"{name}: its times go up and down. Name the right column with --time-column.")
    track = replace(track, time=time)
    if backwards := np.count_nonzero(np.diff(time) < 0):
        tally.mend(backwards, "rows", "out of time order: sorted")
        track = track.take(np.argsort(time, kind="stable"))
    return _without_repeats(track, tally)


def _without_repeats(track: Track, tally: Tally) -> Track:
    repeats = np.flatnonzero(np.diff(track.seconds) == 0) + 1
    now, before = track.values[repeats], track.values[repeats - 1]
    same = ((now == before) | (np.isnan(now) & np.isnan(before))).all(axis=1)
    # Under a coarse clock most rows repeat a stamp, and a still sensor may well repeat its values.
    if not same.any() or (len(repeats) > 0.2 * len(track.values) and same.mean() < 0.9):
        return track
    tally.drop(same.sum(), "rows", "exact repeats of the row before")
    return track.take(np.delete(np.arange(len(track.values)), repeats[same]))


def _spread(time: np.ndarray, period: float) -> np.ndarray:
    """Rows stamped alike, by a coarse clock or as one packet, spaced out towards the next stamp."""
    first = np.flatnonzero(np.diff(time, prepend=-np.inf))
    count, room = np.diff(first, append=len(time)), np.diff(time[first], append=np.inf)
    step, tick = np.minimum(room / count, period), np.median(room[:-1])
    # The tick in which a run begins is only partly filled, and at its end.
    opens = (np.append(np.inf, room[:-1]) > max(1.5 * tick, tick + 0.25)) & (room < 1.5 * tick)
    start = np.where(opens, time[first] + room - count * step, time[first])
    return np.repeat(start - first * step, count) + np.arange(len(time)) * np.repeat(step, count)


def _smoothed(time: np.ndarray, tolerance: float) -> np.ndarray:
    """The straight line through the stamps; or, if the clock wanders from it, their moving average."""
    index = np.arange(len(time)) - (len(time) - 1) / 2
    line = time.mean() + (time - time.mean()) @ index / (index @ index) * index
    if np.abs(time - line).max() < tolerance:
        return line
    from scipy.ndimage import uniform_filter1d

    wander = uniform_filter1d(time - line, min(_SMOOTHED, len(time) // 2 | 1))
    return line if np.abs(wander).max() < tolerance else line + wander


def fit(track: Track, name: str, tally: Tally) -> Track:
    """A track that is `in_order`, with the times of an even clock and its measured `rate_hz`."""
    if len(time := track.seconds) < 2:
        return replace(track, rate_hz=None)
    if time[0] == time[-1]:
        raise HarError(f"{name}: the time never changes. Ignore it with --time-column none --source-rate HZ.")
    origin, time = time[0], time - time[0]
    estimates, lag = _periods(time)
    period = np.full(len(time) - 1, usual := float(np.median(estimates)))
    if repeats := np.count_nonzero(np.diff(time) == 0):
        tally.mend(repeats, "rows", "rows with the same time were spaced evenly")
        time = _spread(time, usual)
    jitter = 0.0
    if np.diff(time).min() < 0.85 * usual:
        if lag == 1:  # a regular clock may change its rate
            from scipy.ndimage import median_filter

            local = median_filter(estimates, min(65, len(estimates)), mode="mirror")
            period = np.interp(np.linspace(0, 1, len(period)), np.linspace(0, 1, len(local)), local)
        # A stamp can be late but not early, so a row is no later than the next, less about a period.
        least = np.cumsum(np.append(0, 0.9 * period))
        earliest = np.minimum.accumulate((time - least)[::-1])[::-1] + least
        jitter, time = float(np.percentile(time - earliest, 95)), earliest
        tally.mend(jitter > usual, "clocks", "rows that arrived in bursts were spaced evenly")
    # What is still too long a step is where samples were lost.
    packet = len(time) / (len(time) - repeats)  # rows that share a stamp are lost together
    lost = np.diff(time) > period + np.maximum(0.5 * packet * period, 1.2 * jitter)
    new_rate = np.abs(np.diff(period, prepend=period[0])) > 0.2 * period
    edges = np.flatnonzero(np.concatenate([[True], lost | new_rate, [True]]))
    for run in np.flatnonzero(np.diff(edges) >= (8 if lag > 1 else 64)):
        rows = slice(edges[run], edges[run + 1])
        time[rows] = _smoothed(time[rows], max(0.25 * usual, jitter / 2))
    least = 1e-3 * usual * np.arange(len(time))
    time = np.maximum.accumulate(time - least) + least if (np.diff(time) <= 0).any() else time
    step = np.diff(time)
    near = step[np.abs(step - (median := np.median(step))) <= 0.4 * median]
    return replace(track, time=origin + time, rate_hz=1 / float(near.mean() if len(near) else median))


def nominal(rate_hz: float) -> float:
    """A measured rate as its sensor's data sheet would give it: 100.04 is 100, and 62.49 is 62.5."""
    for digits in (2, 3):
        if abs((rounded := float(f"{rate_hz:.{digits}g}")) / rate_hz - 1) < 0.003:
            return rounded
    return float(f"{rate_hz:.3g}")
