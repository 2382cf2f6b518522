"""Each class as a few directions: from its training windows, from a few examples, or from its meaning."""

import numpy as np
import torch
from torch import Tensor, nn

from har_cli.models.heads.space import COUNTS, Space, class_means
from har_cli.operators.cosine import ONE, PROTOTYPE_BITS, Cosine

NEVER = -8.0  # below any class's score
MOST_EXAMPLES = 5
_TRAINED_PROTOTYPES, _MOST_A_CLASS = 32, 3
_TOWARDS_MEAN = 0.3
_RIDGE, _INTERCEPT = 0.1, 10.0


def centres(points: np.ndarray, count: int) -> np.ndarray:
    """k-means, started from equal slices along the widest direction, so that it needs no seed."""
    if len(points) <= count:
        return points
    centred = points - points.mean(axis=0)
    order = np.argsort(centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1], kind="stable")
    found = np.stack([points[part].mean(axis=0) for part in np.array_split(order, count)])
    for _ in range(10):
        found = class_means(points, (np.square(found).sum(axis=1) - 2 * points @ found.T).argmin(axis=1))
    return found


def trained_centres(points: np.ndarray, classes: int) -> np.ndarray:
    """One class's prototypes: several, since people wear a sensor in several ways, if there is room."""
    return centres(points, int(np.clip(_TRAINED_PROTOTYPES // classes, 1, _MOST_A_CLASS)))


def enrolled_centres(points: np.ndarray) -> np.ndarray:
    """A few examples' prototypes: each drawn a little towards the others, since one window is noisy."""
    return (1 - _TOWARDS_MEAN) * centres(points, MOST_EXAMPLES) + _TOWARDS_MEAN * points.mean(axis=0)


def predicted_points(means: np.ndarray, seen: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Where classes with the semantic vectors `wanted` lie, by ridge regression from the `seen` classes'."""
    gram = seen @ seen.T + _INTERCEPT + _RIDGE * np.eye(len(seen))
    return (wanted @ seen.T + _INTERCEPT) @ np.linalg.solve(gram, means)


class Prototypes(nn.Module):
    """The float form of `Cosine`. A class scores its best product with its vectors, plus its offset."""

    def __init__(self, vectors: np.ndarray, counts: np.ndarray, offsets: np.ndarray) -> None:
        """`vectors` [prototype, rank + 1] go class after class, and each class has `counts` of them."""
        super().__init__()
        self.vectors, self.counts, self.offsets = vectors, counts, offsets
        # `resize` repeats a class's vectors until all have equally many. A class with none gets zeros.
        shape = counts.max(), vectors.shape[1]
        by_class = np.stack([np.resize(part, shape) for part in np.split(vectors, counts.cumsum()[:-1])])
        self.by_class: Tensor = nn.Buffer(torch.tensor(by_class).float())
        self.bias: Tensor = nn.Buffer(torch.tensor(offsets).float())

    def forward(self, directions: Tensor) -> Tensor:
        products = directions @ self.by_class.flatten(0, 1).T
        return products.unflatten(1, self.by_class.shape[:2]).amax(dim=2) + self.bias

    def lower(self, x: str, space: Space) -> Cosine:
        vectors = np.rint(self.vectors * 2**PROTOTYPE_BITS).astype(np.int16)
        offsets = np.rint(self.offsets * ONE).astype(np.int32)
        constant = round(space.constant * COUNTS)
        return Cosine("cosine", (x,), vectors, self.counts.astype(np.uint8), offsets, constant)
