"""Counts of windows by class and split, and what in them would make a score misleading."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from har_cli.data.formats.columns import motion_channels
from har_cli.data.recording import UNLABELLED, runs
from har_cli.data.signal.align import Stretch
from har_cli.data.windows import SPLITS, Windows
from har_cli.recipe import Recipe

_FEW = 20  # test windows
_FEW_BOUTS = 2  # a single short bout is more likely a slip in the labels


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


def short_bouts(stretches: Sequence[Stretch], recipe: Recipe, classes: Sequence[str]) -> Iterator[str]:
    """A sentence for each class that spends most of its time in bouts too short to label a window."""
    lengths = defaultdict(list)
    for stretch in stretches:
        for run in runs(np.diff(stretch.labels) != 0):
            if stretch.labels[run.start] != UNLABELLED:
                lengths[stretch.classes[stretch.labels[run.start]]].append(run.stop - run.start)
    for name in classes:
        short = [length for length in lengths[name] if 2 * length <= recipe.window]
        if len(short) >= _FEW_BOUTS and 2 * sum(short) > sum(lengths[name]):
            usual = int(np.median(lengths[name]))
            yield (
                f"The bouts of {name!r} last about {usual / recipe.rate_hz:.2g} s. {len(short)} of the "
                f"{len(lengths[name])} are too short to fill half a window, so they would be lost, or "
                "learned as the class around them. If each should give one trigger, give "
                f"--events {shlex.quote(name)}. Otherwise give --window {max(usual, 8)}."
            )


def giveaways(stretches: Sequence[Stretch], recipe: Recipe) -> Iterator[str]:
    """The channels that have one level for each class, as a copy of the label would."""
    parts = [
        (np.array([*s.classes, ""])[s.labels[::7]], s.samples[::7])
        for s in stretches[:: len(stretches) // 500 + 1]
    ]
    labels, samples = (np.concatenate(each) for each in zip(*parts, strict=True))
    classes = [samples[labels == name] for name in np.unique(labels) if name]
    if len(classes) > 1:
        levels = np.array([np.median(values, axis=0) for values in classes])
        spread = np.max(
            [np.percentile(np.abs(v - level), 75, axis=0) for v, level in zip(classes, levels, strict=True)],
            axis=0,
        )
        for channel, is_copy in zip(
            recipe.channels, 10 * spread < np.ptp(levels, axis=0) / (len(classes) - 1), strict=True
        ):
            if is_copy and channel not in motion_channels(recipe.channels):
                yield channel.name


def concerns(windows: Windows, expected: Sequence[str]) -> list[str]:
    """Warnings about the classes. `expected` are those that the recordings had, or should have had."""
    counts, found = _counts(windows), []
    if lost := [name for name in expected if name not in windows.classes]:
        found.append(f"These classes have no windows to train on, and are left out: {_listed(lost)}.")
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
