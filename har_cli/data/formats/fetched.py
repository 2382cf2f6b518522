"""A fetched data set's files, as its reader sees them."""

import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np

from har_cli.artifacts import Artifact
from har_cli.data.recording import UNLABELLED, Recording, Tally, Track, natural
from har_cli.data.sources.catalogue import Dataset
from har_cli.errors import HarError
from har_cli.feedback import Advance


@dataclass(frozen=True)
class Source:
    raw: Artifact
    dataset: Dataset
    wanted: Collection[str]  # channel names; a reader may skip the work of reading others
    classes: Collection[str]  # those wanted
    tally: Tally
    advance: Advance

    def names(self, pattern: str) -> list[str]:
        return natural(name for name in self.raw.manifest.files if fnmatchcase(name, pattern))

    def has(self, name: str) -> bool:
        return name in self.raw.manifest.files

    def path(self, name: str) -> Path:
        if not self.has(name):
            raise HarError(f"This copy of {self.dataset.name} lacks {name}. Fetch a copy that has it.")
        if not self.raw.is_intact(name):
            raise HarError(
                f"{self.raw.path / name} has changed since it was fetched. "
                f"Run `har fetch {self.dataset.name} --force`."
            )
        self.advance(1)
        return self.raw.path / name

    def recording(
        self,
        name: str,
        person: object,
        values: np.ndarray,
        label: str | np.ndarray,
        time: np.ndarray | None = None,
    ) -> Recording:
        """All of the set's channels, with one label or one a row. Without `time`, it has the set's rate."""
        classes, labels = ((label,), None) if isinstance(label, str) else (self.dataset.classes, label)
        rate = self.dataset.defaults.source_rate if time is None else None
        track = Track(self.dataset.channels, values.astype(np.float32, copy=False), time, rate, labels)
        return Recording(name, (track,), classes, str(person))

    def numbers(self, name: str, columns: int, **options: Any) -> np.ndarray:
        """A file of numbers, as [row, column]."""
        path = self.path(name)
        try:
            with warnings.catch_warnings(action="ignore"):  # about an empty file, which is refused below
                table = np.loadtxt(path, ndmin=2, encoding="latin-1", **{"dtype": np.float32, **options})
        except ValueError as error:
            raise self.damaged(name, str(error).split(";")[0].rstrip(".")) from error
        if table.shape[1] != columns or not len(table):
            raise self.damaged(
                name, f"it has {len(table)} rows of {table.shape[1]} columns, not rows of {columns}"
            )
        return table

    def labels(self, name: str, ids: np.ndarray, known: Sequence[int] = (), first: int = 0) -> np.ndarray:
        """Activity ids as classes from the `first` on. They count from 1 unless `known`; 0 is none."""
        known = known or range(1, len(self.dataset.classes) + 1)
        found, places = np.unique(ids, return_inverse=True)
        index = {0: UNLABELLED} | {id_: place for place, id_ in enumerate(known, first)}
        if strange := [id_ for id_ in found.tolist() if id_ not in index]:
            raise self.damaged(name, f"it has the unknown activity {strange[0]:g}")
        return np.array([index[id_] for id_ in found.tolist()], np.int32)[places]

    def damaged(self, name: str, cause: str) -> HarError:
        place = self.raw.path / name
        return HarError(f"{place} is not as {self.dataset.name} has it: {cause}. Fetch an undamaged copy.")
