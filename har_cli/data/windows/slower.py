"""A set of windows as a slower sensor would have sampled it.

Each window keeps its person, label and split, and its length and stride in seconds, so models at different
rates are scored on the same motion. Nothing is filtered, as with `har preprocess --unfiltered`.
"""

from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

import numpy as np

from har_cli.data.windows import Windows
from har_cli.data.windows.background import Background
from har_cli.data.windows.continuous import Continuous
from har_cli.data.windows.segment import cut
from har_cli.recipe import Recipe


def slower_recipe(recipe: Recipe, rate_hz: float) -> Recipe:
    ratio = recipe.rate_hz / rate_hz
    window, stride = (max(round(samples / ratio), 1) for samples in (recipe.window, recipe.stride))
    changes = {"rate_hz": rate_hz, "window": window, "stride": stride, "unfiltered": True}
    return recipe.model_copy(update=changes)


def _samples_before(places: np.ndarray, ratio: float) -> np.ndarray:
    """How many of the slower samples come before each of these places in a stretch."""
    return np.ceil(np.round(places / ratio, 6)).astype(places.dtype)


def _times(length: int, ratio: float) -> np.ndarray:
    """When the slower samples of a stretch are taken, counted in its own samples."""
    count = int(_samples_before(np.array(length), ratio))
    return np.minimum(np.arange(count) * ratio, length - 1)


def _sampled(signal: np.ndarray, ratio: float) -> np.ndarray:
    """`signal` is [..., time, channel]. Between its samples it follows a cubic spline."""
    from scipy.interpolate import CubicSpline

    if ratio.is_integer():
        return signal[..., :: int(ratio), :]
    length = signal.shape[-2]
    spline = CubicSpline(np.arange(length), signal, axis=-2)
    return spline(_times(length, ratio)).astype(np.float32)


def _end_to_end(stretches: Iterable[np.ndarray], ratio: float) -> tuple[np.ndarray, np.ndarray]:
    """The slower stretches in one array, and the places where each begins and the last one ends."""
    slower = [_sampled(stretch, ratio) for stretch in stretches]
    return np.concatenate(slower), np.cumsum([0, *map(len, slower)])


def _slower_background(background: Background, recipe: Recipe, ratio: float) -> Background:
    samples, edges = _end_to_end(background.stretches(), ratio)
    moved = dict(zip(background.spans[:, 0].tolist(), edges[:-1].tolist(), strict=True))
    origins = tuple((moved[first], file, start_s) for first, file, start_s in background.info.origins)
    spans = np.column_stack([edges[:-1], edges[1:], background.spans[:, 2:]])
    return Background(background.info.model_copy(update={"origins": origins}), recipe, samples, spans)


def _slower_continuous(signal: Continuous, window: int, ratio: float) -> Continuous:
    bounds = list(pairwise(signal.edges))
    samples, edges = _end_to_end((signal.samples[first:end] for first, end in bounds), ratio)
    labels = [signal.labels[first + _times(end - first, ratio).astype(int)] for first, end in bounds]

    def moved(places: np.ndarray, length: int) -> np.ndarray:
        """Where something of this length begins now. It stays inside its stretch."""
        stretch = np.searchsorted(signal.edges, places, "right") - 1
        later = _samples_before(places - signal.edges[stretch], ratio)
        return np.minimum(edges[stretch] + later, edges[stretch + 1] - length)

    first, middle, end, label = signal.events.T
    events = np.column_stack([moved(first, 1), moved(middle, 1), moved(end - 1, 1) + 1, label])
    return Continuous(samples, np.concatenate(labels), edges, events, moved(signal.places, window))


def at_rate(windows: Windows, rate_hz: float) -> Windows:
    """The windows at a rate that is no higher than their own."""
    if rate_hz == windows.recipe.rate_hz:
        return windows
    recipe, ratio = slower_recipe(windows.recipe, rate_hz), round(windows.recipe.rate_hz / rate_hz, 9)
    start = _samples_before(windows.start, ratio)
    continuous = windows.continuous and _slower_continuous(windows.continuous, recipe.window, ratio)
    if continuous:
        start = np.minimum(start, np.diff(continuous.edges)[windows.recording] - recipe.window)
        x = cut(continuous.samples, continuous.edges[windows.recording] + start, recipe.window)
    else:
        x = np.ascontiguousarray(_sampled(windows.x, ratio)[:, : recipe.window])
    return replace(
        windows,
        x=x,
        start=start.astype(np.int32),
        recipe=recipe,
        event_lead=round(windows.event_lead / ratio),
        continuous=continuous,
        background=windows.background and _slower_background(windows.background, recipe, ratio),
    )
