"""Tables of classification scores."""

from __future__ import annotations

from statistics import fmean, stdev
from typing import TYPE_CHECKING

from har_cli.cli.output import percent, table

if TYPE_CHECKING:
    from rich.table import Table

    from har_cli.artifacts.kinds import TaskInfo
    from har_cli.metrics import Scores

_MOST_MATRIX_COLUMNS = 20
_MOST_PEOPLE = 30
_OVERVIEW = {
    "accuracy": "Accuracy",
    "macro_precision": "Macro precision",
    "macro_recall": "Macro recall",
    "macro_f1": "Macro F1",
    "micro_f1": "Micro precision, recall and F1",
}


def _recall(scores: Scores, name: str) -> str:
    each = scores["per_class"][name]
    return percent(each["recall"]) if each["windows"] else "-"


def overview(title: str, val: Scores, test: Scores, dominant: str | None = None) -> Table:
    """Against a `dominant` class, the other one is a condition to detect, and is scored as one too."""
    rows = [(name, percent(val[key]), percent(test[key])) for key, name in _OVERVIEW.items()]
    if dominant and len(test["per_class"]) == 2:
        [rare] = test["per_class"].keys() - {dominant}
        for measure, name in (("Sensitivity", rare), ("Specificity", dominant)):
            rows.append((f"{measure}: recall of {name}", _recall(val, name), _recall(test, name)))
    if "calibration_error" in test:
        rows.append(("Answered `unknown`", percent(val["unknown_share"]), percent(test["unknown_share"])))
        rows.append(
            ("Calibration error", f"{val['calibration_error']:.3f}", f"{test['calibration_error']:.3f}")
        )
    rows.append(("Windows", f"{val['windows']:,}", f"{test['windows']:,}"))
    return table(title, ("", "Validation", "Test"), rows)


def false_triggers(scores: Scores) -> str:
    if scores["false_per_hour"] is None:
        return "not measured"
    low, high = scores["false_per_hour_interval"]
    return f"{scores['false_per_hour']:.2f} ({low:.2f} to {high:.2f})"


def _false_between_events(scores: Scores) -> str:
    if not (hours := scores.get("hours_between_events")):
        return "-"
    return f"{scores['outcomes']['false']:,} in {60 * hours:,.1f} min"


def _events_by(kind: str, parts: Scores) -> Table:
    rows = [
        (name, percent(each["recall"]), percent(each["precision"]), each["repeats"], each["count"])
        for name, each in parts.items()
    ]
    columns = (kind.capitalize(), "Recall", "Precision", "Repeats", "Events")
    return table(f"Test events by {kind}", columns, rows)


def events(val: Scores, test: Scores, task: TaskInfo) -> list[Table]:
    """The scores of the trigger on continuous recordings, if the model has one."""
    if "events" not in test or not task.events:
        return []
    both = val["events"], test["events"]
    recall, delay = "Recall: one trigger, of the right class", "Median delay after an event ends"
    if task.events.episodes:
        recall = "Recall: an episode may have several triggers"
        delay = "Median delay after an episode starts"
        if task.events.episodes != task.events.classes:
            delay += ", or another event ends"
    rows = [
        ("Events", *(f"{each['count']:,}" for each in both)),
        (recall, *(percent(each["recall"]) for each in both)),
        ("Precision in the labelled recordings", *(percent(each["precision"]) for each in both)),
        ("Events with repeated triggers", *(each["repeats"] for each in both)),
        (delay, *("-" if each["delay_s"] is None else f"{each['delay_s']:.2f} s" for each in both)),
        ("False triggers between labelled events", *map(_false_between_events, both)),
        ("False triggers per hour (95% interval)", *map(false_triggers, both)),
        ("Hours of background", *(f"{each['background_hours']:.3g}" for each in both)),
    ]
    people = sorted(test["events"]["per_subject"].items(), key=lambda person: person[1]["recall"])
    return [
        _events_by("class", test["events"]["per_class"]),
        _events_by(task.split_by, dict(people[:_MOST_PEOPLE])),
        table("Events in continuous recordings", ("", "Validation", "Test"), rows),
    ]


def by_class(scores: Scores) -> Table:
    rows = []
    for number, (name, each) in enumerate(scores["per_class"].items(), 1):
        shares = [percent(each[key]) if each["windows"] else "-" for key in ("precision", "recall", "f1")]
        rows.append((number, name, *shares, each["windows"]))
    columns = ("#", "Class", "Precision", "Recall", "F1", "Windows")
    return table("Test scores by class", columns, rows, text=(1,))


def by_subject(scores: Scores, split_by: str) -> Table:
    people = sorted(scores["per_subject"].items(), key=lambda person: person[1]["accuracy"])
    which = f"the worst {_MOST_PEOPLE} of {len(people)}" if len(people) > _MOST_PEOPLE else "worst first"
    rows = [
        (name, percent(each["accuracy"]), percent(each["macro_f1"]), each["windows"])
        for name, each in people[:_MOST_PEOPLE]
    ]
    columns = (split_by.capitalize(), "Accuracy", "Macro F1", "Windows")
    return table(f"Test scores by {split_by}: {which}", columns, rows)


def spread(folds: Scores, split_by: str) -> Table:
    """How far the test accuracy of `train --folds` varies from fold to fold, and from person to person."""
    rows = []
    for name, parts in (("fold", folds["by_fold"]), (split_by, folds["by_subject"].values())):
        values = [part["accuracy"] for part in parts]
        figures = (fmean(values), stdev(values), min(values), max(values))
        rows.append((f"By {name}", len(values), *map(percent, figures)))
    return table("Spread of the test accuracy", ("", "Count", "Mean", "Deviation", "Worst", "Best"), rows)


def confusion(scores: Scores) -> Table:
    """The matrix, or its largest mistakes when it would not fit a screen."""
    names, matrix = list(scores["per_class"]), scores["confusion"]
    if len(names) > _MOST_MATRIX_COLUMNS:
        cells = [
            (names[i], names[j], n) for i, row in enumerate(matrix) for j, n in enumerate(row) if n and i != j
        ]
        worst = sorted(cells, key=lambda cell: -cell[2])[:_MOST_MATRIX_COLUMNS]
        return table("Commonest test confusions", ("True", "Predicted", "Windows"), worst, text=(0, 1))
    rows = [(i + 1, names[i], *(count or "·" for count in row)) for i, row in enumerate(matrix)]
    columns = ("#", "True \\ predicted", *map(str, range(1, len(names) + 1)))
    result = table("Test confusion matrix", columns, rows, text=(1,))
    if len(names) > 8:
        result.padding = (0, 0, 0, 0)
    return result
