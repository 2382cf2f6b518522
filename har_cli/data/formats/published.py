"""One reader for each published data set. datasets.toml has their channels, units and classes."""

import io
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from hashlib import sha256

import numpy as np

from har_cli.data.formats.fetched import Source
from har_cli.data.formats.raises import raise_labels
from har_cli.data.recording import UNLABELLED, Recording, Track, runs
from har_cli.errors import HarError

_SHOULDER_SHA256 = "eb122f23cdf06ef6bd6c6c5312958ec5cf9d038e2e6d457b8081662c75a42537"
_SHOULDER_RATE_HZ = 50


def _integers(name: str) -> list[int]:
    return [int(digits) for digits in re.findall(r"\d+", name)]


def uci_har(source: Source) -> Iterator[Recording]:
    """The published windows overlap by half, so they join into the streams that they were cut from."""
    classes = source.dataset.classes
    for split in ("train", "test"):
        if not source.names(f"{split}/*"):
            continue
        name = f"{split}/y_{split}.txt"
        y = source.labels(name, source.numbers(name, 1)[:, 0])
        subject = source.numbers(f"{split}/subject_{split}.txt", 1)[:, 0].astype(int)
        channels = tuple(c for c in source.dataset.channels if c.name in source.wanted)
        signals = [source.numbers(f"{split}/Inertial Signals/{c.name}_{split}.txt", 128) for c in channels]
        if {len(table) for table in (subject, *signals)} != {len(y)} or UNLABELLED in y:
            raise source.damaged(name, "it does not have one activity for each row of the files beside it")
        x = np.stack(signals, axis=2)
        follows = (x[1:, :64] == x[:-1, 64:]).all(axis=(1, 2)) & (np.diff(y) == 0) & (np.diff(subject) == 0)
        for run in runs(~follows):
            values = np.concatenate([x[run.start, :64], *x[run, 64:]])
            track = Track(channels, values, rate_hz=source.dataset.defaults.source_rate)
            label, person = classes[y[run.start]], str(subject[run.start])
            yield Recording(f"{split} {run.start + 1}", (track,), (label,), person)


def shoulder(source: Source) -> Iterator[Recording]:
    name = "watch_dataset.npy"
    content = source.path(name).read_bytes()
    # The file is a pickle, and loading one runs whatever it says.
    if sha256(content).hexdigest() != _SHOULDER_SHA256:
        raise source.damaged(name, "it is a pickle, and not the published one, so it is not opened")
    data = np.load(io.BytesIO(content), allow_pickle=True).item()
    for number, (values, y, subject) in enumerate(zip(data["X"], data["y"], data["subject"], strict=True)):
        yield source.recording(f"recording {number + 1}", subject, values, data["y_labels"][y])


def arm_raises(source: Source) -> Iterator[Recording]:
    """The `shoulder` recordings. Two of its exercises raise the arm, and the other five get no label."""
    for recording in shoulder(source):
        [track] = recording.tracks
        labels = np.full(len(track.values), UNLABELLED, np.int32)
        if recording.classes[0] in ("ABD", "FEL"):
            labels = raise_labels(track.values, _SHOULDER_RATE_HZ)
        yield replace(recording, tracks=(replace(track, labels=labels),), classes=source.dataset.classes)


def hapt(source: Source) -> Iterator[Recording]:
    table = source.numbers("labels.txt", 5)
    for name in source.names("acc_*"):
        if not source.has(twin := name.replace("acc_", "gyro_")):
            source.tally.drop(1, "recordings", "no gyroscope file")
            continue
        acc, gyro = source.numbers(name, 3), source.numbers(twin, 3)
        if len(acc) != len(gyro):
            raise source.damaged(name, f"it has {len(acc)} rows and {twin} has {len(gyro)}")
        experiment, user = _integers(name)
        ids = np.zeros(len(acc), np.int32)
        for _, _, activity, first, last in table[table[:, 0] == experiment].astype(int):
            ids[first - 1 : last] = activity  # samples count from 1, and both ends are included
        yield source.recording(name, user, np.hstack([acc, gyro]), source.labels("labels.txt", ids))


def motionsense(source: Source) -> Iterator[Recording]:
    for name in source.names("*/sub_*.csv"):
        if name[:3] not in source.dataset.classes:
            raise source.damaged(name, "its folder is not named after an activity")
        table = source.numbers(name, 13, delimiter=",", skiprows=1)
        attitude, gravity, gyro, user = np.split(table[:, 1:], 4, axis=1)
        values = np.hstack([gravity + user, gyro, user, gravity, attitude])
        yield source.recording(name, _integers(name)[-1], values, name[:3])


def dsads(source: Source) -> Iterator[Recording]:
    """A person's segments of an activity are consecutive pieces of one recording, and are joined again."""
    segments = defaultdict(list)
    for name in source.names("a*/p*/s*.txt"):
        segments[name.rpartition("/")[0]].append(name)
    for folder, names in segments.items():
        activity, person = _integers(folder)
        if not 1 <= activity <= len(source.dataset.classes):
            raise source.damaged(names[0], "its folder is not one of the activities")
        for run in runs(np.diff([_integers(name)[-1] for name in names]) != 1):
            tables = [source.numbers(name, 45, delimiter=",") for name in names[run]]
            label = source.dataset.classes[activity - 1]
            yield source.recording(names[run.start], person, np.concatenate(tables), label)


def wisdm(source: Source) -> Iterator[Recording]:
    """Each device has its own clock, so phone and watch are aligned by the start of each activity."""
    letters = "ABCDEFGHIJKLMOPQRS"
    row = np.dtype([("person", "i4"), ("activity", "U1"), ("time", "i8"), ("xyz", "f4", 3)])
    for person in sorted({_integers(name)[0] for name in source.names("data_*")}):
        tables = {}
        for sensor in source.dataset.sensors:
            kind = "accel" if sensor.quantity == "acceleration" else "gyro"
            name = f"data_{person}_{kind}_{sensor.site}.txt"
            if source.has(name) and any(channel.name in source.wanted for channel in sensor.channels):
                tables[sensor] = source.numbers(name, 1, dtype=row, delimiter=",", comments=";")[:, 0]
        for letter, label in zip(letters, source.dataset.classes, strict=True):
            by_sensor = {sensor: table[table["activity"] == letter] for sensor, table in tables.items()}
            by_sensor = {sensor: rows for sensor, rows in by_sensor.items() if len(rows)}
            tracks = []
            for sensor, rows in by_sensor.items():
                origin = min(other["time"].min() for s, other in by_sensor.items() if s.site == sensor.site)
                tracks.append(Track(sensor.channels, rows["xyz"], (rows["time"] - origin) / 1e9))
            if tracks:
                yield Recording(f"{person} {label}", tuple(tracks), (label,), str(person))


def wisdm_2011(source: Source) -> Iterator[Recording]:
    """Records end in a semicolon, whatever the lines do. A time of 0 is no time."""
    name, classes = "WISDM_ar_v1.1_raw.txt", source.dataset.classes
    number = r"\s*(-?[\d.]+(?:E-?\d+)?)"
    record = re.compile(rf"\s*(\d+),({'|'.join(classes)}),(\d+),{number},{number},{number},?\s*")
    pieces = [piece for piece in re.split("[;\n]", source.path(name).read_text("latin-1")) if piece.strip()]
    row = np.dtype([("person", "i4"), ("activity", "U10"), ("time", "i8"), ("xyz", "f4", 3)])
    whole = [piece for piece in pieces if record.fullmatch(piece)]
    source.tally.drop(len(pieces) - len(whole), "rows", "cut off")
    if not whole:
        raise source.damaged(name, "it holds no record")
    rows = np.loadtxt(whole, row, delimiter=",", usecols=range(6), ndmin=1)
    for run in runs((np.diff(rows["person"]) != 0) | (rows["activity"][1:] != rows["activity"][:-1])):
        bout, name = rows[run], f"record {run.start + 1}"
        time = np.where(bout["time"] > 0, bout["time"] / 1e9, np.nan)
        yield source.recording(name, bout["person"][0], bout["xyz"], str(bout["activity"][0]), time)


def pamap2(source: Source) -> Iterator[Recording]:
    ids = (1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 13, 16, 17, 18, 19, 20, 24)
    # Each unit has a temperature, then ±16 g, ±6 g, gyroscope, magnetometer and an invalid orientation.
    units = [unit + offset for unit in (3, 20, 37) for offset in (1, 2, 3, 7, 8, 9, 10, 11, 12)]
    for name in source.names("*.dat"):
        table = source.numbers(name, 30, usecols=[0, 1, *units, 2], dtype=np.float64)
        labels = source.labels(name, table[:, 1], ids)
        yield source.recording(name, _integers(name)[-1], table[:, 2:], labels, table[:, 0].copy())


def mhealth(source: Source) -> Iterator[Recording]:
    for name in source.names("*.log"):
        table = source.numbers(name, 24)
        yield source.recording(name, _integers(name)[-1], table[:, :23], source.labels(name, table[:, 23]))


def opportunity(source: Source) -> Iterator[Recording]:
    """Each sample has a gesture and a way of moving, so a run takes the classes of one or the other."""
    gestures: tuple[int, ...] = (406516, 406517, 404516, 404517, 406520, 404520, 406505, 404505, 406519)
    gestures += (404519, 406511, 404511, 406508, 404508, 408512, 407521, 405506)
    first, column, ids = 0, 249, gestures
    if set(source.classes) <= set(source.dataset.classes[len(gestures) :]):
        first, column, ids = len(gestures), 243, (1, 2, 4, 5)
    elif not set(source.classes) <= set(source.dataset.classes[: len(gestures)]):
        raise HarError(
            "opportunity's gestures overlap in time with its stand, walk, sit and lie. Give --classes of "
            "only one kind."
        )
    jacket = [unit + offset for unit in range(37, 102, 13) for offset in range(9)]  # without quaternions
    for name in source.names("*.dat"):
        table = source.numbers(name, 115, usecols=[0, column, *range(1, 37), *jacket, *range(102, 134)])
        labels, time = source.labels(name, table[:, 1], ids, first), table[:, 0].astype(np.float64) / 1000
        yield source.recording(name, _integers(name)[0], table[:, 2:], labels, time)


_MM_FIT_PEOPLE = (2, 0, 1, 0, 1, 2, 0, 1, 0, 1, 0, 1, 3, 4, 0, 1, 5, 6, 7, 8, 9)  # by workout


def _mm_fit_rows(source: Source, name: str) -> np.ndarray:
    """Video frame, time in ms, x, y, z."""
    try:
        rows = np.load(source.path(name), allow_pickle=False).astype(np.float64)
    except (ValueError, EOFError) as error:
        raise source.damaged(name, "it is not an array of numbers") from error
    if rows.ndim != 2 or rows.shape[1] != 5 or not len(rows):
        raise source.damaged(name, f"its shape is {rows.shape}, not rows of 5")
    return rows


def mm_fit(source: Source) -> Iterator[Recording]:
    """The video's frame numbers carry the labels, and tie the devices' clocks together."""
    classes = source.dataset.classes
    row = np.dtype([("first", "i8"), ("last", "i8"), ("repetitions", "i8"), ("name", "U40")])
    for name in source.names("*_labels.csv"):
        workout, sets = name[:3], source.numbers(name, 1, dtype=row, delimiter=",")[:, 0]
        if _integers(name)[0] >= len(_MM_FIT_PEOPLE) or not set(sets["name"]) <= set(classes):
            raise source.damaged(name, "its workout or one of its exercises is not known")
        tracks, reference = [], None
        for sensor in source.dataset.sensors:
            file = f"{workout}_{sensor.name.replace('gyro', 'gyr')}.npy"
            if not source.has(file) or not any(channel.name in source.wanted for channel in sensor.channels):
                continue
            rows = _mm_fit_rows(source, file)
            frame, time = rows[:, 0], rows[:, 1] / 1000
            frames, place, count = np.unique(frame, return_inverse=True, return_counts=True)
            frame_times = np.bincount(place, time) / count
            reference = reference or (frames, frame_times)
            _, ours, theirs = np.intersect1d(frames, reference[0], return_indices=True)
            if len(ours):
                time = time - np.median(frame_times[ours] - reference[1][theirs])
            labels = np.full(len(rows), classes.index("non_activity"), np.int32)
            for one in sets:
                labels[(frame >= one["first"]) & (frame <= one["last"])] = classes.index(one["name"])
            tracks.append(Track(sensor.channels, rows[:, 2:].astype(np.float32), time, labels=labels))
        yield Recording(workout, tuple(tracks), classes, str(_MM_FIT_PEOPLE[_integers(name)[0]]))


READERS: dict[str, Callable[[Source], Iterator[Recording]]] = {
    "uci-har": uci_har,
    "shoulder": shoulder,
    "arm-raises": arm_raises,
    "hapt": hapt,
    "motionsense": motionsense,
    "dsads": dsads,
    "wisdm": wisdm,
    "wisdm-2011": wisdm_2011,
    "pamap2": pamap2,
    "mhealth": mhealth,
    "opportunity": opportunity,
    "mm-fit": mm_fit,
}
