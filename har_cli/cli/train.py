"""`har train`."""

from typing import Any

from har_cli.cli import scores
from har_cli.cli.command import Json, command
from har_cli.cli.output import print_json, print_tables
from har_cli.stages.train import train


@command(train)
def train_command(as_json: Json = False, **given: Any) -> None:
    result = train(**given)
    model, task = result.model, result.artifact.info.tasks[0]
    if as_json:
        added = {"fit_seconds": result.fit_seconds, "split_by": task.split_by, "score_note": task.score_note}
        if task.events:
            added["events_note"] = task.events.note
        print_json(result.artifact.metrics | added, result.artifact)
        return
    title = f"{model.name}: {model.parameters:,} parameters, fitted in {result.fit_seconds:.1f} s"
    of_windows = (
        scores.by_class(result.test),
        scores.confusion(result.test),
        scores.by_subject(result.test, task.split_by),
        scores.spread(result.folds, task.split_by) if result.folds else None,
        scores.overview(title, result.val, result.test, task.dominant[0] if task.dominant else None),
    )
    # With nothing to tell apart but events from the rest, windows score far better than the trigger does.
    has_activities = len(task.classes) - len(task.events.classes if task.events else ()) > 1
    print_tables(
        *(of_windows if has_activities else [title]),
        *scores.events(result.val, result.test, task),
        task.events and task.events.note,
        task.score_note,
        artifact=result.artifact,
    )
