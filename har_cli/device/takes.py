"""The file of one labelled recording, which is whole on disk at every moment."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import count, pairwise
from pathlib import Path

import numpy as np

from har_cli import files

TIME = "time (s)"
_PAUSE_SECONDS = 0.5
_FASTEST_HZ = 10_000


def _file_name(text: str) -> str:
    """The label and the person are in the file's columns; its path only has to be valid everywhere."""
    name = re.sub(r"[^\w-]+", "_", text).strip("_")[:40] or "x"
    return name + "_" if re.fullmatch(r"con|prn|aux|nul|(com|lpt)\d", name.lower()) else name


class Take:
    """`folder/label/subject_N.csv`, with the first N that is free. It is created with its first row."""

    def __init__(self, folder: Path, label: str, subject: str) -> None:
        self.path: Path | None = None
        self.channels: tuple[str, ...] = ()
        self.seconds: float | None = None
        self.rate_hz: float | None = None
        self.rows = self.skipped = self.dropped = 0
        self._folder, self._tail = folder / _file_name(label), (label, subject)
        self._file: io.FileIO | None = None
        files.check_writable(self._folder)
        folder.mkdir(parents=True, exist_ok=True)

    def _create(self) -> io.FileIO:
        self._folder.mkdir(exist_ok=True)
        numbers = count(1)
        while True:
            self.path = self._folder / f"{_file_name(self._tail[1])}_{next(numbers)}.csv"
            with suppress(FileExistsError):
                return self.path.open("xb", buffering=0)

    def _append(self, lines: Iterable[Sequence[str]]) -> None:
        """All of them, or on a full disk none: a number that was cut short would read as another."""
        csv.writer(text := io.StringIO()).writerows(lines)
        self._file = self._file or self._create()
        unwritten, whole = text.getvalue().encode(), self._file.tell()
        try:
            while unwritten:
                unwritten = unwritten[self._file.write(unwritten) :]
        except OSError:
            self._file.seek(self._file.truncate(whole))
            raise

    def add(self, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        if lines := [[*row, *self._tail] for row in rows]:
            with files.writing(self._folder):
                self._append(lines if self.rows else [[*columns, "label", "subject"], *lines])
            self.rows += len(lines)

    def close(self) -> None:
        if self._file:
            self._file.close()

    def discard(self) -> None:
        if self.path:
            self.path.unlink()

    def replace_times(self, times: np.ndarray | None) -> None:
        """End the take, and put these in its first column, or take that out."""
        assert self.path is not None
        self.close()
        with (
            files.replacing(self.path) as staged,
            self.path.open(encoding="utf-8", newline="") as old,
            staged.open("w", encoding="utf-8", newline="") as new,
        ):
            rows = csv.reader(old)
            if times is None:
                csv.writer(new).writerows(row[1:] for row in rows)
            else:
                first = [TIME, *(f"{time:.6f}" for time in times)]
                csv.writer(new).writerows([time, *row[1:]] for time, row in zip(first, rows, strict=False))


def even_times(arrivals: np.ndarray, rate_hz: float | None) -> tuple[np.ndarray, float] | None:
    """Sample times and their rate. USB delivers evenly spaced samples in bunches, so only pauses are kept.

    None if the rate is not given, and the rows came too briefly or too fast to show it.
    """
    steps = np.diff(arrivals)
    usual = np.median(steps) if len(steps) else 0
    bursts = np.split(arrivals, np.flatnonzero(steps > max(_PAUSE_SECONDS, 5 * usual)) + 1)
    places = [np.arange(len(burst)) - (len(burst) - 1) / 2 for burst in bursts]
    if rate_hz is None:
        if sum(burst[-1] - burst[0] for burst in bursts) < _PAUSE_SECONDS:
            return None
        # One least-squares slope through all the bursts.
        rate_hz = float(sum(p @ p for p in places) / sum(p @ b for p, b in zip(places, bursts, strict=True)))
        if rate_hz > _FASTEST_HZ:
            return None
    pauses = [0, *(later[0] - earlier[-1] for earlier, later in pairwise(bursts))]
    increments = np.full(len(arrivals), 1 / rate_hz)
    increments[np.cumsum([0, *map(len, bursts[:-1])])] = pauses
    return np.cumsum(increments), rate_hz
