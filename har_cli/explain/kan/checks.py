"""Whether the maps can be trusted: faithfulness by deletion, and stability under noise."""

import copy
from typing import Any

import numpy as np
import torch
from torch import nn

from har_cli.explain.kan.attribution import Question, attribute, by_channel, level, motion

FRACTIONS = (0.02, 0.05, 0.1, 0.2, 0.3, 0.5)
HEADLINE = 0.1
NOISE = 0.05  # of each channel's own motion


def faithfulness(
    network: nn.Module,
    x: np.ndarray,
    question: Question,
    maps: np.ndarray,
    training_mean: np.ndarray,
    rng: np.random.Generator,
) -> dict[str, Any]:
    """The score's mean fall as values are deleted: the most relevant first, the largest first, or at random.

    A deleted value becomes its channel's level. As a harsher test it becomes `training_mean`, which is the
    zero of the paper's normalised input.
    """
    spread = x.std(axis=1, keepdims=True)
    orders = {
        "relevance": maps,
        "amplitude": np.abs(motion(x)) / np.where(spread > 0, spread, 1),
        "random": rng.random(x.shape, np.float32),
    }
    before, still = question.score(network, x), level(x)
    falls, harsh = {}, {}
    for name, order in orders.items():
        rank = (-order).reshape(len(x), -1).argsort(axis=1).argsort(axis=1).reshape(x.shape)

        def fall(fraction: float, filling: np.ndarray, rank: np.ndarray = rank) -> float:
            deleted = np.where(rank < max(round(fraction * x[0].size), 1), filling, x)
            return float((before - question.score(network, deleted)).mean())

        falls[name] = [fall(fraction, still) for fraction in FRACTIONS]
        harsh[name] = fall(HEADLINE, training_mean)
    return {
        "windows": len(x),
        "score": float(before.mean()),
        "fractions": FRACTIONS,
        "falls": falls,
        "tenth": {name: curve[FRACTIONS.index(HEADLINE)] for name, curve in falls.items()},
        "tenth_to_training_mean": harsh,
    }


def _correlation(a: np.ndarray, b: np.ndarray) -> float:
    """Pearson's, between each window's two maps, averaged. A flat map correlates with nothing."""
    a, b = ((m - m.mean(axis=(1, 2), keepdims=True)).reshape(len(m), -1).astype(np.float64) for m in (a, b))
    norms = np.linalg.norm(a, axis=1) * np.linalg.norm(b, axis=1)
    return float(((a * b).sum(axis=1) / np.where(norms > 0, norms, 1)).mean())


def _scrambled(network: nn.Module, rng: np.random.Generator) -> nn.Module:
    scrambled = copy.deepcopy(network)
    for module in scrambled.modules():
        if isinstance(module, nn.Linear):
            weights = module.weight.detach().numpy()
            module.weight.data = torch.from_numpy(rng.permutation(weights.ravel()).reshape(weights.shape))
    return scrambled


def stability(
    network: nn.Module,
    x: np.ndarray,
    question: Question,
    maps: np.ndarray,
    method: str,
    rng: np.random.Generator,
) -> dict[str, float]:
    """A map should outlast a little noise, and should not outlast the loss of all that was learned."""
    noise = NOISE * x.std(axis=1, keepdims=True) * rng.standard_normal(x.shape, np.float32)
    noisy = attribute(network, x + noise, question, method)
    leading = [by_channel(each).argmax(axis=1) for each in (maps, noisy)]
    return {
        "noise": NOISE,
        "correlation": _correlation(maps, noisy),
        "same_leading_channel": float(np.equal(*leading).mean()),
        "correlation_scrambled": _correlation(maps, attribute(_scrambled(network, rng), x, question, method)),
    }
