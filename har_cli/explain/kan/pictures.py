"""The pictures of a KAN's explanation. Red speaks for the answer and blue against it, throughout."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from har_cli.explain.kan.findings import Case, Neurons, quantity
from har_cli.figures import drawing
from har_cli.recipe import Recipe

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.image import AxesImage

_MOST_CHANNELS = 12
_MOST_COLUMNS = 48
_MOST_NUMBERED = 16  # columns of a heat table that still have room for their figures
_MOST_SPLINES, _SPLINES_A_ROW = 64, 8
_DOT = np.array([[-0.003, 0], [0.003, 0]])  # so that a range of no length still shows
_WIDTH = 10.5
_RED, _BLUE, _INK, _ORANGE, _GREY = "#c8453b", "#2f6fb0", "#1c2430", "#e08a1e", "#98a1ad"


def _largest(weights: np.ndarray, most: int) -> np.ndarray:
    """The indices of the `most` largest, in their own order."""
    return np.sort(np.argsort(-weights, kind="stable")[:most])


def _channels_shown(case: Case, recipe: Recipe) -> np.ndarray:
    weights = np.abs(case.map).sum(axis=0)
    weights[recipe.names.index(case.facts["cause"]["channel"])] = np.inf
    return _largest(weights, _MOST_CHANNELS)


def _heat_map(axes: Axes, case: Case, recipe: Recipe) -> AxesImage:
    """A strip a channel: its signal, filling the strip, over its relevance."""
    shown = _channels_shown(case, recipe)
    x, heat, rows = case.x[:, shown], case.map[:, shown], np.arange(len(shown))
    limit = 1.4 * float(np.quantile(np.abs(heat), 0.995)) or 1.0
    extent = (0, len(x) / recipe.rate_hz, len(shown) - 0.5, -0.5)
    image = axes.imshow(
        heat.T, cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto", extent=extent, interpolation="nearest"
    )
    low, high = x.min(axis=0), x.max(axis=0)
    height = (x - (low + high) / 2) / np.where(high > low, high - low, 1)
    axes.plot((np.arange(len(x)) + 0.5) / recipe.rate_hz, rows - 0.8 * height, color=_INK, linewidth=0.9)
    axes.hlines(rows[1:] - 0.5, *extent[:2], color="white", linewidth=2)
    channels = [recipe.channels[index] for index in shown]
    ranges = zip(channels, low, high, strict=True)
    axes.set_yticks(rows, [f"{c.name}\n{quantity([a, b], c.unit, b - a)}" for c, a, b in ranges], fontsize=8)
    axes.tick_params(left=False)
    return image


def window(path: Path, case: Case, recipe: Recipe) -> None:
    shown, facts = _channels_shown(case, recipe), case.facts
    rows, strips = np.arange(len(shown)), 0.55 * len(shown) + 0.3
    with drawing(path, _WIDTH, strips + 2.2) as figure:
        grid = figure.add_gridspec(2, 3, width_ratios=(6, 1.1, 1.4), height_ratios=(strips, 1))
        signals = figure.add_subplot(grid[0, 0])
        image = _heat_map(signals, case, recipe)
        signals.tick_params(labelbottom=False)
        if len(shown) < len(recipe.channels):
            signals.set_title(f"The {len(shown)} most relevant of {len(recipe.channels)} channels")
        bars, values = (figure.add_subplot(grid[0, k], ylim=signals.get_ylim(), yticks=[]) for k in (1, 2))
        shares = np.array(list(facts["relevance"]["channel"].values()))[shown]
        bars.bar_label(bars.barh(rows, shares, 0.5, color=_GREY), fmt="{:.0%}", padding=2)
        bars.set(xlim=(0, 1.5 * shares.max() or 1), xticks=[], title="Relevance")
        for part, offset, colour in (("motion", -0.15, _INK), ("level", 0.15, _ORANGE)):
            own = np.array(list(facts["shapley"][part].values()))[shown]
            values.barh(rows + offset, own, 0.3, color=colour, label=part)
        values.axvline(0, color=_GREY, linewidth=0.8)
        values.set_title("Shapley value")

        curve = figure.add_subplot(grid[1, 0], sharex=signals, xlabel="Time, s", ylabel="Relevance")
        times = (np.arange(len(case.x)) + 0.5) / recipe.rate_hz
        curve.fill_between(times, facts["relevance"]["time"], color=_GREY)
        curve.set(yticks=[], ylim=(0, None))
        if "from_s" in (cause := facts["cause"]):
            curve.axvspan(cause["from_s"], cause["to_s"], color=_RED, alpha=0.12, linewidth=0)
        key = figure.add_subplot(grid[1, 1:])
        key.axis("off")
        key.legend(*values.get_legend_handles_labels(), loc="upper right", ncols=2, frameon=False)
        scale = figure.colorbar(image, key.inset_axes((0.1, 0.2, 0.8, 0.16)), orientation="horizontal")
        scale.set_ticks([0.75 * end for end in image.get_clim()], labels=["against", "for the answer"])
        figure.suptitle(textwrap.fill(facts["summary"], 125), x=0.01, ha="left", fontsize=10)


def cases(path: Path, shown: Sequence[Case], recipe: Recipe) -> None:
    """Two to a row, each under its sentence."""
    rows = -(-len(shown) // 2)
    with drawing(path, _WIDTH, rows * (0.36 * min(len(recipe.channels), _MOST_CHANNELS) + 1.2)) as figure:
        for place, case in enumerate(shown, 1):
            axes = figure.add_subplot(rows, 2, place, xlabel="Time, s")
            _heat_map(axes, case, recipe)
            title = textwrap.fill(f"Window {case.facts['index']}. {case.facts['summary']}", 58)
            axes.set_title(title, loc="left", fontsize=8)


def _heat_table(axes: Axes, title: str, rows: Mapping[str, Mapping[str, float]], shares: bool) -> None:
    """`rows` by class, then by column."""
    names, values = list(next(iter(rows.values()))), np.array([list(row.values()) for row in rows.values()])
    kept = _largest(np.abs(values).max(axis=0), _MOST_COLUMNS)
    title += f": the largest {len(kept)} of {len(names)}" * (len(kept) < len(names))
    values, limit = values[:, kept], float(np.abs(values).max()) or 1.0
    colours, low = ("Reds", 0) if shares else ("RdBu_r", -limit)
    image = axes.imshow(values, cmap=colours, vmin=low, vmax=limit, aspect="auto")
    if len(kept) <= _MOST_NUMBERED:
        for (row, column), value in np.ndenumerate(values):
            text, ink = format(value, ".0%" if shares else "z.2f"), "w" if abs(value) > 0.6 * limit else _INK
            axes.text(column, row, text, ha="center", va="center", color=ink, fontsize=8, in_layout=False)
    else:
        axes.figure.colorbar(image, axes.inset_axes((1.01, 0, 0.015, 1)))
    slanted = len(kept) * max(map(len, names)) > 110
    style: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    axes.set_xticks(range(len(kept)), [names[k] for k in kept], fontsize=8, **style)
    axes.set_yticks(range(len(rows)), list(rows), fontsize=8)
    axes.tick_params(length=0)
    axes.set_title(title, loc="left")


def heat_tables(path: Path, tables: Mapping[str, Mapping[str, Mapping[str, float]]], shares: bool) -> None:
    """One under another, by title."""
    classes = len(next(iter(tables.values())))
    with drawing(path, _WIDTH, len(tables) * (0.21 * classes + 0.85)) as figure:
        for axes, (title, rows) in zip(figure.subplots(len(tables)), tables.items(), strict=True):
            _heat_table(axes, title, rows, shares)


def faithfulness(path: Path, found: Mapping[str, Any]) -> None:
    styles = {
        "relevance": ("most relevant first", _RED),
        "amplitude": ("largest swings first", _ORANGE),
        "random": ("at random", _GREY),
    }
    with drawing(path, _WIDTH, 2.8) as figure:
        axes = figure.add_subplot(xlabel="Values deleted, %", ylabel="Fall in the class score")
        for name, (label, colour) in styles.items():
            deleted = [0, *(100 * fraction for fraction in found["fractions"])]
            axes.plot(deleted, [0, *found["falls"][name]], "o-", color=colour, label=label, markersize=4)
        axes.set_title(f"Mean of {found['windows']:,} windows, which score {found['score']:.2f}", loc="left")
        axes.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
        axes.spines[["top", "right"]].set_visible(False)


def splines(path: Path, layer: Neurons, title: str) -> None:
    """A cell a neuron. They share one set of axes, which is many times quicker than one each."""
    from matplotlib import colormaps
    from matplotlib.collections import LineCollection
    from matplotlib.lines import Line2D

    shown, classes = _largest(layer.selectivity, _MOST_SPLINES), len(layer.classes)
    title += f": the {len(shown)} most selective of {len(layer.curve)}" * (len(shown) < len(layer.curve))
    rows, band = -(-len(shown) // _SPLINES_A_ROW), min(0.055 * classes, 0.6)
    palette = colormaps["tab10" if classes <= 10 else "tab20"]
    colours = [palette(k % 20) for k in range(classes)]
    low = min(layer.curve[shown].min(), layer.slope[shown].min(), 0)
    high = max(layer.curve[shown].max(), layer.slope[shown].max(), low + 1e-6)
    pitch, knots = 1.3 + band, np.linspace(layer.at[0], layer.at[-1], layer.table.shape[1])

    def placed(cell: int, u: Any, value: Any, under: float | None = None) -> np.ndarray:
        row, column = divmod(cell, _SPLINES_A_ROW)
        across = column + 0.5 + 0.44 * np.clip(u, layer.at[0], layer.at[-1]) / layer.at[-1]
        up = (np.asarray(value) - low) / (high - low) if under is None else -0.05 - band * under
        return np.column_stack(np.broadcast_arrays(across, up - row * pitch))

    with drawing(path, _WIDTH, 0.85 * rows * pitch + 0.7 + 0.2 * -(-(classes + 3) // 5)) as figure:
        axes = figure.add_subplot(xlim=(0, _SPLINES_A_ROW), ylim=(-(rows - 1) * pitch - band - 0.1, 1.2))
        axes.axis("off")
        for cell, j in enumerate(shown):
            cross = [placed(cell, layer.at[[0, -1]], 0), placed(cell, 0, [low, high])]
            ranges = [placed(cell, q[[0, -1]], 0, k / classes) + _DOT for k, q in enumerate(layer.inputs[j])]
            for lines, style in (
                (cross, {"colors": "#d9dde3", "linewidths": 0.7}),
                (ranges, {"colors": colours, "linewidths": 45 * band / classes, "capstyle": "round"}),
                ([placed(cell, layer.at, layer.slope[j])], {"colors": _GREY, "linestyles": "--"}),
                ([placed(cell, layer.at, layer.curve[j])], {"colors": _BLUE}),
            ):
                axes.add_collection(LineCollection(lines, **style), autolim=False)
            dots = placed(cell, knots, layer.zero[j] + layer.step[j] * layer.table[j])
            axes.plot(*dots.T, ".", color=_INK, markersize=min(2.5, 60 / len(knots)))
            label = f"{j}: {layer.selectivity[j]:.0%}"
            left, top = placed(cell, layer.at[0], high)[0]
            axes.text(left, top, label, fontsize=8, va="center", in_layout=False)
        key = [
            Line2D([], [], color=_BLUE, label="spline"),
            Line2D([], [], color=_GREY, linestyle="--", label="derivative"),
            Line2D([], [], color=_INK, linestyle="", marker=".", label="integer table"),
            *(Line2D([], [], color=colour, linewidth=3) for colour in colours),
        ]
        labels = [*(str(line.get_label()) for line in key[:3]), *layer.classes]
        figure.legend(key, labels, loc="outside lower center", ncols=5, frameon=False, fontsize=8)
        axes.set_title(
            f"{title}. Inputs run from {layer.at[0]:g} to {layer.at[-1]:g} and values from {low:.1f} to "
            f"{high:.1f}. Bars: the middle 80% of each class's inputs.\n"
            "After each neuron's number: how much of its variance the class explains.",
            loc="left",
            fontsize=9,
        )
