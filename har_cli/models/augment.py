"""Training windows as another wearer's sensor might have seen them: turned, and at another size and pace."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from har_cli.data.windows import Windows
from har_cli.models.options import Variation
from har_cli.program.scales import FULL_SCALE
from har_cli.recipe import Quantity, Recipe

_MOST_UNEQUAL_AXES = 50  # axes further apart in size than this are not in one unit
_LEAST_GRAVITY = 0.3  # of an accelerometer's power lies in its window means, unless gravity was taken out
_MOST_FLIPPED = 0.5  # windows of any class, for each window of the rarest
_FEWEST_TO_LEARN = 10  # windows of a class
_LEFT_ALONE = 0.25  # the share of windows that keep their pace
_AXIAL = ("angular_rate", "magnetic_field")  # in a mirror these point the other way


def _rotations(vectors: np.ndarray) -> np.ndarray:
    """Rotation vectors [n, 3] in radians to matrices [n, 3, 3]."""
    from scipy.spatial.transform import Rotation

    return Rotation.from_rotvec(vectors).as_matrix()


def _at_another_pace(x: np.ndarray, spread: float, rng: np.random.Generator) -> np.ndarray:
    """Windows played faster or slower from a random start. One that runs out goes round again.

    Interpolation smooths, so some are left alone: a model must also meet windows as rough as real ones.
    """
    count, time, channels = x.shape
    pace = np.exp(rng.normal(0, spread, (count, 1)) * (rng.random((count, 1)) >= _LEFT_ALONE))
    slack = (time - 1) * (1 - pace)
    position = rng.random((count, 1)) * slack + np.arange(time) * pace
    np.mod(position, max(time - 1, 1), out=position, where=(position < 0) | (position > time - 1))
    before = position.astype(np.intp)
    fraction = (position - before).astype(np.float32).repeat(channels).reshape(x.shape)
    rows, first = x.reshape(-1, channels), np.arange(count)[:, None] * time
    left = rows.take(first + before, axis=0)
    rise = rows.take(first + np.minimum(before + 1, time - 1), axis=0)
    rise -= left
    rise *= fraction
    return np.add(left, rise, out=left)


def _window_means(x: np.ndarray) -> np.ndarray:
    """[window, 1, channel]. As a matrix product it is several times as quick as `mean`."""
    return np.full((1, x.shape[1]), 1 / x.shape[1], np.float32) @ x


def mean_squares(x: np.ndarray) -> np.ndarray:
    """Of each channel of [window, time, channel], without a squared copy."""
    return np.einsum("ntc,ntc->c", x, x, dtype=np.float64) / x[..., 0].size


class _Site(NamedTuple):
    """Sensors in one housing."""

    triads: list[tuple[np.ndarray, Quantity]]  # each sensor's x, y and z channels
    gravity: np.ndarray | None  # the triad that shows which way is up


def _sites(recipe: Recipe, power: np.ndarray, steady: np.ndarray) -> list[_Site]:
    """`power` is each channel's mean square, and `steady` that of its window means."""
    axes: dict[tuple[str, str, str | None], dict[str, int]] = defaultdict(dict)
    for index, channel in enumerate(recipe.channels):
        if channel.axis:
            axes[channel.site, channel.sensor, channel.part][channel.axis] = index
    triads: dict[str, list[tuple[np.ndarray, Quantity]]] = defaultdict(list)
    for (site, _, _), found in axes.items():
        triad = np.array([found[axis] for axis in "xyz" if axis in found])
        if len(triad) == 3 and power[triad].all():
            triads[site].append((triad, recipe.channels[triad[0]].quantity))

    def shows_gravity(triad: np.ndarray, quantity: Quantity) -> bool:
        return quantity == "acceleration" and steady[triad].sum() > _LEAST_GRAVITY * power[triad].sum()

    return [_Site(site, next((t for t, q in site if shows_gravity(t, q)), None)) for site in triads.values()]


class Augmenter:
    """Varies the windows that it is made with. The x, y, z triads of one site turn together."""

    def __init__(self, windows: Windows, variation: Variation) -> None:
        self.x, self.variation = windows.x, variation
        self.varies = any(getattr(variation, name) for name in Variation.model_fields)
        power, steady = mean_squares(self.x), mean_squares(_window_means(self.x))
        self.sites = _sites(windows.recipe, power, steady)
        self.unit, self.unsigned = np.ones(len(power)), np.zeros(len(power), bool)
        for triad in (triad for site in self.sites for triad, _ in site.triads):
            sizes = np.sqrt([power[triad], (power - steady)[triad].clip(min=0)])  # in all, and of motion
            if (sizes.max(axis=1) > _MOST_UNEQUAL_AXES * sizes.min(axis=1)).all():
                self.unit[triad] = sizes[0]  # they are turned as if brought to one size
            # An analogue sensor's counts lie about some middle value. A turn about 0 would be no posture.
            self.unsigned[triad] = all(
                windows.recipe.channels[c].unit not in FULL_SCALE and self.x[..., c].min() > 0 for c in triad
            )
        # One class flipped may be another, as lying face up and face down are. The rarer must still win.
        counts = np.bincount(windows.y)
        rarest = counts[counts >= _FEWEST_TO_LEARN].min(initial=len(windows.y))
        self.flip = np.minimum(variation.flip, _MOST_FLIPPED * rarest / counts[windows.y])

    def _mixes(self, level: np.ndarray, flip: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A matrix [channel, channel] for each window, which turns its rows."""
        (count, channels), variation = level.shape, self.variation
        mix = np.tile(np.eye(channels, dtype=np.float32), (count, 1, 1))
        heading = rng.uniform(0, 2 * np.pi, (count, 1)) if variation.swivel else 0
        for site in self.sites:
            turn = _rotations(rng.normal(0, np.radians(variation.rotation), (count, 3)))
            mirror, up = np.ones((count, 1, 1)), None
            if variation.flip:
                flipped = rng.random(count) < flip / len(self.sites)
                signs = np.where(flipped[:, None, None], rng.choice([-1.0, 1.0], (count, 3, 1)), 1)
                turn, mirror = signs * turn, signs.prod(axis=1, keepdims=True)
            if variation.swivel and site.gravity is not None and not self.unsigned[site.gravity].any():
                up = (level / self.unit)[:, site.gravity]
                up /= np.maximum(np.linalg.norm(up, axis=1, keepdims=True), 1e-30)
                turn = _rotations(up * rng.normal(0, np.radians(variation.swivel), (count, 1))) @ turn
            for triad, quantity in site.triads:
                matrix = turn * mirror if quantity in _AXIAL else turn
                if quantity == "magnetic_field" and up is not None:
                    matrix = _rotations(up * heading) @ matrix
                mix[:, triad[:, None], triad] = matrix
        mix *= (self.unit / self.unit[:, None]).astype(np.float32)
        return mix

    def __call__(self, rng: np.random.Generator, chosen: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The `chosen` windows as a float32 array [window, time, channel]."""
        x, variation = self.x[chosen], self.variation
        if not self.varies:
            return x
        if variation.stretch:
            x = _at_another_pace(x, variation.stretch, rng)
        level = _window_means(x)
        mix = self._mixes(level[:, 0], self.flip[chosen], rng)
        growth = rng.normal(0, variation.gain, (len(x), 1, 1))
        if variation.axis_gain:
            growth = growth + rng.normal(0, variation.axis_gain, (len(x), x.shape[2], 1))
        gain = np.exp(growth).astype(np.float32)
        # The gain scales the motion about the mean. The mean only turns, and that of unsigned counts stays.
        new_level = level @ mix
        new_level[..., self.unsigned] = level[..., self.unsigned]
        mix *= gain
        result = (mix.mT @ x.mT).mT  # x @ mix, with time innermost in memory, as the networks want it
        result += new_level - level @ mix
        return result
