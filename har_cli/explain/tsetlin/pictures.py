"""The pictures of a Tsetlin machine, after Figures 3 to 6 of its paper: blue is true, and red is false."""

import textwrap
from collections.abc import Mapping, Sequence
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np

from har_cli.explain.tsetlin.rules import Rule, decode
from har_cli.figures import drawing
from har_cli.models.tsetlin.model import Tsetlin
from har_cli.operators.threshold import unpack

_BLUE, _RED = np.array([0.13, 0.40, 0.67]), np.array([0.79, 0.16, 0.15])
_MOST_PANELS = 24
_MOST_SENSORS = 4


def _key(model: Tsetlin) -> str:
    if model.booleanizer.shape.thermometer:
        return "Blue: above a threshold. Red: not above it. A signal's highest threshold is at the top."
    return "Blue: in a bin. Red: not in it. A signal's highest bin is at the top."


def _show(axes: Any, model: Tsetlin, true: np.ndarray, false: np.ndarray, labelled: bool = True) -> None:
    """Draws shares [signal, level, step] of true and false, from 0 to 1."""
    signals, levels, steps = true.shape
    colour = 1 - true[..., None] * (1 - _BLUE) - false[..., None] * (1 - _RED)
    image = colour.clip(0, 1)[:, ::-1].reshape(signals * levels, steps, 3)
    seconds = steps * model.booleanizer.step_seconds
    axes.imshow(image, aspect="auto", interpolation="nearest", extent=(0, seconds, signals, 0))
    axes.hlines(range(1, signals), 0, seconds, color="0.8", lw=0.5)
    names = [f"{model.recipe.names[channel]} {kind}" for kind, channel in model.booleanizer.signals]
    axes.set_yticks(np.arange(signals) + 0.5, [name.removesuffix(" raw") for name in names])
    axes.tick_params(left=False, labelleft=labelled)


def _height(model: Tsetlin) -> float:
    shape = model.booleanizer.shape
    return max(1.2, 0.14 * len(model.booleanizer.signals), min(0.012 * shape.rows, 12))


def _signals(rows: Sequence[Any], model: Tsetlin, x: np.ndarray) -> None:
    time = np.arange(model.recipe.window) / model.recipe.rate_hz
    for axes, columns in zip(rows, _sensors(model), strict=True):
        for index in columns:
            axes.plot(time, x[0, :, index], lw=1, label=model.recipe.names[index])
        axes.set_ylabel(model.recipe.channels[columns[0]].unit)
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def _sensors(model: Tsetlin) -> list[list[int]]:
    sensors: dict[str, list[int]] = {}
    for index, channel in enumerate(model.recipe.channels):
        sensors.setdefault(channel.sensor or channel.name, []).append(index)
    return list(sensors.values())[:_MOST_SENSORS]


def window(path: Path, model: Tsetlin, x: np.ndarray, label: str) -> None:
    """A window's signals above its bits."""
    shape = model.booleanizer.shape
    bits = unpack(model.booleanizer.encode(x)[0], shape.steps).reshape(-1, shape.levels, shape.steps)
    heights = [1.2] * len(_sensors(model)) + [1.5 * _height(model)]
    with drawing(path, 11, sum(heights) + 1) as figure:
        *upper, lower = figure.subplots(len(heights), sharex=True, height_ratios=heights)
        _signals(upper, model, x)
        _show(lower, model, bits * 0.9, ~bits * 0.6)
        lower.set_xlabel("seconds")
        figure.suptitle(f"A window of {label}, and its bits. {_key(model)}")


def _stencil(model: Tsetlin, weights: np.ndarray) -> np.ndarray:
    """[negated, signal, level, step]: the sum of `weights` over the clauses that include each literal."""
    booleanizer = model.booleanizer
    total = np.zeros((2, len(booleanizer.signals), booleanizer.shape.levels, model.patch))
    np.add.at(total, decode(model), np.repeat(weights, model.clauses.lengths))
    if booleanizer.shape.thermometer:  # add the implied literals, so that white is the allowed range
        total = np.stack([total[0, :, ::-1].cumsum(axis=1)[:, ::-1], total[1].cumsum(axis=1)])
    means = np.array([kind == "mean" for kind, _ in booleanizer.signals])
    total[:, means] = total[:, means, :, :1]
    return total


def _panels(path: Path, model: Tsetlin, title: str, panels: Sequence[tuple[str, np.ndarray]]) -> None:
    panels = panels[:_MOST_PANELS]
    columns = max(1, min(len(panels), 3 if len(panels) <= 18 else 4))
    rows = max(1, ceil(len(panels) / columns))
    with drawing(path, max(3.6 * columns + 1.6, 9), (_height(model) + 0.5) * rows + 0.8) as figure:
        grid = figure.subplots(rows, columns, squeeze=False).ravel()
        for index, (name, stencil) in enumerate(panels):
            _show(grid[index], model, stencil[0], stencil[1], labelled=index % columns == 0)
            grid[index].set_title(name, fontsize=9)
        for axes in grid[len(panels) :]:
            axes.set_axis_off()
        figure.suptitle(f"{title}\n{_key(model)}")
        figure.supxlabel("seconds from the start of the patch", fontsize=9)


def clauses(path: Path, model: Tsetlin, rules: Sequence[Rule]) -> None:
    """Each rule's literals on the patch. With too many rules, each class keeps its first few."""
    labels, panels = [rule.label for rule in rules], []
    each = max(1, _MOST_PANELS // max(1, len(set(labels))))
    for index, rule in enumerate(rules):
        if labels[:index].count(rule.label) < each:
            stencil = _stencil(model, np.arange(len(model.clauses.owner)) == rule.clause)
            panels.append((f"{rule.label}: clause {rule.clause}, weight {rule.weight:+}", stencil))
    _panels(path, model, "Clause stencils. White is the range of values that the clause allows.", panels)


def templates(path: Path, model: Tsetlin, classes: Sequence[int]) -> None:
    """For each class, the literals of all the clauses that vote for it, by weight."""
    panels = []
    for k in classes[:_MOST_PANELS]:
        total = _stencil(model, np.where(model.clauses.owner == k, model.clauses.weights.clip(min=0), 0))
        full = np.quantile(total[total > 0], 0.97) if total.any() else 1
        panels.append((model.classes[k], (total / full).clip(max=1)))
    title = "Class templates. The deeper the colour, the more votes for the class ask for it."
    _panels(path, model, title, panels)


def votes(path: Path, model: Tsetlin, x: np.ndarray, shown: Mapping[int, np.ndarray], title: str) -> None:
    """The signals, the stretches that some clauses matched, and the class sums.

    `shown` gives each clause's matches as bool [position].
    """
    step_s, weights, sums = model.booleanizer.step_seconds, model.clauses.weights, model.scores(x)[0]
    heights = [1.2] * len(_sensors(model)) + [0.15 * len(shown) + 0.5, 0.17 * len(sums) + 0.4]
    with drawing(path, 11, sum(heights) + 1.8) as figure:
        *upper, lanes, bars = figure.subplots(len(heights), height_ratios=heights)
        _signals(upper, model, x)
        for lane, (j, matched) in enumerate(shown.items()):
            colour, covered = (
                _BLUE if weights[j] > 0 else _RED,
                np.convolve(matched, np.ones(model.patch)) > 0,
            )
            edges = np.flatnonzero(np.diff(covered, prepend=False, append=False)).reshape(-1, 2) * step_s
            lanes.barh(lane, edges[:, 1] - edges[:, 0], left=edges[:, 0], color=colour, alpha=0.3)
            lanes.vlines(np.flatnonzero(matched) * step_s, lane - 0.4, lane + 0.4, color=colour)
        lanes.set_yticks(range(len(shown)), [f"clause {j}, {weights[j]:+}" for j in shown], fontsize=8)
        lanes.set_ylim(max(len(shown), 1) - 0.5, -0.5)
        lanes.set_xlabel("seconds; a tick is where a matching patch starts, and the band is what it covers")
        winner = model.classes[sums.argmax()]
        lanes.set_title(f"The strongest clauses for (blue) and against (red) {winner}", fontsize=9)
        for axes in (*upper, lanes):
            axes.set_xlim(0, model.recipe.window / model.recipe.rate_hz)
        bars.barh(range(len(sums)), sums, color=[_BLUE if total > 0 else _RED for total in sums])
        bars.set(yticks=range(len(sums)), yticklabels=model.classes, xlabel="class sum")
        bars.invert_yaxis()
        figure.suptitle(textwrap.fill(title, 115))
