"""The section on an event model's trigger: its scores, its trade-off and its mistakes."""

from collections.abc import Mapping
from typing import Any

from har_cli import files
from har_cli.artifacts import Task
from har_cli.figures import drawing
from har_cli.report.blocks import Block, Picture, Section, Table, Tile
from har_cli.report.formatting import clock, percent

Scores = Mapping[str, Any]  # see `events.scoring`
_COLOURS = {"validation": "#9ecae1", "test": "#2f6fb0"}
_RATES = (0, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)  # marked on an axis that is linear up to 1
_RING: dict[str, Any] = {"s": 130, "facecolor": "none", "edgecolor": "#d95f02", "zorder": 3, "clip_on": False}
_MISSES = {"missed": "no trigger", "wrong": "another class", "repeat": "several triggers"}


def _rate(scores: Scores) -> str:
    return "not measured" if scores["false_per_hour"] is None else f"{scores['false_per_hour']:.2f}"


def _interval(scores: Scores) -> str:
    return "{:.2f} to {:.2f}".format(*interval) if (interval := scores["false_per_hour_interval"]) else "–"


def _trade_off(splits: Mapping[str, Scores], asked: float) -> Picture:
    """Without a background there is no rate of false triggers, and precision stands in for it."""
    has_rate = all(scores["false_per_hour"] is not None for scores in splits.values())
    key, scale = ("false_per_hour", 1) if has_rate else ("precision", 100)
    with files.scratch() as folder:
        with drawing(folder / "curve.png", 9, 3.6) as figure:
            axes = figure.add_subplot(ylabel="Recall, %", ylim=(0, 102))
            for name, scores in splits.items():
                curve = [point for point in scores["curve"] if has_rate or point["recall"]]
                x, y = [scale * point[key] for point in curve], [100 * point["recall"] for point in curve]
                axes.plot(x, y, ".-", color=_COLOURS[name], label=name, clip_on=False)
                in_use = axes.scatter(scale * scores[key], 100 * scores["recall"], **_RING)
            in_use.set_label("the threshold in use")
            if has_rate:
                axes.axvline(asked, color="#d95f02", linestyle="--", linewidth=1, label="asked for")
                axes.set_xscale("symlog", linthresh=1)
                most = max(axes.get_xlim()[1], 1)
                axes.set_xticks(_RATES, map(str, _RATES))
                axes.set_xlim(0, most)
            axes.set_xlabel("False triggers an hour" if has_rate else "Precision, %")
            axes.spines[["top", "right"]].set_visible(False)
            axes.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
        title = f"Recall against {'false triggers' if has_rate else 'precision'}"
        return Picture(title, (folder / "curve.png").read_bytes(), note="Each dot is a threshold.", wide=True)


def _overall(splits: Mapping[str, Scores], note: str | None) -> Table:
    rows = {
        "Events": lambda scores: f"{scores['count']:,}",
        "Recall": lambda scores: percent(scores["recall"]),
        "Precision": lambda scores: percent(scores["precision"]),
        "Repeated triggers": lambda scores: f"{scores['repeats']:,}",
        "Median delay": lambda scores: "–" if scores["delay_s"] is None else f"{scores['delay_s']:.2f} s",
        "False triggers an hour": _rate,
        "Their 95% interval": _interval,
        "Hours of background": lambda scores: f"{scores['background_hours']:.3g}",
    }
    cells = [(name, *map(cell, splits.values())) for name, cell in rows.items()]
    return Table("Overall", ("", *(name.capitalize() for name in splits)), cells, note=note or "")


def _mistakes(test: Scores) -> list[Block]:
    missed, false = [], []
    for case in test["mistakes"]:
        place = case["file"], clock(max(case["time_s"], 0))
        said = ", ".join(case["said"]) or "–", percent(case["confidence"])
        if case["kind"] == "false":
            false.append((*place, *said))
        else:
            missed.append((*place, case["label"], _MISSES[case["kind"]], *said))
    misses = round(test["count"] * (1 - test["recall"]))
    tables = [
        Table(
            f"Misses: {len(missed)} of {misses:,}" if len(missed) < misses else "Misses",
            ("File", "At, min:s", "Event", "What happened", "The model says", "Confidence"),
            missed,
            (0, 2, 3, 4),
            wide=True,
            folded=len(missed) > 12,
        ),
        Table(
            "The most confident false triggers",
            ("File", "At, min:s", "The model says", "Confidence"),
            false,
            (0, 2),
            wide=True,
            folded=len(false) > 12,
        ),
    ]
    return [table for table in tables if table.rows]


def section(task: Task) -> Section:
    """Of a program's task, or a model's, that has events."""
    info, test = task.info.events, task.metrics["test"]["events"]
    splits = {"validation": task.metrics["val"]["events"], "test": test}
    by_class = [
        (name, percent(each["recall"]), percent(each["precision"]), each["repeats"], each["count"])
        for name, each in test["per_class"].items()
    ]
    blocks = [
        _trade_off(splits, info.false_per_hour),
        _overall(splits, info.note),
        Table("Test events by class", ("Class", "Recall", "Precision", "Repeats", "Events"), by_class),
        *_mistakes(test),
    ]
    lead = "The trigger ran on continuous recordings. A hit is exactly one trigger, of the right class."
    return Section(lead, blocks)


def tiles(test: Scores) -> list[Tile]:
    hours = f"{_interval(test)}, in {test['background_hours']:.3g} h" if test["background_hours"] else ""
    return [
        Tile("Event recall", percent(test["recall"]), f"precision {percent(test['precision'])}"),
        Tile("False triggers an hour", _rate(test), hours),
    ]
