"""The two filters of preprocessing: anti-aliasing, and gravity separation (TinyKAN-HAR §3.2.3)."""

import math

import numpy as np

from har_cli.recipe import Recipe


def anti_alias_taps(ratio: float) -> np.ndarray:
    """A symmetric low-pass to go before the rate falls by `ratio`.

    It is flat to 0.7 of the new Nyquist frequency, and 60 dB down from that frequency on.
    """
    half = math.ceil(12.5 * ratio)
    taps = np.sinc(0.85 / ratio * np.arange(-half, half + 1)) * np.kaiser(2 * half + 1, 5.8)
    return taps / taps.sum()


def smooth(signal: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """`signal` [time] through symmetric `taps`, with no delay."""
    return np.convolve(np.pad(signal, len(taps) // 2, mode="reflect", reflect_type="odd"), taps, "valid")


def gravity(samples: np.ndarray, rate_hz: float, cutoff_hz: float) -> np.ndarray:
    """The slow part of `samples` [time]: a causal second-order Butterworth, started at rest.

    It is the sum of two conjugate one-pole filters, whose recursion unrolls by doubling. scipy.signal gives
    the same, and takes a second to import.
    """
    warped = math.tan(math.pi * cutoff_hz / rate_hz)
    root = warped * (-1 + 1j) / math.sqrt(2)
    change = samples - np.float64(samples[0])
    state = (change + np.append(0, change[:-1])) * (-1j * math.sqrt(2) * warped / (1 - root))
    pole, reach = (1 + root) / (1 - root), 1
    while reach < len(state) and abs(pole) > 1e-17:
        state[reach:] += pole * state[:-reach]
        pole, reach = pole * pole, 2 * reach
    return samples[0] + state.real


def derive(samples: np.ndarray, recipe: Recipe) -> np.ndarray:
    """One unbroken stretch, from [time, `recipe.sensor_channels`] to [time, `recipe.channels`]."""
    if not any(channel.part for channel in recipe.channels):
        return samples
    assert recipe.gravity_hz is not None
    sources = [channel.name for channel in recipe.sensor_channels]
    result = samples[:, [sources.index(channel.measured.name) for channel in recipe.channels]]
    for index, channel in enumerate(recipe.channels):
        if channel.part:
            slow = gravity(result[:, index], recipe.rate_hz, recipe.gravity_hz)
            result[:, index] = slow if channel.part == "gravity" else result[:, index] - slow
    return result
