"""Wearable loggers, whose headers leave out names, units or the rate."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from har_cli.data.formats.columns import channel
from har_cli.data.formats.sheet import Block, Sheet
from har_cli.data.recording import Recording, Tally
from har_cli.data.sources.catalogue import catalogue
from har_cli.errors import HarError

_SHIMMER = re.compile(r"(Shimmer_[0-9A-F]{4}_)?(.+)_CAL\b")  # its device, and its signal
SKETCH_HEADER = ("aX", "aY", "aZ", "gX", "gY", "gZ")
_LIVELY_G, _MOST_RAD_S = 0.3, 35  # a gyroscope's widest usual range is 2000 deg/s
_HAPT = re.compile(r"(?:acc|gyro)(_exp(\d+)_user(\d+)\.txt)")


def actigraph(sheet: Sheet, path: Path) -> Sheet | None:
    """Its first line has the rate. Its header may be left out."""
    if not (found := re.search(r"(?i)created by actigraph(.* at (\d+) Hz)?", "\n".join(sheet.preamble[:3]))):
        return None
    titles = tuple(re.sub(r"(?i)^accelerometer [xyz]$", r"\g<0> (g)", title) for title in sheet.titles or ())
    if len(titles) < len(sheet.numeric) == 3:
        titles = tuple(f"Accelerometer {axis} (g)" for axis in "XYZ")
    return replace(sheet, titles=titles or None, rate_hz=float(found[2]) if found[2] else None)


def geneactiv(sheet: Sheet, path: Path) -> Sheet | None:
    if "geneactiv" not in "".join(sheet.preamble[:3]).casefold() or len(sheet.numeric) != 7:
        return None
    return replace(sheet, titles=("time", "acc_x (g)", "acc_y (g)", "acc_z (g)", "lux", "-", "temperature"))


def shimmer(sheet: Sheet, path: Path) -> Sheet | None:
    """Without what would pass for sites: a lone device's number, CAL, and the first accelerometer's kind."""
    header = sheet.titles or ()
    if not all(map(_SHIMMER.match, header)) or not any("Timestamp" in title for title in header):
        return None
    alone = len({found[1] for title in header if (found := _SHIMMER.match(title))}) == 1
    first = "Accel_LN" if any("Accel_LN" in title for title in header) else "Accel_WR"
    titles = (_SHIMMER.sub(r"\2" if alone else r"\1\2", title).replace(first, "Accel") for title in header)
    return replace(sheet, titles=tuple(titles))


def xsens(sheet: Sheet, path: Path) -> Sheet | None:
    """A DOT counts microseconds. MT Manager, whose preamble is comments, counts at 10 kHz."""
    if not sheet.titles or "SampleTimeFine" not in sheet.titles:
        return None
    time = "time (100us)" if "".join(sheet.preamble).startswith("//") else "time (us)"
    return replace(sheet, titles=tuple(title.replace("SampleTimeFine", time) for title in sheet.titles))


def empatica(sheet: Sheet, path: Path) -> Sheet | None:
    """The E4's ACC.csv begins with a row of its start time and a row of its rate."""

    def blocks(as_text: Collection[int], tally: Tally) -> Iterator[Block]:
        rest = iter(sheet.blocks(as_text, tally))
        first = next(rest)
        yield Block([column[2:] for column in first.columns], first.lines[2:])
        yield from rest

    if path.stem.casefold() != "acc" or sheet.titles or sheet.numeric != (True,) * 3:
        return None
    top = np.array([column[:2].to_pylist() for column in next(iter(sheet.blocks((), Tally()))).columns]).T
    if top.shape != (2, 3) or top.dtype != float or top[0, 0] < 1e9 or np.ptp(top, axis=1).any():
        return None
    titles = tuple(f"acc_{axis} (1/64g)" for axis in "xyz")
    return replace(sheet, titles=titles, blocks=blocks, rate_hz=top[1, 0], stem="")


def _in_arduino_units(recording: Recording) -> Recording:
    [track] = recording.tracks
    acceleration = track.values[:, [c.name in SKETCH_HEADER[:3] for c in track.channels]]
    if not 0.7 < np.nanmedian(np.linalg.norm(acceleration, axis=1)) < 3:
        return recording
    rotation = track.values[:, [c.name in SKETCH_HEADER[3:] and not c.unit for c in track.channels]]
    is_lively = np.nanstd(acceleration, axis=0).max() > _LIVELY_G
    if is_lively and rotation.size and 0 < np.nanmax(np.abs(rotation)) < _MOST_RAD_S:
        raise HarError(
            f"{recording.name} has the header of an Arduino sketch, whose rotation is in deg/s, but it is "
            "too slow for that much motion. Give --units gyro=rad/s, or --units gyro=deg/s."
        )
    units = {name: "g" if name in SKETCH_HEADER[:3] else "deg/s" for name in SKETCH_HEADER}
    channels = tuple(channel(c.name, c.unit or units.get(c.name, "")) for c in track.channels)
    return replace(recording, tracks=(replace(track, channels=channels),))


def arduino(sheet: Sheet, path: Path) -> Sheet | None:
    """The header of Arduino's capture sketch means g and deg/s, if the sizes of the values agree."""
    is_sketch = sorted(sheet.titles or ()) == list(SKETCH_HEADER)
    return replace(sheet, finish=_in_arduino_units) if is_sketch else None


def hapt(sheet: Sheet, path: Path) -> Sheet | None:
    """One of HAPT's raw streams, with the other sensor's file and labels.txt if they lie beside it."""
    if not (found := _HAPT.fullmatch(path.name)):
        return None
    dataset, labels = catalogue()["hapt"], path.with_name("labels.txt")
    columns: dict[str, np.ndarray] = {}
    files = [path.with_name(sensor.name + found[1]) for sensor in dataset.sensors]
    try:
        for sensor, file in zip(dataset.sensors, files, strict=True):
            if file.is_file():
                values = np.loadtxt(file, np.float32, ndmin=2, usecols=range(3)).T
                columns |= {f"{c.name} ({c.unit})": v for c, v in zip(sensor.channels, values, strict=True)}
        rows = np.loadtxt(labels, int, ndmin=2).tolist() if labels.is_file() else []
        bouts = (bout for experiment, _, *bout in rows if experiment == int(found[2]))
        spans = tuple((slice(first - 1, last), dataset.classes[label - 1]) for label, first, last in bouts)
        whole = Sheet.of(sheet.name, pa.table(columns))
    except (ValueError, IndexError) as error:
        raise HarError(f"The files beside {sheet.name} are not in HAPT's form: {error}.") from error
    rate, person = dataset.defaults.source_rate, str(int(found[3]))
    return replace(whole, rate_hz=rate, spans=spans, subject=person, companions=(*files, labels))


VENDORS = (actigraph, geneactiv, shimmer, xsens, empatica, arduino, hapt)
