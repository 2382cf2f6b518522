"""Which of a recording's channels serves for each of a model's."""

from collections.abc import Mapping, Sequence

from har_cli.data.formats.columns import signal_of
from har_cli.data.recording import Recording
from har_cli.errors import HarError
from har_cli.recipe import Channel, Recipe

_KINDS = {"acc": "with gravity", "linear_acc": "without gravity"}


def _match(
    wanted: Channel, among: Sequence[Channel], model: Sequence[Channel], mapping: Mapping[str, str]
) -> list[Channel]:
    """By --map; by name; or else by what the name means, so that `aX` serves for `total_acc_x`."""
    for ours, theirs in mapping.items():
        if ours.casefold() == wanted.name.casefold():
            return [channel for channel in among if channel.name.casefold() == theirs.casefold()]
        if ours.casefold() == wanted.sensor.casefold():
            return [c for c in among if c.sensor.casefold() == theirs.casefold() and c.axis == wanted.axis]
    for spell in (str, str.casefold):
        if same := [channel for channel in among if spell(channel.name) == spell(wanted.name)]:
            return same
    meant = signal_of(wanted)
    if not meant.kind or not meant.axis:
        return []
    alike = [channel for channel in among if signal_of(channel)[:2] == meant[:2]]
    if same := [channel for channel in alike if signal_of(channel).site == meant.site]:
        return same
    # If only one side says where the sensor is worn, it must be the model's only one of its kind.
    if sum(signal_of(channel)[:2] == meant[:2] for channel in model) > 1:
        return []
    return [channel for channel in alike if not meant.site or not signal_of(channel).site]


def match_channels(recording: Recording, recipe: Recipe, mapping: Mapping[str, str]) -> list[Channel]:
    """The recording's channel for each of `recipe.sensor_channels`."""
    model, among = recipe.sensor_channels, recording.channels
    known = dict.fromkeys(name for channel in model for name in (channel.sensor, channel.name) if name)
    if strange := [name for name in mapping if name.casefold() not in map(str.casefold, known)]:
        raise HarError(
            f"--map: the model has no channel or sensor {strange[0]!r}. Choose from: {', '.join(known)}."
        )
    found = {channel: _match(channel, among, model, mapping) for channel in model}
    if missing := [channel for channel, matches in found.items() if not matches]:
        kind = signal_of(missing[0]).kind
        other = {signal_of(channel).kind for channel in among} & _KINDS.keys() - {kind}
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
