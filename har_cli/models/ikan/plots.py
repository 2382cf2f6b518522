"""The paper's Figures 4 and 6, for any run."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from har_cli.models.ikan.course import Course

_MOST_NAMED = 20
_PLAIN: dict[str, Any] = {"parse_math": False}  # a task's name may hold a dollar sign


def _save(figure: Figure, path: Path) -> None:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", alpha=0.25)
    figure.savefig(path, dpi=120, metadata={"Software": None})


def curves(path: Path, courses: Sequence[Course]) -> None:
    """Every task's score as later ones are learned: a panel for each course. Carried scores are hollow."""
    names, columns = courses[0].model.names, min(len(courses), 2)
    rows, named = -(-len(courses) // columns), len(names) <= _MOST_NAMED
    figure = Figure((5 * columns + 2, 3.6 * rows + 0.6), layout="constrained")
    colours = colormaps["tab10" if len(names) <= 10 else "tab20"]
    for place, course in enumerate(courses):
        axes = figure.add_subplot(rows, columns, place + 1, title=course.model.options.label, ylim=(0, 1.02))
        for task in range(len(names)):
            steps, colour = np.arange(task, len(names)) + 1, colours(task % colours.N)
            scores = [row[task] for row in course.matrix[task:]]
            fills = ["white" if row[task] else colour for row in course.carried[task:]]
            axes.plot(steps, scores, color=colour)
            axes.scatter(steps, scores, 24, fills, edgecolors=[colour], zorder=3)
        axes.set(xlabel="After learning", ylabel="Weighted F1 on test people")
        if named:
            axes.set_xticks(range(1, len(names) + 1), names, rotation=30, ha="right", **_PLAIN)
    if named:
        legend = figure.legend(figure.axes[0].lines, names, loc="outside right upper", frameon=False)
        for text in legend.get_texts():
            text.set(**_PLAIN)
    _save(figure, path)


def grid_study(path: Path, study: Sequence[Mapping[str, Any]]) -> None:
    figure = Figure((12, 3.6), layout="constrained")
    keys = "forgetting", "intransigence", "last_performance"
    for axes, key in zip(figure.subplots(1, len(keys)), keys, strict=True):
        axes.plot([row["grid"] for row in study], [row[key] for row in study], marker="o", markersize=4)
        axes.set(title=key.replace("_", " ").capitalize(), xlabel="Cells of the fixed grid")
    _save(figure, path)
