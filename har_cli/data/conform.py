"""Any recording as a model needs it: its channels, in its units, at its rate."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from har_cli.data import naming
from har_cli.data.formats.own import read_own
from har_cli.data.harmonise import with_labels_spelled_alike, with_units
from har_cli.data.recording import Recording, Tally
from har_cli.data.settings import Reading
from har_cli.data.signal import filters, plausibility
from har_cli.data.signal.align import Stretch, align, timed
from har_cli.data.windows.segment import check_size, cut, window_starts
from har_cli.errors import HarError
from har_cli.feedback import log
from har_cli.recipe import Channel, Recipe

_KINDS = {"acc": "with gravity", "linear_acc": "without gravity"}


def _match(wanted: Channel, among: Sequence[Channel], model: Sequence[Channel]) -> list[Channel]:
    """By name; or else by what the name means, so that `aX` serves for `total_acc_x`."""
    for spell in (str, str.casefold):
        if same := [channel for channel in among if spell(channel.name) == spell(wanted.name)]:
            return same
    meant = naming.signal_of(wanted)
    if not meant.kind or not meant.axis:
        return []
    alike = [channel for channel in among if naming.signal_of(channel)[:2] == meant[:2]]
    if same := [channel for channel in alike if naming.signal_of(channel).site == meant.site]:
        return same
    # If only one side says where the sensor is worn, it must be the model's only one of its kind.
    if sum(naming.signal_of(channel)[:2] == meant[:2] for channel in model) > 1:
        return []
    return [channel for channel in alike if not meant.site or not naming.signal_of(channel).site]


def _mapped(wanted: Channel, among: Sequence[Channel], mapping: Mapping[str, str]) -> list[Channel] | None:
    for own, theirs in mapping.items():
        if own.casefold() == wanted.name.casefold():
            return [channel for channel in among if channel.name.casefold() == theirs.casefold()]
        if own.casefold() == wanted.sensor.casefold():
            return [c for c in among if c.sensor.casefold() == theirs.casefold() and c.axis == wanted.axis]
    return None


def match_channels(recording: Recording, recipe: Recipe, mapping: Mapping[str, str]) -> list[Channel]:
    """The recording's channel for each of `recipe.sensor_channels`."""
    model, among = recipe.sensor_channels, recording.channels
    known = dict.fromkeys(name for channel in model for name in (channel.sensor, channel.name) if name)
    if strange := [name for name in mapping if name.casefold() not in map(str.casefold, known)]:
        raise HarError(
            f"--map: the model has no channel or sensor {strange[0]!r}. Choose from: {', '.join(known)}."
        )
    found = {
        c: m if (m := _mapped(c, among, mapping)) is not None else _match(c, among, model) for c in model
    }
    if missing := [channel for channel, matches in found.items() if not matches]:
        kind = naming.signal_of(missing[0]).kind
        other = {naming.signal_of(channel).kind for channel in among} & _KINDS.keys() - {kind}
        note = f" The model takes acceleration {_KINDS[kind]}." if kind in _KINDS and other else ""
        raise HarError(
            f"{recording.name} lacks {', '.join(c.name for c in missing)}, which the model needs; it has "
            f"{', '.join(c.name for c in among)}.{note} If one is there under another name, say so with "
            f"--map {missing[0].name}=NAME."
        )
    for channel, matches in found.items():
        if len(matches) > 1:
            raise HarError(
                f"{recording.name}: {' and '.join(c.name for c in matches)} could each be the model's "
                f"{channel.name}. Choose with --map {channel.sensor}={matches[0].sensor}."
            )
    return [matches[0] for matches in found.values()]


def windows_of(stretch: Stretch, recipe: Recipe) -> tuple[np.ndarray, np.ndarray]:
    """A `read_for` stretch's window starts, and its float windows [window, time, `recipe.channels`]."""
    starts = window_starts(len(stretch.samples), recipe)
    return starts, cut(filters.derive(stretch.samples, recipe), starts, recipe.window)


def _check(
    stretches: Sequence[Stretch], recipe: Recipe, signal: Mapping[str, Any], own: Sequence[Channel]
) -> None:
    count = sum(len(window_starts(len(stretch.samples), recipe)) for stretch in stretches)
    sparse = recipe.model_copy(update={"stride": recipe.stride * (count // 500 + 1)})
    x = np.concatenate([windows_of(stretch, sparse)[1] for stretch in stretches])
    sources = dict(zip((channel.name for channel in recipe.sensor_channels), own, strict=True))
    plausibility.check(x, recipe, signal, stretches[0].recording, sources)


def read_for(
    path: Path,
    recipe: Recipe,
    reading: Reading | None = None,
    signal: Mapping[str, Any] | None = None,
    mapping: Mapping[str, str] | None = None,
) -> list[Stretch]:
    """The unbroken stretches, each at least a window long, of the recordings in a file, folder or archive.

    Their samples are [time, `recipe.sensor_channels`]. They have labels only where the files themselves or
    a layout give them. `signal` is a model's `info["signal"]`: with it, data that is plainly in another unit
    is refused. `mapping` names the recording's channel or sensor for one of the model's.
    """
    reading, tally = reading or Reading(), Tally()
    recordings = with_units(read_own(path, reading, tally, for_training=False), reading.units)
    targets, stretches, windows = recipe.sensor_channels, [], 0
    notices: dict[str, None] = {}
    for recording in with_labels_spelled_alike(recordings):
        own = match_channels(recording, recipe, mapping or {})
        if renamed := [
            f"{c.name} as {t.name}" for c, t in zip(own, targets, strict=True) if c.name != t.name
        ]:
            notices[f"Reading {', '.join(renamed)}."] = None
        recording = timed(recording, reading, tally)
        names = [channel.name for channel in own]
        rates = [
            t.rate_hz for t in recording.tracks if t.rate_hz and any(c.axis and c in own for c in t.channels)
        ]
        if rates and min(rates) < 0.45 * recipe.rate_hz:
            log.warning(
                "%s was sampled at %.3g Hz and the model takes %g Hz, so it lacks the faster "
                "motion that the model was trained on.",
                recording.name,
                min(rates),
                recipe.rate_hz,
            )
        found = align(recording, names, targets, recipe.rate_hz, recipe.window, reading.longest_gap, tally)
        windows += sum(len(window_starts(len(stretch.samples), recipe)) for stretch in found)
        check_size(windows, 0)
        if found and signal:
            _check(found, recipe, signal, own)
        stretches += found
    for notice in (*notices, *tally.notices()):
        log.info("%s", notice)
    if not stretches:
        raise HarError(
            f"{path} has no unbroken stretch as long as a window ({recipe.window / recipe.rate_hz:.3g} s). "
            "Record for longer, or check its time column and --max-gap."
        )
    return stretches
