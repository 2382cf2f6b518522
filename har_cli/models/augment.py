"""Training windows as another wearer's sensor might have seen them: turned, and at another size and pace."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from har_cli.axes import AXIAL, triads_in
from har_cli.compiling import compiled
from har_cli.data.windows import Windows
from har_cli.models.holding_back import Amounts, hold_back
from har_cli.models.options.variation import KINDS, Variation
from har_cli.program.scales import FULL_SCALE
from har_cli.recipe import Quantity, Recipe

_MOST_UNEQUAL_AXES = 50  # axes further apart in size than this are not in one unit
_LEAST_GRAVITY = 0.3  # of an accelerometer's power lies in its window means, unless gravity was taken out
_MOST_FLIPPED = 0.5  # windows of any class, for each window of the rarest
_FEWEST_TO_LEARN = 10  # windows of a class
_GRAVITY_OFFSET, _RATE_OFFSET = 0.02, 0.01  # of gravity, and in rad/s: usual for an uncalibrated sensor
_LEFT_ALONE = 0.25  # the share of windows that keep their pace


def _rotations(vectors: np.ndarray) -> np.ndarray:
    """Rotation vectors [n, 3] in radians to matrices [n, 3, 3]."""
    from scipy.spatial.transform import Rotation

    return Rotation.from_rotvec(vectors).as_matrix()


@compiled(nogil=True)
def _resampled(x: np.ndarray, chosen: np.ndarray, start: np.ndarray, pace: np.ndarray) -> np.ndarray:
    """Linear interpolation at start + t × pace: [chosen window, channel, time]. It wraps at the ends."""
    _, time, channels = x.shape
    result, last = np.empty((len(chosen), channels, time), np.float32), time - 1
    for n, window in enumerate(chosen):
        for t in range(time):
            position = start[n] + t * pace[n]
            if not 0 <= position <= last:
                position %= max(last, 1)
            before = int(position)
            left, right = x[window, before], x[window, min(before + 1, last)]
            for c in range(channels):
                result[n, c, t] = left[c] + np.float32(position - before) * (right[c] - left[c])
    return result


def mean_squares(x: np.ndarray) -> np.ndarray:
    """Of each channel of [window, time, channel], without a squared copy."""
    return np.einsum("ntc,ntc->c", x, x, dtype=np.float64) / x[..., 0].size


class _Site(NamedTuple):
    """Sensors in one housing."""

    triads: list[tuple[np.ndarray, Quantity]]  # each sensor's x, y and z channels
    gravity: np.ndarray | None  # the triad that shows which way is up


def _sites(recipe: Recipe, power: np.ndarray, steady: np.ndarray) -> list[_Site]:
    """`power` is each channel's mean square, and `steady` that of its window means."""
    triads: dict[str, list[tuple[np.ndarray, Quantity]]] = defaultdict(list)
    for triad in triads_in(recipe.channels):
        if power[triad].all():
            channel = recipe.channels[triad[0]]
            triads[channel.site].append((np.array(triad), channel.quantity))

    def shows_gravity(triad: np.ndarray, quantity: Quantity) -> bool:
        return quantity == "acceleration" and steady[triad].sum() > _LEAST_GRAVITY * power[triad].sum()

    return [_Site(site, next((t for t, q in site if shows_gravity(t, q)), None)) for site in triads.values()]


class _Offsets(NamedTuple):
    """How far another sensor's offsets would move the channels of --mounting any.

    An offset's part along gravity shows the posture. A model would learn that, and fail on another sensor.
    """

    signed: np.ndarray  # [channel]
    unsigned: np.ndarray

    @classmethod
    def of(cls, recipe: Recipe, steady: np.ndarray) -> "_Offsets":
        is_gravity = [channel.part in ("vertical", "size") for channel in recipe.channels]
        is_rate = [channel.part in ("yaw", "roll") and channel.unit == "rad/s" for channel in recipe.channels]
        return cls(
            np.where(is_gravity, _GRAVITY_OFFSET * np.sqrt(steady), 0), np.where(is_rate, _RATE_OFFSET, 0)
        )

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """[window, channel, 1]."""
        sizes = np.abs(rng.normal(size=(count, len(self.unsigned))))
        return (rng.normal(size=(count, 1)) * self.signed + sizes * self.unsigned)[..., None]


class Augmenter:
    """Varies the windows that it is made with. The x, y, z triads of one site turn together.

    It holds back what would turn one class into another, as those windows and the `val` ones show.
    """

    def __init__(self, windows: Windows, variation: Variation, val: Windows | None = None) -> None:
        self.x, self.y, self.variation = windows.x, windows.y, variation
        self.varies = any(getattr(variation, name) for name in KINDS)
        power, steady = mean_squares(self.x), mean_squares(self.x.mean(axis=1, keepdims=True))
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
        # A flipped class may look like one that has too few windows to show it. The rarer must still win.
        counts = np.bincount(windows.y)
        rarest = counts[counts >= _FEWEST_TO_LEARN].min(initial=len(windows.y))
        self.amounts = {kind: np.full(len(counts), float(getattr(variation, kind))) for kind in KINDS}
        self.amounts["flip"] = np.minimum(variation.flip, _MOST_FLIPPED * rarest / counts.clip(min=1))
        free = [kind for kind in KINDS if getattr(variation, kind) and kind not in variation.fixed_variations]
        self.offsets = _Offsets.of(windows.recipe, steady) if windows.recipe.any_mounting else None
        if self.offsets and "axis_gain" in free:
            # It stands for a sensor that sits differently, and these channels undo most of that.
            self.amounts["axis_gain"] /= 4
        self.amounts = hold_back(self.amounts, free, windows, val, self._vary)

    def _mixes(self, level: np.ndarray, amount: Amounts, rng: np.random.Generator) -> np.ndarray:
        """A matrix [channel, channel] for each window, which turns its rows."""
        (count, channels), variation = level.shape, self.variation
        mix = np.tile(np.eye(channels, dtype=np.float32), (count, 1, 1))
        rotation, swivel = (np.radians(amount[kind][:, None]) for kind in ("rotation", "swivel"))
        heading = np.where(swivel > 0, rng.uniform(0, 2 * np.pi, (count, 1)), 0) if variation.swivel else 0
        for site in self.sites:
            turn = _rotations(rng.normal(0, rotation, (count, 3)))
            mirror, up = np.ones((count, 1, 1)), None
            if variation.flip:
                flipped = rng.random(count) < amount["flip"] / len(self.sites)
                signs = np.where(flipped[:, None, None], rng.choice([-1.0, 1.0], (count, 3, 1)), 1)
                turn, mirror = signs * turn, signs.prod(axis=1, keepdims=True)
            if variation.swivel and site.gravity is not None and not self.unsigned[site.gravity].any():
                up = (level / self.unit)[:, site.gravity]
                up /= np.maximum(np.linalg.norm(up, axis=1, keepdims=True), 1e-30)
                turn = _rotations(up * rng.normal(0, swivel, (count, 1))) @ turn
            for triad, quantity in site.triads:
                matrix = turn * mirror if quantity in AXIAL else turn
                if quantity == "magnetic_field" and up is not None:
                    matrix = _rotations(up * heading) @ matrix
                mix[:, triad[:, None], triad] = matrix
        mix *= (self.unit / self.unit[:, None]).astype(np.float32)
        return mix

    def __call__(self, rng: np.random.Generator, chosen: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The `chosen` windows as a float32 array [window, time, channel]."""
        chosen = np.arange(len(self.x))[chosen]
        if not self.varies:
            return self.x[chosen]
        return self._vary(self.x, chosen, {kind: a[self.y[chosen]] for kind, a in self.amounts.items()}, rng)

    def _vary(
        self, x: np.ndarray, chosen: np.ndarray, amount: Amounts, rng: np.random.Generator
    ) -> np.ndarray:
        """`amount` has a value for each of the `chosen` windows of `x`."""
        variation = self.variation
        # Interpolation smooths, so some keep their pace: a model must meet windows as rough as real ones.
        count, (_, time, channels) = len(chosen), x.shape
        pace, start = np.ones(count), np.zeros(count)
        if variation.stretch:
            pace = np.exp(rng.normal(0, amount["stretch"], count) * (rng.random(count) >= _LEFT_ALONE))
            start = rng.random(count) * (time - 1) * (1 - pace)
        x = _resampled(x, chosen, start, pace)
        level = x @ np.full((time, 1), 1 / time, np.float32)
        mix = self._mixes(level[..., 0], amount, rng).mT
        growth = rng.normal(0, amount["gain"][:, None, None], (count, 1, 1))
        if variation.axis_gain:
            growth = growth + rng.normal(0, amount["axis_gain"][:, None, None], (count, 1, channels))
        # The gain scales the motion about the mean. The mean only turns, and that of unsigned counts stays.
        new_level = mix @ level
        new_level[:, self.unsigned] = level[:, self.unsigned]
        if self.offsets:
            new_level += self.offsets.draw(count, rng) * (amount["rotation"] > 0)[:, None, None]
        mix = mix * np.exp(growth).astype(np.float32)
        result = mix @ x
        result += new_level - mix @ level
        return result.mT  # time stays innermost in memory, where the networks' front ends are quickest
