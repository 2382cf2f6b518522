"""The kernels and strides of the convolutions along time."""

from collections.abc import Iterator
from typing import NamedTuple

from har_cli.recipe import Recipe

_POOLED_FROM_HZ = 40  # at half this rate the convolutions are as accurate, and cost half as much
_PATCHES = {1: (6, 4, 8, 10), 2: (8, 10, 12, 6, 4)}  # samples, by the samples averaged; the best first
_LEAST_PATCHES = 8
_LONGEST_WINDOW_PATCH, _LEAST_WINDOW_PATCHES = 6, 16


class Patches(NamedTuple):
    """How a streaming network takes its samples."""

    samples: int  # in a patch
    pool: int  # samples that are averaged into one row
    stride: int  # of the second convolution


def choose_patches(recipe: Recipe) -> Patches | None:
    """If it can, so that the network's total stride divides the recipe's. None for a very short window."""
    pool = 2 if recipe.rate_hz >= _POOLED_FROM_HZ else 1
    sizes = [size for size in _PATCHES[pool] if size * _LEAST_PATCHES <= recipe.window]
    choices = [Patches(size, pool, stride) for stride in (2, 1) for size in sizes]
    choices.sort(key=lambda choice: choice.samples < 4 * pool)
    if recipe.stride < recipe.window:
        choices.sort(key=lambda choice: recipe.stride % (choice.samples * choice.stride) != 0)
    return choices[0] if choices else None


def streaming_layers(window: int, patches: Patches) -> Iterator[tuple[int, int]]:
    """Each convolution's kernel and stride. Only the first two stride, and all end with the window."""
    rows = patches.samples // patches.pool
    yield rows, rows
    time, stride = window // patches.samples - 1, patches.stride
    while True:
        kernel = min(3 + (time - 3) % stride, time)
        yield kernel, stride
        time, stride = (time - kernel) // stride + 1, 1


def window_layers(time: int) -> Iterator[tuple[int, int]]:
    """For a network that does not stream. The first cuts the window into patches; the rest halve it."""
    patch = min(max(time // _LEAST_WINDOW_PATCHES, 1), _LONGEST_WINDOW_PATCH)
    yield patch, patch
    time //= patch
    while True:
        kernel = min(4 - time % 2, time)  # so that the last position ends with the window
        yield kernel, 2
        time = (time - kernel) // 2 + 1
