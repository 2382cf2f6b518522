"""One cubic B-spline a neuron (TinyKAN-HAR §3.3.2), evaluated through the table that the device holds."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

LIMIT = 3.0  # splines span ±LIMIT, and keep their end values beyond it
INPUT_STEP = LIMIT / 128  # what one int8 step of a spline's input is worth
HIGHEST_INPUT = 127 * INPUT_STEP


def centres(coefficients: int) -> Tensor:
    """Where each of the uniform basis functions peaks. The first and last lie just outside the span."""
    spacing = 2 * LIMIT / (coefficients - 3)
    return (torch.arange(coefficients) - 1) * spacing - LIMIT


def basis(u: Tensor, coefficients: int) -> Tensor:
    """B_k(u) of eq. 13: [...] to [..., coefficients]."""
    peaks = centres(coefficients)
    distance = (u[..., None] - peaks).abs() / (peaks[1] - peaks[0])
    return ((2 - distance).relu() ** 3 - 4 * (1 - distance).relu() ** 3) / 6


def interpolate(u: Tensor, table: Tensor) -> Tensor:
    """Eq. 12 for u [..., neuron], between the points of `table` [neuron, point], which span ±LIMIT."""
    neurons, points = table.shape
    position = (u.nan_to_num(-LIMIT).clamp(-LIMIT, HIGHEST_INPUT) + LIMIT) * ((points - 1) / (2 * LIMIT))
    cell = position.long()
    entries, index = table.flatten(), cell + points * torch.arange(neurons)
    left, right = entries[index], entries[index + 1]
    return left + (position - cell) * (right - left)


def roughness(theta: Tensor) -> Tensor:
    """R_smooth of eqs. 21 and 22, for coefficients [neuron, coefficient]."""
    return theta.diff(n=2).square().sum()


class Splines(nn.Module):
    """φ_j of eq. 13 for every neuron j of a layer."""

    at_points: Tensor

    def __init__(
        self, neurons: int, coefficients: int, points: int, start: Callable[[Tensor], Tensor]
    ) -> None:
        """Coefficients start as `start` at the basis centres, which reproduces a straight line exactly."""
        super().__init__()
        self.theta = nn.Parameter(start(centres(coefficients)).repeat(neurons, 1))
        at_points = basis(torch.linspace(-LIMIT, LIMIT, points), coefficients).T
        self.register_buffer("at_points", at_points, persistent=False)

    def table(self) -> Tensor:
        return self.theta @ self.at_points
