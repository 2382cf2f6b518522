"""What the int16 counts of each sensor channel mean."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from har_cli.errors import HarError
from har_cli.feedback import log
from har_cli.program.arithmetic import saturate
from har_cli.program.stream import sources
from har_cli.recipe import Channel, Recipe

# The ranges that wearable sensors are usually set to.
FULL_SCALE = {"g": 8.0, "rad/s": math.radians(2000), "uT": 1600.0}
ONE_COUNT = {unit: full_scale / 32768 for unit, full_scale in FULL_SCALE.items()}
_HEADROOM = 4
_FAR_FROM_ZERO = 4  # times its own range: such a channel is counted from its middle
_DRIFT = 1 / 16  # of that middle stays in range, as air pressure must in other weather


class Units(NamedTuple):
    """For each channel, physical value = zero + scale × count."""

    scale: np.ndarray
    zero: np.ndarray

    def real_counts(self, x: np.ndarray) -> np.ndarray:
        return (x - self.zero) / self.scale

    def counts(self, x: np.ndarray) -> np.ndarray:
        """Physical values as a sensor reports them: rounded, and saturated at full scale."""
        return saturate(np.rint(self.real_counts(x)), np.int16)


def _guess(channel: Channel, low: float, high: float) -> tuple[float, float]:
    """The scale and zero of a channel whose training values lie between `low` and `high`."""
    zero, middle = 0.0, (low + high) / 2
    if low == high:  # stuck, so a model measures it against at least 1
        low, high = -max(abs(middle), 1), max(abs(middle), 1)
    if channel.quantity == "other" and abs(middle) > _FAR_FROM_ZERO * (high - low):
        zero = float(f"{middle:.4g}")
    full_scale = max(_HEADROOM * max(high - zero, zero - low), _DRIFT * abs(zero))
    return 2.0 ** math.ceil(math.log2(full_scale)) / 32768, zero


def input_units(recipe: Recipe, x: np.ndarray, chosen: Mapping[str, float]) -> Units:
    """For each sensor channel: the scale `chosen` by channel or sensor group, else a real sensor's.

    Only a channel of unknown unit has no real sensor to follow. Its full scale is a power of two that
    leaves at least four times the reach of the training windows `x`.
    """
    sensor = recipe.model_copy(update={"channels": recipe.sensor_channels})
    given = {index: scale for name, scale in chosen.items() for index in sensor.indices([name])}
    # A channel that was split into gravity and body reaches at most the sum of the two.
    low, high = (np.bincount(sources(recipe), end) for end in (x.min(axis=(0, 1)), x.max(axis=(0, 1))))
    units, guessed = Units(*np.zeros((2, len(low)))), []
    for index, channel in enumerate(sensor.channels):
        if index in given:
            if not 0 < given[index] < math.inf:
                raise HarError(f"--input-scale for {channel.name} must be above zero: it is units a count.")
            units.scale[index] = given[index]
        elif channel.unit in FULL_SCALE:
            units.scale[index] = ONE_COUNT[channel.unit]
        else:
            units.scale[index], units.zero[index] = _guess(channel, low[index], high[index])
            guessed.append(channel.name)
    if guessed:
        log.info(
            "No sensor range is known for %s, so full scale is at least four times the training data's. "
            "--input-scale sets your sensor's.",
            ", ".join(guessed),
        )
    return units
