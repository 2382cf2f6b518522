"""Training windows as another wearer's sensor might have seen them: turned, and at another size and pace."""

from collections import defaultdict

import numpy as np

from har_cli.data.recipe import Recipe

_MOST_UNEQUAL_AXES = 50  # axes further apart in size than this are not in one unit


def _rotations(vectors: np.ndarray) -> np.ndarray:
    """Rodrigues' formula: rotation vectors [n, 3] in radians to matrices [n, 3, 3]."""
    angle = np.linalg.norm(vectors, axis=1)[:, None, None]
    cross = np.cross(np.eye(3), vectors[:, None, :])
    return np.eye(3) + np.sinc(angle / np.pi) * cross + np.sinc(angle / (2 * np.pi)) ** 2 / 2 * cross @ cross


def _at_another_pace(x: np.ndarray, spread: float, rng: np.random.Generator) -> np.ndarray:
    """Each window played faster or slower from a random start. One that runs out goes round again."""
    count, time, channels = x.shape
    pace = np.exp(rng.normal(0, spread, (count, 1)))
    slack = (time - 1) * (1 - pace)
    place = (rng.random((count, 1)) * slack + np.arange(time) * pace) % max(time - 1, 1)
    before = place.astype(np.intp)
    fraction = (place - before).astype(np.float32)[..., None]
    rows, first = x.reshape(-1, channels), np.arange(count)[:, None] * time
    left = rows.take(first + before, axis=0)
    return left + fraction * (rows.take(first + np.minimum(before + 1, time - 1), axis=0) - left)


class Augmenter:
    """Turns the x, y, z triads of each site together, scales motion about its mean, and changes its pace."""

    def __init__(
        self, recipe: Recipe, x: np.ndarray, rotation_degrees: float, gain: float, stretch: float = 0.0
    ) -> None:
        """`x` holds the training windows. The other three are standard deviations, the angle's an axis."""
        self.rotation = np.radians(rotation_degrees)
        self.gain, self.stretch = gain, stretch
        size = np.sqrt(np.einsum("ntc,ntc->c", x, x, dtype=np.float64))
        axes: dict[tuple[str, str, str | None], dict[str, int]] = defaultdict(dict)
        for index, channel in enumerate(recipe.channels):
            if channel.axis:
                axes[channel.site, channel.sensor, channel.part][channel.axis] = index
        self.sites: dict[str, list[np.ndarray]] = defaultdict(list)
        unit = np.ones(len(size))
        for (site, _, _), found in axes.items():
            triad = np.array([found[axis] for axis in "xyz" if axis in found])
            if len(triad) == 3 and size[triad].all():
                self.sites[site].append(triad)
                if size[triad].max() > _MOST_UNEQUAL_AXES * size[triad].min():
                    unit[triad] = size[triad]  # they are turned as if brought to one size
        self.conversion = (unit / unit[:, None]).astype(np.float32)

    def __call__(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A new float32 array [window, time, channel]."""
        count, time, channels = x.shape
        if self.stretch:
            x = _at_another_pace(x, self.stretch, rng)
        mix = np.tile(np.eye(channels, dtype=np.float32), (count, 1, 1))
        for triads in self.sites.values():
            turn = _rotations(rng.normal(0, self.rotation, (count, 3)))
            for triad in triads:
                mix[:, triad[:, None], triad] = turn
        mix *= self.conversion
        gain = np.exp(rng.normal(0, self.gain, (count, 1, 1))).astype(np.float32)
        mean = np.full((1, time), 1 / time, np.float32) @ x
        result = x @ (mix * gain)
        result += mean @ (mix * (1 - gain))
        return result
