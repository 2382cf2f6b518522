"""What particular apps and tools save, beyond a table that explains itself."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from har_cli.data import naming
from har_cli.data.formats.published import hapt_labels
from har_cli.data.recording import UNLABELLED, Recording, Track
from har_cli.data.sources.catalogue import catalogue
from har_cli.errors import HarError

MAX_JSON_BYTES = 2**28
HAPT_FILE = re.compile(r"(acc|gyro)_exp(\d+)_user(\d+)\.txt")


@dataclass(frozen=True)
class SensorFile:
    sensor: str
    unit: str = ""


# Sensor Logger's `Accelerometer` has gravity removed. Its other files are not motion, or repeat these.
SENSOR_LOGGER = {
    "totalacceleration": SensorFile("total_acc", "m/s²"),
    "gyroscope": SensorFile("gyro", "rad/s"),
    "accelerometer": SensorFile("linear_acc", "m/s²"),
    "gravity": SensorFile("gravity", "m/s²"),
    "magnetometer": SensorFile("mag", "uT"),
}


# Physics Toolbox's `ax` has gravity removed, unlike its `gFx`.
_PHYSICS_TOOLBOX = {"time": "time (s)"} | {
    short + axis: title.format(axis)
    for short, title in {
        "gF": "gF{} (g)",
        "a": "linear_acc_{} (m/s2)",
        "w": "w{} (rad/s)",
        "B": "B{} (uT)",
    }.items()
    for axis in "xyz"
}


_SHIMMER = re.compile(r"(Shimmer_[0-9A-F]{4}_)?(.+)_CAL\b")  # its device, and its signal


def _shimmer(header: Sequence[str]) -> list[str]:
    """Without what would pass for sites: a lone device's number, CAL, and the first accelerometer's kind."""
    alone = len({found[1] for title in header if (found := _SHIMMER.match(title))}) == 1
    first = "Accel_LN" if any("Accel_LN" in title for title in header) else "Accel_WR"
    return [_SHIMMER.sub(r"\2" if alone else r"\1\2", title).replace(first, "Accel") for title in header]


def spelled_out(header: Sequence[str]) -> Sequence[str]:
    """The header as the app that wrote it means it."""
    if all(map(_SHIMMER.match, header)) and any("Timestamp" in title for title in header):
        return _shimmer(header)
    if "gFx" not in header:
        return header
    named = [naming.split_unit(title) for title in header]
    return [
        _PHYSICS_TOOLBOX.get(name, title) if not unit or name in ("ax", "ay", "az") else title
        for title, (name, unit) in zip(header, named, strict=True)
    ]


def is_sensor_logger(path: Path) -> bool:
    if path.stem.casefold() not in SENSOR_LOGGER:
        return False
    with path.open("rb") as file:
        return b"seconds_elapsed" in file.read(200).lower()


def finish_sensor_logger(recording: Recording) -> Recording:
    """By default, the two sensors that a chip has. An iPhone saves total acceleration as two parts."""
    tracks = {track.channels[0].sensor: track for track in recording.tracks}
    if "total_acc" not in tracks and {"linear_acc", "gravity"} <= tracks.keys():
        linear, gravity = tracks["linear_acc"], tracks["gravity"]
        assert linear.time is not None and gravity.time is not None
        order = np.argsort(gravity.time)
        slow = {c.axis: v[order] for c, v in zip(gravity.channels, gravity.values.T, strict=True)}
        added = np.stack(
            [np.interp(linear.time, gravity.time[order], slow[c.axis]) for c in linear.channels], 1
        )
        channels = tuple(naming.channel(f"total_acc_{c.axis}", c.unit) for c in linear.channels)
        tracks["total_acc"] = replace(
            linear, channels=channels, values=linear.values + added.astype(np.float32)
        )
    usual = ("total_acc" if "total_acc" in tracks else "linear_acc", "gyro")
    ordered = tuple(tracks[file.sensor] for file in SENSOR_LOGGER.values() if file.sensor in tracks)
    others = [c.name for track in ordered for c in track.channels if c.sensor not in usual]
    aside = dict.fromkeys(
        others if set(usual) & tracks.keys() else (), "not an accelerometer's or gyroscope's own"
    )
    return replace(recording, tracks=ordered, aside=aside)


def hapt_stream(path: Path, name: str) -> Recording:
    """One of HAPT's raw streams, with its other sensor's file and labels.txt if they lie beside it."""
    found = HAPT_FILE.fullmatch(path.name)
    assert found
    dataset, tracks = catalogue()["hapt"], []
    try:
        for sensor in dataset.sensors:
            if (file := path.with_name(sensor.name + path.name[found.end(1) :])).is_file():
                values = np.loadtxt(file, np.float32, ndmin=2, usecols=range(3))
                tracks.append(Track(sensor.channels, values, rate_hz=dataset.defaults.source_rate))
        if not (file := path.with_name("labels.txt")).is_file():
            return Recording(name, tuple(tracks), subject=str(int(found[3])))
        ids = hapt_labels(np.loadtxt(file, ndmin=2, usecols=range(5)), int(found[2]), len(tracks[0].values))
    except ValueError as error:
        raise HarError(f"{file} is not as HAPT has it: {error} Use an undamaged copy.") from error
    tracks[0] = replace(tracks[0], labels=np.where(ids <= len(dataset.classes), ids - 1, UNLABELLED))
    return Recording(name, tuple(tracks), dataset.classes, str(int(found[3])))


class _Sensor(BaseModel):
    name: str
    units: str = ""


class _Payload(BaseModel):
    interval_ms: Annotated[float, Field(gt=0, allow_inf_nan=False)]
    sensors: Annotated[list[_Sensor], Field(min_length=1)]
    values: list[list[float | None]] | list[float | None]


class _Span(BaseModel, coerce_numbers_to_str=True):
    label: str
    startIndex: int
    endIndex: int  # included


class _Label(BaseModel, coerce_numbers_to_str=True):
    label: str | None = None
    labels: list[_Span] = []


class _Entry(BaseModel):
    path: str
    category: str = ""
    label: _Label = _Label()


class _Info(BaseModel):
    files: list[_Entry]


def _json(path: Path, name: str) -> object:
    if path.stat().st_size > MAX_JSON_BYTES:
        raise HarError(
            f"{name} is larger than {MAX_JSON_BYTES / 2**20:g} MB, the limit for JSON. Export CSV."
        )
    try:
        return json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise HarError(f"{name} is not valid JSON ({error}). Export it again.") from error


def _not_edge_impulse(name: str, error: ValidationError) -> HarError:
    first = error.errors()[0]
    key = ".".join(str(part) for part in first["loc"][:1])
    return HarError(
        f"{name} is not as Edge Impulse saves it ({key}: {first['msg'].lower()}). Export it again."
    )


def edge_impulse(path: Path, name: str) -> Recording | None:
    """None if the JSON file is something else."""
    document = _json(path, name)
    if not isinstance(document, dict) or "payload" not in document:
        return None
    try:
        payload = _Payload.model_validate(document["payload"])
        values = np.array(payload.values, np.float32).reshape(len(payload.values), len(payload.sensors))
    except ValidationError as error:
        raise _not_edge_impulse(name, error) from error
    except ValueError as error:
        raise HarError(
            f"{name} does not have one value for each sensor in every row. Export it again."
        ) from error
    channels = tuple(naming.channel(s.name, "" if s.units == "N/A" else s.units) for s in payload.sensors)
    return Recording(name, (Track(channels, values, rate_hz=1000 / payload.interval_ms),))


@lru_cache(maxsize=8)
def _entries(info: Path, modified_ns: int) -> dict[str, _Entry]:
    try:
        return {
            naming.tidy(entry.path): entry for entry in _Info.model_validate(_json(info, str(info))).files
        }
    except ValidationError as error:
        raise _not_edge_impulse(str(info), error) from error


def _entry(path: Path) -> _Entry | None:
    for folder in path.absolute().parents[:2]:
        if (info := folder / "info.labels").is_file():
            relative = naming.tidy(path.absolute().relative_to(folder).as_posix())
            if entry := _entries(info, info.stat().st_mtime_ns).get(relative):
                return entry
    return None


def with_edge_impulse_labels(recording: Recording, path: Path) -> Recording | None:
    """The recording with the label and split that an info.labels near its file gives it, or None."""
    if (entry := _entry(path)) is None:
        return None
    recording = replace(recording, split=naming.SPLIT_NAMES.get(entry.category))
    if entry.label.label is not None:
        return replace(recording, classes=(naming.tidy(entry.label.label),))
    track, *others = recording.tracks
    classes = tuple(dict.fromkeys(span.label for span in entry.label.labels))
    labels = np.full(len(track.values), UNLABELLED, np.int32)
    for span in entry.label.labels:
        labels[span.startIndex : span.endIndex + 1] = classes.index(span.label)
    return replace(recording, tracks=(replace(track, labels=labels), *others), classes=classes)
