"""What a sweep tries: settings from a grid and channel sets, and folds of people."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import Any

import numpy as np

from har_cli.data.windows import SPLITS, Windows
from har_cli.errors import HarError
from har_cli.recipe import Recipe

_TRAIN, _VAL, _TEST = (SPLITS.index(name) for name in ("train", "val", "test"))
_MOST_COMBINED_SENSORS = 4  # with more, every combination would be thousands of trials


@dataclass(frozen=True)
class Setting:
    """One row of a sweep. It is trained once for each seed and fold."""

    model: str
    options: Mapping[str, Any]  # complete: defaults and any preset are filled in
    channels: tuple[str, ...]
    varied: Mapping[str, str]  # what sets it apart from the other rows, as typed

    @property
    def key(self) -> str:
        """Equal for settings that come to the same thing."""
        return json.dumps([self.model, self.options, self.channels])

    @property
    def label(self) -> str:
        parts = [
            value if key in ("model", "channels") else f"{key}={value}" for key, value in self.varied.items()
        ]
        return ", ".join(parts) or self.model


def points(grid: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    """Every combination of the grid's values, the last option changing fastest."""
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def _sensors(recipe: Recipe) -> dict[str, list[str]]:
    sensors: dict[str, list[str]] = {}
    for channel in recipe.channels:
        sensors.setdefault(channel.sensor or channel.name, []).append(channel.name)
    return sensors


def _subsets(items: Sequence[Any]) -> list[tuple[Any, ...]]:
    return [subset for size in range(1, len(items) + 1) for subset in combinations(items, size)]


def channel_study(recipe: Recipe) -> list[tuple[str, ...]]:
    """The channel sets of the paper's §3.4: each sensor's axes in every combination, and every combination of
    whole sensors. With many sensors: each alone, each site, and all."""
    sensors = list(_sensors(recipe).values())
    if len(sensors) > _MOST_COMBINED_SENSORS:
        sites = dict.fromkeys(channel.site for channel in recipe.channels)
        sets = [
            *sensors,
            *([c.name for c in recipe.channels if c.site == site] for site in sites),
            recipe.names,
        ]
    else:
        sets = [list(axes) for names in sensors if len(names) <= 3 for axes in _subsets(names)]
        sets += [[name for names in chosen for name in names] for chosen in _subsets(sensors)]
    return list(dict.fromkeys(map(tuple, sets)))


def channel_label(recipe: Recipe, names: Sequence[str]) -> str:
    """Short, as in `total_acc + body_gyro_xz`."""
    parts = []
    for sensor, own in _sensors(recipe).items():
        chosen = [channel for channel in recipe.channels if channel.name in own and channel.name in names]
        if len(chosen) == len(own):
            parts.append(sensor)
        elif len(chosen) > 1 and all(channel.axis for channel in chosen):
            parts.append(f"{sensor}_{''.join(channel.axis for channel in chosen)}")
        else:
            parts += [channel.name for channel in chosen]
    return (
        f"all {len(names)} channels"
        if len(names) == len(recipe.names) and len(parts) > 3
        else " + ".join(parts)
    )


def fold_of(windows: Windows, fold: int, folds: int) -> Windows:
    """The training and validation people, dealt into `folds` in turn; those of `fold` now validate.

    The test people stay where they are.
    """
    pool = windows.split != _TEST
    people = np.unique(windows.subject[pool])
    if folds > len(people):
        raise HarError(
            f"--folds {folds} needs as many people outside the test split, and there are {len(people)}. "
            "Give fewer folds."
        )
    split = np.where(pool, np.where(np.isin(windows.subject, people[fold::folds]), _VAL, _TRAIN), _TEST)
    missing = np.setdiff1d(windows.y[pool], windows.y[split == _TRAIN])
    if len(missing):
        raise HarError(
            f"Fold {fold + 1} of {folds} would hold every window of {windows.classes[missing[0]]!r}, "
            "leaving none to train on. Give another number of folds, or leave --folds out."
        )
    return replace(windows, split=split.astype(np.int8))
