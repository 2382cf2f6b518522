"""One reader for each published data set. datasets.toml has their channels, units and classes."""

import io
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from hashlib import sha256

import numpy as np

from har_cli.data.readers.source import Source
from har_cli.data.recording import UNLABELLED, Recording, Track, runs

_SHOULDER_SHA256 = "eb122f23cdf06ef6bd6c6c5312958ec5cf9d038e2e6d457b8081662c75a42537"


def _integers(name: str) -> list[int]:
    return [int(digits) for digits in re.findall(r"\d+", name)]


def uci_har(source: Source) -> Iterator[Recording]:
    """The published windows overlap by half, so they join into the streams that they were cut from."""
    classes = source.dataset.classes
    for split in ("train", "test"):
        if not source.names(f"{split}/*"):
            continue
        name = f"{split}/y_{split}.txt"
        y = source.labels(name, source.numbers(name, 1)[:, 0], range(1, len(classes) + 1))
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
            yield Recording(
                f"{split} {run.start + 1}", (track,), (classes[y[run.start]],), str(subject[run.start])
            )


def shoulder(source: Source) -> Iterator[Recording]:
    name = "watch_dataset.npy"
    content = source.path(name).read_bytes()
    # The file is a pickle, and loading one runs whatever it says.
    if sha256(content).hexdigest() != _SHOULDER_SHA256:
        raise source.damaged(name, "it is a pickle, and not the published one, so it is not opened")
    data = np.load(io.BytesIO(content), allow_pickle=True).item()
    for number, (values, y, subject) in enumerate(zip(data["X"], data["y"], data["subject"], strict=True)):
        yield Recording(
            f"recording {number + 1}", (source.track(values),), (data["y_labels"][y],), str(subject)
        )


def hapt_labels(table: np.ndarray, experiment: int, length: int) -> np.ndarray:
    """Activity ids [sample] from the rows of labels.txt, whose samples count from 1, both ends included."""
    ids = np.zeros(length, np.int32)
    for _, _, activity, first, last in table[table[:, 0] == experiment].astype(int):
        ids[first - 1 : last] = activity
    return ids


def hapt(source: Source) -> Iterator[Recording]:
    classes = source.dataset.classes
    table = source.numbers("labels.txt", 5)
    for name in source.names("acc_*"):
        if not source.has(twin := name.replace("acc_", "gyro_")):
            source.tally.drop(1, "recordings", "no gyroscope file")
            continue
        acc, gyro = source.numbers(name, 3), source.numbers(twin, 3)
        if len(acc) != len(gyro):
            raise source.damaged(name, f"it has {len(acc)} rows and {twin} has {len(gyro)}")
        experiment, user = _integers(name)
        ids = hapt_labels(table, experiment, len(acc))
        track = source.track(
            np.hstack([acc, gyro]), source.labels("labels.txt", ids, range(1, len(classes) + 1))
        )
        yield Recording(name, (track,), classes, str(user))


def motionsense(source: Source) -> Iterator[Recording]:
    for name in source.names("*/sub_*.csv"):
        if name[:3] not in source.dataset.classes:
            raise source.damaged(name, "its folder is not named after an activity")
        table = source.numbers(name, 13, delimiter=",", skiprows=1)
        attitude, gravity, gyro, user = np.split(table[:, 1:], 4, axis=1)
        values = np.hstack([gravity + user, gyro, user, gravity, attitude])
        yield Recording(name, (source.track(values),), (name[:3],), str(_integers(name)[-1]))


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
            yield Recording(names[run.start], (source.track(np.concatenate(tables)),), (label,), str(person))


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
            own = {sensor: table[table["activity"] == letter] for sensor, table in tables.items()}
            own = {sensor: rows for sensor, rows in own.items() if len(rows)}
            tracks = []
            for sensor, rows in own.items():
                origin = min(other["time"].min() for s, other in own.items() if s.site == sensor.site)
                tracks.append(Track(sensor.channels, rows["xyz"], (rows["time"] - origin) / 1e9))
            if tracks:
                yield Recording(f"{person} {label}", tuple(tracks), (label,), str(person))


READERS: dict[str, Callable[[Source], Iterator[Recording]]] = {
    "uci-har": uci_har,
    "shoulder": shoulder,
    "hapt": hapt,
    "motionsense": motionsense,
    "dsads": dsads,
    "wisdm": wisdm,
}
