"""The paper's Figures 4 and 6, for any run."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from har_cli.figures import drawing
from har_cli.models.incremental.run import Run

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NAMED = 10  # as many as there are colours


def _tidy(axes: Axes) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.25)


def _panel(axes: Axes, run: Run) -> None:
    names = run.model.names
    for task in range(len(names)):
        steps, scores = range(task + 1, len(names) + 1), [row[task] for row in run.matrix[task:]]
        fills = ["white" if row[task] else f"C{task}" for row in run.carried[task:]]
        axes.plot(steps, scores, color=f"C{task}")
        axes.scatter(steps, scores, 24, fills, edgecolors=f"C{task}", zorder=3)
    axes.set(xlabel="After learning", ylabel="Weighted F1 on test people")
    axes.set(title=run.model.options.method_label, xlim=(0.7, len(names) + 0.3), ylim=(0, 1.02))
    if len(names) <= _MOST_NAMED:
        axes.set_xticks(range(1, len(names) + 1), names, rotation=30, ha="right")
    else:
        axes.locator_params(axis="x", integer=True)
    _tidy(axes)


def curves(path: Path, runs: Sequence[Run]) -> None:
    """Every task's score as later ones are learned: a panel for each run. Carried scores are hollow."""
    names, columns = runs[0].model.names, min(len(runs), 2)
    rows = math.ceil(len(runs) / columns)
    with drawing(path, 5 * columns + 1.5, 3.6 * rows + 0.4) as figure:
        for index, run in enumerate(runs):
            _panel(figure.add_subplot(rows, columns, index + 1), run)
        if len(names) <= _MOST_NAMED:
            figure.legend(figure.axes[0].lines, names, loc="outside right upper", frameon=False)


def grid_study(path: Path, study: Sequence[Mapping[str, Any]]) -> None:
    keys = "forgetting", "intransigence", "last_performance"
    with drawing(path, 12, 3.6) as figure:
        for axes, key in zip(figure.subplots(1, len(keys)), keys, strict=True):
            axes.plot([row["grid"] for row in study], [row[key] for row in study], marker="o", markersize=4)
            axes.set(title=key.replace("_", " ").capitalize(), xlabel="Cells of the fixed grid")
            _tidy(axes)
