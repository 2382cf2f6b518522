"""Phone apps. Those on iOS that pass Core Motion's values on have Apple's sign of acceleration."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from har_cli.data.formats.columns import channel, split_unit, words
from har_cli.data.formats.decoding import text_of
from har_cli.data.formats.dialect import cells
from har_cli.data.formats.sheet import NoTable, Sheet
from har_cli.data.recording import Recording

# Sensor Logger's `Accelerometer` has gravity removed. Its other files are not motion, or repeat these.
_SENSOR_LOGGER = {
    "totalacceleration": "total_acc_{} (m/s2)",
    "gyroscope": "gyro_{} (rad/s)",
    "accelerometer": "linear_acc_{} (m/s2)",
    "gravity": "gravity_{} (m/s2)",
    "magnetometer": "mag_{} (uT)",
}
# Physics Toolbox's `ax` has gravity removed, unlike its `gFx`.
_PHYSICS_TOOLBOX = {"gF": "gF{} (g)", "a": "linear_acc_{} (m/s2)", "w": "w{} (rad/s)", "B": "B{} (uT)"}


def _as_a_chip_has_them(recording: Recording) -> Recording:
    """By default, total acceleration and angular rate. An iPhone saves the first as two parts."""
    tracks = {track.channels[0].sensor: track for track in recording.tracks}
    if "total_acc" not in tracks and {"linear_acc", "gravity"} <= tracks.keys():
        linear, gravity = tracks["linear_acc"], tracks["gravity"]
        gravity = gravity.take(np.argsort(gravity.seconds))
        by_axis = {c.axis: values for c, values in zip(gravity.channels, gravity.values.T, strict=True)}
        added = [np.interp(linear.seconds, gravity.seconds, by_axis[c.axis]) for c in linear.channels]
        channels = tuple(channel(f"total_acc_{c.axis}", c.unit) for c in linear.channels)
        total = linear.values + np.array(added, np.float32).T
        tracks["total_acc"] = replace(linear, channels=channels, values=total)
    usual = ("total_acc" if "total_acc" in tracks else "linear_acc", "gyro")
    ordered = sorted(tracks, key=lambda sensor: (sensor not in usual, sensor == "gyro"))
    others = [c.name for sensor in ordered if sensor not in usual for c in tracks[sensor].channels]
    aside = dict.fromkeys(
        others if ordered[0] in usual else (), "not the total acceleration or the angular rate"
    )
    return replace(recording, tracks=tuple(map(tracks.__getitem__, ordered)), aside=aside)


def _has_apples_sign(metadata: Path) -> bool:
    """Sensor Logger's `standardisation` setting makes an iPhone give Android's sign."""
    lines = "".join(text_of(metadata, str(metadata), None)).casefold().splitlines()
    rows = [cells(line, max(",;\t", key=line.count)) for line in lines if line.strip()]
    about = dict(zip(*rows[:2], strict=False)) if len(rows) > 1 else {}
    return about.get("platform") == "ios" and about.get("standardisation") not in ("true", "1")


def sensor_logger(sheet: Sheet, path: Path) -> Sheet | None:
    """A folder is one recording. A spreadsheet would round `time`, so `seconds_elapsed` is the clock."""
    titles = [title.casefold() for title in sheet.titles or ()]
    if "seconds_elapsed" not in titles:
        return None
    if not (pattern := _SENSOR_LOGGER.get(path.stem.casefold())):
        if any(other.stem.casefold() in _SENSOR_LOGGER for other in path.parent.iterdir()):
            raise NoTable("not one of Sensor Logger's calibrated motion sensors")
        return None
    named = {"seconds_elapsed": "time (s)"} | {axis: pattern.format(axis) for axis in "xyz"}
    metadata = path.with_name("Metadata.csv")
    return replace(
        sheet,
        titles=tuple(named.get(title, "-") for title in titles),
        stem="",
        from_ios=metadata.is_file() and _has_apples_sign(metadata),
        companions=(metadata,),
        finish=_as_a_chip_has_them,
    )


def core_motion(sheet: Sheet, path: Path) -> Sheet | None:
    """Files with Core Motion's own names, such as SensorLog's, whose `activity` is the phone's guess."""
    titles = sheet.titles or ()
    if not re.search(r"(?i)(user|accelerometer)acceleration", ",".join(titles)):
        return None
    titles = tuple("-" if words(title) == ["activity", "txt"] else title for title in titles)
    return replace(sheet, titles=titles, from_ios=True)


def physics_toolbox(sheet: Sheet, path: Path) -> Sheet | None:
    if not sheet.titles or "gFx" not in sheet.titles:
        return None
    spelled = {short + axis: form.format(axis) for short, form in _PHYSICS_TOOLBOX.items() for axis in "xyz"}
    return replace(sheet, titles=tuple(spelled.get(split_unit(t)[0], t) for t in sheet.titles))


def phyphox(sheet: Sheet, path: Path) -> Sheet | None:
    return replace(sheet, stem="") if path.stem == "Raw Data" else None


VENDORS = (sensor_logger, core_motion, physics_toolbox, phyphox)
