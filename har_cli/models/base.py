"""What every model family offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from pydantic import BaseModel, ValidationError

from har_cli.artifacts import Artifact, Draft
from har_cli.data.windows import Windows
from har_cli.errors import HarError
from har_cli.program.operator import Operator
from har_cli.program.scales import Units
from har_cli.recipe import Recipe

if TYPE_CHECKING:
    from har_cli.models.tsetlin.booleanizer import Booleanizer


@dataclass(frozen=True)
class Job:
    """All that a fit may see. The test people are not in it."""

    train: Windows
    val: Windows
    seed: int = 0
    threads: int | None = None  # at most; None is every core
    booleanizer: Booleanizer | None = None  # when the input is a `bits` artifact
    objective: Callable[[Any], Any] | None = None  # wraps a network in one with a further loss

    def learner(self, network: Any) -> Any:
        return self.objective(network) if self.objective else network


@dataclass(frozen=True)
class Fit:
    model: Model
    seconds: float  # learning alone: no compilation or evaluation
    details: dict[str, Any] = field(default_factory=dict)  # JSON values, the same for the same seed


class Model(ABC):
    name: ClassVar[str]
    Options: ClassVar[type[BaseModel]]
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    every_channel: ClassVar[tuple[str, ...]] = ()  # the presets that use all stored channels

    recipe: Recipe
    classes: tuple[str, ...]

    @classmethod
    def parse_options(cls, given: Mapping[str, Any], preset: str | None = None) -> Any:
        """The family's defaults, under the preset's values, under those given."""
        if preset is not None and preset not in cls.presets:
            raise HarError(f"--model {cls.name} has no preset {preset!r}. Leave --preset out.")
        try:
            return cls.Options(**{**cls.presets.get(preset or "", {}), **given})
        except ValidationError as error:
            problem = error.errors()[0]
            option = "--" + str(problem["loc"][0]).replace("_", "-") if problem["loc"] else "The options"
            if problem["type"] == "extra_forbidden":
                raise HarError(f"{option} does not apply to --model {cls.name}. Leave it out.") from error
            raise HarError(f"{option}: {problem['msg'].removeprefix('Value error, ')}.") from error

    @classmethod
    def select(cls, windows: Windows, channels: Sequence[str] | None, preset: str | None) -> Windows:
        """The channels asked for, else the preset's, else the data set's."""
        return windows.select(channels or (windows.recipe.names if preset in cls.every_channel else None))

    @classmethod
    @abstractmethod
    def fit(cls, job: Job, options: Any) -> Fit: ...

    @abstractmethod
    def scores(self, x: np.ndarray) -> np.ndarray:
        """Windows [window, time, channel] in physical units to class scores [window, class]."""

    @property
    @abstractmethod
    def parameters(self) -> int:
        """How many numbers were learned."""

    @abstractmethod
    def save(self, draft: Draft) -> None:
        """Write what `load` needs besides the family, recipe and classes, which `store` records."""

    @classmethod
    @abstractmethod
    def load(cls, artifact: Artifact) -> Self: ...

    def usable(self, windows: Windows) -> Windows:
        """Its data set as it may be tuned and scored on: with its own classes, and none hidden from it."""
        return windows

    def store(self, draft: Draft) -> None:
        draft.info.update(family=self.name, recipe=self.recipe.model_dump(), classes=self.classes)
        self.save(draft)

    def lower(self, units: Units, calibration: np.ndarray) -> list[Operator]:
        """Window operators from counts in these `units`; `calibration` holds training windows."""
        raise HarError(f"The {self.name} model has no integer form. Train a kan to deploy.")

    def fine_tuned(self, job: Job, prune: float, quantisation_aware: bool, epochs: int) -> Model:
        """A copy without the fraction `prune` of its neurons, trained further."""
        raise HarError(f"--prune and --qat do not apply to the {self.name} model. Leave them out.")
