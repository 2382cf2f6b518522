"""Small Tsetlin machines, a data set with a planted motif, and the textbook's way to test a clause."""

from dataclasses import replace

import numpy as np

from har_cli.models.options import parse_options
from har_cli.models.tsetlin import packing
from har_cli.models.tsetlin.booleanizer import Booleanizer
from har_cli.models.tsetlin.model import Tsetlin
from har_cli.operators.threshold import unpack
from tests.programs import imu_recipe
from tests.synthetic import make_windows

QUICK = {"epochs": 3, "clauses": 20, "threshold": 30}
QUICK_FLAGS = ("--epochs", 3, "--clauses", 20, "-T", 30)
MOTIF = np.array([1, 1, -1, -1, 1, 1], np.float32)
MOTIF_CHANNEL = "gyro_y"


def motif_windows(count=600, window=48):
    """Noise, and in class `motif` MOTIF on one channel: early in training windows, anywhere in the others."""
    windows = make_windows(count, window, classes=("noise", "motif"))
    rng = np.random.default_rng(1)
    x = rng.normal(0, 0.1, windows.x.shape).astype(np.float32)
    shifts = np.where(windows.split == 0, rng.integers(10, 20, count), np.arange(count) // 2 % (window - 5))
    for index in np.flatnonzero(windows.y):
        x[index, shifts[index] : shifts[index] + 6, windows.recipe.names.index(MOTIF_CHANNEL)] += MOTIF
    return replace(windows, x=x), shifts


def patches(rows, shape, patch, position_bits):
    """bool [window, position, negated, feature], each patch written out in full."""
    bits, positions = unpack(rows, shape.steps), shape.steps - patch + 1
    written = []
    for position in range(positions):
        place = np.tile(position > np.arange(positions - 1 if position_bits else 0), (len(rows), 1))
        content = bits[:, : shape.moving, position : position + patch].swapaxes(1, 2).reshape(len(rows), -1)
        features = np.hstack([place, content, bits[:, shape.moving :, 0]])
        written.append(np.stack([features, ~features], axis=1))
    return np.stack(written, axis=1)


def matching(include, literals):
    """bool [window, position, clause], for bool `include` [clause, negated, feature] and `patches`."""
    missed = (~literals).reshape(*literals.shape[:2], -1).astype(np.float32)
    return missed @ include.reshape(len(include), -1).T.astype(np.float32) == 0


def random_machine(seed, window, channels, patch, position_bits=False, clip=0, literals=4, **options):
    """A model of random clauses; also windows for it, and each class's included literals and weights."""
    rng = np.random.default_rng(seed)
    size = 10 ** rng.uniform(-2, 0, (40, 1, 1))
    x = (rng.normal(0, 1, (40, window, channels)) * size + rng.normal(0, 1, (40, 1, channels))).astype(
        np.float32
    )
    booleanizer = Booleanizer.fit(x, imu_recipe(window, channels), parse_options("tsetlin", options))
    shape, classes, clauses = booleanizer.shape, 3, 30
    positions = shape.steps - patch + 1
    places = (positions - 1) * position_bits
    features = patch * shape.moving + shape.constant
    odds = np.r_[np.full(places, 0.5 / max(places, 1)), np.full(features, literals / 2 / features)]
    include = rng.random((classes, clauses, 2, places + features)) < odds
    include[:, 1] = include[:, 0]  # twins, to be merged
    weights = rng.integers(-300, 300, (classes, clauses))
    found = [clause for k in range(classes) for clause in packing.read_clauses(k, include[k], shape, patch)]
    operator = packing.operator(found, weights.ravel(), classes, positions, clip)
    return Tsetlin(booleanizer, operator, ("a", "b", "c")), x, include, weights
