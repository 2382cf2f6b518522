"""Tables of classification scores."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from har_cli.cli.output import percent, table

if TYPE_CHECKING:
    from rich.table import Table

Scores = Mapping[str, Any]
_MOST_MATRIX_COLUMNS = 20
_MOST_PEOPLE = 30


def overview(title: str, val: Scores, test: Scores) -> Table:
    names = {
        "accuracy": "Accuracy",
        "macro_precision": "Macro precision",
        "macro_recall": "Macro recall",
        "macro_f1": "Macro F1",
        "micro_f1": "Micro precision, recall and F1",
    }
    rows = [(name, percent(val[key]), percent(test[key])) for key, name in names.items()]
    return table(
        title, ("", "Validation", "Test"), [*rows, ("Windows", f"{val['windows']:,}", f"{test['windows']:,}")]
    )


def by_class(scores: Scores) -> Table:
    rows = [
        (
            number,
            name,
            *(percent(own[key]) if own["windows"] else "-" for key in ("precision", "recall", "f1")),
            own["windows"],
        )
        for number, (name, own) in enumerate(scores["per_class"].items(), 1)
    ]
    return table(
        "Test scores by class", ("#", "Class", "Precision", "Recall", "F1", "Windows"), rows, text=(1,)
    )


def by_subject(scores: Scores, split_by: str) -> Table:
    people = list(scores["per_subject"].items())
    title = f"Test scores by {split_by}"
    if len(people) > _MOST_PEOPLE:
        title += f": the worst {_MOST_PEOPLE} of {len(people)}"
        people = sorted(people, key=lambda person: person[1]["accuracy"])[:_MOST_PEOPLE]
    rows = [
        (name, percent(own["accuracy"]), percent(own["macro_f1"]), own["windows"]) for name, own in people
    ]
    return table(title, (split_by.capitalize(), "Accuracy", "Macro F1", "Windows"), rows)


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
