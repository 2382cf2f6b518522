"""What a model's training signals were like, so that data in another unit can be told from another activity."""

from collections import defaultdict
from typing import Any

import numpy as np

from har_cli.data.recipe import Recipe

_PERCENTILES = (1, 10, 50, 90, 99, 100)
_MOST_WINDOWS = 4000
_MOVING = 0.05  # of an accelerometer's level: below it, noise and bias outweigh motion


def _groups(recipe: Recipe) -> dict[str, list[int]]:
    """A sensor's axes are judged together, because turning the sensor moves signal between them."""
    groups = defaultdict(list)
    for index, channel in enumerate(recipe.channels):
        groups[channel.sensor if channel.axis and channel.sensor else channel.name].append(index)
    return groups


def _measures(x: np.ndarray, recipe: Recipe) -> dict[str, dict[str, np.ndarray]]:
    """For each sensor, one figure a window: its `level` (RMS), `steady` part (mean) and `motion` (the rest)."""
    x = x[:: len(x) // _MOST_WINDOWS + 1]
    mean, variance = x.mean(axis=1, dtype=np.float64), x.var(axis=1, dtype=np.float64)
    groups, result = _groups(recipe), {}
    for name, own in groups.items():
        steady, motion = np.linalg.norm(mean[:, own], axis=1), np.sqrt(variance[:, own].sum(axis=1))
        result[name] = {"level": np.hypot(steady, motion), "steady": steady, "motion": motion}
    # A body that accelerates also turns, so their ratio shows a gyroscope's unit in gentle motion too.
    first = {name: recipe.channels[own[0]] for name, own in groups.items()}
    for name, gyroscope in first.items():
        beside = [
            result[other]
            for other, c in first.items()
            if c.quantity == "acceleration" and c.site == gyroscope.site and c.part != "gravity"
        ]
        if gyroscope.quantity == "angular_rate" and beside:
            moving = beside[0]["motion"] > _MOVING * beside[0]["level"]
            result[name]["per_motion"] = result[name]["motion"][moving] / beside[0]["motion"][moving]
    return result


def describe(x: np.ndarray, recipe: Recipe) -> dict[str, Any]:
    """Percentiles of each sensor's measures over windows `x` [window, time, channel], as JSON values."""
    return {
        name: {
            kind: [float(f"{value:.4g}") for value in np.percentile(values, _PERCENTILES)]
            for kind, values in measures.items()
            if len(values)
        }
        for name, measures in _measures(x, recipe).items()
    }
