"""Each person's score, and the section on a model that was scored in folds."""

from collections.abc import Iterator
from statistics import fmean, stdev

from har_cli.artifacts import Task
from har_cli.report.blocks import Bar, Bars, Block, Section, Table
from har_cli.report.formatting import counted, first_few, in_a_cell, listing, percent, sentences, unit_of

_MOST_BARS = 40
_FAR_BELOW = 0.10  # the mean


def worst_first(task: Task) -> tuple[str, list[tuple[float, str]]]:
    """The name of the score that matters most for this task, and each test person's, with their name."""
    test, key, name = task.metrics["test"], "accuracy", "accuracy"
    if "events" in test:
        test, key, name = test["events"], "recall", "event recall"
    return name, sorted((scores[key], person) for person, scores in test["per_subject"].items())


def bars(task: Task) -> list[Block]:
    """One bar for each test person, or nothing if no test person has an event."""
    (score, people), (unit, units) = worst_first(task), unit_of(task.info.split_by)
    if not people:
        return []
    shown = [Bar(person, [value], percent(value)) for value, person in people[:_MOST_BARS]]
    title = f"{score.capitalize()} by {unit}"
    if len(people) == 1:
        return [Bars(title, shown, 1)]
    mean = fmean(value for value, _ in people)
    which = f"These are the worst {len(shown)}." if len(shown) < len(people) else "The worst comes first."
    note = f"{which} The line is the mean of the {len(people)} {units}, which is {percent(mean)}."
    return [Bars(title, shown, 1, mark=mean, note=note)]


def concerns(task: Task) -> Iterator[str]:
    (score, people), (_, units) = worst_first(task), unit_of(task.info.split_by)
    mean = fmean([value for value, _ in people] or [0])
    if low := [f"{person} ({percent(value)})" for value, person in people if value < mean - _FAR_BELOW]:
        yield f"For some {units}, {score} is far below the mean of {percent(mean)}: {first_few(low)}."
    if task.info.split_by == "person" and not task.info.folds and 0 < len(people) < 3:
        yield (
            f"The test score rests on only {counted(len(people), 'person', 'people')}. "
            "Run “har train --folds people” to score everyone."
        )


def _spread(task: Task) -> Table:
    (score, people), (unit, units) = worst_first(task), unit_of(task.info.split_by)
    groups = {
        f"{score.capitalize()} by {unit}": [value for value, _ in people],
        "Window accuracy by fold": [fold["accuracy"] for fold in task.metrics["folds"]["by_fold"]],
    }
    rows = [
        (name, *map(percent, (fmean(values), stdev(values), min(values), max(values))))
        for name, values in groups.items()
        if len(values) > 1
    ]
    note = (
        f"The mean is what to expect for a new {unit}, and the worst shows how badly it can go. Every {unit} "
        f"counts the same here, so the mean can differ from the headline, in which {units} with more data "
        "count for more."
    )
    return Table("Mean and spread", ("", "Mean", "Standard deviation", "Worst", "Best"), rows, note=note)


def integer_loss(task: Task) -> str:
    """How a program's scores come from those of its float model's folds."""
    if task.kind != "program":
        return ""
    return "What the integer program loses on the training windows has been taken off the percentages."


def folds_section(task: Task) -> Section:
    folds, (unit, units) = task.metrics["folds"], unit_of(task.info.split_by)
    rows = [
        (number, in_a_cell(fold["subjects"]), f"{fold['windows']:,}", percent(fold["accuracy"]))
        for number, fold in enumerate(folds["by_fold"], 1)
    ]
    lead = sentences(
        f"The {units} were divided into {folds['count']} folds. Each fold was scored by a model that was "
        f"trained on the other folds, so every {unit} was tested exactly once. The final model was "
        "then trained on everything, and these scores stand in for its test score.",
        integer_loss(task),
    )
    score, people = worst_first(task)
    summary = ""
    if people:
        (low, worst), (high, _) = people[0], people[-1]
        summary = f"By {unit}, {score} runs from {percent(low)} ({unit} {worst}) to {percent(high)}."
    each = listing("The folds", ("Fold", f"Test {units}", "Windows", "Accuracy"), rows, (0, 1))
    return Section(lead, [*bars(task), _spread(task), *each], summary, list(concerns(task)))
