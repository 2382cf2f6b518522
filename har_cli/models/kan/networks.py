"""The two architectures: the temporal KAN, and the paper's flattened one."""

from abc import abstractmethod
from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor, nn

from har_cli.models.kan.layers import Compander, Grid, Layer, Standardiser
from har_cli.models.kan.options import DenseOptions, SplineOptions, TemporalOptions
from har_cli.models.kan.splines import Splines, roughness
from har_cli.models.kan.statistics import Statistics, level_and_motion
from har_cli.models.neural import LatentNetwork
from har_cli.program.frontend import Concat, Mean
from har_cli.program.operator import INPUT, Operator
from har_cli.program.scales import Units
from har_cli.recipe import Recipe

_LONGEST_PATCH, _LEAST_PATCHES = 6, 16


class KanNetwork(LatentNetwork):
    """Windows in physical units to class scores: a front end, `layers`, and the linear `head`."""

    options: SplineOptions

    def __init__(self, classes: int, options: SplineOptions) -> None:
        super().__init__()
        self.options = options
        self.hidden = nn.ModuleList()
        self.head = Layer(options.widths[-1], classes, 1, 1, None, normalise=False)
        self.dropout = nn.Dropout(options.dropout)
        self.rounding = False  # imitate the integer program, for quantisation-aware training

    @property
    def layers(self) -> list[Layer]:
        return [layer for layer in self.hidden if isinstance(layer, Layer)]

    def _splines(self, neurons: int, start: Callable[[Tensor], Tensor]) -> Splines:
        return Splines(neurons, self.options.coefficients, self.options.table_points, start)

    def _grids(self) -> list[Grid] | list[None]:
        return self.input_grids() if self.rounding else [None] * len(self.hidden)

    @abstractmethod
    def input_grids(self) -> list[Grid]:
        """The meaning of each layer's int8 input."""

    @abstractmethod
    def lower_latent(self, units: Units) -> list[Operator]:
        """Operators from counts to z, whose grid is the last layer's."""

    def forward(self, x: Tensor) -> Tensor:
        z = self.dropout(self.latent(x))
        return self.head(z[:, None], self.layers[-1].grid() if self.rounding else None)[:, 0]

    def penalty(self) -> Tensor:
        """λ_smooth × R_smooth (eqs. 22 and 24)."""
        theta = torch.cat([layer.splines.theta for layer in self.layers if layer.splines])
        return self.options.smoothness * roughness(theta)

    def decayed(self) -> list[Tensor]:
        return [layer.mix.weight for layer in (*self.layers, self.head)]


def _strides(time: int) -> Iterator[tuple[int, int]]:
    """Each convolution's kernel and stride. The first cuts the window into patches; the rest halve it."""
    patch = min(max(time // _LEAST_PATCHES, 1), _LONGEST_PATCH)
    yield patch, patch
    time //= patch
    while True:
        kernel = min(4 - time % 2, time)  # so that the last position ends with the window
        yield kernel, 2
        time = (time - kernel) // 2 + 1


class TemporalNetwork(KanNetwork):
    """Companded motion through strided KAN convolutions, averaged; statistics join for one dense layer."""

    options: TemporalOptions

    def __init__(self, recipe: Recipe, classes: int, options: TemporalOptions) -> None:
        super().__init__(classes, options)
        depth = len(recipe.channels)
        self.compander = Compander(depth)
        self.statistics = Statistics(recipe)
        for neurons, (kernel, stride) in zip(options.widths[:-1], _strides(recipe.window), strict=False):
            self.hidden.append(self._layer(depth, neurons, kernel, stride))
            depth = neurons
        self.hidden.append(self._layer(depth + self.statistics.count, options.widths[-1], 1, 1))

    def _layer(self, inputs: int, neurons: int, kernel: int, stride: int) -> Layer:
        return Layer(inputs, neurons, kernel, stride, self._splines(neurons, torch.relu), normalise=True)

    def calibrate(self, x: np.ndarray) -> None:
        self.compander.calibrate(x, self.options.knee)
        self.statistics.calibrate(x)

    def orthogonalised(self) -> list[Tensor]:
        return [layer.mix.weight for layer in self.layers]

    def input_grids(self) -> list[Grid]:
        grids = [self.compander.grid(), *(layer.grid() for layer in self.layers[:-1])]
        return [*grids[:-1], grids[-1].join(self.statistics.grid())]

    def latent(self, x: Tensor) -> Tensor:
        layers, grids = self.layers, self._grids()
        mean, motion = level_and_motion(x)
        y = self.compander(motion)
        for layer, grid in zip(layers[:-1], grids, strict=False):
            y = layer(y, grid)
        features = torch.cat([y.mean(dim=1, keepdim=True), self.statistics(mean, motion)], dim=2)
        return layers[-1](features, grids[-1])[:, 0]

    def lower_latent(self, units: Units) -> list[Operator]:
        layers, grids = self.layers, self.input_grids()
        operators: list[Operator] = [
            Mean("mean", (INPUT,)),
            self.compander.lower("compand", INPUT, "mean", units),
        ]
        for index, layer in enumerate(layers[:-1]):
            operators.append(layer.lower(f"conv{index + 1}", operators[-1].name, grids[index]))
        return [
            *operators,
            Mean("pool", (operators[-1].name,)),
            *self.statistics.lower("mean", units),
            Concat("features", ("pool", "statistics")),
            layers[-1].lower("dense", "features", grids[-1]),
        ]


class DenseNetwork(KanNetwork):
    """§3.3 as written: the z-scored window, flattened, through KAN layers that start at the identity."""

    options: DenseOptions

    def __init__(self, recipe: Recipe, classes: int, options: DenseOptions) -> None:
        super().__init__(classes, options)
        time, depth = recipe.window, len(recipe.channels)
        self.standardiser = Standardiser(depth)
        for neurons in options.widths:
            splines = self._splines(neurons, torch.clone)
            self.hidden.append(Layer(depth, neurons, time, time, splines, normalise=False))
            time, depth = 1, neurons

    def calibrate(self, x: np.ndarray) -> None:
        self.standardiser.calibrate(x)

    def input_grids(self) -> list[Grid]:
        return [self.standardiser.grid(), *(layer.grid() for layer in self.layers[:-1])]

    def latent(self, x: Tensor) -> Tensor:
        y = self.standardiser(x)
        for index, (layer, grid) in enumerate(zip(self.layers, self._grids(), strict=True)):
            y = layer(self.dropout(y) if index else y, grid)  # eq. 23
        return y[:, 0]

    def penalty(self) -> Tensor:
        """R_KAN of eq. 24, with R_lin from eq. 20."""
        linear = torch.stack([weight.square().sum() for weight in self.decayed()]).sum()
        return self.options.l2 * linear + super().penalty()

    def lower_latent(self, units: Units) -> list[Operator]:
        operators: list[Operator] = [self.standardiser.lower("standardise", INPUT, units)]
        for index, (layer, grid) in enumerate(zip(self.layers, self.input_grids(), strict=True)):
            operators.append(layer.lower(f"dense{index + 1}", operators[-1].name, grid))
        return operators
