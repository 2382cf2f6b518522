"""Samples that a user's recordings hold twice, and that would be both trained and tested on."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from har_cli.data.recording import Recording, Tally
from har_cli.errors import HarError

_SHORTEST_OVERLAP = 32  # rows
_MOST_PLACES = 1000  # tried in one recording; only a signal that repeats exactly has more
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def _moves(recording: Recording) -> bool:
    return any(np.nan_to_num(np.diff(track.values[:1000], axis=0)).any() for track in recording.tracks)


def _row_keys(recording: Recording) -> np.ndarray:
    """A number for each row, from its first three signals by name, which is equal for equal rows."""
    track = recording.tracks[0]
    signals = [(c.name, place) for place, c in enumerate(track.channels) if c.name not in recording.aside]
    keys = np.zeros(len(track.values), np.uint64)
    for _, place in sorted(signals)[:3]:
        keys = (keys + track.values[:, place].view(np.uint32)) * _MIXER
    return keys


def _run_keys(keys: np.ndarray) -> np.ndarray:
    """The same for each run of eight rows."""
    for step in (1, 2, 4):
        keys = (keys[:-step] ^ (keys[:-step] >> np.uint64(29))) * _MIXER + keys[step:]
    return keys


def _refuse_overlaps(recordings: Sequence[Recording]) -> None:
    """Refuse a recording that begins inside another: a trimmed copy, a joined file's part, a later export."""
    rows = [_row_keys(recording) for recording in recordings]
    runs = [_run_keys(keys) for keys in rows]
    # Each is sought by its first run of rows in which the sensor moves, since still rows recur by chance.
    sought: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for index, keys in enumerate(rows):
        moving = np.flatnonzero(keys[1:] != keys[:-1])[: _SHORTEST_OVERLAP // 2]
        if len(moving) == _SHORTEST_OVERLAP // 2 and moving[0] < len(runs[index]):
            sought[int(runs[index][moving[0]])].append((index, int(moving[0])))
    if not sought:
        return
    wanted = np.sort(np.array(list(sought), np.uint64))
    for other, own in enumerate(runs):
        nearest = wanted[np.searchsorted(wanted, own).clip(max=len(wanted) - 1)]
        for place in np.flatnonzero(nearest == own)[:_MOST_PLACES].tolist():
            for index, lead in sought[int(own[place])]:
                first, second = rows[other][place:], rows[index][lead:]
                shared = min(len(first), len(second))
                if (
                    index != other
                    and shared >= _SHORTEST_OVERLAP
                    and (first[:shared] == second[:shared]).all()
                ):
                    raise HarError(
                        f"{shared:,} samples of {recordings[index].name} are in {recordings[other].name} "
                        "too, so a model could be tested on what it was trained on. Keep one, or trim them."
                    )


def without_copies(recordings: Sequence[Recording], tally: Tally) -> list[Recording]:
    """A recording that was saved twice is taken once. If the two do not agree, the user must choose."""
    seen: dict[bytes, Recording] = {}
    kept = []
    for recording in recordings:
        digest = hashlib.sha256()
        for track in recording.tracks:
            digest.update(np.ascontiguousarray(track.values).data)
        first = seen.setdefault(digest.digest(), recording)
        if first is recording or not _moves(recording):
            kept.append(recording)
        elif (first.classes, first.subject) == (recording.classes, recording.subject):
            tally.drop(1, "recordings", f"a copy of {first.name}: {recording.name}")
        else:
            raise HarError(
                f"{recording.name} has the same samples as {first.name}, under another "
                f"{'label' if first.classes != recording.classes else 'person'}. Keep the one that is right."
            )
    if len(kept) > 1:
        _refuse_overlaps(kept)
    return kept
