"""The native engine's machine: its automata, their layout in memory, and an epoch of learning.

Once the order of the windows is drawn, each class learns on its own with its own random numbers. Classes are
therefore the unit of parallel work, and the result is the same on any number of threads.
"""

from collections.abc import Callable
from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np

from har_cli.models.options.tsetlin import TsetlinOptions
from har_cli.models.tsetlin import kernels
from har_cli.models.tsetlin.booleanizer import Shape
from har_cli.models.tsetlin.simd import BLOCK
from har_cli.operators.threshold import pack, unpack

_COIN_BYTES = 1 << 15  # of ready-made coin flips; Type I feedback reads them from a random place
Arranged = tuple[np.ndarray, np.ndarray, np.ndarray]  # windows by row, by step, and their constant bits


class Layout(NamedTuple):
    """Where the features of a patch lie: its steps, each a whole number of bytes, then, from a new block, the
    constant bits and the position bits. Each block of features has a group of automata, and then a group for
    their negations."""

    address: np.ndarray  # uint32 [feature]: the bit that it reads in a window's rows, at position 0
    in_use: np.ndarray  # packed [feature]: not padding
    implied: np.ndarray  # packed [feature]: the next feature is the same test with a higher threshold
    position_bits: np.ndarray  # packed [position, feature after the steps]
    position_masks: np.ndarray  # uint64 [word]: those that exist, SPAN to a word and one more in the last
    step_bytes: int
    patch_bytes: int  # of all the steps, in whole blocks


def lay_out(shape: Shape, patch: int, with_position_bits: bool) -> tuple[Layout, np.ndarray]:
    """The layout, and the place in it of each feature, in the order of `packing.read_clauses`."""
    positions, step_bytes = shape.steps - patch + 1, ceil(shape.moving / 8)
    position = np.arange(positions - 1 if with_position_bits else 0)
    step, row = np.divmod(np.arange(patch * shape.moving), shape.moving)
    constant = np.arange(shape.constant)
    patch_bytes = BLOCK * ceil(patch * step_bytes / BLOCK)
    tail = 8 * patch_bytes  # the first feature after the steps
    size = tail + 8 * BLOCK * ceil((len(constant) + len(position)) / (8 * BLOCK))
    features = np.r_[tail + len(constant) + position, 8 * step_bytes * step + row, tail + constant]

    address, in_use, implied = np.zeros(size, np.uint32), np.zeros(size, bool), np.zeros(size, bool)
    ramp = shape.rows * shape.row_bits  # after a window's rows come zeros and then ones, for position bits
    address[features] = np.r_[ramp + positions - 1 - position, shape.addresses(patch)]
    in_use[features] = True
    level = np.r_[row, constant] % shape.levels
    implied[features] = np.r_[position < positions - 2, shape.thermometer & (level < shape.levels - 1)]
    position_bits = np.zeros((positions, size - tail), bool)
    position_bits[:, len(constant) + position] = np.arange(positions)[:, None] > position
    full_words = max(0, positions - 2) // kernels.SPAN
    widths = [kernels.SPAN] * full_words + [positions - kernels.SPAN * full_words]
    masks = np.array([(1 << width) - 1 for width in widths], np.uint64)
    layout = Layout(address, pack(in_use), pack(implied), pack(position_bits), masks, step_bytes, patch_bytes)
    return layout, features


class Machine:
    def __init__(
        self, shape: Shape, classes: int, patch: int, options: TsetlinOptions, rng: np.random.Generator
    ) -> None:
        self.shape, self.dropout, self.rng = shape, options.dropout, rng
        self.layout, self.features = lay_out(shape, patch, options.position_bits)
        size, clauses = len(self.layout.in_use), options.clauses
        # Every automaton starts one step short of including its literal.
        self.automata = np.full((classes, clauses, size // BLOCK * 2, kernels.PLANES, BLOCK), 255, np.uint8)
        self.automata[:, :, :, -1] = 0
        self.weights = np.tile(np.resize(np.array([1, -1], np.int32), clauses), (classes, 1))
        self._states = [
            (
                self.automata[k].reshape(clauses, -1),
                self.weights[k],
                np.zeros((clauses, 2 * len(self.features) + 4), np.uint32),  # each clause's tests
                np.zeros(clauses, np.int32),  # how many it has
                np.zeros(clauses, np.bool_),  # whether it fired on the window in hand
                np.zeros(size, np.uint8),  # the patch in hand
                rng.integers(2**64, size=16, dtype=np.uint64),  # one random state, on its own cache line
            )
            for k in range(classes)
        ]
        coins = pack(rng.random(8 * (_COIN_BYTES + 2 * size)) < 1 / options.specificity)
        self._rule = (options.threshold, options.weighted, options.max_literals or 16 * size, coins)

    def arrange(self, rows: np.ndarray) -> Arranged:
        """Packed windows as the kernels read them: by row to test clauses, and by step to give feedback."""
        shape, layout, count = self.shape, self.layout, len(rows)
        positions, tail_bytes = layout.position_bits.shape
        ramp = pack(np.arange(2 * positions + 64) >= positions)
        by_row = np.hstack([rows.reshape(count, -1), np.broadcast_to(ramp, (count, len(ramp)))])
        spare = ceil(BLOCK / layout.step_bytes)  # the last patch is read in whole blocks
        by_step = np.zeros((count, shape.row_bits + spare, layout.step_bytes), np.uint8)
        kernels.transpose(rows, shape.moving, by_step)
        constant = np.zeros((count, tail_bytes), np.uint8)
        constant[:, : ceil(shape.constant / 8)] = pack(rows[:, shape.moving :, 0] & 1)
        return by_row, by_step.reshape(count, -1), constant

    def epoch(self, data: Arranged, labels: np.ndarray) -> list[Callable[[], None]]:
        """An epoch as one job a class. Each window teaches its true class and one other, drawn at random."""
        classes, clauses = self.weights.shape
        order = self.rng.permutation(len(labels))
        truth = labels[order]
        other = (truth + self.rng.integers(1, classes, len(order))) % classes
        jobs: list[Callable[[], None]] = []
        for k, state in enumerate(self._states):
            shown = (truth == k) | (other == k)
            active = np.flatnonzero(self.rng.random(clauses) >= self.dropout)
            arguments = state, tuple(self.layout), data, order[shown], truth[shown] == k, active, self._rule
            jobs.append(partial(kernels.learn, *arguments))
        return jobs

    def compile(self) -> None:
        """Load or build the kernels now, by running them on nothing."""
        data = self.arrange(np.zeros((1, self.shape.rows, self.shape.row_bits // 8), np.uint8))
        none = np.empty(0, np.int64)
        kernels.learn(self._states[0], tuple(self.layout), data, none, none == 0, none, self._rule)
        self.outputs(data, 0)

    def outputs(self, data: Arranged, k: int) -> np.ndarray:
        """bool [window, clause]: where the clauses of class `k` fire."""
        _, _, tests, counts, *_ = self._states[k]
        fired = np.empty((len(data[0]), len(counts)), np.bool_)
        kernels.outputs(tests, counts, self.layout.position_masks, data[0], fired)
        return fired

    def included(self, k: int) -> np.ndarray:
        """bool [clause, negated, feature], for class `k`."""
        clauses = self.weights.shape[1]
        top = self.automata[k, :, :, -1].reshape(clauses, -1, 2, BLOCK).swapaxes(1, 2)
        return unpack(top.reshape(clauses, 2, -1))[..., self.features]
