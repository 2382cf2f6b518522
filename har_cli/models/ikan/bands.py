"""The iKAN classifier: a cubic B-spline on every edge, and a band of the grid for every task.

Edges have no SiLU term and no weight decay. Both act on the whole grid, and would change earlier tasks.
"""

from __future__ import annotations

import math
from abc import abstractmethod
from dataclasses import replace
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn

from har_cli.models.ikan.classifier import Classifier, every_int8, grown
from har_cli.models.ikan.descent import CLASSIFIER_EPOCHS, Descent
from har_cli.models.ikan.encoder import Encoder, Examples
from har_cli.models.kan import splines
from har_cli.models.kan.autograd import LIMIT
from har_cli.program.edges import EdgeSplines
from har_cli.program.operator import Operator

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

        Places count from the band's own first knot, so their rounding is the same however far the grid grows.
        """
        own = self.coefficients
        cells = own.stop - own.start - DEGREE
        place = (self.start - own.start) + self.width * f_norm
        return splines.basis((2 * place / cells - 1) * LIMIT, cells + DEGREE)


def redistribution(task: int, tasks: int, beta: float, grid: int) -> Band:
    """Eq. 2, F_re = T_id / N + F_norm / (N + β), on a grid of `grid` cells over [0, 1]."""
    return Band(grid * task / tasks, grid / (tasks + beta))


def separate_band(task: int, cells: int) -> Band:
    """On knots, with three empty cells before the next, so that no coefficient reaches two bands."""
    return Band(task * (cells + DEGREE), cells)


class EdgeClassifier(Classifier):
    """`coefficients` is [feature, grid coefficient, output]."""

    @abstractmethod
    def band(self, task: int) -> Band: ...

    @abstractmethod
    def _fit(self, design: Tensor, own: Tensor, encoder: Encoder, examples: Examples) -> Tensor:
        """The band's coefficients `own` [feature × coefficient, class] after learning from `design`."""

    @property
    def parameters(self) -> int:
        return int(self.arrays["coefficients"].count_nonzero())

    def _place(self, task: int, encoder: Encoder) -> tuple[slice, slice, slice]:
        return slice(len(encoder.grid().step)), self.band(task).coefficients, slice(encoder.classes)

    def _design(self, task: int, encoder: Encoder, z: Tensor) -> Tensor:
        return self.band(task).basis(encoder.normalised(z)).flatten(1)

    def _own(self, task: int, encoder: Encoder) -> Tensor:
        """A fresh copy: a product's rounding may depend on where its operands lie in memory."""
        return self.arrays["coefficients"][self._place(task, encoder)].clone(
            memory_format=torch.contiguous_format
        )

    def learned(self, task: int, encoder: Encoder, examples: Examples) -> Self:
        place = self._place(task, encoder)
        coefficients = grown(self.arrays.get("coefficients", torch.zeros(0, 0, 0)), *(s.stop for s in place))
        design = torch.cat([self._design(task, encoder, part) for part in examples.z.split(1024)])
        own = coefficients[place]
        own.copy_(self._fit(design, own.flatten(0, 1).clone(), encoder, examples).view(own.shape))
        return replace(self, arrays={"coefficients": coefficients})

    def scores(self, task: int, encoder: Encoder, z: Tensor) -> Tensor:
        return self._design(task, encoder, z) @ self._own(task, encoder).flatten(0, 1)

    def lower(self, task: int, encoder: Encoder, x: str) -> list[Operator]:
        band = self.band(task)
        curves = band.basis((every_int8() / 254 + 0.5).clamp(0, 1)) @ self._own(task, encoder)
        segments = 2 ** min(max(math.ceil(math.log2(2 * band.width)), 3), 6)  # two a cell, or more
        return [EdgeSplines.of("edges", x, curves.double().numpy(), segments + 1)]


class FixedGrid(EdgeClassifier):
    """The paper's: eq. 2, and 30 epochs of Adam. Neighbouring bands may share coefficients."""

    def band(self, task: int) -> Band:
        assert self.options.tasks and self.options.grid
        return redistribution(task, self.options.tasks, self.options.beta, self.options.grid)

    def _fit(self, design: Tensor, own: Tensor, encoder: Encoder, examples: Examples) -> Tensor:
        descent = Descent([own.requires_grad_()], _LEARNING_RATE, len(design))
        for _ in range(CLASSIFIER_EPOCHS):
            descent.epoch(lambda batch: nn.functional.cross_entropy(design[batch] @ own, examples.y[batch]))
        return own.detach()


class GrowingGrid(EdgeClassifier):
    """Each task adds a band at the end of the grid, and changes no coefficient outside it."""

    @property
    def never_forgets(self) -> bool:
        return True

    def band(self, task: int) -> Band:
        return separate_band(task, self.options.cells)

    def _straight(self, encoder: Encoder, z: Tensor) -> Tensor:
        """The straight edges that best give the encoder's own head's scores: exactly, if it is linear."""
        f_norm, scores = encoder.normalised(z).double(), encoder.head(z).double()
        centre = f_norm.mean(dim=0)
        spread = (f_norm - centre).T @ (f_norm - centre) / len(z) + 1e-9 * torch.eye(len(centre))
        slopes = torch.linalg.solve(spread, (f_norm - centre).T @ scores / len(z))
        peaks = (torch.arange(self.options.cells + DEGREE) - 1) / self.options.cells
        lines = (peaks - centre[:, None])[..., None] * slopes[:, None] + scores.mean(dim=0) / len(centre)
        return lines.flatten(0, 1).float()

    def _fit(self, design: Tensor, own: Tensor, encoder: Encoder, examples: Examples) -> Tensor:
        """Bends the straight edges to lower the cross-entropy, against a penalty on leaving them.

        That is convex, and half the design's covariance bounds its curvature (Böhning, 1992), so steps by
        that bound need no learning rate.
        """
        start, mean = self._straight(encoder, examples.z), design.mean(dim=0)
        scores, truth = design @ start, nn.functional.one_hot(examples.y, encoder.classes)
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
