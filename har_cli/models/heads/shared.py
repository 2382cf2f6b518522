"""A classifier that learns task after task on frozen encoders, and the head that it gives each task."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from har_cli.artifacts import Draft
from har_cli.artifacts.kinds.model import Decision
from har_cli.data.windows.balance import balanced
from har_cli.models.augment import Augmenter
from har_cli.models.base import Job
from har_cli.models.encoders.base import Encoder
from har_cli.models.encoders.layers import Quantisation
from har_cli.models.heads.base import Head, HeadFitter
from har_cli.models.incremental.options import ClassifierOptions
from har_cli.models.network import Network
from har_cli.models.options.networks import AttentionOptions
from har_cli.models.training import CONSTANT_RATE, Learner, TrainingData, evaluate, repeatable, train
from har_cli.operators import Operator

FILE = "classifier.safetensors"
PAPER_TRAINING = AttentionOptions(epochs=30)  # iKAN §4.3 trains classifiers as it does encoders
_ENOUGH_WINDOWS, _MOST_PASSES, _CHUNK = 12_000, 4, 512


class Slot(NamedTuple):
    """A task as the classifier sees it. Each task uses the first inputs and the first outputs."""

    number: int  # from 0, in the order learned
    features: Quantisation
    classes: int


class Examples(NamedTuple):
    """What a classifier learns a task from."""

    z: Tensor  # [window, feature]
    y: Tensor  # [window]
    scores: Tensor  # [window, class], from the head that the encoder was trained under
    seed: int

    @classmethod
    def of(cls, network: Network, job: Job) -> Examples:
        """The features of the training windows, augmented as in the encoder's training."""
        augment, rng = Augmenter(job.train, network.encoder.options), np.random.default_rng(job.seed)
        pool = balanced(job.train.y)
        chunks = np.array_split(pool, math.ceil(len(pool) / _CHUNK))
        if augment.varies:
            chunks *= int(np.clip(_ENOUGH_WINDOWS // len(pool), 1, _MOST_PASSES))
        z = np.concatenate([evaluate(network.encoder.latent, augment(rng, chunk)) for chunk in chunks])
        y, scores = job.train.y[np.concatenate(chunks)], evaluate(network.head, z)
        return cls(torch.from_numpy(z), torch.from_numpy(y).long(), torch.from_numpy(scores), job.seed)

    def teach(self, learner: Learner, inputs: Tensor, learning_rate: float, least_steps: int = 1) -> None:
        """Train on `inputs`, which have a row for each example."""
        options = PAPER_TRAINING.model_copy(update={"learning_rate": learning_rate})
        data = TrainingData(lambda _, chosen: inputs.numpy()[chosen], self.y.numpy(), None, self.seed)
        train(learner, data, options, replace(CONSTANT_RATE, least_steps=least_steps))


def grown(array: Tensor, *shape: int) -> Tensor:
    """A copy that is at least this large, with zeros in the new entries."""
    result = array.new_zeros([max(old, new) for old, new in zip(array.shape, shape, strict=True)])
    result[tuple(map(slice, array.shape))] = array
    return result


def every_int8() -> Tensor:
    return torch.arange(-128, 128, dtype=torch.float32)


@dataclass(frozen=True)
class SharedClassifier(HeadFitter, ABC):
    name: ClassVar[str]  # of the head that it gives
    never_forgets: ClassVar[bool] = False  # whether learning a task provably leaves the earlier ones alone

    options: ClassifierOptions = field(default_factory=ClassifierOptions)
    arrays: Mapping[str, Tensor] = field(default_factory=dict)  # all of its state

    @property
    @abstractmethod
    def parameters(self) -> int: ...

    @abstractmethod
    def _arrays_after(self, slot: Slot, examples: Examples) -> Mapping[str, Tensor]:
        """Its state once it has learned this task too."""

    @abstractmethod
    def scores(self, slot: Slot, z: Tensor) -> Tensor:
        """Features [window, feature] to scores [window, the task's class]."""

    @abstractmethod
    def lower(self, slot: Slot, z: str) -> list[Operator]:
        """Operators from the int8 features `z` to the task's scores."""

    def learned(self, slot: Slot, examples: Examples) -> Self:
        """A copy that has learned the next task too."""
        with repeatable(examples.seed):
            return replace(self, arrays=self._arrays_after(slot, examples))

    def fit(self, network: Any, job: Job) -> tuple[Head, Decision]:
        """Afresh, on one task alone."""
        slot = Slot(0, network.encoder.output_quantisation(), len(job.train.classes))
        return SharedHead(replace(self, arrays={}).learned(slot, Examples.of(network, job)), slot), Decision()

    def save(self, draft: Draft) -> None:
        arrays = {name: array.contiguous() for name, array in self.arrays.items()}
        (draft.path / FILE).write_bytes(safetensors.torch.save(arrays))


class SharedHead(Head):
    fitter: SharedClassifier

    def __init__(self, classifier: SharedClassifier, slot: Slot) -> None:
        super().__init__()
        self.name, self.fitter, self.slot = classifier.name, classifier, slot

    def forward(self, z: Tensor, statistics: Tensor | None = None) -> Tensor:
        return self.fitter.scores(self.slot, z)

    def lower(self, encoder: Encoder, z: str, calibration: np.ndarray) -> list[Operator]:
        with repeatable():
            return self.fitter.lower(self.slot, z)

    @property
    def size(self) -> int:
        return self.fitter.parameters

    def save(self, draft: Draft) -> dict[str, Any]:
        self.fitter.save(draft)
        return {"classifier": self.fitter.options.model_dump()}
