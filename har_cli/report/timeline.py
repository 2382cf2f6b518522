"""Predictions over time: merged into bouts, and written as CSV or drawn."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from har_cli.artifacts.kinds import TaskInfo
from har_cli.csv_text import as_text
from har_cli.data.recording import runs
from har_cli.data.signal.align import Stretch
from har_cli.data.windows.continuous import NONE
from har_cli.events.timed import TimedEvent
from har_cli.figures import drawing
from har_cli.names import class_named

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
    confidence: float | None = None  # None from a model or a program of an earlier release
    event: TimedEvent | None = None  # that fired at the window's end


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


def as_csv(predictions: Sequence[Prediction], has_events: bool = False) -> str:
    """A row for each window. An event is on the row at whose end it fired."""
    columns = ["start_s", "end_s", "label"]
    if len({prediction.recording for prediction in predictions}) > 1:
        columns.append("recording")
    columns.append("confidence")
    if has_events:
        columns += ["event", "event_time_s", "event_confidence"]
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    for p in predictions:
        row = {"start_s": p.start_s, "end_s": p.end_s, "confidence": p.confidence}
        names = {"label": p.label, "recording": p.recording}
        if p.event:
            row |= {"event_time_s": p.event.time_s, "event_confidence": p.event.confidence}
            names["event"] = p.event.label
        writer.writerow(row | {key: as_text(name) for key, name in names.items()})
    return text.getvalue()


class Outline(NamedTuple):
    """A stretch thinned for drawing: the least and greatest of each few samples, so no peak is lost."""

    recording: str
    times: np.ndarray
    values: np.ndarray  # [time, sensor channel]
    labelled: list[Prediction]  # the recording's own bouts and events, which may be shorter than a window

    @classmethod
    def of(cls, stretch: Stretch, task: TaskInfo) -> "Outline":
        samples, rate_hz = stretch.samples, task.recipe.rate_hz
        firsts = np.arange(0, len(samples), len(samples) // _COLUMNS_OF_PIXELS + 1)
        extremes = np.stack(
            [np.minimum.reduceat(samples, firsts), np.maximum.reduceat(samples, firsts)], axis=1
        )
        times = np.repeat(stretch.start_s + firsts / rate_hz, 2)
        names, labelled = [class_named(name, task.classes) for name in stretch.classes], []
        for run in runs(np.diff(stretch.labels) != 0):
            if (code := stretch.labels[run.start]) >= 0 and (name := names[code]):
                start_s, end_s = (stretch.start_s + sample / rate_hz for sample in (run.start, run.stop))
                labelled.append(Prediction(stretch.recording, start_s, end_s, name))
        return cls(stretch.recording, times, extremes.reshape(len(times), -1), labelled)


def _draw_lanes(
    axes: Any,
    windows: Sequence[Prediction],
    labelled: Sequence[Prediction],
    lanes: list[str],
    events: Sequence[str],
) -> None:
    """An activity is a bar in its lane, and an event a mark."""
    for spans, height, colour, label in (
        (labelled, 0.9, "0.82", "labelled"),
        ([bout for bout, _ in bouts(windows) if bout.label not in events], 0.45, "C0", "predicted"),
    ):
        if shown := [bout for bout in spans if bout.label in lanes]:
            widths, lefts = [b.end_s - b.start_s for b in shown], [b.start_s for b in shown]
            axes.barh([lanes.index(b.label) for b in shown], widths, height, lefts, color=colour, label=label)
    if fired := [p.event for p in windows if p.event]:
        rows = [lanes.index(event.label) for event in fired]
        axes.scatter([event.time_s for event in fired], rows, 30, "C1", "D", label="event", zorder=3)
    axes.set_yticks(range(len(lanes)), lanes)
    axes.set_ylim(max(len(lanes), 1) - 0.4, -0.6)


def _draw_confidence(axes: Any, windows: Sequence[Prediction]) -> None:
    middles, confidence = [(p.start_s + p.end_s) / 2 for p in windows], [p.confidence for p in windows]
    axes.plot(middles, confidence, "C0.", markersize=2, clip_on=False)
    axes.set(ylim=(0, 1), yticks=(0, 1), ylabel="Confidence")


def plot(path: Path, predictions: Sequence[Prediction], outlines: Sequence[Outline], task: TaskInfo) -> None:
    """For each recording, its first sensors' signals above a lane for each class, and the confidence."""
    channels, events = task.recipe.sensor_channels, task.events.classes if task.events else ()
    sensors = list(dict.fromkeys(channel.sensor or channel.name for channel in channels))[:_PLOTTED_SENSORS]
    names = list(dict.fromkeys(outline.recording for outline in outlines))[:MOST_PLOTTED]
    said = {p.label for p in predictions if p.label not in events} | {
        p.event.label for p in predictions if p.event
    }
    truths = {bout.label for outline in outlines for bout in outline.labelled}
    seen = (said | truths) - ({NONE} if events else set())
    lanes = [name for name in dict.fromkeys([*task.classes, *sorted(said)]) if name in seen]
    heights = [1.3] * len(sensors) + [0.5 + 0.25 * len(lanes)]
    if has_confidence := predictions[0].confidence is not None:
        heights.append(0.7)

    with drawing(path, 12, (sum(heights) + 0.8) * len(names), dpi=130) as figure:
        for name, panel in zip(names, figure.subfigures(len(names), squeeze=False)[:, 0], strict=True):
            rows = panel.subplots(len(heights), sharex=True, height_ratios=heights)
            drawn = [outline for outline in outlines if outline.recording == name]
            for axes, sensor in zip(rows, sensors, strict=False):
                columns = [i for i, c in enumerate(channels) if (c.sensor or c.name) == sensor]
                for number, column in enumerate(columns):
                    for outline in drawn:
                        [line] = axes.plot(outline.times, outline.values[:, column], f"C{number}", lw=0.5)
                    line.set_label(channels[column].axis or channels[column].name)
                unit = channels[columns[0]].unit
                axes.set_ylabel(f"{sensor} ({unit})" if unit else sensor)
            windows = [prediction for prediction in predictions if prediction.recording == name]
            labelled = [bout for outline in drawn for bout in outline.labelled]
            _draw_lanes(rows[len(sensors)], windows, labelled, lanes, events)
            if has_confidence:
                _draw_confidence(rows[-1], windows)
            rows[0].set_title(name, loc="left")
            rows[-1].set_xlabel("Time (s)")
            for axes in rows[: len(sensors) + 1]:
                axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
            for axes in rows:
                axes.margins(x=0)
                axes.spines[["top", "right"]].set_visible(False)
