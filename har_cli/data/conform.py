"""Any recording as a model needs it: its channels, in its units, at its rate."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from har_cli.data import harmonise
from har_cli.data.matching import match_channels
from har_cli.data.reading import read_in_pieces
from har_cli.data.recording import UNLABELLED, Recording, Tally, Track
from har_cli.data.settings import Reading
from har_cli.data.signal import clock, filters, plausibility
from har_cli.data.signal.align import Progress, Stretch, align, long_enough, timed
from har_cli.data.signal.checks import checked
from har_cli.data.sources.folders import root_at
from har_cli.data.windows.segment import check_size, cut, window_starts
from har_cli.errors import HarError
from har_cli.feedback import log
from har_cli.recipe import Channel, Recipe, Signal

PIECE_ROWS = 2**19
_SLOW, _TOO_SLOW = 0.45, 0.25  # a recording's rate, as a share of the model's
_OVERLAP = 8192  # rows that a piece shares with the next, so that clocks and filters see no edge


def _concatenated(first: Track, second: Track) -> Track:
    labels = second.labels
    if labels is not None:
        earlier = np.full(len(first.values), UNLABELLED, np.int32) if first.labels is None else first.labels
        labels = np.append(earlier, labels)
    values = np.concatenate([first.values, second.values])
    return replace(second, values=values, time=np.append(first.seconds, second.seconds), labels=labels)


class _Pieces:
    """Puts the end of each piece of a long recording before the next one, on one unbroken clock."""

    def __init__(self, max_gap: float, tally: Tally) -> None:
        self.progress, self._max_gap, self._tally = Progress(), max_gap, tally
        self._tail: Track | None = None
        self._offset = 0.0  # seconds from the next piece's own clock to the unbroken one

    def joined(self, piece: Recording, is_last: bool) -> Recording:
        [new] = piece.tracks
        shifted = replace(new, time=new.seconds + self._offset)
        track = _concatenated(self._tail, shifted) if self._tail else shifted
        track = clock.in_order(track, piece.name, self._max_gap, False, self._tally)
        if new.time is None:
            self._offset += len(new.values) / (new.rate_hz or 1)
        elif len(stamps := new.time[np.isfinite(new.time)]):  # each restart has moved the later rows on
            self._offset = np.median(track.seconds[-3:]) - np.median(stamps[-3:])
        self._tail = track.take(np.arange(len(track.values))[-_OVERLAP:])
        self.progress.until = np.inf if is_last else np.median(self._tail.seconds)
        return replace(piece, tracks=(track,))


def _check_rate(recording: Recording, sources: Sequence[Channel], recipe: Recipe, may_refuse: bool) -> None:
    tracks = [track for track in recording.tracks if any(c.axis and c in sources for c in track.channels)]
    rate = min((track.rate_hz or np.inf for track in tracks), default=np.inf)
    fault = (
        f"{recording.name} was sampled at {rate:.3g} Hz and the model takes {recipe.rate_hz:g} Hz, "
        "so it lacks the faster motion."
    )
    if may_refuse and rate < _TOO_SLOW * recipe.rate_hz:
        raise HarError(
            f"{fault} Check --time-unit, or train on windows made with --rate {rate:.3g}. "
            "To use it anyway, give --no-unit-check."
        )
    if rate < _SLOW * recipe.rate_hz:
        log.warning("%s", fault)


def _check_units(
    stretches: Sequence[Stretch], recipe: Recipe, signal: Signal, sources: Sequence[Channel]
) -> None:
    count = sum(len(window_starts(len(stretch.samples), recipe)) for stretch in stretches)
    sparse = recipe.model_copy(update={"stride": recipe.stride * (count // 500 + 1)})
    if count:
        derived = (filters.derive(stretch.samples, recipe) for stretch in stretches)
        x = [cut(samples, window_starts(len(samples), sparse), recipe.window) for samples in derived]
        named = dict(zip((channel.name for channel in recipe.sensor_channels), sources, strict=True))
        plausibility.check(np.concatenate(x), recipe, signal, stretches[0].recording, named)


def stream_for(
    path: Path,
    recipe: Recipe,
    reading: Reading | None = None,
    signal: Signal | None = None,
    mapping: Mapping[str, str] | None = None,
    most_rows: float = PIECE_ROWS,
) -> Iterator[Stretch]:
    """As `read_for`, but a long stretch comes in pieces, each of which `continues` the one before."""
    root = root_at(path, reading or Reading())
    reading, tally, windows = root.reading, Tally(), 0
    clocks = reading if root.asked.source_rate else reading.trusting_times()
    renamed: dict[str, str] = {}
    for piece, following in pairwise(chain(read_in_pieces(root, tally, most_rows), [None])):
        assert piece
        harmonise.check_units_apply(piece.channels, root.asked.units)
        sources = match_channels(piece, recipe, mapping or {})
        names = [channel.name for channel in sources]
        renamed |= {
            name: c.name for name, c in zip(names, recipe.sensor_channels, strict=True) if name != c.name
        }
        is_first, is_last = not piece.continues, not (following and following.continues)
        if is_first:
            pieces, unchecked = _Pieces(reading.longest_gap, tally), signal
        recording = piece if is_first and is_last else pieces.joined(piece, is_last)
        recording = checked(timed(recording, clocks, tally), names, tally, pieces.progress.origin)
        [recording] = harmonise.with_labels_spelled_alike([recording])
        recording = harmonise.merged(recording, reading.merge)
        found = align(recording, names, recipe, reading.longest_gap, tally, pieces.progress)
        if is_first:
            _check_rate(recording, sources, recipe, may_refuse=bool(signal))
        if is_first and is_last:
            found = long_enough(found, recipe.window, recipe.pads_takes and len(found) == 1, tally)
        if unchecked and found:
            _check_units(found, recipe, unchecked, sources)
            unchecked = None
        windows += sum(len(window_starts(len(stretch.samples), recipe)) for stretch in found)
        check_size(windows, 0)
        yield from found
    if renamed:
        log.info("Reading %s.", ", ".join(f"{theirs} as {ours}" for theirs, ours in renamed.items()))
    for notice in tally.notices():
        log.info("%s", notice)
    for warning in tally.warnings():
        log.warning("%s", warning)
    if not windows:
        raise HarError(
            f"{path} has no unbroken stretch as long as a window ({recipe.window / recipe.rate_hz:.3g} s). "
            "Record for longer, or check its time column and --max-gap."
        )


def read_for(
    path: str | Path,
    recipe: Recipe,
    reading: Reading | None = None,
    signal: Signal | None = None,
    mapping: Mapping[str, str] | None = None,
) -> list[Stretch]:
    """The unbroken stretches, each at least a window long, of the recordings in a file, folder or archive.

    Their samples are [time, `recipe.sensor_channels`]. With a model's `signal`, data that is plainly in
    another unit is refused. `mapping` names the recording's channel or sensor for one of the model's.
    """
    return list(stream_for(Path(path), recipe, reading, signal, mapping, np.inf))
