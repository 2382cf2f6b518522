"""Windows in the channels of `train --mounting any`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from har_cli.data.recording import runs
from har_cli.data.signal.filters import derive
from har_cli.data.windows.segment import cut
from har_cli.errors import HarError
from har_cli.invariants import invariant_recipe, sites_of
from har_cli.recipe import Recipe

if TYPE_CHECKING:
    from har_cli.data.windows import Windows

_LEAST_GRAVITY = 0.3  # of an accelerometer's power lies in its window means, unless gravity was taken out


def _check_gravity(windows: Windows) -> None:
    channels, x = windows.recipe.channels, windows.x[:: len(windows) // 1000 + 1]
    for accelerometer, *_ in sites_of(channels):
        sensor, values = channels[accelerometer[0]].sensor, x[..., accelerometer]
        if np.mean(values.mean(axis=1) ** 2) < _LEAST_GRAVITY * np.mean(values**2):
            raise HarError(
                f"--mounting any tells up from down by gravity, and {sensor} has none in it. "
                "Choose the total acceleration with --channels."
            )
        if not channels[accelerometer[0]].unit and values.min() > 0:
            raise HarError(
                f"--mounting any needs signed values, and {sensor} never falls below 0. In your files, "
                "subtract the count that the sensor gives at 0 g."
            )


def _derived(samples: np.ndarray, edges: np.ndarray, recipe: Recipe) -> np.ndarray:
    """`samples` are stretches end to end, and `edges` [stretch, 2] says where each begins and ends."""
    result = np.zeros_like(samples)
    for first, end in edges:
        result[first:end] = derive(samples[first:end], recipe)
    return result


def joined(windows: Windows) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
    """Each run of windows that touch, where in their samples they start, and those samples."""
    length, steps = windows.recipe.window, np.diff(windows.start)
    apart = (np.diff(windows.recording) != 0) | (steps <= 0) | (steps > length)
    for run in runs(apart) if len(windows) else ():
        starts = windows.start[run] - windows.start[run.start]
        samples = np.empty((starts[-1] + length, windows.x.shape[2]), np.float32)
        samples[starts[:, None] + np.arange(length)] = windows.x[run]
        yield run, starts, samples


def for_any_mounting(windows: Windows) -> Windows:
    recipe, continuous, background = invariant_recipe(windows.recipe), windows.continuous, windows.background
    if len(windows):
        _check_gravity(windows)
    if continuous:
        edges = np.column_stack([continuous.edges[:-1], continuous.edges[1:]])
        continuous = replace(continuous, samples=_derived(continuous.samples, edges, recipe))
    if background:
        samples = _derived(background.samples, background.spans[:, :2], recipe)
        background = replace(background, recipe=recipe, samples=samples)
    x, names = np.empty_like(windows.x), tuple(recipe.names)
    for run, starts, samples in joined(windows):  # so that the gravity filter runs on, as in a stream
        x[run] = cut(derive(samples, recipe), starts, recipe.window)
    return replace(windows, x=x, recipe=recipe, inputs=names, continuous=continuous, background=background)
