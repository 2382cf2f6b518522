"""A layer's two halves as single autograd steps.

These networks are so small that torch spends its time between operations. One compiled pass each way
for normalisation and splines, and a convolution that is one matrix product, train three times as fast.
"""

from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor, nn

from har_cli.models.compiling import compiled

LIMIT = 3.0  # splines span ±LIMIT, and keep their end values beyond it
INPUT_STEP = LIMIT / 128  # what one int8 step of a spline's input is worth

_F = np.float32
_VECTOR, _MATRIX, _CUBE = (numba.types.Array(numba.float32, dimensions, "C") for dimensions in (1, 2, 3))


def _compiled(*arguments: Any) -> Any:
    return compiled(arguments, fastmath={"contract", "reassoc", "nsz"})


@_compiled(_MATRIX, numba.int64, numba.int64, numba.int64)
def _cut_rows(x: np.ndarray, positions: int, taps: int, hop: int) -> np.ndarray:
    rows = np.empty((len(x), positions, taps), _F)
    for n in range(len(x)):
        for p in range(positions):
            row, source = rows[n, p], x[n, p * hop :]
            for k in range(taps):
                row[k] = source[k]
    return rows


@_compiled(_CUBE, numba.int64, numba.int64)
def _add_rows(rows: np.ndarray, length: int, hop: int) -> np.ndarray:
    x = np.zeros((len(rows), length), _F)
    for n in range(len(rows)):
        for p in range(rows.shape[1]):
            row, target = rows[n, p], x[n, p * hop :]
            for k in range(len(row)):
                target[k] += row[k]
    return x


def _array(x: Tensor) -> np.ndarray:
    return np.ascontiguousarray(x.numpy(force=True))


def _product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return torch.mm(torch.from_numpy(a), torch.from_numpy(b)).numpy()  # on torch's threads, which we limit


class _Mix(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, stride: int) -> Tensor:
        (count, time, depth), taps = x.shape, weight.shape[1]
        positions = (time - taps // depth) // stride + 1
        rows = _array(x).reshape(count, -1)
        if positions * taps != time * depth or (positions > 1 and taps != stride * depth):
            rows = _cut_rows(rows, positions, taps, stride * depth)
        ctx.rows, ctx.weight, ctx.shape, ctx.hop = (
            rows.reshape(-1, taps),
            _array(weight),
            x.shape,
            stride * depth,
        )
        u = _product(ctx.weight, ctx.rows.T)
        u += _array(bias)[:, None]
        return torch.from_numpy(u.reshape(-1, count, positions))

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        by_u, (count, time, depth) = _array(gradients[0]).reshape(len(ctx.weight), -1), ctx.shape
        by_x = None
        if ctx.needs_input_grad[0]:
            rows = _product(by_u.T, ctx.weight).reshape(count, -1, ctx.weight.shape[1])
            by_x = torch.from_numpy(_add_rows(rows, time * depth, ctx.hop).reshape(ctx.shape))
        return by_x, torch.from_numpy(_product(by_u, ctx.rows)), torch.from_numpy(by_u.sum(axis=1)), None


def mix(x: Tensor, weight: Tensor, bias: Tensor, stride: int) -> Tensor:
    """Eq. 11 along time, giving [neuron, window, position].

    x is [window, time, input], and weight [neuron, kernel × input].
    """
    return _Mix.apply(x, weight, bias, stride)


@_compiled(_MATRIX, _VECTOR, _VECTOR, numba.float32)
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

    Also each one's place in the table, or -1 - place for one that was clamped.
    """
    count, per_unit = u.shape[1], _F((table.shape[1] - 1) / (2 * LIMIT))
    last = _F((2 * LIMIT - INPUT_STEP) * per_unit)
    y, places = np.empty((count, len(u)), _F), np.empty_like(u)
    for j, row in enumerate(u):
        scale, shift, entries = gain[j] * per_unit, (offset[j] + _F(LIMIT)) * per_unit, table[j]
        for i in range(count):
            wanted = (row[i] - mean[j]) * scale + shift
            place = min(wanted, last) if wanted > 0 else _F(0)  # NaN goes to the first entry
            cell = np.uint32(place)
            y[i, j] = entries[cell] + (entries[cell + np.uint32(1)] - entries[cell]) * (place - _F(cell))
            places[j, i] = place if place == wanted else -place - _F(1)
    return y, places


@_compiled(_MATRIX, _MATRIX, _MATRIX, _VECTOR, _VECTOR, _VECTOR, _MATRIX, numba.boolean)
def _look_up_gradients(
    by_y: np.ndarray,
    u: np.ndarray,
    places: np.ndarray,
    mean: np.ndarray,
    inverse_spread: np.ndarray,
    gain: np.ndarray,
    table: np.ndarray,
    batch_statistics: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """With respect to u, the table, and batch normalisation's weight and bias."""
    count, per_unit = u.shape[1], _F((table.shape[1] - 1) / (2 * LIMIT))
    by_u, by_table = np.empty_like(u), np.zeros_like(table)
    by_weight, by_bias = np.empty_like(mean), np.empty_like(mean)
    for j, row in enumerate(u):
        entries, by_entries, out = table[j], by_table[j], by_u[j]
        for i in range(count):
            inside = places[j, i] >= 0
            place = places[j, i] if inside else -places[j, i] - _F(1)
            cell, gradient = np.uint32(place), by_y[i, j]
            right = gradient * (place - _F(cell))
            by_entries[cell] += gradient - right
            by_entries[cell + np.uint32(1)] += right
            out[i] = (
                gradient * (entries[cell + np.uint32(1)] - entries[cell]) * (per_unit if inside else _F(0))
            )
        total = along = _F(0)
        for i in range(count):
            total += out[i]
            along += out[i] * (row[i] - mean[j])
        by_bias[j], by_weight[j] = total, along * inverse_spread[j]
        share = _F(1 / count) if batch_statistics else _F(0)
        level, tilt, centre, scale = total * share, along * inverse_spread[j] ** 2 * share, mean[j], gain[j]
        for i in range(count):
            out[i] = (out[i] - level - tilt * (row[i] - centre)) * scale
    return by_u, by_table, by_weight, by_bias


class _Activate(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, u: Tensor, table: Tensor, weight: Tensor, bias: Tensor, norm: Any) -> Tensor:
        values = _array(u).reshape(len(u), -1)
        mean = offset = np.zeros(len(u), _F)
        inverse_spread = gain = np.ones(len(u), _F)
        if norm is not None:
            mean, variance = norm.running_mean.numpy(), norm.running_var.numpy()
            if norm.training:
                mean, variance = _moments(values, mean, variance, norm.momentum)
            inverse_spread = (variance + _F(norm.eps)) ** _F(-0.5)
            gain, offset = _array(weight) * inverse_spread, _array(bias)
        y, places = _look_up(values, mean, gain, offset, _array(table))
        ctx.saved = (
            values,
            places,
            mean,
            inverse_spread,
            gain,
            _array(table),
            norm is not None and norm.training,
        )
        ctx.shape = u.shape
        return torch.from_numpy(y.reshape(*u.shape[1:], -1))

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        by_u, *others = _look_up_gradients(_array(gradients[0]).reshape(-1, ctx.shape[0]), *ctx.saved)
        results = by_u.reshape(ctx.shape), *others
        needed = zip(results, ctx.needs_input_grad, strict=False)
        return *(torch.from_numpy(result) if wanted else None for result, wanted in needed), None


def activate(u: Tensor, table: Tensor, norm: nn.BatchNorm1d | None = None) -> Tensor:
    """Eq. 12, after batch normalisation if any: u [neuron, ...] to [..., neuron].

    `table` [neuron, points] is interpolated linearly, its points spread evenly over ±LIMIT.
    """
    return _Activate.apply(u, table, norm and norm.weight, norm and norm.bias, norm)
