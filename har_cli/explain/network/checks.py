"""Whether the maps can be trusted: faithfulness by deletion, and stability under noise."""

import copy
from dataclasses import replace

import numpy as np
import torch
from numpy.random import Generator

from har_cli.explain import Findings
from har_cli.explain.network.attribution import ClassScore, attribute, by_channel, level, motion

_FRACTIONS = (0.02, 0.05, 0.1, 0.2, 0.3, 0.5)
_TENTH = 0.1
_NOISE = 0.05  # of each channel's motion


def faithfulness(
    score: ClassScore, x: np.ndarray, maps: np.ndarray, training_mean: np.ndarray, rng: Generator
) -> Findings:
    """The score's mean fall as values are deleted: the most relevant first, the largest first, or at random.

    A deleted value becomes its channel's level. As a harsher test it becomes `training_mean`, which is the
    zero of the paper's normalised input.
    """
    spread, before, still = x.std(axis=1, keepdims=True), score(x), level(x)
    amplitude = np.abs(motion(x)) / np.where(spread > 0, spread, 1)
    orders = {"relevance": maps, "amplitude": amplitude, "random": rng.random(x.shape, np.float32)}

    def fall(rank: np.ndarray, fraction: float, filling: np.ndarray) -> float:
        deleted = np.where(rank < max(round(fraction * x[0].size), 1), filling, x)
        return float((before - score(deleted)).mean())

    falls, harsh = {}, {}
    for name, order in orders.items():
        rank = (-order).reshape(len(x), -1).argsort(axis=1).argsort(axis=1).reshape(x.shape)
        falls[name] = [fall(rank, fraction, still) for fraction in _FRACTIONS]
        harsh[name] = fall(rank, _TENTH, training_mean)
    return {
        "windows": len(x),
        "score": float(before.mean()),
        "fractions": _FRACTIONS,
        "falls": falls,
        "tenth": {name: curve[_FRACTIONS.index(_TENTH)] for name, curve in falls.items()},
        "tenth_to_training_mean": harsh,
    }


def _correlation(a: np.ndarray, b: np.ndarray) -> float:
    """Pearson's, between each window's two maps, averaged. A flat map correlates with nothing."""
    a, b = ((m - m.mean(axis=(1, 2), keepdims=True)).reshape(len(m), -1).astype(np.float64) for m in (a, b))
    norms = np.linalg.norm(a, axis=1) * np.linalg.norm(b, axis=1)
    return float(((a * b).sum(axis=1) / np.where(norms > 0, norms, 1)).mean())


def _scrambled(score: ClassScore, rng: Generator) -> ClassScore:
    """The same score from a copy of the network whose weight matrices are each shuffled."""
    network = copy.deepcopy(score.network)
    for name, weight in network.state_dict().items():  # with the buffers, which hold a cosine head
        if weight.ndim > 1 and not name.endswith("splines.theta"):
            weight.copy_(torch.from_numpy(rng.permuted(weight.numpy())))
    return replace(score, network=network)


def stability(score: ClassScore, x: np.ndarray, maps: np.ndarray, method: str, rng: Generator) -> Findings:
    """A map should outlast a little noise, and should not outlast the loss of all that was learned."""
    noise = _NOISE * x.std(axis=1, keepdims=True) * rng.standard_normal(x.shape, np.float32)
    noisy = attribute(score, x + noise, method)
    leading = [by_channel(each).argmax(axis=1) for each in (maps, noisy)]
    return {
        "noise": _NOISE,
        "correlation": _correlation(maps, noisy),
        "same_leading_channel": float(np.equal(*leading).mean()),
        "correlation_scrambled": _correlation(maps, attribute(_scrambled(score, rng), x, method)),
    }
