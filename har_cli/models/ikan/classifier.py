"""What the classifier that all tasks share offers, whichever method trains it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import torch
from torch import Tensor

from har_cli.models.ikan.encoder import Encoder, Examples
from har_cli.models.ikan.options import IncrementalOptions
from har_cli.program.operator import Operator


def grown(array: Tensor, *shape: int) -> Tensor:
    """A copy that is at least this large, with zeros in the new places."""
    result = array.new_zeros([max(old, new) for old, new in zip(array.shape, shape, strict=True)])
    result[tuple(map(slice, array.shape))] = array
    return result


@dataclass(frozen=True)
class Classifier(ABC):
    """Tasks are numbered from 0 in the order learned. Each uses the first outputs, one for each class."""

    options: IncrementalOptions
    arrays: Mapping[str, Tensor] = field(default_factory=dict)  # all of its state

    @property
    def never_forgets(self) -> bool:
        """Whether learning a task provably leaves every earlier one's scores as they were."""
        return False

    @property
    @abstractmethod
    def parameters(self) -> int: ...

    @abstractmethod
    def learned(self, task: int, encoder: Encoder, examples: Examples) -> Self:
        """A copy that has learned the next task too."""

    @abstractmethod
    def scores(self, task: int, encoder: Encoder, z: Tensor) -> Tensor:
        """Features [window, feature] to scores [window, the task's class]."""

    @abstractmethod
    def lower(self, task: int, encoder: Encoder, x: str) -> list[Operator]:
        """Operators from the encoder's int8 features `x` to the task's scores."""


def every_int8() -> Tensor:
    return torch.arange(-128, 128, dtype=torch.float32)
