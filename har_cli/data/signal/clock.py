"""From time stamps as they were logged to the times at which the samples were taken."""

from dataclasses import replace

import numpy as np

from har_cli.data.recording import Tally, Track, runs
from har_cli.errors import HarError

_LAG = 20  # rows over which a packet's burst of stamps averages out
_CENTURIES = 1e10  # seconds; a stamp this far off is damaged, and would cost the others their precision


def gap_limit(period: float, max_gap: float) -> float:
    """The longest step that is bridged. A slow sensor's ordinary step is no gap."""
    return max(max_gap, 1.9 * period) * (1 + 1e-6)


def samples_in(seconds: float, rate_hz: float) -> int:
    """How many samples there are from one at the start of this time to the last within it."""
    return int(seconds * rate_hz + 0.1) + 1


def rough_period(time: np.ndarray) -> float:
    """The usual step, untouched by gaps, and right to a few percent even if rows arrive in bursts."""
    lag = max(1, min(_LAG, len(time) // 3))
    usual, averaged = np.median(np.diff(time)), np.median(time[lag:] - time[:-lag]) / lag
    return float(averaged if usual < averaged / 4 else usual)


def _take(track: Track, rows: np.ndarray) -> Track:
    assert track.time is not None
    labels = None if track.labels is None else track.labels[rows]
    return replace(track, values=track.values[rows], time=track.time[rows], labels=labels)


def _in_order(track: Track, name: str, max_gap: float, shared: bool, tally: Tally) -> Track:
    """Rows in time order. What follows a restart is put after a gap, unless the clock is shared."""
    assert track.time is not None
    step = np.diff(track.time)
    back = step < 0
    if not back.any():
        return track
    if not (step > 0).any():
        return _take(track, np.arange(len(track.time))[::-1])
    period = float(np.median(step[step > 0]))
    restarts = step < -max(max_gap, 5 * period)
    if back.mean() >= 0.3:
        # Shuffled rows sort into even steps. A column that is no time, such as a temperature, does not.
        steps = np.diff(np.sort(track.time))
        if np.mean(np.abs(steps - np.median(steps)) < 0.5 * np.median(steps)) < 0.6:
            raise HarError(f"{name}: its times go up and down. Name the right column with --time-column.")
    elif restarts.any() and not shared:
        tally.mend(restarts.sum(), "clock restarts", "cut there")
        pause = max(1.0, 4 * gap_limit(period, max_gap))
        shift = np.concatenate([[0], np.cumsum(np.where(restarts, pause - step, 0))])
        track = replace(track, time=track.time + shift)
        back &= ~restarts
    if not back.any():
        return track
    assert track.time is not None
    tally.mend(back.sum(), "rows", "out of time order: sorted")
    return _take(track, np.argsort(track.time, kind="stable"))


def _without_copies(track: Track, tally: Tally) -> Track:
    assert track.time is not None
    repeats = np.flatnonzero(np.diff(track.time) == 0) + 1
    same = np.ones(len(repeats), bool)
    for column in track.values.T:
        now, before = column[repeats], column[repeats - 1]
        same &= (now == before) | (np.isnan(now) & np.isnan(before))
    # Under a coarse clock most rows repeat a stamp, and a still sensor may well repeat its values.
    if not same.any() or (len(repeats) > 0.2 * len(track.time) and same.mean() < 0.9):
        return track
    tally.drop(same.sum(), "rows", "exact repeats of the row before")
    return _take(track, np.delete(np.arange(len(track.time)), repeats[same]))


def _spread(time: np.ndarray, within: float) -> np.ndarray:
    """Rows stamped alike, by a coarse clock or as one packet, spaced out towards the next stamp."""
    first = np.flatnonzero(np.diff(time, prepend=-np.inf) > within)
    if len(first) in (1, len(time)):
        return time
    count = np.diff(first, append=len(time))
    room = np.diff(time[first], append=np.inf)
    inner = slice(1, -1) if len(first) > 3 else slice(0, -1)
    tick, period = np.median(room[:-1]), np.median((room / count)[inner])
    step = np.where(room / count > 1.5 * period, period, room / count)
    # The tick in which a run begins is only partly filled, and at its end.
    opens = (np.concatenate([[np.inf], room[:-1]]) > 1.5 * tick) & (room < 1.5 * tick)
    step = np.where(opens, np.minimum(step, period), step)
    start = np.where(opens, time[first] + room - count * step, time[first])
    group = np.repeat(np.arange(len(first)), count)
    return start[group] + (np.arange(len(time)) - first[group]) * step[group]


def _even(time: np.ndarray) -> np.ndarray:
    """A straight line through the stamps if they only jitter about one, and else the stamps."""
    if len(time) < 8:
        return time
    index = np.arange(len(time)) - (len(time) - 1) / 2
    middle = time.mean()
    period = (time - middle) @ index / (index @ index)
    line = middle + period * index
    # Jitter averages out; a lost sample or a wandering rate leaves a lasting offset.
    total, span = np.cumsum(time - line), min(2 * _LAG, len(time) // 4)
    lasting = np.abs(total[span:] - total[:-span]).max() / span
    return line if lasting < 0.25 * period else time


def mend(track: Track, name: str, max_gap: float, shared: bool, tally: Tally) -> Track:
    """The track with rising times and its measured `rate_hz`. `shared`: other tracks use its clock."""
    if track.time is None:
        assert track.rate_hz is not None
        return replace(track, time=np.arange(len(track.values)) / track.rate_hz)
    if (stamped := np.isfinite(track.time)).any():
        stamped &= np.abs(track.time - np.median(track.time[stamped])) < _CENTURIES
    if not stamped.all():
        tally.drop((~stamped).sum(), "rows", "no time")
        track = _take(track, stamped)
    track = _without_copies(_in_order(track, name, max_gap, shared, tally), tally)
    assert track.time is not None
    if len(track.time) < 2:
        return replace(track, rate_hz=None)
    if track.time[0] == track.time[-1]:
        raise HarError(f"{name}: the time never changes. Ignore it with --time-column none --source-rate HZ.")
    tally.mend((np.diff(track.time) == 0).sum(), "rows", "a repeated time: spaced evenly")
    time = _spread(track.time, 0)
    if np.median(np.diff(time)) < (period := rough_period(time)) / 4:
        time = _spread(time, period / 4)
        period = rough_period(time)
    pieces = [_even(time[run]) for run in runs(np.diff(time) > gap_limit(period, max_gap))]
    time = np.concatenate(pieces)
    step = np.diff(time)
    period = float(np.median(step))
    # Much longer steps are lost samples, not a slower sensor.
    usual = step[np.abs(step - period) <= 0.51 * period]
    return replace(track, time=time, rate_hz=1 / float(usual.mean() if len(usual) else period))


def nominal(rate_hz: float) -> float:
    """A measured rate as its sensor's data sheet would give it: 100.04 is 100, and 62.49 is 62.5."""
    for digits in (2, 3):
        if abs((rounded := float(f"{rate_hz:.{digits}g}")) / rate_hz - 1) < 0.003:
            return rounded
    return float(f"{rate_hz:.3g}")
