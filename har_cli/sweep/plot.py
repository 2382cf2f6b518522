"""A sweep's picture: a bar for each setting, beside its F1 for each class."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from har_cli.figures import drawing
from har_cli.sweep.ranking import Row
from har_cli.sweep.significance import METRICS

_MOST_ROWS = 60


def plot(path: Path, ranked: Sequence[Row], metric: str) -> None:
    rows = ranked[:_MOST_ROWS]
    labels, classes = [row.setting.label for row in rows], list(rows[0].val["per_class"])
    places = np.arange(len(rows))
    widths = 4.5, max(0.5 * len(classes) + 0.3, 2.2)
    height = 0.26 * len(rows) + 1.2 + 0.05 * max(map(len, classes))
    with drawing(path, sum(widths) + 0.075 * max(map(len, labels)) + 0.8, height) as figure:
        bars, heat = figure.subplots(1, 2, sharey=True, width_ratios=widths)
        values = 100 * np.array([row.val[metric] for row in rows])
        spreads = [100 * (row.val[f"{metric}_std"] or 0) for row in rows]
        bars.barh(
            places, values, 0.75, xerr=spreads if any(spreads) else None, color="#9ecae1", label="validation"
        )
        for place, value in enumerate(values):
            bars.text(1, place, f"{value:.1f}", va="center")
        tested = [(100 * row.test[metric], place) for place, row in enumerate(rows) if row.test]
        bars.scatter(*zip(*tested, strict=True), marker="D", s=16, color="#d95f02", label="test", zorder=3)
        bars.set(xlim=(0, 100), yticks=places, yticklabels=labels)
        cut_off = f" (the best {len(rows)} of {len(ranked)})" if len(rows) < len(ranked) else ""
        bars.set_title(f"{METRICS[metric]}, %{cut_off}")
        bars.legend(loc="upper center", bbox_to_anchor=(0.5, 0), borderaxespad=2, ncols=2, frameon=False)

        f1 = 100 * np.array([[row.val["per_class"][name]["f1"] for name in classes] for row in rows])
        heat.imshow(f1, cmap="Blues", vmin=0, vmax=115, aspect="auto")
        for (place, k), value in np.ndenumerate(f1):
            heat.text(
                k, place, f"{value:.0f}", ha="center", va="center", color="white" if value > 70 else "black"
            )
        heat.set_xticks(range(len(classes)), classes, rotation=40, ha="right")
        heat.set_title("Validation F1 by class, %")
        heat.tick_params(left=False)


def plot_front(
    path: Path,
    points: Sequence[tuple[float, float]],
    inputs: Sequence[str],
    front: Sequence[int],
    metric: str,
    budget: str,
) -> None:
    """`points` are (score, share of the budget), the winner first. Each of `inputs` gets a colour."""
    scores, shares = 100 * np.array(points).T
    with drawing(path, 8, 4) as figure:
        axes = figure.add_subplot(xlabel=f"Share of the budget ({budget}), %")
        for name in dict.fromkeys(inputs):
            chosen = np.array(inputs) == name
            axes.scatter(shares[chosen], scores[chosen], s=30, label=name or "trained", zorder=3)
        axes.plot(
            shares[front], scores[front], drawstyle="steps-pre", color="#999999", label="best trade-offs"
        )
        axes.scatter(shares[:1], scores[:1], s=160, facecolor="none", edgecolor="#d95f02", label="winner")
        for place in front:
            axes.annotate(
                str(place + 1), (shares[place], scores[place]), xytext=(-13, 5), textcoords="offset points"
            )
        axes.axvline(100, color="#d95f02", linestyle="--", linewidth=1)
        axes.margins(0.08, 0.12)
        axes.set_title(f"{METRICS[metric]} of the integer program on validation people, %", loc="left")
        axes.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
