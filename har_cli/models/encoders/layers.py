"""The KAN layer and its plainer kin. Each computes in float, imitates its integer form, and lowers to it."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from har_cli.models.encoders.splines import HIGHEST_INPUT, INPUT_STEP, LIMIT, Splines, interpolate
from har_cli.models.training import in_fast_path
from har_cli.operators.base.arithmetic import MAX_MULTIPLIER, MULTIPLIER_BITS, saturate
from har_cli.operators.conv import Conv

_MAX_BIAS = 2**22  # in the accumulator's steps


class Quantisation(NamedTuple):
    """An int8 tensor's meaning: real value = offset + scale × integer, for each channel."""

    scale: Tensor
    offset: Tensor

    @classmethod
    def symmetric(cls, limit: Tensor | float, channels: int) -> "Quantisation":
        return cls(torch.ones(channels) * limit / 127, torch.zeros(channels))

    def join(self, other: "Quantisation") -> "Quantisation":
        return Quantisation(torch.cat([self.scale, other.scale]), torch.cat([self.offset, other.offset]))

    def integers(self, x: Tensor) -> Tensor:
        return _round((x - self.offset) / self.scale)

    def rounded(self, x: Tensor) -> Tensor:
        return self.offset + self.scale * self.integers(x)


def _round(x: Tensor) -> Tensor:
    """Rounds, and lets the gradient straight through."""
    return x + (x.round() - x).detach()


def as_array(x: Tensor) -> np.ndarray:
    return x.detach().double().numpy()


class Layer(nn.Module):
    """Eqs. 11 and 12, slid along time: [window, time, input] to [window, position, neuron].

    With no splines it is linear, as in eq. 16.
    """

    def __init__(
        self,
        inputs: int,
        neurons: int,
        kernel: int = 1,
        stride: int = 1,
        splines: Splines | None = None,
        normalise: bool = False,
    ) -> None:
        super().__init__()
        self.kernel, self.stride = kernel, stride
        self.mix = nn.Linear(kernel * inputs, neurons)
        self.norm = nn.BatchNorm1d(neurons) if normalise else None
        self.splines = splines

    @property
    def neurons(self) -> int:
        return self.mix.weight.shape[0]

    def _convolve(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        if self.kernel == self.stride == 1:
            return nn.functional.linear(x, weight, bias)
        return nn.functional.conv1d(x.mT, weight.unflatten(1, (self.kernel, -1)).mT, bias, self.stride).mT

    def pre_activation(self, x: Tensor) -> Tensor:
        """u of eq. 11, after batch normalisation if there is any."""
        u = self._convolve(x, self.mix.weight, self.mix.bias)
        return self.norm(u.mT).mT if self.norm else u

    def table(self) -> Tensor | None:
        """Each neuron's activation at evenly spaced points: [neuron, point]."""
        return self.splines.table() if self.splines else None

    def activation(self, u: Tensor) -> Tensor:
        return interpolate(u, self.splines.table()) if self.splines else u

    def forward(self, x: Tensor, quantisation: Quantisation | None = None) -> Tensor:
        """With the input's `quantisation`, it rounds wherever the integer operator does."""
        if quantisation:
            weight, bias = self._folded(quantisation)
            step = weight.detach().abs().amax(dim=1, keepdim=True).clamp(min=1e-12) / 127
            u = self._convolve(quantisation.integers(x), _round(weight / step) * step, bias)
            return self._rounded_activation(u)
        if in_fast_path():
            from har_cli.models.encoders import fast

            return fast.layer(x, self.mix, self.stride, self.norm, self.table())
        return self.activation(self.pre_activation(x))

    def _rounded_activation(self, u: Tensor) -> Tensor:
        if not self.splines:
            return u
        table = self.output_quantisation().rounded(self.splines.table().T).T
        return interpolate(_round(u / INPUT_STEP) * INPUT_STEP, table)

    def _folded(self, quantisation: Quantisation) -> tuple[Tensor, Tensor]:
        """The real weights and bias on the input's integers, with batch normalisation folded in."""
        weight: Tensor = self.mix.weight
        bias: Tensor = self.mix.bias
        if self.norm:
            assert self.norm.running_mean is not None and self.norm.running_var is not None
            gain = self.norm.weight / (self.norm.running_var + self.norm.eps).sqrt()
            weight, bias = weight * gain[:, None], (bias - self.norm.running_mean) * gain + self.norm.bias
        scale, offset = (part.repeat(self.kernel) for part in quantisation)
        return weight * scale, bias + weight @ offset

    def output_quantisation(self) -> Quantisation:
        """Each spline's range fills int8; the next layer's weights absorb the differences."""
        assert self.splines
        low, high = self.splines.table().detach().aminmax(dim=1)
        return Quantisation(((high - low) / 254).clamp(min=1e-9), (high + low) / 2)

    def lower(self, name: str, x: str, quantisation: Quantisation) -> Conv:
        """The operator `name`, which reads the int8 tensor `x` with this `quantisation`."""
        assert self.splines
        table = self.output_quantisation().integers(self.splines.table().T).T
        return self.to_conv(name, x, quantisation, INPUT_STEP, table=saturate(as_array(table), np.int8))

    def to_conv(
        self,
        name: str,
        x: str,
        quantisation: Quantisation,
        scale: float,
        offset: float = 0.0,
        table: np.ndarray | None = None,
    ) -> Conv:
        """The pre-activation as int8 of this `scale` and `offset`, through an int8 `table` if given."""
        weight, bias = (as_array(part) / scale for part in self._folded(quantisation))
        bias -= offset / scale
        # Weights are rounded on the step that the integer multiplier really has, so it adds no error.
        # A neuron with next to no weights takes its step from its bias, which must fit the accumulator.
        wanted = np.maximum(np.abs(weight).max(axis=1) / 127, np.abs(bias) / _MAX_BIAS)
        multiplier = np.ceil(wanted * 2**MULTIPLIER_BITS).clip(1, MAX_MULTIPLIER)
        step = multiplier / 2**MULTIPLIER_BITS
        weight = np.rint(weight / step[:, None]).clip(-127, 127).reshape(self.neurons, self.kernel, -1)
        bias = np.rint(bias / step).clip(-_MAX_BIAS, _MAX_BIAS).astype(np.int32)
        return Conv(name, (x,), weight.astype(np.int8), bias, multiplier.astype(np.int32), self.stride, table)


class ReluLayer(Layer):
    """A ReLU in place of each spline, capped where the splines end. It costs the device nothing."""

    def __init__(self, inputs: int, neurons: int, kernel: int = 1, stride: int = 1) -> None:
        super().__init__(inputs, neurons, kernel, stride, normalise=True)

    def highest(self) -> float:
        return HIGHEST_INPUT

    def table(self) -> Tensor:
        return torch.tensor([0, 0, LIMIT]).expand(self.neurons, -1)

    def activation(self, u: Tensor) -> Tensor:
        return u.clamp(0.0, HIGHEST_INPUT)

    def _rounded_activation(self, u: Tensor) -> Tensor:
        return self.output_quantisation().rounded(self.activation(u))

    def output_quantisation(self) -> Quantisation:
        """Zero is at -128, so the saturation that ends every `Conv` is the ReLU."""
        scale = torch.full((self.neurons,), self.highest() / 255)
        return Quantisation(scale, 128 * scale)

    def lower(self, name: str, x: str, quantisation: Quantisation) -> Conv:
        scale = self.highest() / 255
        return self.to_conv(name, x, quantisation, scale, 128 * scale)
