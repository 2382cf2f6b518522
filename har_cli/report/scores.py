"""How well a model does, and what its scores mean."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from har_cli.artifacts import Task
from har_cli.artifacts.kinds import ScoredTask
from har_cli.report import events
from har_cli.report.blocks import Bar, Bars, Block, Matrix, Section, Table, Tile
from har_cli.report.formatting import percent, words
from har_cli.report.lineage import Lineage

_MOST_MATRIX_CLASSES, _MOST_PEOPLE = 40, 30
_ZERO_SHOT = ("zsl_accuracy", "seen_accuracy", "unseen_accuracy", "harmonic_mean", "chance")


def _confusion(test: Mapping[str, Any]) -> Block:
    names, counts = list(test["per_class"]), test["confusion"]
    wrong = [(names[i], names[j], int(n)) for (i, j), n in np.ndenumerate(counts) if n and i != j]
    worst = sorted(wrong, key=lambda cell: -cell[2])[:20]
    if len(names) > _MOST_MATRIX_CLASSES:
        return Table("Commonest confusions", ("Is", "Taken for", "Windows"), worst, (0, 1))
    note = "A row is what the windows are, and a column what they were taken for."
    if worst:
        note += " The commonest mistake takes {} for {}, in {:,} windows.".format(*worst[0])
    return Matrix("Confusion matrix", names, counts, note=note, wide=len(names) > 8)


def _by_person(test: Mapping[str, Any], split_by: str) -> Bars:
    people = sorted((scores["accuracy"], name) for name, scores in test["per_subject"].items())
    bars = [Bar(name, [accuracy], percent(accuracy)) for accuracy, name in people[:_MOST_PEOPLE]]
    note = f"The worst {len(bars)} of {len(people)}." if len(bars) < len(people) else "The worst first."
    return Bars(f"Accuracy by {split_by}", bars, 1, note=note)


def _by_class(test: Mapping[str, Any]) -> Table:
    rows = [
        (
            name,
            *(percent(scores[key] if scores["windows"] else None) for key in ("precision", "recall", "f1")),
        )
        for name, scores in test["per_class"].items()
    ]
    return Table("Scores by class", ("Class", "Precision", "Recall", "F1"), rows)


def _overall(task: Task) -> Table:
    forms = {"Model": task.metrics}
    if task.kind == "program":
        forms = {"Float": task.metrics["float"], "Integer": task.metrics}
    columns = {"accuracy": "Accuracy", "macro_f1": "Macro F1"}
    if any(task.metrics[split].get("unknown_share") for split in ("val", "test")):
        columns["unknown_share"] = "Unknown"
    rows = [
        (f"{form}, {title}", *(percent(scores[split].get(key)) for key in columns))
        for split, title in (("val", "validation"), ("test", "folds" if task.info.folds else "test"))
        for form, scores in forms.items()
    ]
    return Table("Overall", ("", *columns.values()), rows, note=task.info.score_note or "")


def section(task: Task) -> Section:
    """Of a program's task, or a model's."""
    test, split_by = task.metrics["test"], task.info.split_by
    if test["accuracy"] is None:
        return Section("Its windows were not at hand, so it was not scored.")
    whose = "integer program" if task.kind == "program" else "model"
    lead = f"The {whose} on {test['windows']:,} test windows, split by {split_by}."
    if task.info.folds:
        lead = f"Each of the {test['windows']:,} windows was scored by a float model that never saw it."
        if task.kind == "program":
            lead += " What the integer program loses on its training windows is taken off the accuracies."
    return Section(lead, [_confusion(test), _by_person(test, split_by), _by_class(test), _overall(task)])


def tiles(lineage: Lineage) -> list[Tile]:
    figures = lineage.subject.metrics
    found = [Tile(words(key), percent(figures[key])) for key in _ZERO_SHOT if key in figures]
    scored = lineage.scored or lineage.nearest("sweep")
    figures = scored.metrics if scored else {}
    if "last_performance" in figures:
        found.append(Tile("Last performance", percent(figures["last_performance"]), "weighted F1"))
        found.append(Tile("Forgetting", percent(figures["forgetting"]), "of the earlier tasks"))
    elif "events" in (figures.get("test") or {}):
        found += events.tiles(figures["test"]["events"])
    elif (test := figures.get("test")) and test["accuracy"] is not None:
        title = "Accuracy in the folds" if any(task.info.folds for task in lineage.tasks) else "Test accuracy"
        note = "mean of the tasks" if len(lineage.tasks) > 1 else f"macro F1 {percent(test['macro_f1'])}"
        found.append(Tile(title, percent(test["accuracy"]), note))
        if test.get("unknown_share"):
            found.append(Tile("Unknown", percent(test["unknown_share"]), "of these known windows"))
    return found


def cautions(lineage: Lineage) -> list[str]:
    """What the page's scores mean, unless they are plain test scores on new people."""
    tasks = [task.info for task in lineage.tasks]
    if lineage.subject.kind in ("sweep", "zsl") and not tasks:
        tasks = [ScoredTask(classes=(), split_by=each.info.split_by) for each in lineage.windows.values()]
    return [": ".join(filter(None, [task.name, task.score_note])) for task in tasks if task.score_note]
