"""What a model's training signals were like, so that data in another unit can be told from another activity."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from har_cli.data.align import Stretch
from har_cli.data.recipe import Channel, Recipe
from har_cli.errors import HarError

_PERCENTILES = (1, 10, 50, 90, 99, 100)
_MOST_WINDOWS = 4000
_MOVING = 0.05  # of an accelerometer's level: below it, noise and bias outweigh motion


def _groups(recipe: Recipe) -> dict[str, list[int]]:
    """A sensor's axes are judged together, because turning the sensor moves signal between them."""
    groups = defaultdict(list)
    for index, channel in enumerate(recipe.channels):
        groups[(channel.sensor or "xyz") if channel.axis else channel.name].append(index)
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


def _mostly_gravity(measures: Mapping[str, np.ndarray]) -> bool:
    return bool(np.median(measures["steady"]) > 0.6 * np.median(measures["level"]))


def _objection(
    seen: Mapping[str, np.ndarray], trained: Mapping[str, Sequence[float]], channel: Channel
) -> str | None:
    """What is plainly wrong with one sensor's windows, if anything is."""
    level, steady = (dict(zip(_PERCENTILES, trained[kind], strict=True)) for kind in ("level", "steady"))
    typical, high = np.percentile(seen["level"], [50, 90])
    if channel.quantity == "acceleration" and channel.axis:
        # Gravity is a ruler: whatever the activity, the level stays near 1 g, and never far below it.
        if steady[10] > 0.5 * level[50] > 0 and level[10] > 0.7 * level[50] and level[90] < 4 * level[10]:
            if np.median(seen["steady"]) < 0.3 * typical:
                return "has no gravity in it, and the model was trained with gravity"
            if typical < 0.4 * level[1] or np.median(seen["steady"]) > 2.5 * steady[99]:
                return f"is about {typical:.3g} in size, where the model's training data is about {level[50]:.3g}"
        elif (
            _mostly_gravity(seen) and np.median(seen["steady"]) > 3 * steady[99] and typical > 0.1 * level[99]
        ):
            return "has a steady part, like gravity, that the model's training data did not have"
    if level[100] > 0 and (typical > 3 * level[100] or high > 5 * level[100]):
        return f"reaches about {high:.3g}, where the model's training data stays under {level[100]:.3g}"
    if len(seen.get("per_motion", ())) >= 3 and "per_motion" in trained:
        usual, ratio = (
            dict(zip(_PERCENTILES, trained["per_motion"], strict=True)),
            np.median(seen["per_motion"]),
        )
        if ratio > max(4 * usual[99], 15 * usual[50]) or 0 < ratio < min(usual[1] / 4, usual[50] / 25):
            return f"is {ratio / usual[50]:.2g} times as large, beside its acceleration, as in the model's training data"
    return None


def check(
    x: np.ndarray, recipe: Recipe, signal: Mapping[str, Any], name: str, sources: Mapping[str, Channel]
) -> None:
    """Refuse windows `x` of recording `name` if a sensor is plainly not in the unit that `signal` describes.

    `sources` has the recording's own channel for each of the recipe's sensor channels.
    """
    measures, groups = _measures(x, recipe), _groups(recipe)
    for group in sorted(groups, key=lambda group: recipe.channels[groups[group][0]].part == "body"):
        channel = recipe.channels[groups[group][0]]
        if not (objection := _objection(measures[group], signal[group], channel)):
            continue
        own = sources[channel.measured.name]
        sensor = own.sensor if own.axis and own.sensor else own.name
        if "gravity" in objection:
            remedy = "Record the same kind of acceleration as for training, or choose it with --map."
        elif channel.unit:
            usual = {"g": "m/s2", "rad/s": "deg/s"}.get(channel.unit, "UNIT") if not own.unit else "UNIT"
            said = (
                f", not the {own.unit} that it was read as"
                if own.unit
                else f" than the model's {channel.unit}"
            )
            remedy = f"It seems to be in another unit{said}. Give its unit, as in --units {sensor}={usual}."
        else:
            remedy = "It seems to be in another unit, and the model's is not known. Train with --units, or convert it."
        raise HarError(f"{name}: {sensor} {objection}. {remedy}")


def check_gravity(stretches: Sequence[Stretch], recipe: Recipe) -> None:
    """Refuse training recordings in which gravity is about 1 in some and 9.8 in others, or is said to be 9.8 g."""
    for own in _groups(recipe).values():
        channel = recipe.channels[own[0]]
        if channel.quantity != "acceleration" or len(own) != 3 or channel.part == "body":
            continue
        sizes: dict[float, str] = {}
        for stretch in stretches:
            samples = stretch.samples[:1000, own]
            steady = np.linalg.norm(samples.mean(axis=0))
            if steady > 0.9 * np.sqrt(np.square(samples, dtype=np.float64).sum(axis=1).mean()):
                sizes |= {
                    size: stretch.recording for size in (1 / 9.8, 1, 9.8) if 0.85 < steady / size < 1.15
                }
        sensor = channel.measured.sensor or channel.measured.name
        if channel.unit == "g" and 9.8 in sizes:
            raise HarError(
                f"{sizes[9.8]}: {sensor} is said to be in g, but stays near 9.8, as it would in m/s². "
                f"Correct its header, or give --units {sensor}=m/s2."
            )
        if 1 in sizes and len(sizes) > 1:
            other = next(name for size, name in sizes.items() if size != 1)
            raise HarError(
                f"{sizes[1]} and {other} seem to have {sensor} in different units: gravity is 9.8 times as large in "
                "one. Put each file's unit in its header, as in `ax (m/s2)`."
            )
