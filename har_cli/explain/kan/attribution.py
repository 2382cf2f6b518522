"""Which samples a class score rests on (TinyKAN-HAR §3.5.1 to §3.5.3).

A window is its `level`, each channel's mean, plus its `motion` about that. A level belongs to no moment, so
maps cover the motion, and the levels are weighed by Shapley values.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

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
class Question:
    """For each window, why `target` rather than `rival`; with no rival, rather than the average class.

    A score alone would not do: adding one number to all of a window's scores changes no answer.
    """

    weights: np.ndarray  # [window, class]

    @classmethod
    def why(cls, classes: int, target: np.ndarray, rival: np.ndarray | None = None) -> "Question":
        one_hot = np.eye(classes, dtype=np.float32)
        return cls(one_hot[target] - (np.float32(1 / classes) if rival is None else one_hot[rival]))

    def score(self, network: Callable[[Tensor], Tensor], x: np.ndarray) -> np.ndarray:
        return (evaluate(network, x) * self.weights).sum(axis=1)


def _gradient(network: Callable[[Tensor], Tensor], x: np.ndarray, question: Question) -> np.ndarray:
    batch, parts = max(1, _BATCH_VALUES // x[0].size), []
    with repeatable():
        for first in range(0, len(x), batch):
            inputs = torch.tensor(x[first : first + batch], requires_grad=True)
            score = (network(inputs) * torch.from_numpy(question.weights[first : first + batch])).sum()
            parts.append(torch.autograd.grad(score, inputs)[0].numpy())
    return np.concatenate(parts)


def attribute(
    network: Callable[[Tensor], Tensor], x: np.ndarray, question: Question, method: str
) -> np.ndarray:
    """Gradient × motion, in score: [window, time, channel]. `integrated` averages gradients on the way."""
    still, moving, path = level(x), motion(x), _PATHS[method]
    total = np.zeros_like(x)
    for part in path:
        total += _gradient(network, still + part * moving, question)
    return total / len(path) * moving


def _shares(values: np.ndarray) -> np.ndarray:
    total = values.sum(axis=-1, keepdims=True)
    return values / np.where(total > 0, total, 1)


def by_channel(maps: np.ndarray) -> np.ndarray:
    """R_sensor: [..., time, channel] to each channel's share."""
    return _shares(np.abs(maps).sum(axis=-2))


def by_time(maps: np.ndarray) -> np.ndarray:
    """R_time: [..., time, channel] to each sample's share."""
    return _shares(np.abs(maps).sum(axis=-1))


def by_sensor(values: np.ndarray, recipe: Recipe) -> dict[str, float]:
    """R_group: the sum over each sensor's channels."""
    sums: dict[str, float] = {}
    for channel, value in zip(recipe.channels, values.tolist(), strict=True):
        sensor = channel.sensor or channel.name
        sums[sensor] = sums.get(sensor, 0) + value
    return sums


def strongest_span(evidence: np.ndarray) -> slice:
    """The quarter of a window, starting anywhere, that holds most of `evidence` [time]."""
    length = max(len(evidence) // 4, 1)
    start = int(np.convolve(evidence, np.ones(length), "valid").argmax())
    return slice(start, start + length)
