"""The section on an event model's trigger: its scores, its trade-off and its mistakes."""

from collections.abc import Iterator, Mapping
from typing import Any

from har_cli import files
from har_cli.artifacts import Task
from har_cli.data.windows import Windows
from har_cli.figures import drawing
from har_cli.metrics import Scores
from har_cli.report import mistakes, people
from har_cli.report.blocks import Picture, Section, Table, Tile
from har_cli.report.formatting import counted, first_few, percent, sentences
from har_cli.report.people import integer_loss

_COLOURS = {"validation": "#9ecae1", "test": "#2f6fb0"}
_RATES = (0, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)  # marked on an axis that is linear up to 1
_RING: dict[str, Any] = {"s": 130, "facecolor": "none", "edgecolor": "#d95f02", "zorder": 3, "clip_on": False}
_LOW_RECALL = 0.8
_OUTCOMES = {
    "missed": "Events with no trigger",
    "wrong": "Events taken for another",
    "repeat": "Events with several triggers",
    "false": "False triggers between events",
}


def _rate(scores: Scores) -> str:
    return "not measured" if scores["false_per_hour"] is None else f"{scores['false_per_hour']:.2f}"


def interval(scores: Scores) -> str:
    """The 95% interval of the false triggers per hour."""
    return "{:.2f} to {:.2f}".format(*ends) if (ends := scores["false_per_hour_interval"]) else "–"


def _trade_off(splits: Mapping[str, Scores], asked: float) -> Picture:
    """Without a background there is no rate of false triggers, and precision stands in for it."""
    has_rate = all(scores["false_per_hour"] is not None for scores in splits.values())
    key, scale = ("false_per_hour", 1) if has_rate else ("precision", 100)
    with files.scratch() as folder:
        with drawing(folder / "curve.png", 4.6, 3.5, dpi=200) as figure:
            axes = figure.add_subplot(ylabel="Recall, %", ylim=(0, 102))
            for name, scores in splits.items():
                curve = [point for point in scores["curve"] if has_rate or point["recall"]]
                x, y = [scale * point[key] for point in curve], [100 * point["recall"] for point in curve]
                axes.plot(x, y, ".-", color=_COLOURS[name], label=name, clip_on=False)
                in_use = axes.scatter(scale * scores[key], 100 * scores["recall"], **_RING)
            in_use.set_label("the chosen threshold")
            if has_rate:
                axes.axvline(asked, color="#d95f02", linestyle="--", linewidth=1, label="the rate asked for")
                axes.set_xscale("symlog", linthresh=1)
                most = max(axes.get_xlim()[1], 1)
                axes.set_xticks(_RATES, map(str, _RATES))
                axes.set_xlim(0, most)
            else:
                axes.set_xlim(0, 102)
            axes.set_xlabel("False triggers per hour" if has_rate else "Precision, %")
            axes.spines[["top", "right"]].set_visible(False)
            axes.grid(color="#e1e5ea", linewidth=0.6)
            figure.legend(frameon=False, loc="outside lower center", ncols=2)
        note = sentences(
            "Each dot is a threshold. The one in use was chosen on the validation people.",
            "To move along the curve, train with another --false-per-hour." if has_rate else "",
        )
        title = f"Recall against {'false triggers' if has_rate else 'precision'}"
        return Picture(title, (folder / "curve.png").read_bytes(), note=note)


def _overall(splits: Mapping[str, Scores], caution: str | None) -> Table:
    def column(scores: Scores) -> dict[str, str]:
        outcomes = scores.get("outcomes", {}) | {"repeat": scores["repeats"]}
        return {
            "Events": f"{scores['count']:,}",
            "Recall": percent(scores["recall"]),
            "Precision": percent(scores["precision"]),
            **{name: f"{outcomes[kind]:,}" for kind, name in _OUTCOMES.items() if kind in outcomes},
            "Median delay": "–" if scores["delay_s"] is None else f"{scores['delay_s']:.2f} s",
            "Hours of background": f"{scores['background_hours']:.3g}",
            "False triggers per hour in it": _rate(scores),
            "95% interval of that rate": interval(scores),
        }

    columns = list(map(column, splits.values()))
    rows = [(name, *(each[name] for each in columns)) for name in columns[0]]
    note = "Precision counts only the triggers in the labelled recordings, and not those in the background."
    return Table(
        "Overall", ("", *(name.capitalize() for name in splits)), rows, note=sentences(note, caution)
    )


def _by_class(test: Scores) -> Table:
    classes = sorted(test["per_class"].items(), key=lambda pair: (not pair[1]["count"], pair[1]["recall"]))
    has_false = classes[0][1].get("false_triggers") is not None
    rows = [
        (
            name,
            f"{each['count']:,}",
            *(percent(each[key] if each["count"] else None) for key in ("recall", "precision")),
            *([f"{each['false_triggers']:,}"] if has_false else []),
        )
        for name, each in classes
    ]
    columns = "Class", "Events", "Recall", "Precision", *(["False in the background"] if has_false else [])
    return Table("Test events by class", columns, rows, note="The lowest recall comes first.")


def _summary(task: Task) -> str:
    test = task.metrics["test"]["events"]
    where = f"in {task.info.folds}-fold cross-validation" if task.info.folds else "in the test recordings"
    return sentences(
        f"The trigger finds {percent(test['recall'])} of the {counted(test['count'], 'event')} {where}.",
        f"In {test['background_hours']:.3g} hours of background it fires falsely "
        f"{counted(test['false_triggers'], 'time')}, which is {_rate(test)} per hour."
        if test["background_hours"]
        else "",
    )


def _concerns(task: Task) -> Iterator[str]:
    info, test = task.info.events, task.metrics["test"]["events"]
    if (test["false_per_hour"] or 0) > info.false_per_hour:
        yield (
            f"There are {_rate(test)} false triggers per hour, where {info.false_per_hour:g} were asked for. "
            f"The 95% interval is {interval(test)}."
        )
    recalls = sorted((each["recall"], name) for name, each in test["per_class"].items() if each["count"])
    if low := [f"{name} ({percent(recall)})" for recall, name in recalls if recall < _LOW_RECALL]:
        yield f"Event recall is under {_LOW_RECALL:.0%} for {first_few(low)}."
    if not task.info.folds:
        yield from people.concerns(task)
    if info.note:
        yield info.note


def section(task: Task, windows: Windows | None) -> Section:
    """Of a program's task, or a model's, that has events. Without its `windows`, no signal is drawn."""
    test = task.metrics["test"]["events"]
    splits = {"validation": task.metrics["val"]["events"], "test": test}
    blocks = [
        _trade_off(splits, task.info.events.false_per_hour),
        _overall(splits, task.info.events.note),
        _by_class(test),
        *(() if task.info.folds else people.bars(task)),
        *(mistakes.pictures(test, windows) if windows else ()),
        *mistakes.lists(test),
    ]
    lead = (
        "The trigger was run on continuous recordings. An event counts as found if it gets exactly one "
        "trigger, of the right class, and otherwise it is a miss. A trigger is false if no event is near it."
    )
    if task.info.events.episodes:
        lead += " An episode is found however often it fires."
    if task.info.folds:
        lead += " The test scores are those of the folds' float models, each with its own threshold."
        lead = sentences(lead, integer_loss(task))
    return Section(lead, blocks, _summary(task), list(_concerns(task)))


def tiles(test: Scores) -> list[Tile]:
    hours = f"{interval(test)}, in {test['background_hours']:.3g} h" if test["background_hours"] else ""
    return [
        Tile("Event recall", percent(test["recall"]), f"precision {percent(test['precision'])}"),
        Tile("False per hour", _rate(test) if hours else "–", hours or "not measured"),
    ]
