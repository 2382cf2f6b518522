"""A take is a short recording of one event: where the event lies in it, and rest to put around it."""

from collections.abc import Sequence

import numpy as np

from har_cli.axes import triads_in
from har_cli.data.recording import true_runs
from har_cli.recipe import Recipe

LONGEST = 4  # windows; a longer recording is taken to be a stream
_POSTURE_S = 1.0  # slower changes are posture, not motion
_SMOOTH_S = 0.25
_PAUSE_S = 0.3  # a shorter lull does not end an event
_EDGE = 0.3  # an event ends where motion falls to this share of its peak, above the take's quiet level
_SETTLE_S = 0.08


def motion(samples: np.ndarray, rate_hz: float) -> np.ndarray:
    """Each channel about its slow level."""
    from scipy.ndimage import uniform_filter1d

    return samples - uniform_filter1d(samples, max(round(_POSTURE_S * rate_hz), 2), axis=0, mode="nearest")


def weights(takes: Sequence[np.ndarray], recipe: Recipe) -> np.ndarray:
    """For each channel, so that every sensor's squared motion counts alike, whatever its unit."""
    power = np.mean([np.square(motion(take, recipe.rate_hz)).mean(axis=0) for take in takes], axis=0)
    for triad in triads_in(recipe.channels):
        power[triad] = power[triad].mean()
    return np.divide(1, power, out=np.zeros_like(power), where=power > 0)


def strength(samples: np.ndarray, weight: np.ndarray, rate_hz: float) -> np.ndarray:
    """The size of the motion at each sample."""
    from scipy.ndimage import uniform_filter1d

    power = np.square(motion(samples, rate_hz)) @ weight
    return np.sqrt(uniform_filter1d(power, max(round(_SMOOTH_S * rate_hz), 1), mode="nearest").clip(min=0))


def bursts(size: np.ndarray, rate_hz: float) -> list[tuple[int, int]]:
    """Where each burst of motion begins and ends in a take's `strength`, the strongest first."""
    quiet = min(np.quantile(size, 0.2), size.max() / 2)
    found: list[tuple[int, int]] = []
    for first, end in true_runs(size >= quiet + _EDGE * (size.max() - quiet)).tolist():
        if found and first - found[-1][1] < _PAUSE_S * rate_hz:
            first = found.pop()[0]
        found.append((first, end))
    return sorted(found, key=lambda burst: -size[slice(*burst)].max())


def with_rest(samples: np.ndarray, before: int, after: int, recipe: Recipe, derived: bool) -> np.ndarray:
    """A take, with the sensor still before and after it. Its columns are the recipe's channels if `derived`.

    A take may be cut in mid-motion, so its ends are not simply held: the turning stops, and acceleration
    settles at gravity.
    """
    channels = recipe.channels if derived else recipe.sensor_channels
    edge, level = max(round(_SMOOTH_S * recipe.rate_hz), 1), samples.mean(axis=0)
    parts = []
    for rows, count in ((samples, before), (samples[::-1], after)):
        rest = rows[:edge].mean(axis=0)
        rest[[channel.quantity == "angular_rate" for channel in channels]] = 0
        for triad in triads_in(channels):
            if channels[triad[0]].unit == "g":
                has_gravity = np.linalg.norm(level[triad]) > 0.3
                rest[triad] *= 1 / (np.linalg.norm(rest[triad]) + 1e-6) if has_gravity else 0
        fading = np.exp(-np.arange(1, count + 1) / (_SETTLE_S * recipe.rate_hz))[:, None]
        parts.append(rest + fading * (rows[0] - rest))
    return np.concatenate([parts[0][::-1], samples, parts[1]], dtype=np.float32)
