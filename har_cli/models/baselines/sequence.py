"""The LSTM, CNN-LSTM and Transformer of TinyKAN-HAR §4.1.2. They run on the desktop only.

Each reads the companded motion and the posture that the KAN reads, so that a comparison is between the
networks and not between their front ends.
"""

from abc import abstractmethod
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field, field_validator
from torch import Tensor, nn

from har_cli.data.recipe import Recipe
from har_cli.models.baselines.cnn import ReluLayer
from har_cli.models.kan.layers import Compander, Standardiser
from har_cli.models.kan.options import Widths
from har_cli.models.neural import LatentNetwork, NeuralModel
from har_cli.models.training import TrainingOptions

_HEADS = 2


class LstmOptions(TrainingOptions, frozen=True):
    widths: Annotated[Widths, Field(min_length=2)] = (32, 32)  # LSTM layers, then one dense layer
    epochs: int = Field(20, ge=1)
    knee: float = Field(0.2, gt=0, lt=1)
    dropout: float = Field(0.0, ge=0, lt=1)


class CnnLstmOptions(LstmOptions, frozen=True):
    widths: Annotated[Widths, Field(min_length=3)] = (16, 24, 32, 32)  # convolutions, the LSTM, the dense


class TransformerOptions(LstmOptions, frozen=True):
    widths: Annotated[Widths, Field(min_length=2, max_length=2)] = (32, 32)  # a token, the dense layer
    depth: int = Field(2, ge=1, le=32)
    learning_rate: float = Field(5e-3, gt=0)

    @field_validator("widths")
    @classmethod
    def _shared_among_heads(cls, widths: tuple[int, ...]) -> tuple[int, ...]:
        if widths[0] % _HEADS:
            raise ValueError(f"the first must be a multiple of {_HEADS}, the number of attention heads")
        return widths


def _patches(x: Tensor, length: int) -> Tensor:
    """Runs of `length` samples as single steps. The last is filled up with stillness."""
    return nn.functional.pad(x, (0, 0, 0, -x.shape[1] % length)).reshape(len(x), -1, length * x.shape[2])


class SequenceNetwork(LatentNetwork):
    """Companded motion through `encode`, averaged over time; posture joins for one dense layer."""

    options: LstmOptions

    def __init__(self, recipe: Recipe, classes: int, options: LstmOptions) -> None:
        super().__init__()
        self.options, channels = options, len(recipe.channels)
        self.compander = Compander(channels)
        self.posture = Standardiser(list(range(channels)))
        self.dense = ReluLayer(options.widths[-2] + channels, options.widths[-1], 1, 1)
        self.dropout = nn.Dropout(options.dropout)
        self.head = nn.Linear(options.widths[-1], classes)

    @abstractmethod
    def encode(self, motion: Tensor) -> Tensor:
        """[window, time, channel] to [window, step, feature]."""

    def calibrate(self, x: np.ndarray) -> None:
        self.compander.calibrate(x, self.options.knee)
        self.posture.calibrate(x.mean(axis=1, keepdims=True), x.std(axis=(0, 1), dtype=np.float64))

    def latent(self, x: Tensor) -> Tensor:
        mean = x.mean(dim=1, keepdim=True)
        pooled = self.encode(self.compander(x - mean)).mean(dim=1, keepdim=True)
        return self.dense(torch.cat([pooled, self.posture(mean)], dim=2))[:, 0]

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.dropout(self.latent(x)))


class LstmNetwork(SequenceNetwork):
    PATCH = 4

    def __init__(self, recipe: Recipe, classes: int, options: LstmOptions) -> None:
        super().__init__(recipe, classes, options)
        sizes = zip((self.PATCH * len(recipe.channels), *options.widths), options.widths[:-1], strict=False)
        self.recurrent = nn.ModuleList(nn.LSTM(inputs, units, batch_first=True) for inputs, units in sizes)

    def encode(self, motion: Tensor) -> Tensor:
        y = _patches(motion, self.PATCH)
        for layer in self.recurrent:
            y, _ = layer(y)
        return y


class CnnLstmNetwork(SequenceNetwork):
    def __init__(self, recipe: Recipe, classes: int, options: CnnLstmOptions) -> None:
        super().__init__(recipe, classes, options)
        time, depth = recipe.window, len(recipe.channels)
        self.convolutions = nn.Sequential()
        for index, neurons in enumerate(options.widths[:-2]):
            kernel, stride = (min(3, time), 2) if index else (min(4, time), 4)
            self.convolutions.append(ReluLayer(depth, neurons, kernel, stride))
            time, depth = (time - kernel) // stride + 1, neurons
        self.recurrent = nn.LSTM(depth, options.widths[-2], batch_first=True)

    def encode(self, motion: Tensor) -> Tensor:
        return self.recurrent(self.convolutions(motion))[0]


class TransformerNetwork(SequenceNetwork):
    TOKENS = 16  # at most

    def __init__(self, recipe: Recipe, classes: int, options: TransformerOptions) -> None:
        super().__init__(recipe, classes, options)
        width, self.patch = options.widths[0], -(-recipe.window // self.TOKENS)
        self.embedding = nn.Linear(self.patch * len(recipe.channels), width)
        self.positions = nn.Parameter(0.02 * torch.randn(-(-recipe.window // self.patch), width))
        block: dict[str, Any] = {"dropout": options.dropout, "batch_first": True, "norm_first": True}
        self.blocks = nn.Sequential(
            *(nn.TransformerEncoderLayer(width, _HEADS, 2 * width, **block) for _ in range(options.depth))
        )

    def encode(self, motion: Tensor) -> Tensor:
        return self.blocks(self.embedding(_patches(motion, self.patch)) + self.positions)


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
