"""The baselines of iKAN §4.3: a two-layer perceptron on the features as they are, under EWC or replay."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import ClassVar, Self

import torch
from torch import Tensor, nn

from har_cli.models.ikan.classifier import Classifier, every_int8, grown
from har_cli.models.ikan.descent import BATCH, CLASSIFIER_EPOCHS, Descent
from har_cli.models.ikan.encoder import Encoder, Examples
from har_cli.models.kan.layers import Layer
from har_cli.program.edges import EdgeSplines
from har_cli.program.operator import Operator

HIDDEN = 128
_LEAST_STEPS = 240  # 30 epochs of a small task would be too few to fit it
_WEIGHTS = ("hidden", "hidden_bias", "output", "output_bias")

Weights = Mapping[str, Tensor]


def _hidden(weights: Weights, z: Tensor) -> Tensor:
    return torch.addmm(weights["hidden_bias"], z, weights["hidden"][: z.shape[1]]).relu()


def _scores(weights: Weights, z: Tensor, classes: int) -> Tensor:
    return torch.addmm(weights["output_bias"][:classes], _hidden(weights, z), weights["output"][:, :classes])


def fisher(weights: Weights, z: Tensor, classes: int) -> dict[str, Tensor]:
    """The Fisher information's diagonal, with the expectation over the predicted classes in closed form."""
    h, output, p = (
        _hidden(weights, z),
        weights["output"][:, :classes],
        _scores(weights, z, classes).softmax(dim=1),
    )
    at_output = p * (1 - p) / len(z)
    at_hidden = (p @ output.T.square() - (p @ output.T).square()).relu() * (h > 0) / len(z)
    parts = z.square().T @ at_hidden, at_hidden.sum(dim=0), h.square().T @ at_output, at_output.sum(dim=0)
    return {name: grown(part, *weights[name].shape) for name, part in zip(_WEIGHTS, parts, strict=True)}


class Perceptron(Classifier):
    """Like iKAN it is told the task, and answers among that task's classes."""

    learning_rate: ClassVar[float]  # each method's best on validation people; the paper gives none

    @abstractmethod
    def _loss(self, task: int, weights: Weights) -> Callable[[Tensor], Tensor]:
        """From a batch's cross-entropy on the new task, the loss that also guards the earlier ones."""

    @abstractmethod
    def _kept(self, task: int, weights: Weights, examples: Examples, classes: int) -> dict[str, Tensor]:
        """What the method carries to later tasks."""

    @property
    def parameters(self) -> int:
        return sum(self.arrays[name].numel() for name in _WEIGHTS)

    def learned(self, task: int, encoder: Encoder, examples: Examples) -> Self:
        (z, y), classes = examples, encoder.classes
        shapes = (z.shape[1], HIDDEN), (HIDDEN,), (HIDDEN, classes), (classes,)
        weights = {}
        for name, shape in zip(_WEIGHTS, shapes, strict=True):
            reach = (z.shape[1] if name.startswith("hidden") else HIDDEN) ** -0.5
            start = grown(self.arrays[name], *shape) if task else torch.empty(shape).uniform_(-reach, reach)
            weights[name] = start.requires_grad_()
        guarded = self._loss(task, weights) if task else torch.clone
        descent = Descent(weights.values(), self.learning_rate, len(y))
        for _ in range(max(CLASSIFIER_EPOCHS, _LEAST_STEPS // descent.steps_an_epoch)):
            descent.epoch(
                lambda own: guarded(nn.functional.cross_entropy(_scores(weights, z[own], classes), y[own]))
            )
        weights = {name: value.detach() for name, value in weights.items()}
        return replace(self, arrays=weights | self._kept(task, weights, examples, classes))

    def scores(self, task: int, encoder: Encoder, z: Tensor) -> Tensor:
        return _scores(self.arrays, z, encoder.classes)

    def lower(self, task: int, encoder: Encoder, x: str) -> list[Operator]:
        """Each neuron fills int8 from zero to the most that any features can give: no data is needed."""
        grid = encoder.grid()
        weight, bias = self.arrays["hidden"][: len(grid.step)], self.arrays["hidden_bias"]
        step = (bias + grid.zero @ weight + 127 * grid.step @ weight.abs()).clamp(min=1e-2) / 255
        hidden = Layer(len(weight), HIDDEN, 1, 1, None, normalise=False)
        hidden.load_state_dict({"mix.weight": (weight / step).T, "mix.bias": bias / step})
        output, level = (
            self.arrays["output"][:, : encoder.classes],
            self.arrays["output_bias"][: encoder.classes],
        )
        lines = (step[:, None] * (every_int8() + 128))[..., None] * output[:, None] + level / HIDDEN
        return [
            hidden.lower("hidden", x, grid, 1.0, 128.0),  # zero sits at -128, so saturation is the ReLU
            EdgeSplines.of("output", "hidden", lines.double().numpy(), 3),
        ]


class Ewc(Perceptron):
    """Elastic weight consolidation: λ/2 × Σ over earlier tasks of F × (θ - θ_task)².

    That sum is one parabola, so the sums of F and of F × θ_task stand for any number of tasks.
    """

    learning_rate = 1e-3

    def _sums(self, name: str, weights: Weights) -> tuple[Tensor, Tensor]:
        none = torch.zeros_like(weights[name])
        total, moment = (self.arrays.get(f"{kind}.{name}", none) for kind in ("fisher", "moment"))
        return grown(total, *none.shape), grown(moment, *none.shape)

    def _loss(self, task: int, weights: Weights) -> Callable[[Tensor], Tensor]:
        assert self.options.ewc_lambda is not None
        sums = [self._sums(name, weights) for name in _WEIGHTS]
        total, moment = (torch.cat([pair[part].flatten() for pair in sums]) for part in (0, 1))
        stiffness, centre = self.options.ewc_lambda / 2 * total, moment / total.clamp(min=1e-30)

        def loss(new: Tensor) -> Tensor:
            theta = torch.cat([weights[name].flatten() for name in _WEIGHTS])
            return new + stiffness @ (theta - centre).square()

        return loss

    def _kept(self, task: int, weights: Weights, examples: Examples, classes: int) -> dict[str, Tensor]:
        kept: dict[str, Tensor] = {}
        for name, own in fisher(weights, examples.z, classes).items():
            total, moment = self._sums(name, weights)
            kept |= {f"fisher.{name}": total + own, f"moment.{name}": moment + own * weights[name]}
        return kept


class Replay(Perceptron):
    """Experience replay: the model keeps the features of some windows of every class that it has learned."""

    learning_rate = 3e-3

    def _loss(self, task: int, weights: Weights) -> Callable[[Tensor], Tensor]:
        """Every task so far has the same weight."""
        z, y, owner, classes = (self.arrays[f"memory.{name}"] for name in ("z", "y", "task", "classes"))
        outputs = len(weights["output_bias"])
        absent = torch.zeros(len(y), outputs).masked_fill_(torch.arange(outputs) >= classes[:, None], -1e4)
        sizes = owner.bincount()
        firsts, turns = sizes.cumsum(0) - sizes, torch.arange(BATCH) % task

        def loss(new: Tensor) -> Tensor:
            drawn = firsts[turns] + torch.randint(2**31, (BATCH,)) % sizes[turns]
            old = nn.functional.cross_entropy(_scores(weights, z[drawn], outputs) + absent[drawn], y[drawn])
            return (new + task * old) / (task + 1)

        return loss

    def _kept(self, task: int, weights: Weights, examples: Examples, classes: int) -> dict[str, Tensor]:
        order = torch.randperm(len(examples.y))
        chosen = torch.cat(
            [order[examples.y[order] == label][: self.options.memory] for label in range(classes)]
        )
        y, features = examples.y[chosen], len(weights["hidden"])
        new = {"z": examples.z[chosen], "y": y, "task": y * 0 + task, "classes": y * 0 + classes}
        kept = {}
        for name, part in new.items():
            parts = [self.arrays[f"memory.{name}"], part] if task else [part]
            kept[f"memory.{name}"] = torch.cat([grown(p, 0, features) if name == "z" else p for p in parts])
        return kept
