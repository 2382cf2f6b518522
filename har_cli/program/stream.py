"""Stream operators: those that keep state from sample to sample, or from window to window."""

import math
from dataclasses import dataclass

import numpy as np

from har_cli.program.arithmetic import saturate
from har_cli.recipe import Recipe

STATE_BITS = 13  # fraction bits of the filter's state; int32 then has room for eight times full scale
COEFFICIENT_BITS = 30


@dataclass(frozen=True)
class GravityFilter:
    """The recipe's Butterworth low-pass as a state-variable filter, with coefficients in Q30.

    It has the usual biquad's response, but stays accurate in 32 bits with a cut-off far below the rate.
    """

    gain: int  # tan(π × cut-off / rate)
    damping: int  # 1 / (1 + gain × (gain + √2))
    drive: int  # gain × damping

    @classmethod
    def of(cls, cutoff_hz: float, rate_hz: float) -> "GravityFilter":
        gain = math.tan(math.pi * cutoff_hz / rate_hz)
        damping = 1 / (1 + gain * (gain + math.sqrt(2)))
        return cls(*(round(value * 2**COEFFICIENT_BITS) for value in (gain, damping, gain * damping)))

    def run(self, samples: np.ndarray) -> np.ndarray:
        """One channel's int16 counts to its gravity, starting in the steady state of the first."""
        half = 1 << (COEFFICIENT_BITS - 1)
        values = (samples.astype(np.int64) << STATE_BITS).tolist()
        band_state, low_state = 0, values[0]
        for index, value in enumerate(values):
            band = (self.damping * band_state + self.drive * (value - low_state) + half) >> COEFFICIENT_BITS
            low = low_state + ((self.gain * band + half) >> COEFFICIENT_BITS)
            band_state, low_state = 2 * band - band_state, 2 * low - low_state
            values[index] = (low + (1 << (STATE_BITS - 1))) >> STATE_BITS
        return saturate(np.array(values), np.int16)


def sources(recipe: Recipe) -> list[int]:
    """For each of the recipe's channels, the sensor channel that it is, or is made from."""
    sensor = [channel.name for channel in recipe.sensor_channels]
    return [sensor.index(channel.source or channel.name) for channel in recipe.channels]


def separate_gravity(samples: np.ndarray, recipe: Recipe, gravity: GravityFilter | None) -> np.ndarray:
    """int16 [time, sensor channel] to int16 [time, channel]."""
    source = sources(recipe)
    result = samples[:, source]
    if gravity is not None:
        parted = {source[i] for i, channel in enumerate(recipe.channels) if channel.part}
        low = {column: gravity.run(samples[:, column]) for column in parted}
        for i, channel in enumerate(recipe.channels):
            if channel.part == "gravity":
                result[:, i] = low[source[i]]
            elif channel.part == "body":
                result[:, i] = saturate(result[:, i].astype(np.int32) - low[source[i]], np.int16)
    return result


def smooth(scores: np.ndarray, windows: int) -> np.ndarray:
    """The sum of each window's scores and those of the `windows` - 1 before it."""
    total = np.cumsum(scores, axis=0, dtype=np.int64)
    total[windows:] -= total[:-windows].copy()
    return total.astype(np.int32)
