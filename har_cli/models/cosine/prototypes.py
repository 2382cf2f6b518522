"""Each class as a few directions: from its training windows, from a few examples, or from its meaning."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from har_cli.models.cosine.space import COUNTS, Space, class_means
from har_cli.program.cosine import ONE, PROTOTYPE_BITS, Cosine

NEVER = -8.0  # below any class's score
MOST_EXAMPLES = 5
_TRAINED_PROTOTYPES, _MOST_A_CLASS = 32, 3
_TOWARDS_MEAN = 0.3
_RIDGE, _INTERCEPT = 0.1, 10.0


def centres(places: np.ndarray, count: int) -> np.ndarray:
    """k-means, started from equal slices along the widest direction, so that it needs no seed."""
    if len(places) <= count:
        return places
    centred = places - places.mean(axis=0)
    order = np.argsort(centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1], kind="stable")
    found = np.stack([places[part].mean(axis=0) for part in np.array_split(order, count)])
    for _ in range(10):
        found = class_means(places, (np.square(found).sum(axis=1) - 2 * places @ found.T).argmin(axis=1))
    return found


def trained_centres(places: np.ndarray, classes: int) -> np.ndarray:
    """One class's prototypes: several, since people wear a sensor in several ways, if there is room."""
    return centres(places, int(np.clip(_TRAINED_PROTOTYPES // classes, 1, _MOST_A_CLASS)))


def enrolled_centres(places: np.ndarray) -> np.ndarray:
    """A few examples' prototypes: each drawn a little towards the others, since one window is noisy."""
    return (1 - _TOWARDS_MEAN) * centres(places, MOST_EXAMPLES) + _TOWARDS_MEAN * places.mean(axis=0)


def predicted_places(means: np.ndarray, seen: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Where classes with the semantic vectors `wanted` lie, by ridge regression from the `seen` classes'."""
    gram = seen @ seen.T + _INTERCEPT + _RIDGE * np.eye(len(seen))
    return (wanted @ seen.T + _INTERCEPT) @ np.linalg.solve(gram, means)


@dataclass(frozen=True, eq=False)
class Prototypes:
    """The float form of `Cosine`. A class scores its best product with its vectors, plus its offset."""

    vectors: np.ndarray  # [prototype, rank + 1], class after class
    counts: np.ndarray  # [class]
    offsets: np.ndarray  # [class]

    @classmethod
    def of(cls, vectors: Sequence[np.ndarray], offsets: Sequence[float]) -> Prototypes:
        return cls(np.concatenate(vectors), np.array([len(own) for own in vectors]), np.array(offsets, float))

    def scores(self, directions: np.ndarray) -> np.ndarray:
        best, some = np.zeros((len(directions), len(self.counts))), self.counts > 0
        starts = np.cumsum(self.counts) - self.counts
        best[:, some] = np.maximum.reduceat(directions @ self.vectors.T, starts[some], axis=1)
        return best + self.offsets

    def lower(self, place: str, space: Space) -> Cosine:
        return Cosine(
            "cosine",
            (place,),
            np.rint(self.vectors * 2**PROTOTYPE_BITS).astype(np.int16),
            self.counts.astype(np.uint8),
            np.rint(self.offsets * ONE).astype(np.int32),
            round(space.lift * COUNTS),
        )
