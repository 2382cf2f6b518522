"""The iKAN classifier: a cubic B-spline on every edge, and a band of the grid for every task.

Edges have no SiLU term and no weight decay. Both act on the whole grid, and would change earlier tasks.
"""

from __future__ import annotations

import math
from abc import abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor, nn

from har_cli.models.encoders import splines
from har_cli.models.encoders.layers import as_array
from har_cli.models.heads.shared import Examples, SharedClassifier, Slot, every_int8, grown
from har_cli.models.training import Learner
from har_cli.operators import Operator
from har_cli.operators.edge_splines import EdgeSplines

DEGREE = 3  # a cell depends on its own coefficient and the next three
_LEARNING_RATE = 0.1
_ANCHOR, _ITERATIONS, _MOMENTUM = 1e-2, 30, 0.8


class Band(NamedTuple):
    """The stretch of the grid that a task's features are squeezed into, in cells."""

    start: float
    width: float

    @property
    def coefficients(self) -> slice:
        """All those whose basis functions reach into it."""
        return slice(math.floor(round(self.start, 9)), math.ceil(round(self.start + self.width, 9)) + DEGREE)

    def basis(self, f_norm: Tensor) -> Tensor:
        """[...] in [0, 1] to [..., the band's coefficients].

        Positions count from the band's first knot, so their rounding is the same however far the grid grows.
        """
        first, count = self.coefficients.start, self.coefficients.stop - self.coefficients.start
        position = (self.start - first) + self.width * f_norm
        return splines.basis((2 * position / (count - DEGREE) - 1) * splines.LIMIT, count)


def redistribution(task: int, tasks: int, beta: float, grid: int) -> Band:
    """Eq. 2, F_re = T_id / N + F_norm / (N + β), on a grid of `grid` cells over [0, 1]."""
    return Band(grid * task / tasks, grid / (tasks + beta))


def separate_band(task: int, cells: int) -> Band:
    """On knots, with three empty cells before the next, so that no coefficient reaches two bands."""
    return Band(task * (cells + DEGREE), cells)


def normalised(slot: Slot, z: Tensor) -> Tensor:
    """F_norm of eq. 2, in [0, 1]. Splines are bounded, so a KAN's features are never cut."""
    return ((z - slot.features.offset) / (254 * slot.features.scale) + 0.5).clamp(0.0, 1.0)


class EdgeClassifier(SharedClassifier):
    """Its one array, `coefficients`, is [feature, grid coefficient, output]."""

    name = "edges"

    @abstractmethod
    def band(self, task: int) -> Band: ...

    @abstractmethod
    def _fit(self, slot: Slot, design: Tensor, start: Tensor, examples: Examples) -> Tensor:
        """The band's coefficients [feature × coefficient, class], which are `start` until now."""

    @property
    def parameters(self) -> int:
        return int(self.arrays["coefficients"].count_nonzero())

    def _region(self, slot: Slot) -> tuple[slice, slice, slice]:
        return slice(len(slot.features.scale)), self.band(slot.number).coefficients, slice(slot.classes)

    def _design(self, slot: Slot, z: Tensor) -> Tensor:
        """Every basis function of every feature: [window, feature × coefficient]."""
        return self.band(slot.number).basis(normalised(slot, z)).flatten(1)

    def _coefficients(self, slot: Slot) -> Tensor:
        """A fresh copy: a product's rounding may depend on where its operands lie in memory."""
        return self.arrays["coefficients"][self._region(slot)].clone(memory_format=torch.contiguous_format)

    def _arrays_after(self, slot: Slot, examples: Examples) -> dict[str, Tensor]:
        region = self._region(slot)
        coefficients = grown(self.arrays.get("coefficients", torch.zeros(0, 0, 0)), *(s.stop for s in region))
        design = torch.cat([self._design(slot, part) for part in examples.z.split(1024)])
        band = coefficients[region]
        band.copy_(self._fit(slot, design, band.flatten(0, 1).clone(), examples).view(band.shape))
        return {"coefficients": coefficients}

    def scores(self, slot: Slot, z: Tensor) -> Tensor:
        return self._design(slot, z) @ self._coefficients(slot).flatten(0, 1)

    def lower(self, slot: Slot, z: str) -> list[Operator]:
        band = self.band(slot.number)
        curves = band.basis((every_int8() / 254 + 0.5).clamp(0.0, 1.0)) @ self._coefficients(slot)
        segments = 2 ** min(max(math.ceil(math.log2(2 * band.width)), 3), 6)  # two a cell, or more
        return [EdgeSplines.of("edges", z, as_array(curves), segments + 1)]


class _BandLearner(Learner):
    def __init__(self, start: Tensor) -> None:
        super().__init__()
        self.coefficients = nn.Parameter(start)

    def forward(self, design: Tensor) -> Tensor:
        return design @ self.coefficients


class FixedGrid(EdgeClassifier):
    """The paper's: eq. 2, and 30 epochs of Adam. Neighbouring bands may share coefficients."""

    def band(self, task: int) -> Band:
        assert self.options.tasks and self.options.grid
        return redistribution(task, self.options.tasks, self.options.beta, self.options.grid)

    def _fit(self, slot: Slot, design: Tensor, start: Tensor, examples: Examples) -> Tensor:
        learner = _BandLearner(start)
        examples.teach(learner, design, _LEARNING_RATE)
        return learner.coefficients.detach()


class GrowingGrid(EdgeClassifier):
    """Each task adds a band at the end of the grid, and changes no coefficient outside it."""

    never_forgets = True

    def band(self, task: int) -> Band:
        return separate_band(task, self.options.cells)

    def _straight(self, slot: Slot, examples: Examples) -> Tensor:
        """The straight edges that best give the trained head's scores: exactly, if it is linear."""
        f_norm, scores = normalised(slot, examples.z).double(), examples.scores.double()
        centre = f_norm.mean(dim=0)
        spread = (f_norm - centre).T @ (f_norm - centre) / len(scores) + 1e-9 * torch.eye(len(centre))
        slopes = torch.linalg.solve(spread, (f_norm - centre).T @ scores / len(scores))
        peaks = (torch.arange(self.options.cells + DEGREE) - 1) / self.options.cells
        lines = (peaks - centre[:, None])[..., None] * slopes[:, None] + scores.mean(dim=0) / len(centre)
        return lines.flatten(0, 1).float()

    def _fit(self, slot: Slot, design: Tensor, start: Tensor, examples: Examples) -> Tensor:
        """Bends the straight edges to lower the cross-entropy, against a penalty on leaving them.

        That is convex, and half the design's covariance bounds its curvature (Böhning, 1992), so steps by
        that bound need no learning rate.
        """
        start, mean = self._straight(slot, examples), design.mean(dim=0)
        scores, truth = design @ start, nn.functional.one_hot(examples.y, slot.classes)
        design -= mean
        bound = (design.T @ design / (2 * len(design))).double() + _ANCHOR * torch.eye(len(mean))
        step = torch.linalg.inv(bound).float()
        bend = moved = torch.zeros_like(start)
        for _ in range(_ITERATIONS):
            ahead = bend + _MOMENTUM * moved
            errors = (scores + design @ ahead).softmax(dim=1) - truth
            after = ahead - step @ (design.T @ errors / len(design) + _ANCHOR * ahead)
            bend, moved = after, after - bend
        # A feature's basis functions sum to one, so a constant can be shared out among all coefficients.
        return start + bend - mean @ bend / examples.z.shape[1]
