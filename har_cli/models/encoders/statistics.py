"""Each channel's mean, size and roughness in a window.

Means carry posture. Sizes and roughnesses are what a few narrow convolutions are slowest to learn.
"""

import math

import numpy as np
import torch
from torch import Tensor, nn

from har_cli.models.augment import mean_squares
from har_cli.models.encoders.frontend import usable_spread
from har_cli.models.encoders.layers import Quantisation
from har_cli.operators import INPUT, Operator
from har_cli.operators.moments import Moments
from har_cli.operators.spread import LOG_BITS, SQUARE_SHIFT, Spread, paired_rows
from har_cli.operators.standardise import Standardise
from har_cli.program.scales import ONE_COUNT, Units
from har_cli.recipe import Recipe

LIMIT = 5.0  # spreads at which a statistic saturates
_QUIET = 0.05  # the quantile of the windows below which motion counts as none
_FINEST = 1e-3  # of a channel's root mean square: smaller motion would be lost in a sensor's counts
_LEAST_LOG_SPREAD = 0.25
_MOST_PAIRS = 128  # the device's 32-bit sums then hold motion of a third of the sensor's range


def _pairs(window: int) -> int:
    """Rows that are read, each with its successor. The kernel is quickest on a multiple of four."""
    pairs = window // max(2, math.ceil(window / _MOST_PAIRS))
    return pairs if pairs < 16 else pairs // 4 * 4


class Statistics(nn.Module):
    """The float form of `Spread`, standardised: every mean, then every size, then every roughness.

    A window of one sample has means alone.
    """

    floor: Tensor  # [2, channel], in squared units: of motion, and of steps
    centre: Tensor  # [statistic]
    spread: Tensor
    shift = SQUARE_SHIFT  # bits that the device drops from the sum for the size

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.pairs, channels = _pairs(recipe.window), len(recipe.channels)
        self.one_count = np.array([ONE_COUNT.get(channel.unit, 0) for channel in recipe.channels])
        self.count = channels * (3 if self.pairs else 1)
        self.register_buffer("floor", torch.ones(2, channels))
        self.register_buffer("centre", torch.zeros(self.count))
        self.register_buffer("spread", torch.ones(self.count))

    def _squares(self, motion: Tensor) -> Tensor:
        """The mean squares of motion and of its steps: [window, 2, channel]."""
        first, second = (motion[:, rows] for rows in paired_rows(motion.shape[1], self.pairs))
        return torch.cat([_over_time(first.square()), _over_time((second - first).square())], dim=1)

    def _raw(self, mean: Tensor, motion: Tensor) -> Tensor:
        if not self.pairs:
            return mean[:, 0]
        size, steps = (self._squares(motion) + self.floor).log2().unbind(dim=1)
        return torch.cat([mean[:, 0], size, steps - size], dim=1)

    def calibrate(self, x: np.ndarray) -> None:
        mean, motion = mean_and_motion(torch.tensor(x))
        centre = mean.numpy().mean(axis=(0, 1), dtype=np.float64)
        about = x - centre.astype(x.dtype)
        whole = usable_spread(np.sqrt(mean_squares(about)), centre)
        if self.pairs:
            quiet = np.quantile(self._squares(motion).numpy(), _QUIET, axis=0)
            finest = np.maximum(_FINEST * np.hypot(whole, centre), self.one_count / 2)
            self.floor.copy_(torch.from_numpy(np.maximum(quiet, finest**2)))
        raw = self._raw(mean, motion).double().numpy()
        spread = raw.std(axis=0).clip(min=_LEAST_LOG_SPREAD)
        # Means are measured against the whole signal's spread, so a gyroscope's drift stays small.
        spread[: len(whole)] = whole
        self.centre.copy_(torch.from_numpy(raw.mean(axis=0)))
        self.spread.copy_(torch.from_numpy(spread))

    def forward(self, mean: Tensor, motion: Tensor) -> Tensor:
        """[window, statistic]."""
        return ((self._raw(mean, motion) - self.centre) / self.spread).clamp(-LIMIT, LIMIT)

    def output_quantisation(self) -> Quantisation:
        return Quantisation.symmetric(LIMIT, self.count)

    def _operator(self, name: str, mean: str, floor: np.ndarray) -> Operator:
        return Spread(name, (INPUT, mean), self.pairs, floor)

    def lower(self, mean: str, units: Units) -> list[Operator]:
        """The last is called `statistics`."""
        operators: list[Operator] = []
        source, (scale, zero) = mean, units
        if self.pairs:
            to_sum = self.pairs / np.array([[2**self.shift], [2**SQUARE_SHIFT]]) / scale**2
            floor = np.rint(self.floor.numpy() * to_sum).clip(1, 2**31).astype(np.uint32)
            operators.append(self._operator(source := "spread", mean, floor.T.copy()))
            scale = np.concatenate([scale, np.full(2 * len(scale), 2.0**-LOG_BITS)])
            zero = np.concatenate([zero, -np.log2(to_sum[0]), np.log2(to_sum[0] / to_sum[1])])
        centre, gain = (self.centre.numpy() - zero) / scale, scale / self.spread.numpy() * 127 / LIMIT
        return [*operators, Standardise.of("statistics", source, np.arange(self.count), centre, gain)]


def _over_time(x: Tensor) -> Tensor:
    """The mean [window, 1, channel]. `mean` is slow if the few channels are innermost in memory."""
    if x.stride(1) < x.stride(2):  # as in augmented windows
        return x.mean(dim=1, keepdim=True)
    return x.new_full((1, x.shape[1]), 1 / x.shape[1]) @ x


class RunningStatistics(Statistics):
    """The float form of `Moments`, whose sums a stream keeps patch by patch."""

    def __init__(self, recipe: Recipe, patch: int) -> None:
        super().__init__(recipe)
        self.patch, self.skipped = patch, recipe.window % patch
        self.pairs = (recipe.window - self.skipped) // 2
        self.shift = SQUARE_SHIFT + ((self.pairs - 1) // _MOST_PAIRS).bit_length()

    def _squares(self, motion: Tensor) -> Tensor:
        first, second = motion[:, self.skipped :: 2], motion[:, self.skipped + 1 :: 2]
        average = (first + second) / 2
        about = average - average.mean(dim=1, keepdim=True)
        return torch.stack([about.square().mean(dim=1), (second - first).square().mean(dim=1)], dim=1)

    def _raw(self, mean: Tensor, motion: Tensor) -> Tensor:
        return super()._raw(mean + motion[:, self.skipped :].mean(dim=1, keepdim=True), motion)

    def _operator(self, name: str, mean: str, floor: np.ndarray) -> Operator:
        return Moments(name, (INPUT,), self.patch, floor, self.shift)


def mean_and_motion(x: Tensor) -> tuple[Tensor, Tensor]:
    """Each channel's mean, and the window about that."""
    mean = _over_time(x)
    return mean, x - mean
