"""What the models on fixed features share. Each is a few plain arrays, and predicts with NumPy alone."""

from __future__ import annotations

import time
from abc import abstractmethod
from typing import Any, Self

import numpy as np
import safetensors.numpy
from threadpoolctl import threadpool_limits

from har_cli.artifacts import Draft, Task
from har_cli.feedback import progress
from har_cli.models.base import Fit, Job, Model
from har_cli.models.baselines.features import features
from har_cli.models.options import Variation
from har_cli.recipe import Recipe

Arrays = dict[str, np.ndarray]

_FILE = "weights.safetensors"
_MOST_SPREADS = 6  # a feature further from its mean is clipped, or one dead channel would rule a distance
_BATCH = 256  # windows scored at once


def _training_features(job: Job, copies: int) -> np.ndarray:
    """Of the training windows, then of each augmented copy of them."""
    recipe = job.train.recipe
    parts = [features(job.train.x, recipe)]
    if copies:
        from har_cli.models.augment import Augmenter  # and with it Numba

        vary, rng = Augmenter(job.train, Variation()), np.random.default_rng(job.seed)
        parts += [features(vary(rng), recipe) for _ in range(copies)]
    return np.concatenate(parts)


def _standardised(values: np.ndarray, arrays: Arrays) -> np.ndarray:
    return ((values - arrays["centre"]) / arrays["spread"]).clip(-_MOST_SPREADS, _MOST_SPREADS)


def squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Between the rows of `a` and those of `b`."""
    return np.einsum("ij,ij->i", a, a)[:, None] - 2 * a @ b.T + np.einsum("ij,ij->i", b, b)


class ClassicalModel(Model):
    deploys = False
    temperature = 0.2  # scores are shares of votes

    def __init__(self, recipe: Recipe, classes: tuple[str, ...], arrays: Arrays) -> None:
        self.recipe, self.classes, self.arrays = recipe, classes, arrays

    @classmethod
    def candidates(cls, options: Any) -> list[dict[str, Any]]:
        """The values of the options left open, among which the validation people choose."""
        return [{}]

    @classmethod
    @abstractmethod
    def learn(cls, z: np.ndarray, y: np.ndarray, job: Job, options: Any) -> Arrays:
        """From the training windows' standardised features, and their labels."""

    @abstractmethod
    def decide(self, z: np.ndarray) -> np.ndarray:
        """Standardised features [window, feature] to class scores."""

    @classmethod
    def fit(cls, job: Job, options: Any) -> Fit:
        recipe, began = job.train.recipe, time.perf_counter()
        values, y = _training_features(job, options.augment), np.tile(job.train.y, 1 + options.augment)
        spread = values.std(axis=0, dtype=np.float64).astype(np.float32)
        scaling = {
            "centre": values.mean(axis=0, dtype=np.float64).astype(np.float32),
            "spread": np.where(spread > 0, spread, np.float32(1)),
        }
        z, candidates = _standardised(values, scaling), cls.candidates(options)
        if job.val is None:
            candidates = [{key: job.chosen.get(key, value) for key, value in candidates[0].items()}]
        models = []
        with threadpool_limits(1), progress("Training", len(candidates)) as advance:
            for chosen in candidates:
                arrays = cls.learn(z, y, job, options.model_copy(update=chosen))
                models.append(cls(recipe, job.train.classes, scaling | arrays))
                advance(1)
            best = 0
            if job.val is not None and len(models) > 1:
                val = _standardised(features(job.val.x, recipe), scaling)
                best = int(
                    np.argmax([np.sum(m._in_batches(val).argmax(axis=1) == job.val.y) for m in models])
                )
        return Fit(models[best], time.perf_counter() - began, candidates[best])

    def _in_batches(self, z: np.ndarray) -> np.ndarray:
        return np.concatenate([self.decide(z[first : first + _BATCH]) for first in range(0, len(z), _BATCH)])

    def class_scores(self, x: np.ndarray) -> np.ndarray:
        return self._in_batches(_standardised(features(x, self.recipe), self.arrays))

    @property
    def parameters(self) -> int:
        return sum(array.size for array in self.arrays.values())

    def save(self, draft: Draft) -> dict[str, Any]:
        arrays = {name: np.ascontiguousarray(array) for name, array in self.arrays.items()}
        (draft.path / _FILE).write_bytes(safetensors.numpy.save(arrays))
        return {}

    @classmethod
    def load(cls, task: Task) -> Self:
        return cls(task.info.recipe, task.info.classes, safetensors.numpy.load(task.read(_FILE)))
