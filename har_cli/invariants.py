"""Inputs that are the same however a sensor is turned or mirrored, for `train --mounting any`.

At each sample, three directions follow the wearer and not the sensor. `up` is that of the low-passed
acceleration, `forward` that of the acceleration's horizontal part, and `side` is square to both. A mirror
reverses a turn about `up` or `forward`, so those two lose their signs. A turn about `side` keeps its sign.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from har_cli.axes import AXIAL, sensors_in, triads_in
from har_cli.errors import HarError
from har_cli.recipe import Channel, Part, Recipe

GRAVITY_HZ = 1.0  # `up` must follow an arm, so this is quicker than the usual 0.3
# What takes the place of each axis.
_OF_ACCELERATION: dict[str, Part] = {"x": "vertical", "y": "horizontal", "z": "size"}
_OF_ROTATION: dict[str, Part] = {"x": "yaw", "y": "roll", "z": "pitch"}


def invariant_channel(channel: Channel) -> Channel:
    """The one that takes this channel's place. It has the same unit, and is made from all three axes."""
    if not channel.axis:
        return channel
    part = (_OF_ROTATION if channel.quantity in AXIAL else _OF_ACCELERATION)[channel.axis]
    name = f"{channel.sensor or channel.quantity}_{part}"
    return channel.model_copy(
        update={"name": name, "sensor": channel.sensor and name, "part": part, "source": channel.name}
    )


def sites_of(channels: Sequence[Channel]) -> list[list[list[int]]]:
    """For each site, the places of x, y and z of each of its sensors, with the accelerometer first."""
    sites = defaultdict(list)
    for triad in sorted(triads_in(channels), key=lambda triad: channels[triad[0]].quantity in AXIAL):
        sites[channels[triad[0]].site].append(triad)
    return list(sites.values())


def invariant_recipe(recipe: Recipe) -> Recipe:
    channels = recipe.channels
    if recipe.gravity_hz:
        raise HarError("--mounting any finds gravity by itself. Preprocess again without --gravity.")
    kinds = [[channels[x].quantity for x, _, _ in site] for site in sites_of(channels)]
    is_whole = all(len(sensor) == 3 for sensor in sensors_in(channels))
    if not kinds or not is_whole or any(k[0] != "acceleration" or set(k[1:]) - set(AXIAL) for k in kinds):
        raise HarError(
            "--mounting any needs one accelerometer at each site, and all three axes of every sensor. The "
            f"channels are {', '.join(recipe.names)}. Choose others with --channels, or give the "
            "accelerometer's unit with `har preprocess --units`."
        )
    cutoff_hz = min(GRAVITY_HZ, recipe.rate_hz / 8)
    return recipe.model_copy(
        update={"channels": tuple(map(invariant_channel, channels)), "gravity_hz": cutoff_hz}
    )


def _direction(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)


def invariants(samples: np.ndarray, low_passed: np.ndarray, channels: Sequence[Channel]) -> np.ndarray:
    """From [time, sensor channel], as it is and through the gravity filter, to [time, channel]."""
    result = samples.copy()
    for accelerometer, *others in sites_of(channels):
        acceleration, up = samples[:, accelerometer], _direction(low_passed[:, accelerometer])
        across = np.cross(up, acceleration)
        side = _direction(across)
        sizes = [np.linalg.norm(vectors, axis=1) for vectors in (across, acceleration)]
        result[:, accelerometer] = np.column_stack([(acceleration * up).sum(axis=1), *sizes])
        for triad in others:
            yaw, roll, pitch = (
                (samples[:, triad] * axis).sum(axis=1) for axis in (up, np.cross(side, up), side)
            )
            result[:, triad] = np.column_stack([np.abs(yaw), np.abs(roll), pitch])
    return result
