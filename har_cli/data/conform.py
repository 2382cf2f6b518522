"""Any recording as a model needs it: its channels, in its units, at its rate."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from har_cli.data import harmonise
from har_cli.data.matching import match_channels
from har_cli.data.reading import read_in_pieces
from har_cli.data.recording import Recording, Tally, Track
from har_cli.data.settings import Reading
from har_cli.data.signal import clock, filters, plausibility
from har_cli.data.signal.align import Progress, Stretch, align, long_enough, timed
from har_cli.data.signal.checks import checked
from har_cli.data.sources.folders import saved_file, with_saved
from har_cli.data.windows.segment import check_size, cut, window_starts
from har_cli.errors import HarError
from har_cli.feedback import log
from har_cli.recipe import Channel, Recipe, Signal

PIECE_ROWS = 2**19
_OVERLAP = 8192  # rows that a piece shares with the next, so that clocks and filters see no edge


class _Pieces:
    """Puts the end of each piece of a long recording before the next one."""

    def __init__(self) -> None:
        self.progress, self._shift = Progress(), 0.0
        self._tail: Track | None = None

    def joined(self, piece: Recording, max_gap: float, tally: Tally) -> Recording:
        if not (piece.continues or piece.goes_on):
            return piece
        [track], tail = piece.tracks, self._tail
        stamps = track.seconds + self._shift
        if tail:
            if track.time is None:
                stamps = tail.seconds[-1] + track.seconds + 1 / (track.rate_hz or 1)
            labels = (
                None
                if track.labels is None
                else np.append(
                    -np.ones(len(tail.values), np.int32) if tail.labels is None else tail.labels, track.labels
                )
            )
            track = replace(track, values=np.concatenate([tail.values, track.values]), labels=labels)
        track = replace(track, time=np.append(tail.seconds, stamps) if tail else stamps)
        track = clock.in_order(track, piece.name, max_gap, False, tally)
        self._shift += np.nanmedian(track.seconds[-9:]) - np.nanmedian(
            stamps[-9:]
        )  # what restarts have added
        self._tail = track.take(np.arange(len(track.values))[-_OVERLAP:])
        self.progress.until = self._tail.seconds[len(self._tail.values) // 2] if piece.goes_on else np.inf
        return replace(piece, tracks=(track,))


def _check_units(
    stretches: Sequence[Stretch], recipe: Recipe, signal: Signal, sources: Sequence[Channel]
) -> None:
    count = sum(len(window_starts(len(stretch.samples), recipe)) for stretch in stretches)
    sparse = recipe.model_copy(update={"stride": recipe.stride * (count // 500 + 1)})
    x = [
        cut(filters.derive(s.samples, recipe), window_starts(len(s.samples), sparse), recipe.window)
        for s in stretches
    ]
    if count:
        named = dict(zip((channel.name for channel in recipe.sensor_channels), sources, strict=True))
        plausibility.check(np.concatenate(x), recipe, signal, stretches[0].recording, named)


def for_model(reading: Reading | None, path: Path) -> Reading:
    """The options `given`, without a saved layout if that is about other files than these."""
    from har_cli.data.sources.layout import Layout

    given = reading or Reading()
    saved, file = with_saved(given, path), saved_file(path)
    if file and saved.layout and not given.layout and path.is_file():
        relative = path.absolute().relative_to(file.parent).as_posix()
        return given if Layout(saved.layout).match(relative) else given.model_copy(update={"layout": ""})
    return given


def stream_for(
    path: Path,
    recipe: Recipe,
    reading: Reading | None = None,
    signal: Signal | None = None,
    mapping: Mapping[str, str] | None = None,
    most_rows: float = PIECE_ROWS,
) -> Iterator[Stretch]:
    """As `read_for`, but a long stretch comes in pieces, each of which `continues` the one before."""
    given, tally, windows = for_model(reading, path), Tally(), 0
    reading = with_saved(given, path)
    notices: dict[str, None] = {}
    for piece in read_in_pieces(path, given, tally, most_rows):
        harmonise.check_units_apply(piece.channels, given.units)
        sources = match_channels(piece, recipe, mapping or {})
        names = [channel.name for channel in sources]
        if renamed := [
            f"{name} as {c.name}"
            for name, c in zip(names, recipe.sensor_channels, strict=True)
            if name != c.name
        ]:
            notices[f"Reading {', '.join(renamed)}."] = None
        if not piece.continues:
            pieces = _Pieces()
        recording = timed(pieces.joined(piece, reading.longest_gap, tally), reading, tally)
        [recording] = harmonise.with_labels_spelled_alike(
            [checked(recording, names, tally, pieces.progress.origin)]
        )
        rates = [
            t.rate_hz
            for t in recording.tracks
            if t.rate_hz and any(c.axis and c in sources for c in t.channels)
        ]
        if rates and min(rates) < 0.45 * recipe.rate_hz and not piece.continues:
            log.warning(
                "%s was sampled at %.3g Hz and the model takes %g Hz, so it lacks the faster motion.",
                *(recording.name, min(rates), recipe.rate_hz),
            )
        found = align(
            harmonise.merged(recording, reading.merge),
            names,
            recipe,
            reading.longest_gap,
            tally,
            pieces.progress,
        )
        if not (piece.continues or piece.goes_on):
            found = long_enough(found, recipe.window, recipe.pads_takes and len(found) == 1, tally)
        if signal and not piece.continues:
            _check_units(found, recipe, signal, sources)
        windows += sum(len(window_starts(len(stretch.samples), recipe)) for stretch in found)
        check_size(windows, 0)
        yield from found
    for notice in (*notices, *tally.notices()):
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
