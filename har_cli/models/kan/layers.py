"""The network's parts. Each computes in float, imitates its integer form, and lowers itself to it."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from har_cli.models.kan.autograd import INPUT_STEP, activate, mix
from har_cli.models.kan.splines import Splines
from har_cli.program.arithmetic import saturate
from har_cli.program.conv import MAX_MULTIPLIER, MULTIPLIER_BITS, Conv
from har_cli.program.frontend import Compand, Standardise
from har_cli.program.scales import Units


class Grid(NamedTuple):
    """An int8 tensor's meaning: real value = zero + step × integer, for each channel."""

    step: Tensor
    zero: Tensor

    @classmethod
    def symmetric(cls, limit: Tensor | float, channels: int) -> "Grid":
        return cls(torch.ones(channels) * limit / 127, torch.zeros(channels))

    def join(self, other: "Grid") -> "Grid":
        return Grid(torch.cat([self.step, other.step]), torch.cat([self.zero, other.zero]))

    def snap(self, x: Tensor) -> Tensor:
        return self.zero + self.step * _round((x - self.zero) / self.step)


def _round(x: Tensor) -> Tensor:
    """Rounds, and lets the gradient straight through."""
    return x + (x.round() - x).detach()


def _numpy(x: Tensor) -> np.ndarray:
    return x.detach().double().numpy()


def _positive(spread: np.ndarray) -> np.ndarray:
    """A channel that never varies gets a spread of one, so that nothing divides by zero."""
    return np.where(spread > 0, spread, 1.0)


def spread_about(centre: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """A constant channel's spread is rounding error. Its gain would cost the others their precision."""
    return np.where(spread > 1e-6 * np.abs(centre), spread, np.maximum(np.abs(centre), 1))


class Compander(nn.Module):
    """asinh((x - window mean) / knee): linear for tremors, logarithmic for strides."""

    knee: Tensor  # [channel], in the channel's unit
    limit: Tensor  # in knees; input beyond it saturates

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.register_buffer("knee", torch.ones(channels))
        self.register_buffer("limit", torch.ones(()))

    def calibrate(self, x: np.ndarray, quantile: float) -> None:
        """The knee is the motion of a quiet training window, so units and sensor gain do not matter."""
        motion = x - x.mean(axis=1, keepdims=True, dtype=np.float64)
        spread = np.sqrt(np.square(motion).mean(axis=1))
        peak = np.quantile(np.abs(motion).max(axis=1), 0.995, axis=0)
        knee = _positive(np.maximum(np.quantile(spread, quantile, axis=0), peak / 400))
        self.knee.copy_(torch.from_numpy(knee))
        self.limit.fill_(max(1.25 * float((peak / knee).max()), 1.0))

    def forward(self, motion: Tensor) -> Tensor:
        u = (motion / self.knee).clamp(-float(self.limit), float(self.limit))
        if u.requires_grad:
            return u.asinh()
        return torch.from_numpy(np.arcsinh(u.numpy()))  # vectorised, which torch's is not

    def grid(self) -> Grid:
        return Grid.symmetric(self.limit.asinh(), len(self.knee))

    def lower(self, name: str, x: str, mean: str, units: Units) -> Compand:
        limit = float(self.limit)
        gain = units.scale / (_numpy(self.knee) * limit)
        return Compand.of(name, x, mean, gain, lambda u: 127 * np.arcsinh(u * limit) / np.arcsinh(limit))


class Standardiser(nn.Module):
    """The z-score of eqs. 6 and 7, saturated at the calibrated range."""

    centre: Tensor
    spread: Tensor
    limit: Tensor  # [channel], in spreads

    def __init__(self, channels: int) -> None:
        super().__init__()
        for name in ("centre", "spread", "limit"):
            self.register_buffer(name, torch.ones(channels))

    def calibrate(self, x: np.ndarray) -> None:
        """`x` is [window, time, channel]."""
        values = x.reshape(-1, x.shape[2]).astype(np.float64)
        centre = values.mean(axis=0)
        spread = spread_about(centre, values.std(axis=0))
        limit = np.maximum(1.25 * np.quantile(np.abs(values - centre), 0.999, axis=0) / spread, 2.0)
        for buffer, value in ((self.centre, centre), (self.spread, spread), (self.limit, limit)):
            buffer.copy_(torch.from_numpy(value))

    def forward(self, x: Tensor) -> Tensor:
        return ((x - self.centre) / self.spread).clamp(-self.limit, self.limit)

    def grid(self) -> Grid:
        return Grid.symmetric(self.limit, len(self.limit))

    def lower(self, name: str, x: str, units: Units) -> Standardise:
        gain = units.scale / _numpy(self.spread * self.grid().step)
        return Standardise.of(name, x, np.arange(len(gain)), units.real_counts(_numpy(self.centre)), gain)


class Layer(nn.Module):
    """Eqs. 11 and 12, slid along time: [window, time, input] to [window, position, neuron].

    With no splines it is the linear head of eq. 16.
    """

    def __init__(
        self, inputs: int, neurons: int, kernel: int, stride: int, splines: Splines | None, normalise: bool
    ) -> None:
        super().__init__()
        self.kernel, self.stride = kernel, stride
        self.mix = nn.Linear(kernel * inputs, neurons)
        self.norm = nn.BatchNorm1d(neurons) if normalise else None
        self.splines = splines

    def forward(self, x: Tensor, grid: Grid | None = None) -> Tensor:
        """With the input's `grid`, it rounds wherever the integer operator does."""
        weight: Tensor = self.mix.weight
        bias: Tensor = self.mix.bias
        if grid:
            weight, bias = self._folded(grid)
            step = weight.detach().abs().amax(dim=1, keepdim=True).clamp(min=1e-12) / 127
            x, weight = _round((x - grid.zero) / grid.step), _round(weight / step) * step
        u = mix(x, weight, bias, self.stride)
        if not self.splines:
            return u.permute(1, 2, 0)
        if grid:
            return activate(_round(u / INPUT_STEP) * INPUT_STEP, self.grid().snap(self.splines.table().T).T)
        return activate(u, self.splines.table(), self.norm)

    def _folded(self, grid: Grid) -> tuple[Tensor, Tensor]:
        """The real weights and bias on the input's integers, with batch normalisation folded in."""
        weight: Tensor = self.mix.weight
        bias: Tensor = self.mix.bias
        if self.norm:
            assert self.norm.running_mean is not None and self.norm.running_var is not None
            gain = self.norm.weight / (self.norm.running_var + self.norm.eps).sqrt()
            weight, bias = weight * gain[:, None], (bias - self.norm.running_mean) * gain + self.norm.bias
        return weight * grid.step.repeat(self.kernel), bias + weight @ grid.zero.repeat(self.kernel)

    def grid(self) -> Grid:
        """Each spline's own range fills int8; the next layer's weights absorb the differences."""
        assert self.splines
        low, high = self.splines.table().detach().aminmax(dim=1)
        return Grid(((high - low) / 254).clamp(min=1e-9), (high + low) / 2)

    def lower(self, name: str, x: str, grid: Grid, step: float = INPUT_STEP, zero: float = 0.0) -> Conv:
        """`step` and `zero` give the meaning of the int8 value before the splines."""
        weight, bias = (_numpy(part) / step for part in self._folded(grid))
        bias -= zero / step
        # Weights are rounded on the step that the integer multiplier really has, so it adds no error.
        # A neuron with next to no weights takes its step from its bias, which must fit the accumulator.
        wanted = np.maximum(np.abs(weight).max(axis=1) / 127, np.abs(bias) / 2**22)
        multiplier = np.ceil(wanted * 2**MULTIPLIER_BITS).clip(1, MAX_MULTIPLIER)
        unit = multiplier / 2**MULTIPLIER_BITS
        table = None
        if self.splines:
            out = self.grid()
            table = saturate(np.rint(_numpy((self.splines.table().T - out.zero) / out.step).T), np.int8)
        return Conv(
            name,
            (x,),
            np.rint(weight / unit[:, None])
            .clip(-127, 127)
            .astype(np.int8)
            .reshape(len(unit), self.kernel, -1),
            np.rint(bias / unit).clip(-(2**22), 2**22).astype(np.int32),
            multiplier.astype(np.int32),
            self.stride,
            table,
        )
