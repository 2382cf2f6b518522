"""What the int16 counts of each sensor channel mean."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from har_cli.axes import rearrangement, triads_in
from har_cli.errors import HarError
from har_cli.feedback import log
from har_cli.operators.base import saturate
from har_cli.program.input_scale import read_scale
from har_cli.recipe import Channel, Recipe, channel_indices

# The ranges that wearable sensors are usually set to.
FULL_SCALE = {"g": 8.0, "rad/s": math.radians(2000), "uT": 1600.0}
ONE_COUNT = {unit: full_scale / 32768 for unit, full_scale in FULL_SCALE.items()}
_NOTABLE_CLIPPING = 0.01
_HEADROOM = 4
_FAR_FROM_ZERO = 4  # times its own range: such a channel is counted from its middle
_DRIFT = 1 / 16  # of that middle stays in range, as air pressure must in other weather


class Units(NamedTuple):
    """For each channel, physical value = zero + scale × count."""

    scale: np.ndarray
    zero: np.ndarray

    def of_window(self, recipe: Recipe) -> "Units":
        """From those of the recipe's sensor channels, those of a window's channels."""
        return Units(self.scale[sources(recipe)], self.zero[sources(recipe)])

    def turned(self, axes: str, channels: Sequence[Channel]) -> "Units":
        """Those of the counts of these channels, after `--axes`."""
        sources, signs = rearrangement(axes, channels)
        return Units(self.scale[sources], self.zero[sources] * signs + 0.0)  # which is never -0.0

    def real_counts(self, x: np.ndarray) -> np.ndarray:
        return (x - self.zero) / self.scale

    def counts(self, x: np.ndarray) -> np.ndarray:
        """Physical values as a sensor reports them: rounded, and saturated at full scale."""
        return saturate(np.rint(self.real_counts(x)), np.int16)


def sources(recipe: Recipe) -> list[int]:
    """For each of the recipe's channels, the sensor channel that it is, or is made from."""
    sensor = [channel.name for channel in recipe.sensor_channels]
    return [sensor.index(channel.measured.name) for channel in recipe.channels]


def _guess(channel: Channel, low: float, high: float) -> tuple[float, float]:
    """The scale and zero of a channel whose training values lie between `low` and `high`."""
    zero, middle = 0.0, (low + high) / 2
    if low == high:  # stuck, so a model measures it against at least 1
        low, high = -max(abs(middle), 1), max(abs(middle), 1)
    if channel.quantity == "other" and abs(middle) > _FAR_FROM_ZERO * (high - low):
        zero = float(f"{middle:.4g}")
    full_scale = max(_HEADROOM * max(high - zero, zero - low), _DRIFT * abs(zero))
    return 2.0 ** math.ceil(math.log2(full_scale)) / 32768, zero


def _warn_of_saturation(recipe: Recipe, x: np.ndarray, units: Units) -> None:
    full_scale = 32768 * units.scale
    clipped = ((x < units.zero - full_scale) | (x > units.zero + full_scale)).mean(axis=(0, 1))
    for channel, share, limit in zip(recipe.channels, clipped, full_scale, strict=True):
        if share > _NOTABLE_CLIPPING:
            message = (
                "%.0f%% of %s lies beyond the sensor's range of ±%.4g %s, and saturates. If your sensor has "
                "a wider range, give it with --input-scale."
            )
            log.warning(message, 100 * share, channel.name, limit, channel.unit)


def input_units(recipe: Recipe, x: np.ndarray, chosen: Mapping[str, float | str]) -> Units:
    """For each sensor channel: the scale `chosen` by channel or sensor group, else a real sensor's.

    Only a channel of unknown unit has no real sensor to follow. Its full scale is a power of two that
    leaves at least four times the reach of the training windows `x`.
    """
    channels = recipe.sensor_channels
    given = {
        index: read_scale(name, value, channels[index])
        for name, value in chosen.items()
        for index in channel_indices(channels, [name])
    }
    # A channel that was split into gravity and body reaches at most the sum of the two.
    low, high = (np.bincount(sources(recipe), end) for end in (x.min(axis=(0, 1)), x.max(axis=(0, 1))))
    units, guessed = Units(*np.zeros((2, len(low)))), []
    for index, channel in enumerate(channels):
        if index in given:
            units.scale[index] = given[index]
        elif channel.unit in FULL_SCALE:
            units.scale[index] = ONE_COUNT[channel.unit]
        else:
            units.scale[index], units.zero[index] = _guess(channel, low[index], high[index])
            guessed.append(channel.name)
    for triad in triads_in(channels) if recipe.any_mounting else ():
        if given.keys() & set(triad) and np.ptp(units.scale[triad]):
            raise HarError(
                f"--mounting any mixes the axes of {channels[triad[0]].sensor}, so they need one scale. "
                "Give --input-scale for the whole sensor."
            )
        units.scale[triad] = units.scale[triad].max()
    if guessed:
        log.info(
            "No sensor range is known for %s, so the program allows for at least four times the largest "
            "training value. Give your sensor's scale with --input-scale.",
            ", ".join(guessed),
        )
    _warn_of_saturation(recipe, x, units.of_window(recipe))
    return units
