"""The paper's encoder (iKAN Figure 2), and its first training step under a two-layer classifier."""

from __future__ import annotations

import copy
import math
import time
from typing import Any

import numpy as np
import torch
from pydantic import BaseModel, Field
from torch import Tensor, nn

from har_cli.errors import HarError
from har_cli.feedback import progress
from har_cli.models.base import Fit, Job
from har_cli.models.ikan.descent import Descent
from har_cli.models.kan.layers import Grid, Layer, Standardiser
from har_cli.models.neural import LatentNetwork, NeuralModel
from har_cli.models.training import evaluate, repeatable
from har_cli.program.attention import Attend, ChannelConv
from har_cli.program.conv import Conv
from har_cli.program.operator import INPUT, Operator
from har_cli.program.scales import Units
from har_cli.recipe import Recipe

FILTERS = 10  # F
FEATURES = 2 * FILTERS
_CONVOLUTIONS, _KERNEL, _STRIDE, _HIDDEN, _PATIENCE = 4, 3, 2, 128, 30
_CALIBRATION_WINDOWS = 512
_TANH_LIMIT, _TANH_POINTS = 4.0, 65


class PaperOptions(BaseModel, frozen=True, extra="forbid"):
    epochs: int = Field(100, ge=1)
    learning_rate: float = Field(0.1, gt=0)


class _Slide(torch.autograd.Function):
    """A convolution along the first axis of x [time, input, column].

    With the columns last, a position's taps are one block of memory, so nothing is copied. That is twice as
    fast as torch's own convolution for so few filters.
    """

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, stride: int) -> Tensor:
        (length, depth, columns), taps = x.shape, weight.shape[1]
        shape = (length - taps // depth) // stride + 1, taps, columns
        rows = x.contiguous().as_strided(shape, (stride * depth * columns, columns, 1))
        ctx.saved = rows, weight, x.shape
        return torch.bmm(weight.expand(len(rows), -1, -1), rows)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (by_u,), (rows, weight, shape), by_x = gradients, ctx.saved, None
        if ctx.needs_input_grad[0]:
            by_x = by_u.new_zeros(shape)
            for by_row, own in zip(by_x.as_strided(rows.shape, rows.stride()), by_u, strict=True):
                by_row.addmm_(weight.T, own)
        return by_x, torch.bmm(by_u, rows.transpose(1, 2)).sum(dim=0), None


class _Rectified(Layer):
    """A layer under a ReLU, on [time, input, column].

    In integers, zero sits at -128, so saturation is the ReLU.
    """

    peak: Tensor

    def __init__(self, inputs: int, neurons: int, kernel: int, stride: int) -> None:
        super().__init__(inputs, neurons, kernel, stride, None, normalise=True)
        self.mix.bias.requires_grad_(False).zero_()  # batch normalisation would cancel it
        self.register_buffer("peak", torch.ones(()))

    def forward(self, x: Tensor, grid: Grid | None = None) -> Tensor:
        assert self.norm
        return self.norm(_Slide.apply(x, self.mix.weight, self.stride)).relu_()

    def grid(self) -> Grid:
        step = torch.ones(self.mix.out_features) * self.peak / 255
        return Grid(step, 128 * step)

    def lowered(self, name: str, x: str, grid: Grid) -> Conv:
        step = float(self.peak) / 255
        return self.lower(name, x, grid, step, 128 * step)


class PaperNetwork(LatentNetwork):
    """Four convolutions within each channel, fusion across channels, and a weighted mean over time.

    The paper gives no strides or activations. They follow TinyHAR, which its aggregation comes from.
    """

    low: Tensor  # [feature], over the training windows
    span: Tensor

    def __init__(self, recipe: Recipe, classes: int, options: PaperOptions) -> None:
        super().__init__()
        self.options = options
        self.standardiser = Standardiser(len(recipe.channels))
        layers, length = [], recipe.window
        for index in range(_CONVOLUTIONS):
            kernel = min(_KERNEL, length)
            layers.append(_Rectified(FILTERS if index else 1, FILTERS, kernel, _STRIDE))
            length = (length - kernel) // _STRIDE + 1
        self.convolutions = nn.Sequential(*layers)
        self.fusion = _Rectified(len(recipe.channels) * FILTERS, FEATURES, 1, 1)
        self.key = Layer(FEATURES, FEATURES, 1, 1, None, normalise=False)
        self.query = Layer(FEATURES, 1, 1, 1, None, normalise=False)
        self.head = nn.Sequential(nn.Linear(FEATURES, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, classes))
        self.register_buffer("low", torch.zeros(FEATURES))
        self.register_buffer("span", torch.ones(FEATURES))

    def _rectified(self) -> list[_Rectified]:
        return [layer for layer in (*self.convolutions, self.fusion) if isinstance(layer, _Rectified)]

    def calibrate(self, x: np.ndarray) -> None:
        self.standardiser.calibrate(x)
        # The channels share their filters, so in integers they must share a scale.
        self.standardiser.limit.fill_(float(self.standardiser.limit.max()))

    def latent(self, x: Tensor) -> Tensor:
        y = self.convolutions(self.standardiser(x).permute(1, 2, 0).flatten(1)[:, None])
        y = self.fusion(y.unflatten(2, (-1, len(x))).transpose(1, 2).flatten(1, 2)).permute(2, 0, 1)
        return (self.query(self.key(y).tanh()).softmax(dim=1) * y).sum(dim=1)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.latent(x))

    def fit_ranges(self, x: np.ndarray) -> None:
        """The features' range, for F_norm, and each layer's, for its int8 output."""
        layers = self._rectified()
        peaks: list[list[Tensor]] = [[] for _ in layers]
        hooks = [
            layer.register_forward_hook(lambda _, __, y, seen=seen: seen.append(y.amax(dim=(0, 1))))
            for layer, seen in zip(layers, peaks, strict=True)
        ]
        evaluate(self.latent, x[:: -(-len(x) // _CALIBRATION_WINDOWS)])
        for layer, hook, seen in zip(layers, hooks, peaks, strict=True):
            hook.remove()
            layer.peak = torch.cat(seen).quantile(0.995).clamp(min=1e-3)
        low, high = torch.from_numpy(evaluate(self.latent, x)).aminmax(dim=0)
        self.low, self.span = low, (high - low).maximum(self.fusion.grid().step)

    def lower_latent(self, units: Units) -> list[Operator]:
        """Operators from counts to the features, with `low` at -127 and `low + span` at 127."""
        channels, (*convolutions, fusion) = len(units.scale), self._rectified()
        operators: list[Operator] = [self.standardiser.lower("standardise", INPUT, units)]
        grid = Grid(*(part[:1] for part in self.standardiser.grid()))
        for index, layer in enumerate(convolutions):
            one = layer.lowered(f"conv{index + 1}", operators[-1].name, grid)
            operators.append(
                ChannelConv(one.name, one.inputs, one.weight, one.bias, one.multiplier, one.stride)
            )
            grid = layer.grid()
        operators.append(
            fusion.lowered("fusion", operators[-1].name, Grid(*(p.repeat(channels) for p in grid)))
        )

        fused = fusion.grid()
        key = self.key.lower("key", "fusion", fused, _TANH_LIMIT / 128)
        tanh = np.rint(127 * np.tanh(np.linspace(-_TANH_LIMIT, _TANH_LIMIT, _TANH_POINTS))).astype(np.int8)
        # No logit can lie further than this from the bias, since tanh is bounded.
        step = max(float(self.query.mix.weight.detach().abs().sum()), 1.0) / 127
        centre = float(self.query.mix.bias.detach())
        gain = 254 * fused.step / self.span
        offset = 254 * (fused.zero - self.low) / self.span - 127
        with_tanh: dict[str, Any] = key.parameters() | {"table": np.tile(tanh, (FEATURES, 1))}
        return [
            *operators,
            Conv(**with_tanh),
            self.query.lower("query", "key", Grid.symmetric(1.0, FEATURES), step, centre),
            Attend.of("attend", "fusion", "query", step, gain.double().numpy(), offset.double().numpy()),
        ]


class PaperEncoder(NeuralModel):
    name = "ikan-encoder"
    Options = PaperOptions
    architecture = PaperNetwork
    network: PaperNetwork

    @classmethod
    def fit(cls, job: Job, options: Any) -> Fit:
        model, began = cls(job.train.recipe, job.train.classes, options, job.seed), time.perf_counter()
        network = model.network
        network.calibrate(job.train.x[:: -(-len(job.train) // (4 * _CALIBRATION_WINDOWS))])
        x, y = torch.tensor(job.train.x), torch.tensor(job.train.y).long()
        val_y = torch.tensor(job.val.y).long()
        descent = Descent(network.parameters(), options.learning_rate, len(y))
        best, lowest, best_state = 0, math.inf, None
        with repeatable(job.seed), progress("Training", options.epochs) as advance:
            for epoch in range(options.epochs):
                network.train()
                descent.epoch(lambda batch: nn.functional.cross_entropy(network(x[batch]), y[batch]))
                loss = nn.functional.cross_entropy(
                    torch.from_numpy(evaluate(network.eval(), job.val.x)), val_y
                )
                advance(1)
                if loss < lowest:
                    best, lowest, best_state = epoch, float(loss), copy.deepcopy(network.state_dict())
                elif epoch - best >= _PATIENCE:
                    break
        if best_state is None:
            raise HarError("Training diverged. Lower --learning-rate.")
        network.load_state_dict(best_state)
        network.fit_ranges(job.train.x)
        return Fit(model, time.perf_counter() - began, {"best_epoch": best + 1})
