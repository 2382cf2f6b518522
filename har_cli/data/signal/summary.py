"""A few numbers that describe a window, for checks that must be quick and need no trained model."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from har_cli.axes import triads_in
from har_cli.recipe import Channel


def spaced(count: int, most: int) -> np.ndarray:
    """At most `most` indices below `count`, evenly spread."""
    return np.linspace(0, count - 1, min(most, count)).astype(int)


def axis_pairs(channels: Sequence[Channel]) -> np.ndarray:
    """[pair, 2]: every two axes of the three-axis sensors at one site."""
    sites: dict[str, list[int]] = defaultdict(list)
    for triad in triads_in(channels):
        sites[channels[triad[0]].site] += triad
    return np.array([pair for site in sites.values() for pair in combinations(site, 2)], int).reshape(-1, 2)


def mean_products(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """[window, time, channel] twice to [window, channel, channel]: the mean over time of each product."""
    return a.mT @ b / a.shape[1]
