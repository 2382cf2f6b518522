"""The two filters of preprocessing: anti-aliasing, and gravity separation (TinyKAN-HAR §3.2.3)."""

import math
from functools import lru_cache

import numpy as np

from har_cli.invariants import invariants
from har_cli.recipe import Recipe


@lru_cache(maxsize=64)
def _low_pass(ratio: float) -> np.ndarray:
    from scipy.signal import firwin

    return firwin(2 * math.ceil(12.5 * ratio) + 1, 0.85 / ratio, window=("kaiser", 5.8))


def anti_aliased(signal: np.ndarray, ratio: float) -> np.ndarray:
    """`signal` [time] through a low-pass with no delay, before its rate falls by `ratio`.

    It is flat to 0.7 of the new Nyquist frequency, and 60 dB down from that frequency on.
    """
    taps = _low_pass(round(ratio, 3))
    return np.convolve(np.pad(signal, len(taps) // 2, mode="reflect", reflect_type="odd"), taps, "valid")


class GravitySplitter:
    """A causal second-order Butterworth low-pass, which starts at rest and goes on from call to call."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._state: np.ndarray | None = None

    def push(self, samples: np.ndarray) -> np.ndarray:
        """From [time, `recipe.sensor_channels`] to [time, `recipe.channels`]."""
        recipe = self._recipe
        if not (parted := [index for index, channel in enumerate(recipe.channels) if channel.part]):
            return samples
        from scipy.signal import butter, sosfilt, sosfilt_zi

        sources = [channel.name for channel in recipe.sensor_channels]
        result = samples[:, [sources.index(channel.measured.name) for channel in recipe.channels]]
        sections, whole = butter(2, recipe.gravity_hz, fs=recipe.rate_hz, output="sos"), result[:, parted]
        if self._state is None:
            self._state = sosfilt_zi(sections)[..., None] * whole[0]
        slow, self._state = sosfilt(sections, whole, axis=0, zi=self._state)
        if recipe.any_mounting:
            result[:, parted] = slow
            return invariants(samples, result, recipe.sensor_channels)
        result[:, parted] = np.where(
            [recipe.channels[i].part == "gravity" for i in parted], slow, whole - slow
        )
        return result


def derive(samples: np.ndarray, recipe: Recipe) -> np.ndarray:
    """One whole stretch, from [time, `recipe.sensor_channels`] to [time, `recipe.channels`]."""
    return GravitySplitter(recipe).push(samples)
