"""A Tsetlin machine's clauses as rules, in channel names and physical units.

Many clauses share each decision. One rule therefore shows what the model looks for, and is seldom the whole
reason for an answer.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from har_cli.data.windows import Windows
from har_cli.models.tsetlin import packing
from har_cli.models.tsetlin.model import Tsetlin

_MEASURED_WINDOWS = 4096
_RANKING_WINDOWS = 512


@dataclass(frozen=True)
class Condition:
    """above < signal ≤ at_most, or with `outside` its opposite, at every step from `from_s` to `to_s`."""

    channel: str
    signal: str
    unit: str
    above: float | None
    at_most: float | None
    outside: bool
    from_s: float  # after the start of the patch
    to_s: float

    def __str__(self) -> str:
        low, high = (None if bound is None else f"{bound:.3g}" for bound in (self.above, self.at_most))
        if low and high:
            test = f"{'outside' if self.outside else 'in'} ({low}, {high}]"
        else:
            test = f"> {low}" if low else f"≤ {high}"
        text = f"{test} {self.unit}".strip()
        if self.signal != "raw":
            text = f"{self.signal} {text}"
        if self.signal == "mean":
            return text
        if self.from_s == self.to_s:
            return f"{text} at {self.from_s:.3g} s"
        return f"{text} from {self.from_s:.3g} to {self.to_s:.3g} s"


@dataclass(frozen=True)
class Rule:
    clause: int
    label: str
    weight: int
    conditions: list[Condition]  # by channel, the channel that the rule most depends on first
    starts_s: tuple[float, float] | None  # where the patch must start, if not anywhere
    fires_on_class: float  # the share of training windows of its class
    fires_on_others: float
    text: list[str]  # a line for each channel

    @property
    def strength(self) -> float:
        """How far it lifts its class's sum on that class, above its sum on the others."""
        return self.weight * (self.fires_on_class - self.fires_on_others)


def _text(conditions: list[Condition], starts_s: tuple[float, float] | None) -> list[str]:
    by_channel = groupby(conditions, key=lambda condition: condition.channel)
    lines = [f"{channel}: {'; '.join(map(str, tests))}" for channel, tests in by_channel]
    if starts_s:
        lines.append("the patch starts from {:.3g} to {:.3g} s".format(*starts_s))
    return lines or ["always"]


def decode(model: Tsetlin) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """For each literal: whether it is negated, its signal, its level, and its step in the patch."""
    shape = model.booleanizer.shape
    row, offset = np.divmod(model.clauses.literals.astype(np.int64), shape.row_bits)
    negated, row = np.divmod(row, shape.rows)
    return negated, *np.divmod(row, shape.levels), offset


def _conditions(model: Tsetlin, literals: np.ndarray) -> list[Condition]:
    """From rows of `decode`. Two bounds at a step become an interval; equal tests in a row, a run."""
    booleanizer, thermometer = model.booleanizer, model.booleanizer.shape.thermometer
    bounds: dict[tuple[int, int], list[float]] = defaultdict(lambda: [-math.inf, math.inf])
    tests = []
    for negated, signal, level, step in literals.tolist():
        edges = [-math.inf, *booleanizer.thresholds[signal].tolist(), math.inf]
        low, high = (edges[level + 1], math.inf) if thermometer else edges[level : level + 2]
        if negated and math.isfinite(low) and math.isfinite(high):
            tests.append((signal, low, high, True, step))
            continue
        if negated:
            low, high = (-math.inf, low) if math.isfinite(low) else (high, math.inf)
        known = bounds[signal, step]
        known[:] = max(known[0], low), min(known[1], high)
    tests += [(signal, low, high, False, step) for (signal, step), (low, high) in bounds.items()]

    conditions = []
    runs = groupby(enumerate(sorted(tests)), key=lambda item: (item[1][:4], item[1][4] - item[0]))
    for ((signal, low, high, outside), _), run in runs:
        times = [round(test[4] * booleanizer.step_seconds, 6) for _, test in run]
        kind, index = booleanizer.signals[signal]
        channel = booleanizer.recipe.channels[index]
        above, at_most = (bound if math.isfinite(bound) else None for bound in (low, high))
        test = above, at_most, outside
        conditions.append(Condition(channel.name, kind, channel.unit, *test, times[0], times[-1]))
    return conditions


def _reliance(model: Tsetlin, channel: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """[clause, channel]: the share of windows on which the clause would fire without that channel."""
    clauses, shares = model.clauses, []
    clause = np.repeat(np.arange(len(clauses.lengths)), clauses.lengths)
    for index in range(len(model.recipe.channels)):
        lengths = np.bincount(clause[channel != index], minlength=len(clauses.lengths))
        without = replace(clauses, literals=clauses.literals[channel != index], lengths=lengths)
        shares.append(without.fired(rows).mean(axis=1))
    return np.stack(shares, axis=1)


def rules(model: Tsetlin, train: Windows) -> list[Rule]:
    """One for each clause, in the model's order."""
    clauses, step_s = model.clauses, model.booleanizer.step_seconds
    each = _MEASURED_WINDOWS // len(model.classes) + 1  # every class is measured, however rare
    some = np.concatenate([packing.sample(np.flatnonzero(train.y == k), each) for k in np.unique(train.y)])
    rows = model.literal_rows(train.x[some])
    fired, in_class = clauses.fired(rows), clauses.owner[:, None] == train.y[some]
    rates = [(fired & part).sum(axis=1) / part.sum(axis=1).clip(min=1) for part in (in_class, ~in_class)]
    decoded = np.stack(decode(model), axis=1)
    channel = np.array([index for _, index in model.booleanizer.signals])[decoded[:, 1]]
    reliance = _reliance(model, channel, packing.sample(rows, _RANKING_WINDOWS))
    place = {name: index for index, name in enumerate(model.recipe.names)}

    found = []
    for j, (start, length) in enumerate(zip(clauses.starts, clauses.lengths, strict=True)):
        conditions = sorted(
            _conditions(model, decoded[start : start + length]),
            key=lambda c: (-reliance[j, place[c.channel]], place[c.channel], c.signal != "mean", c.from_s),
        )
        first, last = int(clauses.first[j]), int(clauses.last[j])
        anywhere = last - first + 1 == clauses.positions
        starts_s = None if anywhere else (round(first * step_s, 6), round(last * step_s, 6))
        label, weight = model.classes[clauses.owner[j]], int(clauses.weights[j])
        on_class, on_others, text = float(rates[0][j]), float(rates[1][j]), _text(conditions, starts_s)
        found.append(Rule(j, label, weight, conditions, starts_s, on_class, on_others, text))
    return found
