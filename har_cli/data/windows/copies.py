"""Samples that the recordings hold twice, and that could otherwise be both trained and tested on."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from har_cli.data.recording import Recording, Tally, Track, runs
from har_cli.errors import HarError

_RUN = 16  # rows that are compared at once
_SHORTEST_COPY = 32  # rows, unless it is a whole recording
_LONGEST_PERIOD = 512  # rows; a generated signal may repeat exactly, and is no copy of itself
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def _run_keys(columns: Sequence[np.ndarray]) -> np.ndarray:
    """For each row, a number for it and the next few; 0 where a still sensor may recur by chance."""
    keys = np.zeros(len(columns[0]), np.uint64)
    for column in columns[:3]:
        keys = (keys ^ (keys >> np.uint64(29)) ^ (column + 0).view(np.uint32)) * _MIXER
    is_new = np.cumsum(np.append([0, 1, 1], (keys[2:] != keys[1:-1]) & (keys[2:] != keys[:-2])))
    result = np.zeros(len(keys), np.uint64)
    if len(keys) >= _RUN:
        for step in (1, 2, 4, 8):
            keys = (keys[:-step] ^ (keys[:-step] >> np.uint64(29))) * _MIXER + keys[step:]
        result[: len(keys)] = keys * (is_new[_RUN:] - is_new[:-_RUN] >= 10)
    return result


def _keys_of(recording: Recording) -> np.ndarray:
    track = recording.tracks[0]
    signals = sorted(
        (c.name.casefold(), at) for at, c in enumerate(track.channels) if c.name not in recording.aside
    )
    if not signals:
        return np.zeros(len(track.values), np.uint64)
    return _run_keys([track.values[:, place] for _, place in signals])


def copies_of(x: np.ndarray, held_out: np.ndarray) -> np.ndarray:
    """Which other windows of `x` [window, time, channel] repeat samples of those that are `held_out`.

    A published data set is read as it is, and may have one recording under two people.
    """
    rows = np.asarray(x[..., :3], np.float32)
    keys = _run_keys(list(rows.reshape(-1, rows.shape[2]).T)).reshape(x.shape[:2])
    held, others = np.sort(keys[held_out], axis=None), np.sort(keys[~held_out], axis=None)
    in_both = held[np.searchsorted(others, held, "right") > np.searchsorted(others, held)]
    shared = np.isin(keys, in_both[in_both != 0])  # far quicker than against all that are held out
    return ~held_out & (shared.sum(axis=1) > _SHORTEST_COPY - _RUN)


def _repeats(keys: np.ndarray, owner: np.ndarray) -> Iterator[tuple[int, int, int]]:
    """Each run of rows that came before: its first row, its length, and how many rows earlier."""
    order = np.argsort(keys, kind="stable")
    again = np.flatnonzero((np.diff(keys[order]) == 0) & (keys[order[1:]] != 0))
    by_row = np.argsort(order[again + 1])
    rows, lags = order[again + 1][by_row], (order[again + 1] - order[again])[by_row]
    # Another recording's rows are traced to their first appearance, even if they also repeat within it.
    first = order[np.searchsorted(keys[order], keys[rows])]
    lags = np.where(owner[first] != owner[rows], rows - first, lags)
    pair = owner[rows].astype(np.int64) * len(owner) + owner[rows - lags]
    is_next = np.diff(np.cumsum(keys != 0)[rows]) == 1  # but for still rows
    goes_on = is_next & ((np.diff(lags) == 0) | (owner[rows] != owner[rows - lags])[1:])
    for run in runs(~goes_on | (np.diff(pair) != 0)) if len(rows) else ():
        yield rows[run.start], rows[run.stop - 1] + _RUN - rows[run.start], lags[run.start]


def _is_periodic(track: Track, row: int, length: int, lag: int) -> bool:
    """Whether a recording that repeats itself does so as a generated signal would, and not as a copy."""
    if track.time is not None and track.time[row] == track.time[row - lag]:
        return False
    # A window that overlaps the last one repeats exactly the rows before it, and then goes on afresh.
    goes_round = length > lag or (track.time is not None and length < lag)
    return lag < _LONGEST_PERIOD and (goes_round or row + length == len(track.values))


def _label(recording: Recording, row: int) -> tuple[str, ...]:
    labels = recording.tracks[0].labels
    return recording.classes if labels is None else recording.classes[labels[row] : labels[row] + 1]


def _conflict(later: Recording, row: int, earlier: Recording, earlier_row: int) -> str | None:
    """What two recordings disagree on, about the samples that start at these rows."""
    labels = _label(later, row + _RUN // 2), _label(earlier, earlier_row + _RUN // 2)
    if all(labels) and labels[0] != labels[1]:
        return "label"
    return "person" if later.subject != earlier.subject else None


def without_copies(recordings: Sequence[Recording], tally: Tally) -> list[Recording]:
    """Rows that came before are left out. Under another label or person, they are refused."""
    sizes = [len(recording.tracks[0].values) for recording in recordings]
    firsts, owner = np.cumsum([0, *sizes]), np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    keys, copied, sources = np.concatenate(list(map(_keys_of, recordings))), np.zeros(sum(sizes), bool), {}
    periodic: set[int] = set()
    jumps: dict[int, dict[int, float]] = defaultdict(dict)  # by recording and row: seconds that close a seam
    for first, length, lag in _repeats(keys, owner):
        index, other = owner[first], owner[first - lag]
        later, earlier, row = recordings[index], recordings[other], first - firsts[index]
        track = later.tracks[0]
        if index == other and (int(keys[first]) in periodic or _is_periodic(track, row, length, lag)):
            periodic.update(keys[first : first + min(length, lag)].tolist())
        elif length >= min(_SHORTEST_COPY, sizes[index]):
            seconds = track.seconds
            where = f"from {seconds[row] - seconds[0]:.1f} s, {length:,} samples are also in {earlier.name}"
            with tally.refusing():
                if differs := _conflict(later, row, earlier, first - lag - firsts[other]):
                    raise HarError(
                        f"{later.name}: {where}, under another {differs}. Keep the file that is right, and "
                        "leave the other out with --exclude."
                    )
            if index not in sources:
                tally.problems[later.name].append(f"{where}; such repeats are left out")
            copied[first : first + length], sources[index] = True, earlier.name
            if index == other and length == lag:  # overlapping windows, whose stamps may restart or run on
                jumps[index][row] = seconds[row - lag] - seconds[row]

    kept = []
    for index, recording in enumerate(recordings):
        repeats, (track, *others) = copied[firsts[index] : firsts[index + 1]], recording.tracks
        if index in sources and np.count_nonzero(~repeats) < _RUN:
            tally.skipped[recording.name] = f"a copy of {sources[index]}"
            del tally.problems[recording.name]
        elif index in sources:
            tally.drop(repeats.sum(), "rows", "copies of samples that were already read")
            if others:  # beside other sensors, the rows keep their places
                track = replace(track, time=track.seconds)
            elif track.time is not None:
                shift = np.bincount(np.array([*jumps[index]], int), [*jumps[index].values()], len(repeats))
                track = replace(track, time=track.time + np.cumsum(shift))
            kept.append(replace(recording, tracks=(track.take(~repeats), *others)))
        else:
            kept.append(recording)
    return kept
