"""How much one int16 count of each sensor channel is worth."""

import math
from collections.abc import Mapping

import numpy as np

from har_cli.data.recipe import Recipe
from har_cli.errors import HarError
from har_cli.feedback import log
from har_cli.program.stream import sources

# The ranges that wearable sensors are usually set to.
FULL_SCALE = {"g": 8.0, "rad/s": math.radians(2000), "uT": 1600.0}
_HEADROOM = 4


def input_scales(recipe: Recipe, x: np.ndarray, chosen: Mapping[str, float]) -> tuple[float, ...]:
    """Units a count for each sensor channel: `chosen` by channel or sensor group, else a real sensor's.

    Only a channel of unknown unit has no real sensor to follow. Its full scale is the power of two that
    leaves at least four times the largest value in the training windows `x`.
    """
    sensor = recipe.model_copy(update={"channels": recipe.sensor_channels})
    given = {index: scale for name, scale in chosen.items() for index in sensor.indices([name])}
    # A channel that was split into gravity and body reaches at most the sum of the two.
    largest = np.bincount(sources(recipe), np.maximum(x.max(axis=(0, 1)), -x.min(axis=(0, 1))))
    scales, guessed = [], []
    for index, channel in enumerate(sensor.channels):
        if index in given:
            if not 0 < given[index] < math.inf:
                raise HarError(f"--input-scale for {channel.name} must be above zero: it is units a count.")
            scales.append(given[index])
        elif channel.unit in FULL_SCALE:
            scales.append(FULL_SCALE[channel.unit] / 32768)
        else:
            scales.append(2.0 ** math.ceil(math.log2(_HEADROOM * (largest[index] or 1))) / 32768)
            guessed.append(channel.name)
    if guessed:
        log.info(
            "No sensor range is known for %s, so full scale is at least four times the training data's. "
            "--input-scale sets your sensor's.",
            ", ".join(guessed),
        )
    return tuple(scales)
