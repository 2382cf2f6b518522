"""The fast path of a KAN layer, which `layers.py` defines. A test holds the two equal.

These networks are so small that torch spends its time between operations. With one compiled pass each way
for normalisation and splines, the convolutions train more than twice as fast.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from har_cli.compiling import compiled
from har_cli.models.encoders.splines import HIGHEST_INPUT, LIMIT

_F = np.float32
_VECTOR, _MATRIX = "float32[::1]", "float32[:, ::1]"


def _compiled(*arguments: str) -> Any:
    return compiled(f"({', '.join(arguments)})", fastmath={"contract", "reassoc", "nsz"})


@_compiled(_MATRIX, _VECTOR, _VECTOR, "float32")
def _moments(u: np.ndarray, running_mean: np.ndarray, running_var: np.ndarray, momentum: float) -> np.ndarray:
    """Each row's mean and variance, which also move the running ones."""
    moments, count = np.empty((2, len(u)), _F), u.shape[1]
    for j, row in enumerate(u):
        total = square = _F(0)
        for i in range(count):
            total += row[i]
        mean = total / _F(count)
        for i in range(count):
            square += (row[i] - mean) * (row[i] - mean)
        moments[0, j], moments[1, j] = mean, square / count
        running_mean[j] += momentum * (mean - running_mean[j])
        running_var[j] += momentum * (square / max(count - 1, 1) - running_var[j])
    return moments


@_compiled(_MATRIX, _VECTOR, _VECTOR, _VECTOR, _MATRIX)
def _look_up(
    u: np.ndarray, mean: np.ndarray, gain: np.ndarray, offset: np.ndarray, table: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The splines at (u - mean) × gain + offset, transposed.

    Also each one's position in the table, or -1 - position for one that was clamped.
    """
    count, per_unit = u.shape[1], _F((table.shape[1] - 1) / (2 * LIMIT))
    last = _F((LIMIT + HIGHEST_INPUT) * per_unit)
    y, positions = np.empty((count, len(u)), _F), np.empty_like(u)
    for j, row in enumerate(u):
        scale, shift, entries = gain[j] * per_unit, (offset[j] + _F(LIMIT)) * per_unit, table[j]
        for i in range(count):
            wanted = (row[i] - mean[j]) * scale + shift
            position = min(wanted, last) if wanted > 0 else _F(0)  # NaN goes to the first entry
            cell = np.uint32(position)
            y[i, j] = entries[cell] + (entries[cell + np.uint32(1)] - entries[cell]) * (position - _F(cell))
            positions[j, i] = position if position == wanted else -position - _F(1)
    return y, positions


@_compiled(_MATRIX, _MATRIX, _MATRIX, _VECTOR, _VECTOR, _VECTOR, _MATRIX, "boolean")
def _look_up_gradients(
    grad_y: np.ndarray,
    u: np.ndarray,
    positions: np.ndarray,
    mean: np.ndarray,
    inverse_std: np.ndarray,
    gain: np.ndarray,
    table: np.ndarray,
    batch_statistics: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """With respect to u, the table, and batch normalisation's weight and bias."""
    count, per_unit = u.shape[1], _F((table.shape[1] - 1) / (2 * LIMIT))
    grad_u, grad_table = np.empty_like(u), np.zeros_like(table)
    grad_weight, grad_bias = np.empty_like(mean), np.empty_like(mean)
    for j, row in enumerate(u):
        entries, grad_entries, out = table[j], grad_table[j], grad_u[j]
        for i in range(count):
            inside = positions[j, i] >= 0
            position = positions[j, i] if inside else -positions[j, i] - _F(1)
            cell, gradient = np.uint32(position), grad_y[i, j]
            right = gradient * (position - _F(cell))
            grad_entries[cell] += gradient - right
            grad_entries[cell + np.uint32(1)] += right
            rise = entries[cell + np.uint32(1)] - entries[cell]
            out[i] = gradient * rise * (per_unit if inside else _F(0))
        total = along = _F(0)
        for i in range(count):
            total += out[i]
            along += out[i] * (row[i] - mean[j])
        grad_bias[j], grad_weight[j] = total, along * inverse_std[j]
        share = _F(1 / count) if batch_statistics else _F(0)
        level, tilt, centre, scale = total * share, along * inverse_std[j] ** 2 * share, mean[j], gain[j]
        for i in range(count):
            out[i] = (out[i] - level - tilt * (row[i] - centre)) * scale
    return grad_u, grad_table, grad_weight, grad_bias


def _array(x: Tensor) -> np.ndarray:
    return np.ascontiguousarray(x.numpy(force=True))


class _Activate(torch.autograd.Function):
    """Batch normalisation, if any, and then the table: u [neuron, row] to [row, neuron]."""

    @staticmethod
    def forward(ctx: Any, u: Tensor, table: Tensor, weight: Tensor, bias: Tensor, norm: Any) -> Tensor:
        values, entries = _array(u), _array(table)
        mean = offset = np.zeros(len(values), _F)
        inverse_std = gain = np.ones(len(values), _F)
        if norm is not None:
            mean, variance = norm.running_mean.numpy(), norm.running_var.numpy()
            if norm.training:
                mean, variance = _moments(values, mean, variance, norm.momentum)
            inverse_std = (variance + _F(norm.eps)) ** _F(-0.5)
            gain, offset = _array(weight) * inverse_std, _array(bias)
        y, positions = _look_up(values, mean, gain, offset, entries)
        ctx.saved = values, positions, mean, inverse_std, gain, entries, norm is not None and norm.training
        return torch.from_numpy(y)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        results = zip(
            _look_up_gradients(_array(gradients[0]), *ctx.saved), ctx.needs_input_grad, strict=False
        )
        return *(torch.from_numpy(result) if wanted else None for result, wanted in results), None


def layer(
    x: Tensor, mix: nn.Linear, stride: int, norm: nn.BatchNorm1d | None, table: Tensor | None
) -> Tensor:
    """[window, time, input] to [window, position, neuron]. The convolution is one matrix product."""
    (windows, time, inputs), (neurons, patch) = x.shape, mix.weight.shape
    kernel = patch // inputs
    if kernel == stride and time % kernel:
        x = x[:, : time - time % kernel]
    elif kernel != stride:
        rows = np.arange(0, time - kernel + 1, stride)[:, None] + np.arange(kernel)
        x = x.index_select(1, torch.from_numpy(rows.ravel()))
    u = nn.functional.linear(mix.weight, x.reshape(-1, patch)).add_(mix.bias[:, None])
    y = u.T if table is None else _Activate.apply(u, table, norm and norm.weight, norm and norm.bias, norm)
    return y.view(windows, -1, neurons)
