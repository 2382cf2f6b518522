"""The temporal KAN, the paper's flattened one, and the 1D-CNN that the temporal one is compared with."""

from abc import abstractmethod
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from har_cli.models.encoders.base import Encoder
from har_cli.models.encoders.frontend import Compander, Standardiser, patch_motion
from har_cli.models.encoders.geometry import choose_patches, streaming_layers, window_layers
from har_cli.models.encoders.layers import Layer, Quantisation, ReluLayer
from har_cli.models.encoders.splines import Splines, roughness
from har_cli.models.encoders.statistics import RunningStatistics, Statistics, mean_and_motion
from har_cli.models.options.networks import CnnOptions, DenseOptions, LayerOptions
from har_cli.operators import INPUT, Operator
from har_cli.operators.concat import Concat
from har_cli.operators.mean import Mean
from har_cli.operators.patch_compand import PatchCompand
from har_cli.program.scales import Units
from har_cli.recipe import Recipe


class KanEncoder(Encoder):
    """A front end and a chain of `layers`, which can be pruned and trained with rounding."""

    def __init__(self, recipe: Recipe, options: LayerOptions) -> None:
        super().__init__(recipe, options)
        self.hidden = nn.ModuleList()
        self.dropout = nn.Dropout(options.dropout)

    @property
    def layers(self) -> list[Layer]:
        return [layer for layer in self.hidden if isinstance(layer, Layer)]

    def _splines(self, neurons: int, start: Callable[[Tensor], Tensor]) -> Splines:
        return Splines(neurons, self.options.coefficients, self.options.table_points, start)

    def _hidden_quantisations(self) -> list[Quantisation]:
        return [layer.output_quantisation() for layer in self.layers[:-1]]

    def _rounding(self) -> list[Quantisation] | list[None]:
        return self.input_quantisations() if self.rounding else [None] * len(self.hidden)

    @abstractmethod
    def input_quantisations(self) -> list[Quantisation]:
        """The meaning of each layer's int8 input."""

    def output_quantisation(self) -> Quantisation:
        return self.layers[-1].output_quantisation()

    def penalty(self, weights: list[Tensor]) -> Tensor:
        """λ_smooth × R_smooth (eqs. 22 and 24)."""
        theta: list[Tensor] = [layer.splines.theta for layer in self.layers if layer.splines]
        return self.options.smoothness * roughness(torch.cat(theta)) if theta else torch.zeros(())


class TemporalKan(KanEncoder):
    """Companded motion through strided KAN convolutions, averaged; statistics join for one dense layer."""

    name = "kan"
    statistics: Statistics

    def __init__(self, recipe: Recipe, options: CnnOptions) -> None:
        super().__init__(recipe, options)
        depth = len(recipe.channels)
        self.compander = Compander(depth)
        self.patches = choose_patches(recipe) if options.level == "patch" else None
        if self.patches:
            self.statistics = RunningStatistics(recipe, self.patches.samples)
            shapes = streaming_layers(recipe.window, self.patches)
        else:
            self.statistics, shapes = Statistics(recipe), window_layers(recipe.window)
        for neurons, (kernel, stride) in zip(options.widths[:-1], shapes, strict=False):
            self.hidden.append(self._layer(depth, neurons, kernel, stride))
            depth = neurons
        self.hidden.append(self._layer(depth + self.statistics.count, options.widths[-1], 1, 1))

    def _layer(self, inputs: int, neurons: int, kernel: int, stride: int) -> Layer:
        return Layer(inputs, neurons, kernel, stride, self._splines(neurons, torch.relu), normalise=True)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        (*convolutions, dense), rounding = self.layers, self._rounding()
        mean, motion = mean_and_motion(x)
        statistics = self.statistics(mean, motion)
        y = self.compander(patch_motion(motion, self.patches) if self.patches else motion)
        for layer, quantisation in zip(convolutions, rounding, strict=False):
            y = layer(y, quantisation)
        features = torch.cat([y.mean(dim=1), statistics], dim=1)
        return self.dropout(dense(features[:, None], rounding[-1])[:, 0]), statistics

    def calibrate(self, x: np.ndarray) -> None:
        motion = patch_motion(torch.tensor(x), self.patches).numpy() if self.patches else x
        self.compander.calibrate(motion, self.options.knee)
        self.statistics.calibrate(x)

    def orthogonalised(self) -> list[Tensor]:
        return [layer.mix.weight for layer in self.layers]

    def input_quantisations(self) -> list[Quantisation]:
        *inputs, pooled = self.compander.output_quantisation(), *self._hidden_quantisations()
        return [*inputs, pooled.join(self.statistics.output_quantisation())]

    def lower(self, units: Units) -> list[Operator]:
        (*convolutions, dense), inputs = self.layers, self.input_quantisations()
        compand = self.compander.lower("compand", INPUT, "mean", units)
        operators: list[Operator] = [Mean("mean", (INPUT,)), compand]
        if self.patches:
            curve = compand.multiplier, compand.shift, compand.table
            operators = [PatchCompand("compand", (INPUT,), *curve, self.patches.samples, self.patches.pool)]
        for index, layer in enumerate(convolutions):
            operators.append(layer.lower(f"conv{index + 1}", operators[-1].name, inputs[index]))
        return [
            *operators,
            Mean("pool", (operators[-1].name,)),
            *self.statistics.lower("mean", units),
            Concat("features", ("pool", "statistics")),
            dense.lower("dense", "features", inputs[-1]),
        ]


class Cnn(TemporalKan):
    """The temporal KAN's front end and shapes, with a ReLU in place of each spline."""

    name = "cnn"

    def _layer(self, inputs: int, neurons: int, kernel: int, stride: int) -> Layer:
        return ReluLayer(inputs, neurons, kernel, stride)


class DenseKan(KanEncoder):
    """§3.3 as written: the z-scored window, flattened, through KAN layers that start at the identity."""

    name = "kan-dense"

    def __init__(self, recipe: Recipe, options: DenseOptions) -> None:
        super().__init__(recipe, options)
        time, depth = recipe.window, len(recipe.channels)
        self.standardiser, self.statistics = Standardiser(depth), None
        for neurons in options.widths:
            self.hidden.append(Layer(depth, neurons, time, time, self._splines(neurons, torch.clone)))
            time, depth = 1, neurons

    def forward(self, x: Tensor) -> tuple[Tensor, None]:
        y = self.standardiser(x)
        for layer, quantisation in zip(self.layers, self._rounding(), strict=True):
            y = self.dropout(layer(y, quantisation))  # eq. 23
        return y[:, 0], None

    def calibrate(self, x: np.ndarray) -> None:
        self.standardiser.calibrate(x)

    def input_quantisations(self) -> list[Quantisation]:
        return [self.standardiser.output_quantisation(), *self._hidden_quantisations()]

    def penalty(self, weights: list[Tensor]) -> Tensor:
        """R_KAN of eq. 24, with R_lin from eq. 20."""
        linear = torch.stack([weight.square().sum() for weight in weights]).sum()
        return self.options.l2 * linear + super().penalty(weights)

    def lower(self, units: Units) -> list[Operator]:
        operators: list[Operator] = [self.standardiser.lower("standardise", INPUT, units)]
        for index, quantisation in enumerate(self.input_quantisations()):
            operators.append(self.layers[index].lower(f"dense{index + 1}", operators[-1].name, quantisation))
        return operators
