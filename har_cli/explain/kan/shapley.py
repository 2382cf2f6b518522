"""Sampled Shapley values (TinyKAN-HAR §3.5.4). What is absent is taken from a background window."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from har_cli.explain.kan.attribution import Question, level, motion

Network = Callable[[Tensor], Tensor]
_SEGMENTS = 8


@dataclass(frozen=True)
class Values:
    draws: np.ndarray  # [draw, player]; a draw's values add up to its score less its background's

    @property
    def mean(self) -> np.ndarray:
        return self.draws.mean(axis=0, dtype=np.float64)

    @property
    def error(self) -> np.ndarray:
        """The mean's standard error."""
        return self.draws.std(axis=0, ddof=1, dtype=np.float64) / np.sqrt(len(self.draws))


def sample(
    value: Callable[[np.ndarray], np.ndarray], draws: int, players: int, rng: np.random.Generator
) -> Values:
    """Players join in a random order, and each is credited with the gain.

    `value` maps who is present, bool [draw, player], to a score [draw].
    """
    turn = rng.permuted(np.tile(np.arange(players), (draws, 1)), axis=1)
    scores = np.stack([value(turn < joined) for joined in range(players + 1)], axis=1)
    return Values(np.take_along_axis(np.diff(scores, axis=1), turn, axis=1))


def of_channels(
    network: Network, x: np.ndarray, background: np.ndarray, question: Question, rng: np.random.Generator
) -> tuple[Values, Values]:
    """Of each channel's motion, and of its level. `x` and `background` hold a window for each draw."""
    motions, levels = (motion(x), motion(background)), (level(x), level(background))

    def value(present: np.ndarray) -> np.ndarray:
        moving, still = np.split(present[:, None], 2, axis=2)
        return question.score(network, np.where(moving, *motions) + np.where(still, *levels))

    of_motion, of_level = np.split(sample(value, len(x), 2 * x.shape[2], rng).draws, 2, axis=1)
    return Values(of_motion), Values(of_level)


def segments(window: int) -> np.ndarray:
    """The segment that each sample lies in."""
    return np.arange(window) * min(_SEGMENTS, window) // window


def of_time(
    network: Network, x: np.ndarray, background: np.ndarray, question: Question, rng: np.random.Generator
) -> Values:
    """Of the motion in each segment. The levels stay the window's own."""
    motions, still, segment = (motion(x), motion(background)), level(x), segments(x.shape[1])

    def value(present: np.ndarray) -> np.ndarray:
        return question.score(network, still + np.where(present[:, segment, None], *motions))

    return sample(value, len(x), segment[-1] + 1, rng)


def of_latent(
    head: Network, z: np.ndarray, background: np.ndarray, question: Question, rng: np.random.Generator
) -> Values:
    """Of each latent feature. `z` and `background` are [draw, feature]."""
    draws, features = z.shape
    return sample(
        lambda present: question.score(head, np.where(present, z, background)), draws, features, rng
    )
