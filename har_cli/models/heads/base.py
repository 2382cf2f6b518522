"""What every head offers, and the linear one that encoders are trained under."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from torch import Tensor, nn

from har_cli.artifacts import Draft
from har_cli.artifacts.kinds.model import Decision
from har_cli.data.windows import Windows
from har_cli.errors import HarError
from har_cli.models.base import Job
from har_cli.models.encoders.base import Encoder
from har_cli.models.encoders.layers import Layer, Quantisation
from har_cli.models.network import Network
from har_cli.models.training import calibration_sample, evaluate
from har_cli.operators import Operator


class HeadFitter:
    """Says how a head is fitted. This one keeps the head that the encoder was trained under."""

    def objective(self, network: Network, train: Windows) -> Network:
        """What the loop trains: the network, or one around it with a further loss."""
        return network

    def fit(self, network: Any, job: Job) -> tuple[Head, Decision]:
        """The head and the decision part for a `network` that `objective` gave, once it is trained."""
        return network.head, Decision()


class Head(nn.Module):
    name: str
    temperature = 1.0  # as in `Model`
    fitter = HeadFitter()  # fits it again after the encoder was fine-tuned

    @abstractmethod
    def forward(self, z: Tensor, statistics: Tensor | None = None) -> Tensor:
        """An encoder's two results to scores [window, class]."""

    def lower(self, encoder: Encoder, z: str, calibration: np.ndarray) -> list[Operator]:
        """Operators from the encoder's int8 tensor `z` to scores. `calibration` holds training windows."""
        raise HarError(f"This model's {self.name} head has no integer form. Train it with another --head.")

    def classes(self, trained: tuple[str, ...]) -> tuple[str, ...]:
        """Those that it scores, given those that the encoder was trained on."""
        return trained

    @property
    def size(self) -> int:
        """How many numbers were learned."""
        return sum(parameter.numel() for parameter in self.parameters())

    def save(self, draft: Draft) -> dict[str, Any]:
        """Write what the network's weights do not hold, and return its fields of the task's manifest."""
        return {}


class LinearHead(Head):
    """Eq. 16."""

    name = "linear"

    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.layer = Layer(features, classes)
        self.rounding: Callable[[], Quantisation] | None = None  # gives z's, in quantisation-aware training

    def forward(self, z: Tensor, statistics: Tensor | None = None) -> Tensor:
        return self.layer(z[:, None], self.rounding() if self.rounding else None)[:, 0]

    def lower(self, encoder: Encoder, z: str, calibration: np.ndarray) -> list[Operator]:
        # Only the order of the leading scores matters, so int8 is spent on the range of the best two.
        leading = np.sort(evaluate(Network(encoder, self), calibration_sample(calibration)), axis=1)[:, -2:]
        low, high = float(leading.min()), float(leading.max())
        scale = max(1.25 * (high - low), 1e-3) / 254
        return [self.layer.to_conv("head", z, encoder.output_quantisation(), scale, (high + low) / 2)]
