"""Making a user's recordings agree with each other: in spelling, units and channels."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache

import numpy as np

from har_cli.data.formats import columns
from har_cli.data.recording import UNLABELLED, Recording
from har_cli.data.signal import units
from har_cli.errors import HarError
from har_cli.feedback import log
from har_cli.names import suggestion
from har_cli.recipe import Channel, channel_indices

NAME_THE_AXES = (
    "No column's name shows a sensor and an axis. Name them with --columns, as in "
    "wrist_acc_x,wrist_acc_y,wrist_acc_z, so that har can check the sensors and vary their tilt in training."
)


def _with_channels(recording: Recording, change: Callable[[Channel], Channel]) -> Recording:
    tracks = tuple(replace(track, channels=tuple(map(change, track.channels))) for track in recording.tracks)
    return replace(recording, tracks=tracks)


def _relabelled(recording: Recording, names: Sequence[str | None]) -> Recording:
    """With a new name for each of its classes. Equal names merge, and None is no label."""
    classes = tuple(name for name in dict.fromkeys(names) if name is not None)
    if len(classes) == len(names):
        return replace(recording, classes=classes)
    places = [UNLABELLED if name is None else classes.index(name) for name in names]
    codes = np.array([*places, UNLABELLED], np.int32)
    tracks = (t if t.labels is None else replace(t, labels=codes[t.labels]) for t in recording.tracks)
    return replace(recording, tracks=tuple(tracks), classes=classes)


def with_units(recording: Recording, stated: Mapping[str, str]) -> Recording:
    """The recording with the units of --units, which outrank its header's.

    If no column says what it measures, as `ankle_x` does not, then a lone `acc=mg` is for all of the axes.
    """
    is_for_all = len(stated) == 1 and all(channel.quantity == "other" for channel in recording.channels)
    is_for_all = is_for_all and stated.keys() <= set(units.SENSOR_OF.values())

    def restated(channel: Channel) -> Channel:
        given = [
            unit
            for name, unit in stated.items()
            if columns.is_called(channel, name) or (is_for_all and channel.axis)
        ]
        if not given:
            return channel
        unit, known = given[-1], units.find_unit(given[-1], channel.quantity)
        if channel.quantity != "other" and not (known and known.quantity == channel.quantity):
            choices = ", ".join(u.name for u in units.UNITS if u.quantity == channel.quantity)
            raise HarError(f"--units: {unit!r} is not a unit for {channel.name}. Choose from: {choices}.")
        return columns.channel(channel.name, unit)

    return _with_channels(recording, restated) if stated else recording


def check_units_apply(channels: Sequence[Channel], stated: Mapping[str, str] | None) -> None:
    if strange := [name for name in stated or () if not any(columns.is_called(c, name) for c in channels)]:
        choices = ", ".join(dict.fromkeys(n for c in channels for n in (c.sensor, c.name) if n))
        naming = "" if any(c.axis for c in channels) else f" {NAME_THE_AXES}"
        raise HarError(
            f"--units: there is no channel or sensor {strange[0]!r}. Choose from: {choices}.{naming}"
        )


def merged_name(name: str, merge: Mapping[str, Sequence[str]] | None) -> str:
    """The class that --merge puts `name` in."""
    found = (new for new, old in (merge or {}).items() if any(_is_among(name, pattern) for pattern in old))
    return next(found, name)


def _is_among(name: str, pattern: str) -> bool:
    fits = "*" in pattern and fnmatchcase(name.casefold(), pattern.casefold())
    return fits or label_key(name) == label_key(pattern)


def merged(recording: Recording, merge: Mapping[str, Sequence[str]] | None) -> Recording:
    return _relabelled(recording, [merged_name(name, merge) for name in recording.classes])


def check_merge_applies(classes: Sequence[str], merge: Mapping[str, Sequence[str]] | None) -> None:
    for pattern in (pattern for old in (merge or {}).values() for pattern in old):
        if not any(_is_among(name, pattern) for name in classes):
            raise HarError(f"--merge: there is no class {pattern!r}. {suggestion(pattern, classes)}")


def without_missing_labels(recordings: Sequence[Recording], asked: Sequence[str]) -> list[Recording]:
    """In a column, NA and the like are no label, unless they are `asked` for as classes."""
    result, seen = [], set()
    for recording in recordings:
        missing = [name for name in recording.classes if name in columns.MISSING and name not in asked]
        if missing and any(track.labels is not None for track in recording.tracks):
            names = [None if name in missing else name for name in recording.classes]
            recording = _relabelled(recording, names)
            seen.update(missing)
        result.append(recording)
    for name in sorted(seen):
        log.info("The label %r is taken to mean no label. If it is a class, list it in --classes.", name)
    return result


def _spellings(counts: Counter[str], key: Callable[[str], str], what: str) -> dict[str, str]:
    """For each name, the commonest of those that share its key."""
    chosen: dict[str, str] = {}
    for name, _ in counts.most_common():
        if (usual := chosen.setdefault(key(name), name)) != name:
            log.info("The %s %r is taken to be %r.", what, name, usual)
    return {name: chosen[key(name)] for name in counts}


def _plain_number(name: str) -> str:
    """A spreadsheet's 3.0 is 3."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", name)


def label_key(name: str) -> str:
    """Equal for two spellings of one label."""
    if len(name) == 1:  # A and a may well be two gestures
        return name
    plain = unicodedata.normalize("NFKC", name).casefold()
    return " ".join(re.sub(r"(?<=[^\W\d_])([_-](?=[^\W\d_])|\.$)", " ", plain).split())


def _person_key(name: str) -> str:
    words = columns.words(unicodedata.normalize("NFKC", name).casefold())
    return " ".join(word.lstrip("0") or "0" for word in words) or name


def with_labels_spelled_alike(recordings: Sequence[Recording]) -> list[Recording]:
    rows: Counter[str] = Counter()
    for recording in recordings:
        track = next((track for track in recording.tracks if track.labels is not None), recording.tracks[0])
        for code, name in enumerate(recording.classes):
            rows[_plain_number(name)] += (
                len(track.values) if track.labels is None else int(np.sum(track.labels == code))
            )
    usual = _spellings(rows, label_key, "label")
    return [_relabelled(one, [usual[_plain_number(name)] for name in one.classes]) for one in recordings]


def with_one_spelling(recordings: Sequence[Recording]) -> list[Recording]:
    """Labels and people that differ only in letter case or the like get one name, as do `aX` and `acc_x`."""
    recordings = with_labels_spelled_alike(recordings)
    subjects = Counter(_plain_number(one.subject) for one in recordings if one.subject)
    people = _spellings(subjects, _person_key, "person")
    first: dict[object, Channel] = {}
    others: dict[str, str] = {}
    meanings = [Counter(map(columns.signal_of, channels)) for channels in {r.channels for r in recordings}]
    unclear = {meaning for counts in meanings for meaning, count in counts.items() if count > 1}

    @cache
    def usual(channel: Channel) -> Channel:
        meaning, letters = columns.signal_of(channel), "".join(columns.words(channel.name)) or channel.name
        is_clear = meaning.kind and meaning.axis and meaning not in unclear
        known = first.setdefault(meaning if is_clear else letters, channel)
        if channel.axis == "x" and columns.words(known.name) != columns.words(channel.name):
            others[channel.name] = known.name
        return channel.model_copy(update={"name": known.name, "sensor": known.sensor})

    result = []
    for recording in recordings:
        renamed = _with_channels(recording, usual)
        if len({c.name for c in renamed.channels}) < len({c.name for c in recording.channels}):
            renamed = recording  # two of its columns differ by no more than that
        pairs = zip(recording.channels, renamed.channels, strict=True)
        aside = recording.aside | {
            new.name: recording.aside[old.name] for old, new in pairs if old.name in recording.aside
        }
        subject = recording.subject and people[_plain_number(recording.subject)]
        result.append(replace(renamed, subject=subject, aside=aside))
    if others:
        log.info(
            "Some files name their channels otherwise: %s. If another device made them, make sure that its "
            "axes are the same, or give its folder a har.toml with `axes`.",
            ", ".join(f"{theirs} is read as {ours}" for theirs, ours in others.items()),
        )
    return result


def _in_axis_order(channels: Sequence[Channel]) -> list[Channel]:
    """Each sensor's axes together and as x, y, z, whatever the columns' order."""
    groups = list(dict.fromkeys(c.sensor if c.axis else c.name for c in channels))
    return sorted(channels, key=lambda c: (groups.index(c.sensor if c.axis else c.name), c.axis))


def choose_channels(recordings: Sequence[Recording], names: Sequence[str] | None) -> list[Channel]:
    """The channels asked for, or else all that are not set aside."""
    everything = _in_axis_order(list({c.name: c for r in recordings[::-1] for c in r.channels}.values()))
    signals = {c.name for r in recordings for c in r.channels if c.name not in r.aside}
    if names:
        chosen = [everything[index] for index in channel_indices(everything, names)]
    else:
        first = [c.name for c in recordings[0].channels]
        everything.sort(key=lambda c: first.index(c.name) if c.name in first else len(first))
        chosen = _in_axis_order([channel for channel in everything if channel.name in signals])
        aside = {name: why for r in recordings for name, why in r.aside.items() if name not in signals}
        for why in dict.fromkeys(aside.values()):
            unused = ", ".join(name for name in aside if aside[name] == why)
            log.info("These columns are not used unless --channels names them (%s): %s.", why, unused)
    if not chosen:
        raise HarError(
            f"{recordings[0].name} has no column that looks like a signal. Name the signals with --channels."
        )
    return chosen


def check_has(recording: Recording, chosen: Sequence[Channel], holders: Mapping[Channel, str]) -> None:
    """Refuse a recording that lacks a channel or its unit. `holders` names one that has each."""
    present = {channel.name: channel for channel in recording.channels}
    for channel in chosen:
        if channel.name not in present:
            raise HarError(
                f"{recording.name} has no {channel.name!r}, which {holders[channel]} has. Use --channels to "
                "choose channels that every file has, or leave this file out with --exclude."
            )
        if bool(present[channel.name].unit) != bool(channel.unit):
            raise HarError(
                f"Only one of {recording.name} and {holders[channel]} gives a unit for {channel.name}. "
                f"Put it in every header, or give --units {channel.sensor or channel.name}=UNIT."
            )
