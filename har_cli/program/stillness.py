"""Choosing how still the wearer must be for a stream to skip the network: see `operators/still_window.py`.

Tolerances are tried from the narrowest up, and each must pass two checks.

- On the windows in their recorded order, skipping changes few answers.
- It hides no quiet activity, such as typing, that might begin or end with no other movement. Recordings
  seldom show that, so the calm windows of such a class are moved to the posture of a wearer at rest. Few of
  them may then get another answer than that wearer's, and none of an event's.

Rest is the quietest class, and any that moves at most twice as much. An activity as quiet as that is found
late, when the network next runs. So is one that the model was not trained on. Where the model wavers between
two postures, a stream keeps one window's choice, so its steadied labels can change more than was checked.
"""

from dataclasses import replace

import numpy as np

from har_cli.operators import INPUT
from har_cli.operators.base import saturate
from har_cli.operators.still_window import StillWindow
from har_cli.operators.trigger import Trigger
from har_cli.program.task import TaskProgram

LONGEST_SKIP_S = 30
_MOST_CHANGED = 0.01  # of all windows in the first check, and of each class's in the second
_SHARES = 2 ** -np.arange(9, 3.9, -0.5)  # of a lively window's range: the tolerances that are tried
_LIVELY = 90  # a percentile of the windows' ranges
_WIDEST_G = 0.125  # a tilt of 3.6 degrees either way leaves such a box
_MOST_MOVED = 400  # windows of a class


def skipping_still(program: TaskProgram, tolerance: np.ndarray) -> TaskProgram:
    """The program with a `StillWindow`. The network still runs about once in `LONGEST_SKIP_S`."""
    recipe = program.recipe
    longest = max(int(LONGEST_SKIP_S * recipe.rate_hz / recipe.stride) - 1, 1)
    operators = tuple(
        StillWindow(INPUT, op.inputs, recipe.window, recipe.stride, tolerance.astype(np.int32), longest)
        if op.name == INPUT
        else op
        for op in program.operators
    )
    return replace(program, operators=operators)


def _lively_ranges(program: TaskProgram, ranges: np.ndarray) -> np.ndarray:
    """For each channel, in counts. A sensor's axes share one, so that it does not depend on the posture."""
    sensors = np.array([channel.sensor or channel.name for channel in program.recipe.channels])
    scale = program.channel_units.scale
    lively = [np.percentile((ranges * scale)[:, sensors == each].max(axis=1), _LIVELY) for each in sensors]
    return np.maximum(np.array(lively) / scale, 1)


def _changed_in_order(
    program: TaskProgram, counts: np.ndarray, labels: np.ndarray, tolerance: np.ndarray
) -> float:
    return np.mean(labels[skipping_still(program, tolerance).scored_windows(counts)] != labels)


def _changed_by_moving(program: TaskProgram, motions: np.ndarray, at_rest: np.ndarray) -> float:
    """The share of `motions` that change the answer of a window `at_rest`, when they take its place."""
    rng = np.random.default_rng(0)
    motions = motions[rng.permutation(len(motions))[:_MOST_MOVED]]
    held = at_rest[rng.integers(len(at_rest), size=len(motions))]
    moved = motions + np.rint(held.mean(axis=1, keepdims=True) - motions.mean(axis=1, keepdims=True))
    return np.mean(program.answers(saturate(moved, np.int16)).labels != program.answers(held).labels)


def choose_tolerance(program: TaskProgram, counts: np.ndarray, y: np.ndarray) -> np.ndarray:
    """In counts, for int16 [window, time, channel] in their recorded order. It is 0 if none passes."""
    ranges = counts.max(axis=1).astype(np.int32) - counts.min(axis=1)
    lively, labels = _lively_ranges(program, ranges), program.answers(counts).labels
    in_g = [channel.unit == "g" for channel in program.recipe.channels]
    widest = np.where(in_g, _WIDEST_G / program.channel_units.scale, np.inf)
    events = [k for op in program.operators if isinstance(op, Trigger) for k in np.flatnonzero(op.is_event)]
    sizes = {k: np.median((ranges[y == k] / lively).max(axis=1)) for k in np.unique(y)}
    rest = [k for k, size in sizes.items() if size <= 2 * min(sizes.values()) and k not in events]

    def hides_an_activity(calm: np.ndarray) -> bool:
        at_rest = counts[calm & np.isin(y, rest)]
        for k in np.setdiff1d(y[calm], rest):
            changed = _changed_by_moving(program, counts[calm & (y == k)], at_rest) if len(at_rest) else 1
            if changed * calm[y == k].mean() > (0 if k in events else _MOST_CHANGED):
                return True
        return False

    chosen = np.zeros(len(lively), np.int32)
    for share in _SHARES:
        tolerance = np.minimum(share * lively, widest).astype(np.int32)
        calm = (ranges <= tolerance).all(axis=1)
        if _changed_in_order(program, counts, labels, tolerance) > _MOST_CHANGED or hides_an_activity(calm):
            break
        chosen = tolerance
    return chosen
