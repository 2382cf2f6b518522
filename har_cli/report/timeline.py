"""Predictions over time: merged into bouts, and written as CSV or drawn."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from har_cli.csv_text import as_text
from har_cli.data.signal.align import Stretch
from har_cli.figures import drawing
from har_cli.recipe import Recipe

PLOT_FORMATS = (".png", ".svg", ".pdf")
MOST_PLOTTED = 12  # recordings
_PLOTTED_SENSORS = 2
_COLUMNS_OF_PIXELS = 2000


@dataclass(frozen=True, slots=True)
class Prediction:
    """Times are in seconds from the recording's first sample."""

    recording: str
    start_s: float
    end_s: float
    label: str
    truth: str | None = None  # the recording's own label for most of the window


def bouts(predictions: Sequence[Prediction]) -> list[tuple[Prediction, int]]:
    """Runs of windows with one label, and their lengths. Where two overlap, they meet half-way."""
    merged: list[tuple[Prediction, int]] = []
    for window in predictions:
        last, count = merged[-1] if merged else (None, 0)
        if last is None or last.recording != window.recording or window.start_s > last.end_s + 1e-6:
            merged.append((window, 1))
        elif last.label == window.label:
            merged[-1] = replace(last, end_s=window.end_s), count + 1
        else:
            middle = (window.start_s + last.end_s) / 2
            merged[-1:] = [(replace(last, end_s=middle), count), (replace(window, start_s=middle), 1)]
    return merged


def as_csv(predictions: Sequence[Prediction]) -> str:
    several = len({prediction.recording for prediction in predictions}) > 1
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    width = 4 if several else 3
    writer.writerow(["start_s", "end_s", "label", "recording"][:width])
    writer.writerows(
        [p.start_s, p.end_s, as_text(p.label), as_text(p.recording)][:width] for p in predictions
    )
    return text.getvalue()


class Outline(NamedTuple):
    """A stretch thinned for drawing: the least and greatest of each few samples, so no peak is lost."""

    recording: str
    times: np.ndarray
    values: np.ndarray  # [time, sensor channel]

    @classmethod
    def of(cls, stretch: Stretch, rate_hz: float) -> "Outline":
        samples = stretch.samples
        firsts = np.arange(0, len(samples), len(samples) // _COLUMNS_OF_PIXELS + 1)
        extremes = np.stack(
            [np.minimum.reduceat(samples, firsts), np.maximum.reduceat(samples, firsts)], axis=1
        )
        times = np.repeat(stretch.start_s + firsts / rate_hz, 2)
        return cls(stretch.recording, times, extremes.reshape(len(times), -1))


def plot(
    path: Path,
    predictions: Sequence[Prediction],
    outlines: Sequence[Outline],
    recipe: Recipe,
    classes: Sequence[str],
) -> None:
    """For each recording, its first sensors' signals above a lane for each activity."""
    channels = recipe.sensor_channels
    sensors = list(dict.fromkeys(channel.sensor or channel.name for channel in channels))[:_PLOTTED_SENSORS]
    names = list(dict.fromkeys(outline.recording for outline in outlines))[:MOST_PLOTTED]
    truths = {prediction.truth for prediction in predictions}
    said = {prediction.label for prediction in predictions}
    lanes = [name for name in dict.fromkeys([*classes, *sorted(said)]) if name in said | truths]
    heights = [1.3] * len(sensors) + [0.5 + 0.25 * len(lanes)]
    merged = [bout for bout, _ in bouts(predictions)]
    labelled = [
        bout for bout, _ in bouts([replace(p, label=p.truth) for p in predictions if p.truth in lanes])
    ]

    with drawing(path, 12, (sum(heights) + 0.8) * len(names), dpi=130) as figure:
        for name, panel in zip(names, figure.subfigures(len(names), squeeze=False)[:, 0], strict=True):
            *upper, lower = panel.subplots(len(heights), sharex=True, height_ratios=heights)
            drawn = [outline for outline in outlines if outline.recording == name]
            for axes, sensor in zip(upper, sensors, strict=True):
                columns = [i for i, c in enumerate(channels) if (c.sensor or c.name) == sensor]
                for number, column in enumerate(columns):
                    for outline in drawn:
                        [line] = axes.plot(outline.times, outline.values[:, column], f"C{number}", lw=0.5)
                    line.set_label(channels[column].axis or channels[column].name)
                unit = channels[columns[0]].unit
                axes.set_ylabel(f"{sensor} ({unit})" if unit else sensor)
                axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
            for spans, height, colour, label in (
                (labelled, 0.9, "0.82", "labelled"),
                (merged, 0.45, "C0", "predicted"),
            ):
                if shown := [bout for bout in spans if bout.recording == name]:
                    widths, lefts = [b.end_s - b.start_s for b in shown], [b.start_s for b in shown]
                    rows = [lanes.index(bout.label) for bout in shown]
                    lower.barh(rows, widths, height, lefts, color=colour, label=label)
            lower.set_yticks(range(len(lanes)), lanes)
            lower.set(ylim=(len(lanes) - 0.4, -0.6), xlabel="Time (s)")
            lower.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
            upper[0].set_title(name, loc="left")
            for axes in (*upper, lower):
                axes.margins(x=0)
                axes.spines[["top", "right"]].set_visible(False)
