"""Which samples a class score rests on (TinyKAN-HAR §3.5.1 to §3.5.3).

A window is its `level`, each channel's mean, plus its `motion` about that. A level belongs to no moment, so
maps cover the motion, and the levels are weighed by Shapley values.

The paper averages relevance within a sensor. Here it is summed, so that the sensors' shares add up to 1.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from har_cli.models.neural import NeuralModel
from har_cli.models.training import evaluate, repeatable
from har_cli.recipe import Recipe

# Where the gradient is taken, on the way from a window held at its level (0) to the window itself (1).
# A sure model is saturated at the window itself, so the paper's one gradient there is mostly noise.
_PATHS = {"integrated": (0.125, 0.375, 0.625, 0.875), "gradient": (1.0,)}
_BATCH_VALUES = 1 << 18


def level(x: np.ndarray) -> np.ndarray:
    """[window, time, channel] to [window, 1, channel]."""
    return x.mean(axis=1, keepdims=True, dtype=np.float64).astype(np.float32)


def motion(x: np.ndarray) -> np.ndarray:
    return x - level(x)


@dataclass(frozen=True)
class ClassScore:
    """A network's score for one class less its score for a rival, or less its average score.

    A score alone would not do: adding one number to all of a window's scores changes no answer.
    """

    network: nn.Module
    weights: np.ndarray  # [class], or [window, class] to ask about another class in each window

    @classmethod
    def of(cls, model: NeuralModel, target: int | np.ndarray, rival: int | None = None) -> "ClassScore":
        """In logits, whatever the head. `unknown`, which is no class, has no part in it."""
        classes = len(model.decision.thresholds or model.classes)
        one_hot = np.eye(classes, len(model.classes), dtype=np.float32)
        baseline = one_hot.mean(axis=0) if rival is None else one_hot[rival]
        return cls(model.network, (one_hot[target] - baseline) / np.float32(model.temperature))

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return (evaluate(self.network, x) * self.weights).sum(axis=1)

    def gradient(self, x: np.ndarray) -> np.ndarray:
        weights = torch.from_numpy(self.weights).expand(len(x), -1)
        batch, parts = max(1, _BATCH_VALUES // x[0].size), []
        with repeatable():
            for first in range(0, len(x), batch):
                inputs = torch.tensor(x[first : first + batch], requires_grad=True)
                score = (self.network(inputs) * weights[first : first + batch]).sum()
                parts.append(torch.autograd.grad(score, inputs)[0].numpy())
        return np.concatenate(parts)


def attribute(score: ClassScore, x: np.ndarray, method: str) -> np.ndarray:
    """Gradient × motion, in score: [window, time, channel]. `integrated` averages gradients on the way."""
    still, moving, path = level(x), motion(x), _PATHS[method]
    return sum(score.gradient(still + part * moving) for part in path) / len(path) * moving


def _shares(values: np.ndarray) -> np.ndarray:
    total = values.sum(axis=-1, keepdims=True)
    return values / np.where(total > 0, total, 1)


def by_channel(maps: np.ndarray) -> np.ndarray:
    """R_sensor: [..., time, channel] to each channel's share."""
    return _shares(np.abs(maps).sum(axis=-2))


def by_time(maps: np.ndarray) -> np.ndarray:
    """R_time: [..., time, channel] to each sample's share."""
    return _shares(np.abs(maps).sum(axis=-1))


def named(names: Iterable[object], values: np.ndarray) -> dict[str, float]:
    """The sum of `values` for each name."""
    sums: dict[str, float] = defaultdict(float)
    for name, value in zip(names, values.tolist(), strict=True):
        sums[str(name)] += value
    return dict(sums)


def by_channel_and_sensor(values: np.ndarray, recipe: Recipe) -> dict[str, dict[str, float]]:
    """A value for each channel, and R_group: their sum for each sensor."""
    sensors = [channel.sensor or channel.name for channel in recipe.channels]
    return {"channel": named(recipe.names, values), "sensor": named(sensors, values)}
