"""The LSTM, CNN-LSTM and Transformer of TinyKAN-HAR §4.1.2. They run on the desktop only.

Each reads the companded motion and the statistics that the KAN reads, so that a comparison is between the
networks and not between their front ends.
"""

import math
from abc import abstractmethod
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from har_cli.models.encoders.base import Encoder
from har_cli.models.encoders.frontend import Compander
from har_cli.models.encoders.layers import Quantisation, ReluLayer
from har_cli.models.encoders.statistics import Statistics, mean_and_motion
from har_cli.models.options.networks import ATTENTION_HEADS, LstmOptions
from har_cli.recipe import Recipe

_LSTM_PATCH = 4  # samples a step
_MOST_TOKENS = 16


class Patches(nn.Module):
    """Runs of `length` samples as single steps. The last is filled up with stillness."""

    def __init__(self, length: int) -> None:
        super().__init__()
        self.length = length

    def forward(self, x: Tensor) -> Tensor:
        filled = nn.functional.pad(x, (0, 0, 0, -x.shape[1] % self.length))
        return filled.unflatten(1, (-1, self.length)).flatten(2)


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


class SequenceEncoder(Encoder):
    """Companded motion through the `stages`, averaged over time; statistics join for one dense layer."""

    deploys = False
    statistics: Statistics

    def __init__(self, recipe: Recipe, options: LstmOptions) -> None:
        super().__init__(recipe, options)
        self.compander = Compander(len(recipe.channels))
        self.statistics = Statistics(recipe)
        self.stages = nn.Sequential(*self._stages(recipe.window, len(recipe.channels)))
        self.dense = ReluLayer(options.widths[-2] + self.statistics.count, options.widths[-1])
        self.dropout = nn.Dropout(options.dropout)

    @abstractmethod
    def _stages(self, time: int, depth: int) -> Iterator[nn.Module]:
        """From [window, time, depth] to [window, step, feature]."""

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        mean, motion = mean_and_motion(x)
        statistics = self.statistics(mean, motion)
        features = torch.cat([self.stages(self.compander(motion)).mean(dim=1), statistics], dim=1)
        return self.dropout(self.dense(features[:, None])[:, 0]), statistics

    def output_quantisation(self) -> Quantisation:
        return self.dense.output_quantisation()

    def calibrate(self, x: np.ndarray) -> None:
        self.compander.calibrate(x, self.options.knee)
        self.statistics.calibrate(x)

    def orthogonalised(self) -> list[Tensor]:
        return [weight for name, weight in self.named_parameters() if "weight" in name and weight.dim() == 2]


class Lstm(SequenceEncoder):
    name = "lstm"

    def _stages(self, time: int, depth: int) -> Iterator[nn.Module]:
        yield Patches(_LSTM_PATCH)
        for inputs, units in pairwise((_LSTM_PATCH * depth, *self.options.widths[:-1])):
            yield Recurrent(inputs, units)


class CnnLstm(SequenceEncoder):
    name = "cnn-lstm"

    def _stages(self, time: int, depth: int) -> Iterator[nn.Module]:
        for index, neurons in enumerate(self.options.widths[:-2]):
            kernel, stride = (min(3, time), 2) if index else (min(4, time), 4)
            yield ReluLayer(depth, neurons, kernel, stride)
            time, depth = (time - kernel) // stride + 1, neurons
        yield Recurrent(depth, self.options.widths[-2])


class Transformer(SequenceEncoder):
    name = "transformer"

    def _stages(self, time: int, depth: int) -> Iterator[nn.Module]:
        width, patch = self.options.widths[0], math.ceil(time / _MOST_TOKENS)
        yield Patches(patch)
        yield nn.Linear(patch * depth, width)
        yield Positions(math.ceil(time / patch), width)
        for _ in range(self.options.depth):
            yield nn.TransformerEncoderLayer(
                width, ATTENTION_HEADS, 2 * width, self.options.dropout, batch_first=True, norm_first=True
            )
