"""From automata to the fewest and quickest clauses that cast the same votes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from har_cli.models.tsetlin.booleanizer import Shape
from har_cli.operators.clauses import Clauses, across_windows

ROWS = "bits"  # the tensor that clauses read
MAX_WEIGHT = 32767
_ORDERED_WINDOWS = 1024
_ORDERED_LITERALS = 12  # a clause that survives this many mostly fires, and then order is of no account


class Clause(NamedTuple):
    owner: int  # the class that it votes on
    first: int  # the first and last positions at which it may match
    last: int
    literals: tuple[int, ...]  # bit addresses


Learned = tuple[list[Clause | None], np.ndarray, float]  # every clause, its weight, and the seconds taken


def _essential(include: np.ndarray, thermometer: bool) -> tuple[np.ndarray, np.ndarray]:
    """Of bool [clause, negated, test, level]: the literals that no other implies; which clauses can fire."""
    true, false = include[:, 0], include[:, 1]
    if thermometer:  # above a threshold is above all lower ones
        above = np.logical_or.accumulate(true[..., ::-1], axis=-1)[..., ::-1]
        below = np.logical_or.accumulate(false, axis=-1)
        kept = np.stack([above, below], axis=1)
        kept[:, 0, :, :-1] &= ~above[..., 1:]
        kept[:, 1, :, 1:] &= ~below[..., :-1]
        return kept, ~np.any(above & below, axis=(1, 2))
    bins = true.sum(axis=-1, keepdims=True)  # in one bin is in no other
    possible = ~((bins > 1) | (true & false)).any(axis=(1, 2))
    return np.stack([true, false & (bins == 0)], axis=1), possible


def read_clauses(owner: int, include: np.ndarray, shape: Shape, patch: int) -> list[Clause | None]:
    """One class's clauses from bool [clause, negated, feature]; None for those that can never vote.

    The features are any position bits, the patch's moving rows step by step, then the constant rows.
    """
    address, positions = shape.addresses(patch), shape.steps - patch + 1
    places = include.shape[2] - len(address)
    bit = np.arange(places)  # bit k says that the position is above k
    first = np.where(include[:, 0, :places], bit + 1, 0).max(axis=1, initial=0)
    last = np.where(include[:, 1, :places], bit, positions - 1).min(axis=1, initial=positions - 1)
    by_level = include[..., places:].reshape(len(include), 2, -1, shape.levels)
    kept, possible = _essential(by_level, shape.thermometer)
    possible &= (first <= last) & include.any(axis=(1, 2))
    address = np.r_[address, address + shape.rows * shape.row_bits]  # the negations follow all the rows
    return [
        Clause(owner, int(first[j]), int(last[j]), tuple(address[kept[j].ravel()].tolist())) if can else None
        for j, can in enumerate(possible)
    ]


def operator(
    clauses: Sequence[Clause | None], weights: np.ndarray, classes: int, positions: int, clip: int
) -> Clauses:
    """Equal clauses become one, and those whose votes cancel are left out."""
    merged = Counter[Clause]()
    for clause, weight in zip(clauses, weights.tolist(), strict=True):
        if clause is not None:
            merged[clause] += weight
    kept = []
    for clause, weight in sorted(merged.items(), key=lambda item: item[0].owner):
        while weight:  # once, unless the weight overflows int16
            kept.append((clause, max(-MAX_WEIGHT, min(weight, MAX_WEIGHT))))
            weight -= kept[-1][1]
    return Clauses(
        "votes",
        (ROWS,),
        classes=classes,
        positions=positions,
        literals=np.array([literal for clause, _ in kept for literal in clause.literals], np.uint32),
        lengths=np.array([len(clause.literals) for clause, _ in kept], np.int32),
        owner=np.array([clause.owner for clause, _ in kept], np.int32),
        weights=np.array([weight for _, weight in kept], np.int16),
        first=np.array([clause.first for clause, _ in kept], np.int32),
        last=np.array([clause.last for clause, _ in kept], np.int32),
        clip=clip,
    )


def sample(x: np.ndarray, count: int = _ORDERED_WINDOWS) -> np.ndarray:
    """Up to `count` windows, evenly spread."""
    return x[np.linspace(0, len(x) - 1, min(count, len(x))).astype(int)]


def failing_first(clauses: Clauses, rows: np.ndarray) -> Clauses:
    """The same clauses, each literal being the one that leaves the fewest of the windows `rows` undecided."""
    truth = sliding_window_view(across_windows(rows), clauses.positions, axis=0).swapaxes(1, 2)
    literals = clauses.literals.copy()
    for j, (start, length) in enumerate(zip(clauses.starts, clauses.lengths, strict=True)):
        order = literals[start : start + length]  # a view, sorted in place
        left = truth[order, clauses.first[j] : clauses.last[j] + 1]  # [literal, position, word]: survivors
        for done in range(min(length - 1, _ORDERED_LITERALS)):
            windows = np.bitwise_count(np.bitwise_or.reduce(left, axis=1)).sum(axis=1)
            places = np.bitwise_count(left).reshape(len(left), -1).sum(axis=1)
            best = int(np.argmin(windows + places / left.shape[1]))
            order[[done, done + best]] = order[[done + best, done]]
            left[[0, best]] = left[[best, 0]]
            left = left[1:] & left[0]
    return replace(clauses, literals=literals)
