"""Samples that a user's recordings hold twice, and that would be both trained and tested on."""

import hashlib
from collections.abc import Sequence

import numpy as np

from har_cli.data.recording import Recording, Tally
from har_cli.errors import HarError

_SHORTEST_PART = 32  # rows
_PROBES = 32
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


def _refuse_parts(recordings: Sequence[Recording]) -> None:
    """Refuse a trimmed copy beside its original, and a file that was joined from others beside them."""
    rows = [_row_keys(recording) for recording in recordings]
    everywhere = np.concatenate([_run_keys(keys) for keys in rows])
    everywhere.sort()
    lengths = np.array([len(keys) for keys in rows])
    for part, keys in zip(recordings, rows, strict=True):
        if len(keys) < _SHORTEST_PART:
            continue
        # Only a recording whose runs of rows all occur twice is worth searching for.
        probes = _run_keys(keys)[:: len(keys) // _PROBES]
        found = np.searchsorted(everywhere, probes, "right") - np.searchsorted(everywhere, probes)
        if found.min() < 2 or not _moves(part):
            continue
        for longer in np.flatnonzero(lengths > len(keys)).tolist():
            if keys.tobytes() in rows[longer].tobytes():
                raise HarError(
                    f"All the samples of {part.name} are in {recordings[longer].name} too, so a model could "
                    "be tested on what it was trained on. Keep one of the two."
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
        _refuse_parts(kept)
    return kept
