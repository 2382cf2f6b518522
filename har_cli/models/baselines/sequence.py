"""The LSTM, CNN-LSTM and Transformer of TinyKAN-HAR §4.1.2. They run on the desktop only.

Each reads the companded motion and the statistics that the KAN reads, so that a comparison is between the
networks and not between their front ends.
"""

from abc import abstractmethod
from collections.abc import Iterator
from itertools import pairwise
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field, field_validator
from torch import Tensor, nn

from har_cli.models.baselines.cnn import ReluLayer
from har_cli.models.kan.layers import Compander
from har_cli.models.kan.options import Widths
from har_cli.models.kan.statistics import Statistics, level_and_motion
from har_cli.models.neural import LatentNetwork, NeuralModel
from har_cli.models.options import TrainingOptions
from har_cli.recipe import Recipe

_LSTM_PATCH = 4  # samples a step
_MOST_TOKENS = 16
_HEADS = 2


class LstmOptions(TrainingOptions, frozen=True):
    widths: Annotated[Widths, Field(min_length=2)] = (32, 32)  # LSTM layers, then one dense layer
    epochs: int = Field(20, ge=1)
    knee: float = Field(0.15, gt=0, lt=1)
    dropout: float = Field(0.0, ge=0, lt=1)


class CnnLstmOptions(LstmOptions, frozen=True):
    widths: Annotated[Widths, Field(min_length=3)] = (16, 24, 32, 32)  # convolutions, the LSTM, the dense


class TransformerOptions(LstmOptions, frozen=True):
    widths: Annotated[Widths, Field(min_length=2, max_length=2)] = (32, 32)  # a token, the dense layer
    depth: int = Field(2, ge=1, le=32)
    learning_rate: float = Field(1e-2, gt=0)

    @field_validator("widths")
    @classmethod
    def _shared_among_heads(cls, widths: tuple[int, ...]) -> tuple[int, ...]:
        if widths[0] % _HEADS:
            raise ValueError(f"the first must be a multiple of {_HEADS}, the number of attention heads")
        return widths


class Patches(nn.Module):
    """Runs of `length` samples as single steps. The last is filled up with stillness."""

    def __init__(self, length: int) -> None:
        super().__init__()
        self.length = length

    def forward(self, x: Tensor) -> Tensor:
        filled = nn.functional.pad(x, (0, 0, 0, -x.shape[1] % self.length))
        return filled.reshape(len(x), -1, self.length * x.shape[2])


class Positions(nn.Module):
    """A learned positional encoding."""

    def __init__(self, steps: int, width: int) -> None:
        super().__init__()
        self.embedding = nn.Parameter(0.02 * torch.randn(steps, width))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.embedding


class Recurrent(nn.Module):
    """An LSTM's output at every step."""

    def __init__(self, inputs: int, units: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, units, batch_first=True)

    def forward(self, x: Tensor) -> Tensor:
        return self.lstm(x)[0]


class SequenceNetwork(LatentNetwork):
    """Companded motion through the `encoder`, averaged over time; statistics join for one dense layer."""

    options: LstmOptions

    def __init__(self, recipe: Recipe, classes: int, options: LstmOptions) -> None:
        super().__init__()
        self.options, channels = options, len(recipe.channels)
        self.compander = Compander(channels)
        self.statistics = Statistics(recipe)
        self.dense = ReluLayer(options.widths[-2] + self.statistics.count, options.widths[-1], 1, 1)
        self.dropout = nn.Dropout(options.dropout)
        self.head = nn.Linear(options.widths[-1], classes)
        self.encoder = nn.Sequential(*self.stages(recipe.window, channels, options))

    @abstractmethod
    def stages(self, time: int, depth: int, options: Any) -> Iterator[nn.Module]:
        """From [window, time, depth] to [window, step, feature]."""

    def calibrate(self, x: np.ndarray) -> None:
        self.compander.calibrate(x, self.options.knee)
        self.statistics.calibrate(x)

    def orthogonalised(self) -> list[Tensor]:
        hidden = (*self.encoder.named_parameters(), *self.dense.named_parameters())
        return [weight for name, weight in hidden if "weight" in name and weight.dim() == 2]

    def latent(self, x: Tensor) -> Tensor:
        mean, motion = level_and_motion(x)
        pooled = self.encoder(self.compander(motion)).mean(dim=1, keepdim=True)
        return self.dense(torch.cat([pooled, self.statistics(mean, motion)], dim=2))[:, 0]

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.dropout(self.latent(x)))


class LstmNetwork(SequenceNetwork):
    def stages(self, time: int, depth: int, options: LstmOptions) -> Iterator[nn.Module]:
        yield Patches(_LSTM_PATCH)
        for inputs, units in pairwise((_LSTM_PATCH * depth, *options.widths[:-1])):
            yield Recurrent(inputs, units)


class CnnLstmNetwork(SequenceNetwork):
    def stages(self, time: int, depth: int, options: CnnLstmOptions) -> Iterator[nn.Module]:
        for index, neurons in enumerate(options.widths[:-2]):
            kernel, stride = (min(3, time), 2) if index else (min(4, time), 4)
            yield ReluLayer(depth, neurons, kernel, stride)
            time, depth = (time - kernel) // stride + 1, neurons
        yield Recurrent(depth, options.widths[-2])


class TransformerNetwork(SequenceNetwork):
    def stages(self, time: int, depth: int, options: TransformerOptions) -> Iterator[nn.Module]:
        width, patch = options.widths[0], -(-time // _MOST_TOKENS)
        yield from (Patches(patch), nn.Linear(patch * depth, width), Positions(-(-time // patch), width))
        for _ in range(options.depth):
            yield nn.TransformerEncoderLayer(
                width, _HEADS, 2 * width, options.dropout, batch_first=True, norm_first=True
            )


class Lstm(NeuralModel):
    name = "lstm"
    Options = LstmOptions
    architecture = LstmNetwork


class CnnLstm(NeuralModel):
    name = "cnn-lstm"
    Options = CnnLstmOptions
    architecture = CnnLstmNetwork


class Transformer(NeuralModel):
    name = "transformer"
    Options = TransformerOptions
    architecture = TransformerNetwork
