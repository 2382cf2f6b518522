"""Whether a recording's sensor was worn as the training sensor was, or with its axes swapped or reversed."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from har_cli.artifacts.kinds.task import Motions
from har_cli.axes import AS_TRAINED, EVERY_FLIP, EVERY_MOUNTING, rearrangement, sensors_in, triads_in
from har_cli.data.signal.summary import axis_pairs, mean_products, spaced
from har_cli.recipe import Channel

_MOTIONS = 48  # that a model keeps
_MOST_TRAINED, MOST_JUDGED, _FEWEST = 4000, 200, 8  # windows
_MOVING = 0.05  # an accelerometer's motion, as a share of its whole signal
_FINEST = 1.0  # the least spread: training motions more alike than this say nothing of real wearers
_POSTURE, _CORRELATION = 4.0, 2.0  # weights, beside a weight of 1 for the logarithm of a size
# The limits below were set on training and validation people, by `benchmarks/wearing.py val`.
_FAMILIAR = 2.6  # the greatest misfit of motion that the model knows
_SWAPPED = 1.5  # times the best misfit, above which no way of only reversing axes will do
_REVERSED, _STRANGE = 1.7, 3.0  # a reversal, as on the other wrist, must show both that ratio and that misfit


class Moments(NamedTuple):
    """Of the windows in which the wearer moves. At rest, a turned sensor is only another posture."""

    posture: np.ndarray  # [window, channel]: an accelerometer's mean, as a share of its whole signal
    size: np.ndarray  # [window, channel]: the logarithm of the motion's size
    correlation: np.ndarray  # [window, channel, channel]

    @classmethod
    def of(cls, x: np.ndarray, channels: Sequence[Channel]) -> "Moments":
        mean = x.mean(axis=1, dtype=np.float64)
        products = mean_products(x - mean[:, None], x - mean[:, None])
        variance = products.diagonal(axis1=1, axis2=2) + 1e-12
        posture, moving = np.zeros_like(mean), np.zeros(len(x), bool)
        for triad in triads_in(channels):
            if channels[triad[0]].quantity in ("acceleration", "other"):
                power = (mean[:, triad] ** 2 + variance[:, triad]).sum(axis=1)
                posture[:, triad] = mean[:, triad] / np.sqrt(power)[:, None]
                moving |= variance[:, triad].sum(axis=1) > _MOVING**2 * power
        size = np.sqrt(variance[moving])
        return cls(posture[moving], np.log(size), products[moving] / (size[:, None] * size[..., None]))

    def points(self, axes: str, channels: Sequence[Channel]) -> np.ndarray:
        """[window, feature], as they would be with these `--axes`."""
        sources, signs = rearrangement(axes, channels)
        used, (a, b) = np.ravel(triads_in(channels)), axis_pairs(channels).T
        posture = (self.posture[:, sources] * signs)[:, used]
        correlation = self.correlation[:, sources[a], sources[b]] * signs[a] * signs[b]
        return np.hstack([_POSTURE * posture, self.size[:, sources[used]], _CORRELATION * correlation])


def _can_be_turned(channels: Sequence[Channel]) -> bool:
    return {len(sensor) for sensor in sensors_in(channels)} == {3}


def describe(x: np.ndarray, channels: Sequence[Channel]) -> Motions | None:
    """The typical motions among training windows [window, time, channel], if they show a mounting."""
    from scipy.cluster.vq import kmeans2, vq

    if not _can_be_turned(channels):
        return None
    points = Moments.of(x[spaced(len(x), _MOST_TRAINED)], channels).points(AS_TRAINED, channels)
    if (count := min(_MOTIONS, len(points) // _FEWEST)) == 0:
        return None
    with warnings.catch_warnings(action="ignore"):  # of an empty cluster, which keeps its place
        centres = kmeans2(points, count, minit="points", seed=0)[0].round(2)
    return Motions(centres=centres.tolist(), spread=max(round(np.median(vq(points, centres)[1]), 2), _FINEST))


def better_axes(parts: Sequence[Moments], channels: Sequence[Channel], motions: Motions) -> str | None:
    """The `--axes` with which these windows are far more like the training ones, if there is one."""
    from scipy.cluster.vq import vq

    arrays = [np.concatenate(each) for each in zip(*parts, strict=True)]
    if len(arrays[0]) < _FEWEST:
        return None
    moments = Moments(*(array[spaced(len(array), MOST_JUDGED)] for array in arrays))
    centres = np.array(motions.centres)
    misfit = {
        axes: np.median(vq(moments.points(axes, channels), centres)[1]) / motions.spread
        for axes in EVERY_MOUNTING
    }
    best = min(misfit, key=misfit.__getitem__)
    least = max(misfit[best], 1.0)  # no fit is truly better than that of the training windows
    swapped = min(misfit[axes] for axes in (AS_TRAINED, *EVERY_FLIP)) > _SWAPPED * least
    is_reversed = misfit[AS_TRAINED] > max(_REVERSED * least, _STRANGE)
    return best if least < _FAMILIAR and (swapped or is_reversed) else None
