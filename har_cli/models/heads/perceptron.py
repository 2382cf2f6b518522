"""The two-layer perceptron of iKAN §4.3: as the head that its encoder is trained under, and as the
classifier of its baselines, EWC and replay."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import ClassVar

import torch
from torch import Tensor, nn

from har_cli.models.encoders.layers import Layer, as_array
from har_cli.models.heads.base import Head
from har_cli.models.heads.shared import PAPER_TRAINING, Examples, SharedClassifier, Slot, every_int8, grown
from har_cli.models.training import Learner
from har_cli.operators import Operator
from har_cli.operators.edge_splines import EdgeSplines

HIDDEN = 128
_LEAST_STEPS = 8  # an epoch: 30 passes over a small task would be too few to fit it
_WEIGHTS = ("hidden", "hidden_bias", "output", "output_bias")

Weights = Mapping[str, Tensor]
Guard = Callable[[Tensor], Tensor]  # from a batch's cross-entropy, the loss that also guards earlier tasks


class PerceptronHead(Head):
    name = "perceptron"

    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.layer = nn.Sequential(nn.Linear(features, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, classes))

    def forward(self, z: Tensor, statistics: Tensor | None = None) -> Tensor:
        return self.layer(z)


def _hidden(weights: Weights, z: Tensor) -> Tensor:
    return torch.addmm(weights["hidden_bias"], z, weights["hidden"][: z.shape[1]]).relu()


def _scores(weights: Weights, z: Tensor, classes: int) -> Tensor:
    return torch.addmm(weights["output_bias"][:classes], _hidden(weights, z), weights["output"][:, :classes])


def fisher(weights: Weights, z: Tensor, classes: int) -> dict[str, Tensor]:
    """The Fisher information's diagonal, with the expectation over the predicted classes in closed form."""
    h, output = _hidden(weights, z), weights["output"][:, :classes]
    p = _scores(weights, z, classes).softmax(dim=1)
    at_output = p * (1 - p) / len(z)
    at_hidden = (p @ output.T.square() - (p @ output.T).square()).relu() * (h > 0) / len(z)
    parts = z.square().T @ at_hidden, at_hidden.sum(dim=0), h.square().T @ at_output, at_output.sum(dim=0)
    return {name: grown(part, *weights[name].shape) for name, part in zip(_WEIGHTS, parts, strict=True)}


class _TaskLearner(Learner):
    def __init__(self, weights: Weights, classes: int, guard: Guard | None) -> None:
        super().__init__()
        self.weights, self.classes, self.guard = weights, classes, guard
        self.trained = nn.ParameterList(weights.values())

    def loss(self, x: Tensor, y: Tensor, label_smoothing: float) -> Tensor:
        loss = nn.functional.cross_entropy(_scores(self.weights, x, self.classes), y)
        return self.guard(loss) if self.guard else loss


class Perceptron(SharedClassifier):
    """Like iKAN it is told the task, and answers among that task's classes."""

    name = "perceptron"
    learning_rate: ClassVar[float]  # each method's best on validation people; the paper gives none

    @abstractmethod
    def _guard(self, task: int, weights: Weights) -> Guard: ...

    @abstractmethod
    def _kept(self, task: int, weights: Weights, examples: Examples, classes: int) -> dict[str, Tensor]:
        """What the method carries to later tasks."""

    @property
    def parameters(self) -> int:
        return sum(self.arrays[name].numel() for name in _WEIGHTS)

    def _arrays_after(self, slot: Slot, examples: Examples) -> dict[str, Tensor]:
        task, features, classes = slot.number, examples.z.shape[1], slot.classes
        shapes = (features, HIDDEN), (HIDDEN,), (HIDDEN, classes), (classes,)
        weights: dict[str, Tensor] = {}
        for name, shape in zip(_WEIGHTS, shapes, strict=True):
            bound = (features if name.startswith("hidden") else HIDDEN) ** -0.5
            start = grown(self.arrays[name], *shape) if task else torch.empty(shape).uniform_(-bound, bound)
            weights[name] = nn.Parameter(start)
        learner = _TaskLearner(weights, classes, self._guard(task, weights) if task else None)
        examples.teach(learner, examples.z, self.learning_rate, _LEAST_STEPS)
        weights = {name: value.detach() for name, value in weights.items()}
        return weights | self._kept(task, weights, examples, classes)

    def scores(self, slot: Slot, z: Tensor) -> Tensor:
        return _scores(self.arrays, z, slot.classes)

    def lower(self, slot: Slot, z: str) -> list[Operator]:
        """Each neuron fills int8 from zero to the most that any features can give: no data is needed."""
        scale, offset = slot.features
        weight, bias = self.arrays["hidden"][: len(scale)], self.arrays["hidden_bias"]
        step = (bias + offset @ weight + 127 * scale @ weight.abs()).clamp(min=1e-2) / 255
        hidden = Layer(len(weight), HIDDEN)
        hidden.load_state_dict({"mix.weight": (weight / step).T, "mix.bias": bias / step})
        output, level = (self.arrays[name][..., : slot.classes] for name in ("output", "output_bias"))
        lines = (step[:, None] * (every_int8() + 128))[..., None] * output[:, None] + level / HIDDEN
        return [
            hidden.to_conv("hidden", z, slot.features, 1.0, 128.0),  # zero is -128, so saturation is the ReLU
            EdgeSplines.of("output", "hidden", as_array(lines), 3),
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

    def _guard(self, task: int, weights: Weights) -> Guard:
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
        for name, information in fisher(weights, examples.z, classes).items():
            total, moment = self._sums(name, weights)
            kept |= {
                f"fisher.{name}": total + information,
                f"moment.{name}": moment + information * weights[name],
            }
        return kept


class Replay(Perceptron):
    """Experience replay: the model keeps the features of some windows of every class that it has learned."""

    learning_rate = 3e-3

    def _guard(self, task: int, weights: Weights) -> Guard:
        """Every task so far has the same weight."""
        z, y, owner, classes = (self.arrays[f"memory.{name}"] for name in ("z", "y", "task", "classes"))
        outputs = len(weights["output_bias"])
        absent = torch.zeros(len(y), outputs).masked_fill_(torch.arange(outputs) >= classes[:, None], -1e4)
        sizes = owner.bincount()
        firsts, turns = sizes.cumsum(0) - sizes, torch.arange(PAPER_TRAINING.batch_size) % task

        def loss(new: Tensor) -> Tensor:
            drawn = firsts[turns] + torch.randint(2**31, turns.shape) % sizes[turns]
            old = nn.functional.cross_entropy(_scores(weights, z[drawn], outputs) + absent[drawn], y[drawn])
            return (new + task * old) / (task + 1)

        return loss

    def _kept(self, task: int, weights: Weights, examples: Examples, classes: int) -> dict[str, Tensor]:
        order = torch.randperm(len(examples.y))
        chosen = torch.cat(
            [order[examples.y[order] == label][: self.options.memory] for label in range(classes)]
        )
        y, features = examples.y[chosen], len(weights["hidden"])
        new = {"z": examples.z[chosen], "y": y}
        new |= {"task": torch.full_like(y, task), "classes": torch.full_like(y, classes)}
        kept = {}
        for name, part in new.items():
            parts = [self.arrays[f"memory.{name}"], part] if task else [part]
            kept[f"memory.{name}"] = torch.cat([grown(p, 0, features) if name == "z" else p for p in parts])
        return kept
