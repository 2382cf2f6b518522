"""Sampled Shapley values (TinyKAN-HAR §3.5.4), each as [draw, player].

`x` and `background` hold a window for each draw, and what is absent is taken from the background. A draw's
values add up to its window's score less its background's.

Mixing parts of two windows makes signals that no body would, and channels that move together share their
credit.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.random import Generator

from har_cli.explain.network.attribution import ClassScore, level, motion

_SEGMENTS = 8


def sample(value: Callable[[np.ndarray], np.ndarray], draws: int, players: int, rng: Generator) -> np.ndarray:
    """Players join in a random order, and each is credited with the gain.

    `value` maps who is present, bool [draw, player], to a score [draw].
    """
    turn = rng.permuted(np.tile(np.arange(players), (draws, 1)), axis=1)
    scores = np.stack([value(turn < joined) for joined in range(players + 1)], axis=1)
    return np.take_along_axis(np.diff(scores, axis=1), turn, axis=1).astype(np.float64)


def of_channels(score: ClassScore, x: np.ndarray, background: np.ndarray, rng: Generator) -> list[np.ndarray]:
    """Of each channel's motion, and of its level."""
    motions, levels = (motion(x), motion(background)), (level(x), level(background))

    def value(present: np.ndarray) -> np.ndarray:
        moving, still = np.split(present[:, None], 2, axis=2)
        return score(np.where(moving, *motions) + np.where(still, *levels))

    return np.split(sample(value, len(x), 2 * x.shape[2], rng), 2, axis=1)


def segments(window: int) -> np.ndarray:
    """The segment that each sample lies in."""
    return np.arange(window) * min(_SEGMENTS, window) // window


def of_time(score: ClassScore, x: np.ndarray, background: np.ndarray, rng: Generator) -> np.ndarray:
    """Of the motion in each segment. The levels stay those of `x`."""
    motions, still, segment = (motion(x), motion(background)), level(x), segments(x.shape[1])

    def value(present: np.ndarray) -> np.ndarray:
        return score(still + np.where(present[:, segment, None], *motions))

    return sample(value, len(x), segment[-1] + 1, rng)


@torch.no_grad()
def of_latent(score: ClassScore, x: np.ndarray, background: np.ndarray, rng: Generator) -> np.ndarray:
    """Of each of the encoder's features. Any statistics that the head also reads stay those of `x`."""
    network: Any = score.network
    (z, statistics), (others, _) = (network.encoder(torch.from_numpy(each)) for each in (x, background))

    def value(present: np.ndarray) -> np.ndarray:
        scores = network.head(z.where(torch.from_numpy(present), others), statistics).numpy()
        return scores @ score.weights[: scores.shape[1]]

    return sample(value, len(z), z.shape[1], rng)
