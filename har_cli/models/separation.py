"""How well a linear classifier tells two classes apart on new people, from simple features of windows.

It takes a moment, and so it can try out the variations of augmentation before any network is trained.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from har_cli.data.signal.summary import axis_pairs, mean_products
from har_cli.recipe import Channel

_SHRINKAGE = 0.5  # of a covariance towards its diagonal
_USUAL = (0.1, 0.9)  # quantiles
_LAG = 3  # samples


def _skewness(x: np.ndarray) -> np.ndarray:
    x = x - x.mean(axis=1, keepdims=True)
    squares = x * x
    return np.tanh((squares * x).mean(axis=1) / np.maximum(squares.mean(axis=1) ** 1.5, 1e-30))


def _log_pace(motion: np.ndarray) -> np.ndarray:
    """The logarithm of the strongest frequency, as a mean that the spectrum's peak dominates."""
    spectrum = np.fft.rfft(motion * np.hanning(motion.shape[1])[:, None].astype(np.float32), axis=1)
    weight = np.abs(spectrum) ** 4 + 1e-12
    return np.log(np.arange(weight.shape[1]) + 0.5) @ weight / weight.sum(axis=1)


def features(x: np.ndarray, channels: Sequence[Channel]) -> np.ndarray:
    """[window, feature]: each channel's posture, strength, pace and direction, and how axes move together."""
    mean = x.mean(axis=1, keepdims=True)
    size = np.maximum((x - mean).std(axis=1, keepdims=True), 1e-6 * np.abs(mean) + 1e-12)
    motion = (x - mean) / size
    lag = min(_LAG, x.shape[1] // 2)
    later, earlier = motion[:, lag:], motion[:, : x.shape[1] - lag]
    together, lagged = mean_products(motion, motion), mean_products(later, earlier)
    first, second = axis_pairs(channels).T
    parts = [
        mean[:, 0],
        np.log(size[:, 0]),
        np.log((later - earlier).std(axis=1) + 0.01),
        _log_pace(motion),
        *map(_skewness, (motion, later - earlier, motion.cumsum(axis=1))),
        together[:, first, second],
        lagged[:, first, second] - lagged[:, second, first],  # the way round that a circle goes
    ]
    return np.concatenate(parts, axis=1, dtype=np.float64)


class Examples:
    """The features of one class's windows, in the order of their people."""

    def __init__(self, rows: np.ndarray) -> None:
        self.rows, self.halves = rows, np.array_split(rows, 2)
        # Extremes are drawn in, since a window at the end of a bout holds some of the next activity.
        self.trimmed = [half.clip(*np.quantile(half, _USUAL, axis=0)) for half in self.halves]
        usual = np.concatenate(self.trimmed)
        self.mean, self.variance = usual.mean(axis=0), usual.var(axis=0)

    def nearest(self, classes: Mapping[int, "Examples"]) -> list[int]:
        """The labels of `classes`, from the most alike, by a rough measure that takes each feature alone."""

        def distance(other: Examples) -> float:
            return np.sum((self.mean - other.mean) ** 2 / (self.variance + other.variance + 1e-12))

        return sorted(classes, key=lambda label: distance(classes[label]))


def confusion(a: Examples, b: Examples) -> float:
    """The error of Fisher's discriminant between two classes. Half of the people fit it; the rest test it."""
    errors = []
    for fitted, tested in ((0, 1), (1, 0)):
        mean_a, mean_b = a.trimmed[fitted].mean(axis=0), b.trimmed[fitted].mean(axis=0)
        scatter = np.cov(a.trimmed[fitted].T) + np.cov(b.trimmed[fitted].T)
        scatter += np.diag(_SHRINKAGE * scatter.diagonal() + 1e-12)
        direction, middle = np.linalg.solve(scatter, mean_a - mean_b), (mean_a + mean_b) / 2
        errors.append(np.mean((a.halves[tested] - middle) @ direction <= 0))
        errors.append(np.mean((b.halves[tested] - middle) @ direction >= 0))
    return float(np.mean(errors))
