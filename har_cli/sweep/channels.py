"""The sets of channels that a channel study tries, and their names."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

from har_cli.recipe import Recipe

_MOST_COMBINED_SENSORS = 4  # with more, every combination would be thousands of trials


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
    for sensor, members in _sensors(recipe).items():
        chosen = [c for c in recipe.channels if c.name in members and c.name in names]
        if len(chosen) == len(members):
            parts.append(sensor)
        elif len(chosen) > 1 and all(channel.axis for channel in chosen):
            parts.append(f"{sensor}_{''.join(channel.axis for channel in chosen)}")
        else:
            parts += [channel.name for channel in chosen]
    if len(names) == len(recipe.names) and len(parts) > 3:
        return f"all {len(names)} channels"
    return " + ".join(parts)
