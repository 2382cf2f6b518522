"""The pictures of a network's explanation. Red speaks for the answer and blue against it, throughout."""

import textwrap
from collections.abc import Mapping, Sequence
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D

from har_cli.explain import Findings
from har_cli.explain.network.cases import Case, quantity
from har_cli.explain.network.neurons import INPUTS, Neuron
from har_cli.explain.tables import DELETION_ORDERS
from har_cli.figures import drawing
from har_cli.recipe import Recipe

_MOST_CHANNELS = 12
_MOST_COLUMNS = 48
_MOST_NUMBERED = 16  # columns of a heat table that still have room for their figures
_MOST_SPLINES, _SPLINES_A_ROW = 64, 8
_DOT = np.array([[-0.003, 0], [0.003, 0]])  # so that a range of no length still shows
_WIDTH = 10.5
_RED, _BLUE, _INK, _ORANGE, _GREY = "#c8453b", "#2f6fb0", "#1c2430", "#e08a1e", "#98a1ad"
_HEAT_TABLES = {
    "relevance": {by: f"Relevance of the motion, by {by}" for by in ("channel", "sensor", "time")},
    "shapley": {
        "motion": "Shapley value of each channel's motion",
        "level": "Shapley value of each channel's level (its mean over the window)",
        "time": "Shapley value of the motion in each part of the window",
        "latent": "Shapley value of each latent feature",
    },
}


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
            lengths = np.array(list(facts["shapley"][part].values()))[shown]
            values.barh(rows + offset, lengths, 0.3, color=colour, label=part)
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
    rows = ceil(len(shown) / 2)
    with drawing(path, _WIDTH, rows * (0.36 * min(len(recipe.channels), _MOST_CHANNELS) + 1.2)) as figure:
        for place, case in enumerate(shown, 1):
            axes = figure.add_subplot(rows, 2, place, xlabel="Time, s")
            _heat_map(axes, case, recipe)
            title = textwrap.fill(f"Window {case.index}. {case.facts['summary']}", 58)
            axes.set_title(title, loc="left", fontsize=8)


def _heat_table(
    axes: Axes, title: str, rows: Mapping[str, Mapping[str, float]], shares: bool, limit: float
) -> None:
    """`rows` by class, then by column. `limit` is the value that gets the darkest colour."""
    names, values = list(next(iter(rows.values()))), np.array([list(row.values()) for row in rows.values()])
    kept = _largest(np.abs(values).max(axis=0), _MOST_COLUMNS)
    if len(kept) < len(names):
        title += f": the largest {len(kept)} of {len(names)}"
    values = values[:, kept]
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


def heat_tables(path: Path, kind: str, classes: Mapping[str, Findings]) -> None:
    """The relevance or the Shapley values of each class. The latter share one scale of colours."""
    titles, shares = _HEAT_TABLES[kind], kind == "relevance"
    largest = {key: max(abs(v) for of in classes.values() for v in of[kind][key].values()) for key in titles}
    with drawing(path, _WIDTH, len(titles) * (0.21 * len(classes) + 0.85)) as figure:
        for axes, (key, title) in zip(figure.subplots(len(titles)), titles.items(), strict=True):
            limit = largest[key] if shares else max(largest.values())
            _heat_table(
                axes, title, {name: of[kind][key] for name, of in classes.items()}, shares, limit or 1
            )


def faithfulness(path: Path, found: Findings) -> None:
    deleted = [0, *(100 * fraction for fraction in found["fractions"])]
    with drawing(path, _WIDTH, 2.8) as figure:
        axes = figure.add_subplot(xlabel="Values deleted, %", ylabel="Fall in the class score")
        for (name, label), colour in zip(DELETION_ORDERS.items(), (_RED, _ORANGE, _GREY), strict=True):
            axes.plot(deleted, [0, *found["falls"][name]], "o-", color=colour, label=label, markersize=4)
        axes.set_title(f"Mean of {found['windows']:,} windows, which score {found['score']:.2f}", loc="left")
        axes.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
        axes.spines[["top", "right"]].set_visible(False)


def splines(path: Path, layer: Sequence[Neuron], title: str) -> None:
    """A cell a neuron. They share one set of axes, which is many times quicker than one each."""
    shown = [layer[j] for j in _largest(np.array([neuron.selectivity for neuron in layer]), _MOST_SPLINES)]
    if len(shown) < len(layer):
        title += f": the {len(shown)} most selective of {len(layer)}"
    classes = list(layer[0].mean_output)
    rows, band = ceil(len(shown) / _SPLINES_A_ROW), min(0.055 * len(classes), 0.6)  # the band holds the bars
    colours = [colormaps["tab10" if len(classes) <= 10 else "tab20"](k % 20) for k in range(len(classes))]
    values = np.array([(neuron.curve, neuron.derivative) for neuron in shown])
    low, high, pitch = min(values.min(), 0), max(values.max(), 1e-6), 1.3 + band

    def placed(cell: int, u: Any, value: Any, under: float | None = None) -> np.ndarray:
        row, column = divmod(cell, _SPLINES_A_ROW)
        across = column + 0.5 + 0.44 * np.clip(u / INPUTS[-1], -1, 1)
        up = (np.asarray(value) - low) / (high - low) if under is None else -0.05 - band * under
        return np.column_stack(np.broadcast_arrays(across, up - row * pitch))

    with drawing(path, _WIDTH, 0.85 * rows * pitch + 0.7 + 0.2 * ceil((len(classes) + 3) / 5)) as figure:
        axes = figure.add_subplot(xlim=(0, _SPLINES_A_ROW), ylim=(-(rows - 1) * pitch - band - 0.1, 1.2))
        axes.axis("off")
        for cell, neuron in enumerate(shown):
            cross = [placed(cell, INPUTS[[0, -1]], 0), placed(cell, 0, [low, high])]
            ranges = enumerate(neuron.input_quantiles.values())
            bars = [placed(cell, quantiles[[0, -1]], 0, k / len(classes)) + _DOT for k, quantiles in ranges]
            for lines, style in (
                (cross, {"colors": "#d9dde3", "linewidths": 0.7}),
                (bars, {"colors": colours, "linewidths": 45 * band / len(classes), "capstyle": "round"}),
                ([placed(cell, INPUTS, neuron.derivative)], {"colors": _GREY, "linestyles": "--"}),
                ([placed(cell, INPUTS, neuron.curve)], {"colors": _BLUE}),
            ):
                axes.add_collection(LineCollection(lines, **style), autolim=False)
            knots = np.linspace(INPUTS[0], INPUTS[-1], len(neuron.table))
            dots = placed(cell, knots, neuron.table_zero + neuron.table_step * neuron.table)
            axes.plot(*dots.T, ".", color=_INK, markersize=min(2.5, 60 / len(knots)))
            (left, top), label = (
                placed(cell, INPUTS[0], high)[0],
                f"{neuron.neuron}: {neuron.selectivity:.0%}",
            )
            axes.text(left, top, label, fontsize=8, va="center", in_layout=False)
        key = [Line2D([], [], color=_BLUE), Line2D([], [], color=_GREY, linestyle="--")]
        key.append(Line2D([], [], color=_INK, linestyle="", marker="."))
        key += [Line2D([], [], color=colour, linewidth=3) for colour in colours]
        labels = ["spline", "derivative", "integer table", *classes]
        figure.legend(key, labels, loc="outside lower center", ncols=5, frameon=False, fontsize=8)
        title += (
            f". Inputs run from {INPUTS[0]:g} to {INPUTS[-1]:g} and values from {low:.1f} to {high:.1f}. "
            "Bars: the middle 80% of each class's inputs.\n"
            "After each neuron's number: how much of its variance the class explains."
        )
        axes.set_title(title, loc="left", fontsize=9)
