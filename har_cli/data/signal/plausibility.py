"""What a model's training signals were like, so that another unit can be told from another activity."""

from collections.abc import Mapping

import numpy as np

from har_cli.data.signal.gravity import is_accelerometer, sensor_groups, unit_with_gravity_at
from har_cli.errors import HarError
from har_cli.recipe import Channel, Recipe, Signal

_PERCENTILES = (1, 10, 50, 90, 99, 100)
_MOST_WINDOWS = 4000
_MOVING = 0.05  # of an accelerometer's level: below it, noise and bias outweigh motion


def _measures(x: np.ndarray, recipe: Recipe) -> dict[str, dict[str, np.ndarray]]:
    """For each sensor and window: its `level` (RMS), `steady` part (mean) and `motion` (the rest)."""
    x = x[:: len(x) // _MOST_WINDOWS + 1]
    mean, variance = x.mean(axis=1, dtype=np.float64), x.var(axis=1, dtype=np.float64)
    groups, result = sensor_groups(recipe), {}
    for name, columns in groups.items():
        steady, motion = np.linalg.norm(mean[:, columns], axis=1), np.sqrt(variance[:, columns].sum(axis=1))
        result[name] = {"level": np.hypot(steady, motion), "steady": steady, "motion": motion}
    # A body that accelerates also turns, so their ratio shows a gyroscope's unit in gentle motion too.
    first = {name: recipe.channels[columns[0]] for name, columns in groups.items()}
    for name, gyroscope in first.items():
        beside = [
            result[other]
            for other, c in first.items()
            if c.quantity == "acceleration" and c.site == gyroscope.site and c.part != "gravity"
        ]
        if gyroscope.quantity == "angular_rate" and beside:
            motion = beside[0]["motion"]
            moving, still = motion > _MOVING * beside[0]["level"], motion <= _MOVING * beside[0]["level"]
            result[name]["per_motion"] = result[name]["motion"][moving] / motion[moving]
            result[name]["at_rest"] = result[name]["motion"][still]
    return result


def describe(x: np.ndarray, recipe: Recipe) -> Signal:
    """Percentiles of each sensor's measures over windows `x` [window, time, channel], as JSON values."""
    return {
        name: {
            kind: [float(f"{value:.4g}") for value in np.percentile(values, _PERCENTILES)]
            for kind, values in measures.items()
            if len(values)
        }
        for name, measures in _measures(x, recipe).items()
    }


_Seen = Mapping[str, np.ndarray]
_Trained = Mapping[str, Mapping[int, float]]  # by measure, then percentile


def _has_gravity(trained: _Trained) -> bool:
    return min(trained["steady"][50], trained["level"][1]) > 0.35 * trained["level"][50] > 0


def _gravity_objection(seen: _Seen, trained: _Trained) -> str | None:
    level, steady = np.median(seen["level"]), np.median(seen["steady"])
    if _has_gravity(trained):
        if steady < min(0.3 * level, 0.5 * trained["steady"][1]) and level > 0:
            return "has no gravity in it, and the model was trained with gravity"
    elif steady > max(0.6 * level, 3 * trained["steady"][99], 0.1 * trained["level"][99]):
        return "has a steady part, like gravity, that the model's training data did not have"
    return None


def _size_objection(seen: _Seen, trained: _Trained, channel: Channel, stated: bool) -> str | None:
    """What says that a sensor is in another unit. A `stated` unit is doubted only on gross evidence."""
    typical, high = np.percentile(seen["level"], [50, 90])
    usual, most = trained["level"][50], trained["level"][100]
    # Gravity is a ruler: whatever the activity, the level stays near 1 g, and never far below it.
    ruler = channel.axis and channel.quantity in ("acceleration", "other") and _has_gravity(trained)
    ruler = ruler and channel.part != "horizontal"
    too_steady = np.median(seen["steady"]) > 2.5 * trained["steady"][99]
    if ruler and (typical < 0.4 * trained["level"][1] or too_steady):
        return f"is about {typical:.3g} in size, and in the model's training data it is about {usual:.3g}"
    if most > 0 and (typical > 3 * most or (high > 5 * most and not ruler)):
        return f"reaches about {high:.3g}, and the model's training data stays under {most:.3g}"
    if stated:
        return None
    if len(seen.get("per_motion", ())) >= 3 and (known := trained.get("per_motion")):
        ratio = np.median(seen["per_motion"])
        if ratio > max(2 * known[99], 10 * known[50]) or 0 < ratio < min(known[1] / 2, known[50] / 15):
            return (
                f"is {ratio / known[50]:.2g} times as large as in the training data, for the same "
                "acceleration"
            )
    elif len(seen.get("at_rest", ())) >= 3 and (known := trained.get("at_rest")):
        turning = np.median(seen["at_rest"])
        if turning > 3 * known[99] > 0:
            return (
                f"is about {turning:.3g} at rest, and in the model's training data it stays under "
                f"{known[99]:.3g}"
            )
    return None


def check(x: np.ndarray, recipe: Recipe, signal: Signal, name: str, sources: Mapping[str, Channel]) -> None:
    """Refuse windows `x` of recording `name` if a sensor is plainly not in the unit that `signal` describes.

    `sources` has the recording's own channel for each of the recipe's sensor channels.
    """
    measures, groups = _measures(x, recipe), sensor_groups(recipe)
    # An accelerometer's fault would also put its gyroscope's ratio out, and is the one to name.
    first = {group: recipe.channels[columns[0]] for group, columns in groups.items()}
    for group, channel in sorted(first.items(), key=lambda item: item[1].quantity != "acceleration"):
        source = sources[channel.measured.name]
        sensor, seen = source.sensor if source.axis and source.sensor else source.name, measures[group]
        trained = {kind: dict(zip(_PERCENTILES, v, strict=True)) for kind, v in signal[group].items()}
        accelerometer = is_accelerometer(channel, groups[group])
        usual = {"g": "m/s2", "rad/s": "deg/s"}.get(channel.unit, "UNIT")
        if accelerometer and channel.unit == "g" and _has_gravity(trained):
            usual = unit_with_gravity_at(np.median(seen["level"]) or 1)
        give = f"Give its unit, as in --units {sensor}={usual}"
        if accelerometer and (objection := _gravity_objection(seen, trained)):
            remedy = "Record the same kind of acceleration as for training, or choose it with --map"
        elif objection := _size_objection(seen, trained, channel, bool(source.unit and channel.unit)):
            if not channel.unit:
                remedy = (
                    "It seems to be in another unit, and the model's unit is not known. Preprocess the "
                    "training data with --units, and train again"
                )
            elif source.unit:
                remedy = (
                    f"It seems to be in another unit, not the {source.unit} that it was read as. Give the "
                    "true unit with --units, or give --no-unit-check if the motion really is so unlike"
                )
            else:
                remedy = f"It seems to be in another unit than {channel.unit}. {give}"
        elif accelerometer and channel.unit and not source.unit and not _has_gravity(trained):
            objection = "has no unit. It has no gravity in it either, so g cannot be told from m/s²"
            remedy = give
        else:
            continue
        raise HarError(f"{name}: {sensor} {objection}. {remedy}.")
