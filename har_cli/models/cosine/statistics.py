"""Each channel's mean, size and roughness in a window: a classifier may discard what a new class needs."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from har_cli.data.recipe import Recipe
from har_cli.program.cosine import LOG_BITS, SQUARE_SHIFT, Spread, paired_rows
from har_cli.program.frontend import Standardise
from har_cli.program.operator import INPUT, Operator

LIMIT = 5.0  # spreads at which a statistic saturates
_QUIET = 0.05  # the quantile of the windows below which motion counts as none
_ROUGHNESS_WEIGHT = 0.7
_DEVICE_PAIRS, _LEAST_PAIRS, _MOST_CHANNELS = 288, 16, 12


def affordable_pairs(recipe: Recipe) -> int:
    """How many pairs of rows a device can read in under 2,000 cycles; 0 if too few to tell anything."""
    channels = len(recipe.channels)
    pairs = min(recipe.window // 2, _DEVICE_PAIRS // channels) // 8 * 8
    return pairs if pairs >= _LEAST_PAIRS and channels <= _MOST_CHANNELS else 0


def _moments(x: np.ndarray, pairs: int) -> tuple[np.ndarray, np.ndarray]:
    """Means [window, channel], and the mean squares of motion and of steps [window, channel, 2]."""
    first, second = paired_rows(x, pairs)
    mean = np.full((1, x.shape[1]), 1 / x.shape[1], x.dtype) @ x
    squares = [np.einsum("ntc,ntc->nc", part, part) / pairs for part in (first - mean, second - first)]
    return mean[:, 0].astype(np.float64), np.stack(squares, axis=2).astype(np.float64)


def _raw(mean: np.ndarray, squares: np.ndarray, floor: np.ndarray) -> np.ndarray:
    size, steps = np.moveaxis(np.log2(squares + floor), 2, 0)
    return np.hstack([mean, size, steps - size])


@dataclass(frozen=True, eq=False)
class Statistics:
    """The float form of `Spread`, standardised."""

    pairs: int
    floor: np.ndarray  # [channel, 2], in squared units
    centre: np.ndarray  # [3 × channel], as are the next two
    spread: np.ndarray
    weight: np.ndarray  # how much each says about an activity

    @classmethod
    def fit(cls, x: np.ndarray, recipe: Recipe, pairs: int) -> Statistics:
        mean, squares = _moments(x, pairs)
        floor = np.maximum(np.quantile(squares, _QUIET, axis=0), 1e-6 * squares.max(axis=0))
        floor = np.where(floor > 0, floor, 1.0)
        raw = _raw(mean, squares, floor)
        # Means are measured against the whole signal's spread, so a gyroscope's drift stays small.
        spread = raw.std(axis=0)
        spread[: len(floor)] = np.sqrt(mean.var(axis=0) + squares[:, :, 0].mean(axis=0))
        spread[len(floor) :] = spread[len(floor) :].clip(min=0.25)
        # A magnetometer's mean says which way the wearer faces, which no activity decides.
        means = [float(channel.quantity != "magnetic_field") for channel in recipe.channels]
        weight = np.concatenate([means, np.repeat([1, _ROUGHNESS_WEIGHT], len(floor))])
        return cls(pairs, floor, raw.mean(axis=0), np.where(spread > 0, spread, 1.0), weight)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        raw = _raw(*_moments(x, self.pairs), self.floor)
        return ((raw - self.centre) / self.spread).clip(-LIMIT, LIMIT)

    def lower(self, mean: str, scales: np.ndarray) -> list[Operator]:
        """The last operator's int8 step is LIMIT / 127."""
        to_sum = self.pairs / 2**SQUARE_SHIFT / scales**2
        floor = np.rint(self.floor * to_sum[:, None]).clip(1, 2**31).astype(np.uint32)
        unit = np.concatenate([scales, np.full(2 * len(scales), 2.0**-LOG_BITS)])
        zero = np.concatenate([0 * scales, np.log2(to_sum), 0 * scales])
        gain = unit / self.spread * 127 / LIMIT
        return [
            Spread("spread", (INPUT, mean), self.pairs, floor),
            Standardise.of("statistics", "spread", np.arange(len(unit)), (self.centre + zero) / unit, gain),
        ]
