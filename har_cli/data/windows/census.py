"""Counts of windows by class and split, and what in them would make a score misleading."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from har_cli.data.windows import SPLITS, Windows

_FEW = 20  # test windows


def _counts(windows: Windows) -> np.ndarray:
    """[class, split]"""
    cells = windows.y.astype(np.int64) * len(SPLITS) + windows.split
    return np.bincount(cells, minlength=len(windows.classes) * len(SPLITS)).reshape(-1, len(SPLITS))


def census(windows: Windows) -> dict[str, Any]:
    counts = _counts(windows)
    return {
        "windows": dict(zip(SPLITS, counts.sum(axis=0).tolist(), strict=True)),
        "windows_by_class": {
            name: dict(zip(SPLITS, row, strict=True))
            for name, row in zip(windows.classes, counts.tolist(), strict=True)
        },
        "subjects": {
            split: [windows.subjects[index] for index in np.unique(windows.subject[windows.split == number])]
            for number, split in enumerate(SPLITS)
        },
    }


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - 10} more" if len(names) > 10 else ""
    return ", ".join(map(repr, names[:10])) + more


def concerns(windows: Windows, expected: Sequence[str]) -> list[str]:
    """Warnings about the classes. `expected` are those that the recordings had, or should have had."""
    counts, found = _counts(windows), []
    if lost := [name for name in expected if name not in windows.classes]:
        found.append(f"Left out, with no windows to train on: {_listed(lost)}.")
    for number, purpose in ((1, "validation"), (2, "test")):
        if lacking := [name for name, row in zip(windows.classes, counts, strict=True) if not row[number]]:
            found.append(
                f"The {purpose} split has no windows of {_listed(lacking)}, so its scores leave that out."
            )
    if windows.split_by == "person":
        for index, name in enumerate(windows.classes):
            if len(people := np.unique(windows.subject[windows.y == index])) == 1:
                found.append(
                    f"Only one person, {windows.subjects[people[0]]}, did {name!r}: "
                    "a model may learn the person instead of the activity."
                )
    if (tested := counts[:, 2].sum()) < _FEW:
        found.append(f"With only {tested} test windows, a test score is a rough guide. Record more.")
    return found
