"""How well a model classifies windows, and what its scores mean."""

from collections.abc import Iterator
from statistics import fmean

import numpy as np

from har_cli.artifacts import Task
from har_cli.artifacts.kinds import ScoredTask, TaskInfo
from har_cli.data.windows.continuous import NONE
from har_cli.metrics import Scores
from har_cli.report import events, people
from har_cli.report.blocks import Block, Matrix, Section, Table, Tile
from har_cli.report.formatting import counted, first_few, percent, sentences, subject_of, unit_of, words
from har_cli.report.lineage import Lineage

_MOST_MATRIX_CLASSES, _MOST_CONFUSIONS = 40, 20
_LOW_RECALL, _NOTABLE_LOSS = 0.8, 0.02
_ZERO_SHOT = ("zsl_accuracy", "seen_accuracy", "unseen_accuracy", "harmonic_mean", "chance")


def has_activities(task: TaskInfo) -> bool:
    """Whether a user would read its answer for each window, and not only its triggers."""
    return not task.events or bool(set(task.classes) - {*task.events.classes, NONE})


def _confusion(test: Scores) -> Block:
    names, counts = list(test["per_class"]), test["confusion"]
    wrong = [(names[i], names[j], int(n)) for (i, j), n in np.ndenumerate(counts) if n and i != j]
    worst = sorted(wrong, key=lambda cell: -cell[2])[:_MOST_CONFUSIONS]
    if len(names) > _MOST_MATRIX_CLASSES:
        return Table("Commonest confusions", ("True class", "Taken for", "Windows"), worst, (0, 1))
    note = "Each row is a true class, and each column is the class that was chosen."
    if worst:
        truth, answer, count = worst[0]
        note += f" The commonest mistake takes {truth} for {answer}, in {counted(count, 'window')}."
    return Matrix("Confusion matrix", names, counts, note=note, wide=len(names) > 8)


def _by_class(test: Scores) -> Table:
    rows = [
        (
            name,
            *(percent(scores[key] if scores["windows"] else None) for key in ("precision", "recall", "f1")),
            f"{scores['windows']:,}",
        )
        for name, scores in test["per_class"].items()
    ]
    return Table("Scores by class", ("Class", "Precision", "Recall", "F1", "Windows"), rows)


def _overall(task: Task) -> Table:
    forms = {"Float": task.metrics}
    if task.kind == "program":
        forms = {"Float": task.metrics["float"], "Integer": task.metrics}
    rows = [
        (f"{form}, {title}", percent(scores[split]["accuracy"]), percent(scores[split]["macro_f1"]))
        for split, title in (("val", "validation"), ("test", "folds" if task.info.folds else "test"))
        for form, scores in forms.items()
    ]
    return Table("Overall", ("", "Accuracy", "Macro F1"), rows, note=task.info.score_note or "")


def _summary(task: Task) -> str:
    test, (unit, units) = task.metrics["test"], unit_of(task.info.split_by)
    tested = counted(len(test["per_subject"]), unit, units)
    right = f"{subject_of(task)} picks the right class for {percent(test['accuracy'])} of {test['windows']:,}"
    if task.info.folds:
        return f"In {task.info.folds}-fold cross-validation over {tested}, the {right} windows."
    return f"The {right} test windows, from {tested} that it was not trained on."


def _concerns(task: Task) -> Iterator[str]:
    test, triggered = task.metrics["test"], task.info.events.classes if task.info.events else ()
    recalls = sorted(
        (scores["recall"], name)
        for name, scores in test["per_class"].items()
        if scores["windows"] and name not in triggered
    )
    if low := [f"{name} ({percent(recall)})" for recall, name in recalls if recall < _LOW_RECALL]:
        yield f"Recall is under {_LOW_RECALL:.0%} for {first_few(low)}."
    if task.kind == "program":
        loss = task.metrics["float"]["test"]["accuracy"] - test["accuracy"]
        if loss > _NOTABLE_LOSS:
            yield f"The integer program is {100 * loss:.1f} points less accurate than the float model."


def section(task: Task) -> Section:
    """Of a program's task, or a model's. With folds or events, the people are shown in those sections."""
    test = task.metrics["test"]
    if test["accuracy"] is None:
        return Section("This task was not scored, because its windows were not found.")
    shows_people = not task.info.folds and "events" not in test
    blocks = [_confusion(test), *(people.bars(task) if shows_people else ()), _by_class(test), _overall(task)]
    lead = f"The {subject_of(task)} was scored on {test['windows']:,} test windows."
    if task.info.folds:
        lead = sentences(
            f"Each of the {test['windows']:,} windows was scored by a float model that never saw it.",
            people.integer_loss(task),
        )
    if not has_activities(task.info):
        advice = "These scores show which events look alike, but a wearer notices only the triggers."
        return Section(f"{lead} {advice}", blocks)
    concerns = [*_concerns(task), *(people.concerns(task) if shows_people else ())]
    return Section(lead, blocks, _summary(task), concerns)


def tiles(lineage: Lineage) -> list[Tile]:
    figures = lineage.subject.metrics
    found = [Tile(words(key), percent(figures[key])) for key in _ZERO_SHOT if key in figures]
    scored = lineage.scored or lineage.nearest("sweep")
    figures = scored.metrics if scored else {}
    if scored and scored.kind == "program":  # of which an image may hold only some tasks
        tests = [
            task.metrics["test"] for task in lineage.tasks if task.metrics["test"]["accuracy"] is not None
        ]
        mean = {"accuracy": fmean(test["accuracy"] for test in tests) if tests else None}
        figures = {"test": tests[0] if len(tests) == len(lineage.tasks) == 1 else mean}
    if "last_performance" in figures:
        found.append(Tile("Last performance", percent(figures["last_performance"]), "weighted F1"))
        found.append(Tile("Forgetting", percent(figures["forgetting"]), "of the earlier tasks"))
    elif "events" in (figures.get("test") or {}):
        found += events.tiles(figures["test"]["events"])
    elif (test := figures.get("test")) and test["accuracy"] is not None:
        title = "Accuracy in folds" if any(task.info.folds for task in lineage.tasks) else "Test accuracy"
        note = "mean of the tasks" if len(lineage.tasks) > 1 else f"macro F1 {percent(test['macro_f1'])}"
        found.append(Tile(title, percent(test["accuracy"]), note))
        if test.get("unknown_share"):
            found.append(Tile("Unknown", percent(test["unknown_share"]), "of the test windows"))
    return found


def cautions(lineage: Lineage) -> dict[str, str]:
    """By task, what its scores mean unless they are plain scores on new people. Folds have a section."""
    tasks = [task.info.model_copy(update={"folds": None}) for task in lineage.tasks]
    tasks = tasks or [ScoredTask(classes=(), split_by=w.info.split_by) for w in lineage.windows.values()]
    return {task.name: task.score_note for task in tasks if task.score_note}
