"""The 1D-CNN: the temporal KAN's front end and shapes, with a ReLU in place of each spline.

The ReLU is capped where the splines end. Its range is then all of int8, so the saturation that ends every
`Conv` is the ReLU, and it costs the device nothing.
"""

from typing import ClassVar

import torch
from torch import Tensor

from har_cli.models.kan.autograd import INPUT_STEP, LIMIT, activate, mix
from har_cli.models.kan.layers import Grid, Layer
from har_cli.models.kan.model import Kan
from har_cli.models.kan.networks import TemporalNetwork
from har_cli.models.kan.options import TemporalOptions
from har_cli.program.conv import Conv

CAP = LIMIT - INPUT_STEP
_STEP = CAP / 255
_ZERO = 128 * _STEP


class ReluLayer(Layer):
    def __init__(self, inputs: int, neurons: int, kernel: int, stride: int) -> None:
        super().__init__(inputs, neurons, kernel, stride, None, normalise=True)

    def forward(self, x: Tensor, grid: Grid | None = None) -> Tensor:
        if grid:
            return self.grid().snap(super().forward(x, grid).clamp(0, CAP))
        ramp = torch.tensor([0, 0, LIMIT]).expand(self.mix.out_features, -1)
        return activate(mix(x, self.mix.weight, self.mix.bias, self.stride), ramp, self.norm)

    def grid(self) -> Grid:
        return Grid(torch.full((self.mix.out_features,), _STEP), torch.full((self.mix.out_features,), _ZERO))

    def lower(self, name: str, x: str, grid: Grid, step: float = _STEP, zero: float = _ZERO) -> Conv:
        return super().lower(name, x, grid, step, zero)


class CnnOptions(TemporalOptions, frozen=True):
    # These describe splines. As class variables they are no longer options.
    coefficients: ClassVar[int]  # type: ignore[misc]
    table_points: ClassVar[int]  # type: ignore[misc]
    smoothness: ClassVar[float]  # type: ignore[misc]


class CnnNetwork(TemporalNetwork):
    def _layer(self, inputs: int, neurons: int, kernel: int, stride: int) -> Layer:
        return ReluLayer(inputs, neurons, kernel, stride)

    def penalty(self) -> Tensor:
        return torch.zeros(())


class Cnn(Kan):
    name = "cnn"
    Options = CnnOptions
    architecture = CnnNetwork
