"""The space in which windows and prototypes are compared: a linear map of a window's features."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from har_cli.program.cosine import MAX_RANK, PLACE_LIMIT, Project
from har_cli.recipe import Recipe

COUNTS = 2048  # integer steps in one unit of the space, which is the training windows' typical length
_LIFT = 2.0
_SHRINKAGE = 0.5  # of the within-class covariance, in the features' mean variance
_LATENT_VARIANCE = 2.9  # in all, beside statistics whose variances are each about 1
_ROUGHNESS_WEIGHT = 0.7
_DEVICE_PRODUCTS, _LEAST_RANK = 800, 16


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def class_means(values: np.ndarray, y: np.ndarray) -> np.ndarray:
    """One row for each class that occurs in `y`."""
    return np.stack([values[y == label].mean(axis=0) for label in np.unique(y)])


def statistic_weights(recipe: Recipe) -> np.ndarray:
    """How much each channel's mean, size and roughness say about an activity."""
    # A magnetometer's mean says which way the wearer faces, which no activity decides.
    means = [float(channel.quantity != "magnetic_field") for channel in recipe.channels]
    return np.concatenate([means, np.repeat([1, _ROUGHNESS_WEIGHT], len(means))])


@dataclass(frozen=True, eq=False)
class Space:
    weight: np.ndarray  # [feature, rank]
    bias: np.ndarray  # [rank]
    # A constant last coordinate. With it a cosine also sees how far out a window lies, which is what tells
    # a walk from a run; without it, only the direction.
    lift: float

    @classmethod
    def whitened(cls, features: np.ndarray, y: np.ndarray, statistics: np.ndarray) -> Space:
        """Directions in which a class's own windows differ count for less.

        `features` are the latent and then the statistics, whose weights are `statistics`.
        """
        latent = features.shape[1] - len(statistics)
        gain = np.sqrt(_LATENT_VARIANCE / max(features[:, :latent].var(axis=0).sum(), 1e-12))
        gains = np.concatenate([np.full(latent, gain), statistics])
        scaled, labels = features * gains, np.unique(y)
        means = class_means(scaled, y)
        centre = means.mean(axis=0)
        within = np.mean([np.cov(scaled[y == label].T, bias=True) for label in labels], axis=0)
        total = within + (means - centre).T @ (means - centre) / len(labels)
        sizes, axes = np.linalg.eigh(within)
        weight = axes / np.sqrt(sizes + max(_SHRINKAGE * np.trace(total) / len(total), 1e-12))
        rank = int(np.clip(_DEVICE_PRODUCTS // len(total) // 4 * 4, _LEAST_RANK, MAX_RANK))
        weight = weight @ np.linalg.eigh(weight.T @ total @ weight)[1][:, ::-1][:, :rank]
        return cls.scaled(gains[:, None] * weight, -centre @ weight, _LIFT, features)

    @classmethod
    def scaled(cls, weight: np.ndarray, bias: np.ndarray, lift: float, features: np.ndarray) -> Space:
        length = max(np.sqrt(np.square(features @ weight + bias).sum(axis=1).mean()), 1e-12)
        return cls(weight / length, bias / length, lift)

    def place(self, features: np.ndarray) -> np.ndarray:
        return (features @ self.weight + self.bias).clip(-PLACE_LIMIT / COUNTS, PLACE_LIMIT / COUNTS)

    def directions(self, places: np.ndarray) -> np.ndarray:
        """Lifted and of unit length, so that their products are the cosines of eq. 31."""
        return unit(np.pad(places, ((0, 0), (0, 1)), constant_values=self.lift))

    def lower(self, inputs: tuple[str, ...], step: np.ndarray, zero: np.ndarray) -> Project:
        """Each feature is `zero` + `step` × its int8 value."""
        weight = COUNTS * (step[:, None] * self.weight).T
        bias = COUNTS * (self.bias + zero @ self.weight)
        largest_sum = (128 * np.abs(weight).sum(axis=1) + np.abs(bias)).max()
        room = min(32767 / max(np.abs(weight).max(), 1e-9), 2**30 / max(largest_sum, 1))
        shift = int(np.clip(np.floor(np.log2(room)), 0, 20))
        weight, bias = np.rint(weight * 2**shift), np.rint(bias * 2**shift)
        return Project("project", inputs, weight.astype(np.int16), bias.astype(np.int32), shift)
