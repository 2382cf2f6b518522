"""What every encoder offers."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from har_cli.errors import HarError
from har_cli.models.encoders.layers import Quantisation
from har_cli.models.encoders.statistics import Statistics
from har_cli.models.training import ONE_CYCLE, Schedule
from har_cli.operators import Operator
from har_cli.program.scales import Units
from har_cli.recipe import Recipe


class Encoder(nn.Module):
    name: ClassVar[str]  # as in `--model`
    deploys: ClassVar[bool] = True  # whether it has an integer form
    schedule: ClassVar[Schedule] = ONE_CYCLE

    statistics: Statistics | None

    def __init__(self, recipe: Recipe, options: Any) -> None:
        super().__init__()
        self.recipe, self.options = recipe, options
        self.rounding = False  # imitate the integer program, for quantisation-aware training

    @abstractmethod
    def forward(self, x: Tensor) -> tuple[Tensor, Tensor | None]:
        """Windows [window, time, channel] in physical units to the latent z [window, feature] of eq. 15.

        The second result is the window's `statistics` [window, statistic], if the encoder has them.
        """

    def latent(self, x: Tensor) -> Tensor:
        return self(x)[0]

    @abstractmethod
    def output_quantisation(self) -> Quantisation:
        """The meaning of z as int8, whose -127 and 127 are the ends of its range."""

    @property
    def features(self) -> int:
        return len(self.output_quantisation().scale)

    @property
    def size(self) -> int:
        """How many numbers were learned."""
        return sum(parameter.numel() for parameter in self.parameters())

    @abstractmethod
    def calibrate(self, x: np.ndarray) -> None:
        """Before training: fit the front end to training windows."""

    def fit_ranges(self, x: np.ndarray) -> None:
        """After training: measure the ranges of unbounded layers on training windows."""

    def penalty(self, weights: list[Tensor]) -> Tensor:
        """A term for the training loss. `weights` are the matrices of the encoder and its head."""
        return torch.zeros(())

    def orthogonalised(self) -> list[Tensor]:
        """The matrices that take Muon's steps in place of AdamW's."""
        return []

    def lower(self, units: Units) -> list[Operator]:
        """Operators from counts in these `units` to z."""
        raise HarError(
            f"The {self.name} model has no integer form, so it cannot run on a chip. Train a kan, a cnn or "
            "a tsetlin model."
        )
