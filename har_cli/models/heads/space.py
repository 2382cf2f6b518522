"""The space in which windows and prototypes are compared: a linear map of a window's features."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn

from har_cli.models.encoders.layers import Quantisation, as_array
from har_cli.operators.project import MAX_RANK, PLACE_LIMIT, Project
from har_cli.recipe import Recipe

COUNTS = 2048  # integer steps in one unit of the space, which is the training windows' typical length
_CONSTANT = 2.0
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


class Space(nn.Module):
    """An encoder's results to points [window, rank]. The statistics count if `weight` has rows for them.

    Cosines are taken with a `constant` last coordinate. With it a cosine also sees how far out a window
    lies, which is what tells a walk from a run; without it, only the direction.
    """

    def __init__(self, weight: np.ndarray, bias: np.ndarray, constant: np.ndarray | float) -> None:
        super().__init__()
        self.weight, self.bias, self.constant = weight, bias, float(constant)  # [feature, rank], [rank]
        self.matrix: Tensor = nn.Buffer(torch.tensor(weight).float())
        self.offset: Tensor = nn.Buffer(torch.tensor(bias).float())

    def forward(self, z: Tensor, statistics: Tensor | None = None) -> Tensor:
        if statistics is not None and len(self.weight) > z.shape[1]:
            z = torch.cat([z, statistics], dim=1)
        return (z @ self.matrix + self.offset).clamp(-PLACE_LIMIT / COUNTS, PLACE_LIMIT / COUNTS)

    def directions(self, points: Tensor | np.ndarray) -> Tensor:
        """With the constant and of unit length, so that their products are the cosines of eq. 31."""
        return nn.functional.normalize(
            nn.functional.pad(torch.as_tensor(points), (0, 1), value=self.constant)
        )

    @classmethod
    def whitened(cls, z: np.ndarray, statistics: np.ndarray, y: np.ndarray, recipe: Recipe) -> Space:
        """Directions in which the windows of one class differ count for less."""
        features = np.hstack([z, statistics], dtype=np.float64)
        gain = np.sqrt(_LATENT_VARIANCE / max(z.var(axis=0, dtype=np.float64).sum(), 1e-12))
        gains = np.concatenate([np.full(z.shape[1], gain), statistic_weights(recipe)[: statistics.shape[1]]])
        scaled, labels = features * gains, np.unique(y)
        means = class_means(scaled, y)
        centre = means.mean(axis=0)
        within = np.mean([np.atleast_2d(np.cov(scaled[y == label].T, bias=True)) for label in labels], axis=0)
        total = within + (means - centre).T @ (means - centre) / len(labels)
        sizes, axes = np.linalg.eigh(within)
        weight = axes / np.sqrt(sizes + max(_SHRINKAGE * np.trace(total) / len(total), 1e-12))
        rank = int(np.clip(_DEVICE_PRODUCTS // len(total) // 4 * 4, _LEAST_RANK, MAX_RANK))
        weight = weight @ np.linalg.eigh(weight.T @ total @ weight)[1][:, ::-1][:, :rank]
        return cls.scaled(gains[:, None] * weight, -centre @ weight, _CONSTANT, features)

    @classmethod
    def scaled(cls, weight: np.ndarray, bias: np.ndarray, constant: float, features: np.ndarray) -> Space:
        """So that these `features` give points of length 1, in the root mean square."""
        length = max(np.sqrt(np.square(features @ weight + bias).sum(axis=1).mean()), 1e-12)
        return cls(weight / length, bias / length, constant)

    def lower(self, inputs: tuple[str, ...], quantisation: Quantisation) -> Project:
        weight = COUNTS * (as_array(quantisation.scale)[:, None] * self.weight).T
        bias = COUNTS * (self.bias + as_array(quantisation.offset) @ self.weight)
        largest_sum = (128 * np.abs(weight).sum(axis=1) + np.abs(bias)).max()
        room = min(32767 / max(np.abs(weight).max(), 1e-9), 2**30 / max(largest_sum, 1))
        shift = int(np.clip(np.floor(np.log2(room)), 0, 20))
        weight, bias = np.rint(weight * 2**shift), np.rint(bias * 2**shift)
        return Project("project", inputs, weight.astype(np.int16), bias.astype(np.int32), shift)
