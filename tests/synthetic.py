"""A small data set that any working model can learn: each class swings one axis at its own frequency."""

import numpy as np

from har_cli import artifacts
from har_cli.data.windows import Windows
from tests.programs import imu_recipe

CLASSES = ("still", "sway [x]", 'shake "y"')
QUICK = {"epochs": 3, "widths": (8, 8, 8), "batch_size": 32}  # a kan that trains in under a second


def make_windows(count=360, window=32, channels=6, classes=CLASSES, seed=0, phases=7.0):
    """Six people: the first four train, the fifth validates and the sixth tests."""
    rng = np.random.default_rng(seed)
    y = (np.arange(count) % len(classes)).astype(np.int32)
    subject = (np.arange(count) * 6 // count).astype(np.int32)
    x = rng.normal(0, 0.02, (count, window, channels))
    x[:, :, min(2, channels - 1)] += 1
    for index in np.flatnonzero(y):
        wave = np.sin(0.35 * y[index] * np.arange(window) + rng.uniform(0, phases))
        x[index, :, (y[index] - 1) % channels] += rng.uniform(0.3, 0.6) * wave
    recipe = imu_recipe(window, channels)
    return Windows(
        x.astype(np.float32),
        y,
        subject,
        np.maximum(subject - 3, 0).astype(np.int8),
        np.arange(count, dtype=np.int32),
        np.zeros(count, np.int32),
        recipe,
        tuple(classes),
        tuple("abcdef"),
        tuple(recipe.names),
    )


def write_windows(windows=None, out=None):
    with artifacts.create("windows", out) as draft:
        (windows or make_windows()).save(draft)
    return draft.artifact
