"""The usual time and frequency features of a window (TinyKAN-HAR §4.1.1).

Sizes are logarithms, so that a distance tells two quiet activities apart as well as two lively ones.
"""

from collections import defaultdict

import numpy as np

from har_cli.recipe import Recipe

_BANDS = 8  # of the spectrum, each wider than the one before by a constant factor
_BATCH_VALUES = 1 << 17  # input values handled at once: small enough to stay in the cache
_TINY = np.float32(1e-12)


def _triads(recipe: Recipe) -> np.ndarray:
    """The channels of each three-axis sensor: [sensor, axis]."""
    axes: dict[tuple[str, str], list[int]] = defaultdict(list)
    for index, channel in enumerate(recipe.channels):
        if channel.axis:
            axes[channel.site, channel.sensor].append(index)
    return np.array([found for found in axes.values() if len(found) == 3], np.intp).reshape(-1, 3)


def _log(x: np.ndarray) -> np.ndarray:
    return np.log(x + _TINY)


def _in_time(x: np.ndarray, motion: np.ndarray, z: np.ndarray, spread: np.ndarray) -> list[np.ndarray]:
    time = x.shape[-1]
    low, first, median, third, high = (np.sort(x)[..., np.arange(5) * (time - 1) // 4]).transpose(2, 0, 1)
    square = z * z
    return [
        x.mean(axis=-1),
        low,
        median,
        high,
        _log(np.square(x).mean(axis=-1)) / 2,  # root mean square
        _log(spread),
        _log(np.abs(motion).mean(axis=-1)),
        _log(third - first + spread / 100),
        _log(np.abs(np.diff(x)).sum(axis=-1) / time),  # jerk
        np.arcsinh((square * z).mean(axis=-1)),  # skewness
        np.log1p((square * square).mean(axis=-1)),  # kurtosis
        np.diff(motion > 0).sum(axis=-1) / time,  # crossings of the mean
    ]


def _in_frequency(z: np.ndarray) -> list[np.ndarray]:
    """Of each bin's share of the power. Frequencies are fractions of the highest."""
    from scipy.fft import rfft

    spectrum = rfft(z, max(z.shape[-1], 2))[..., 1:]
    power = spectrum.real**2 + spectrum.imag**2
    share = power / (power.sum(axis=-1, keepdims=True) + _TINY)
    bins = share.shape[-1]
    frequency = np.arange(1, bins + 1, dtype=np.float32) / bins
    firsts = np.unique(np.geomspace(1, bins + 1, _BANDS, endpoint=False).round().clip(max=bins)) - 1
    return [
        np.log(frequency[share.argmax(axis=-1)]),  # dominant frequency
        share.max(axis=-1),
        (share * frequency).sum(axis=-1),  # centroid
        -(share * _log(share)).sum(axis=-1),  # entropy
        *np.sqrt(np.add.reduceat(share, firsts.astype(np.intp), axis=-1)).transpose(2, 0, 1),
    ]


def _features(windows: np.ndarray, triads: np.ndarray) -> np.ndarray:
    x = np.ascontiguousarray(windows.transpose(0, 2, 1), np.float32)
    x = np.concatenate([x, np.sqrt(np.square(x[:, triads]).sum(axis=2))], axis=1)  # each sensor's magnitude
    motion = x - x.mean(axis=-1, keepdims=True, dtype=np.float64).astype(np.float32)
    spread = np.sqrt(np.square(motion).mean(axis=-1))
    z = motion / (spread[..., None] + _TINY)
    areas = _log(np.abs(motion[:, triads]).mean(axis=-1).sum(axis=-1))  # signal magnitude area
    correlations = (z[:, triads.ravel()] * z[:, np.roll(triads, 1, axis=1).ravel()]).mean(axis=-1)
    parts = [*_in_time(x, motion, z, spread), *_in_frequency(z), areas, correlations]
    return np.concatenate(parts, axis=1, dtype=np.float32)


def features(x: np.ndarray, recipe: Recipe) -> np.ndarray:
    """Windows [window, time, channel] to float32 [window, feature]."""
    triads, batch = _triads(recipe), max(1, _BATCH_VALUES // x[0].size)
    return np.concatenate([_features(x[first : first + batch], triads) for first in range(0, len(x), batch)])
