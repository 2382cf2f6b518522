"""`har enroll`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from har_cli.artifacts.kinds import ModelTask
from har_cli.artifacts.manifest import MANIFEST
from har_cli.cli.command import Json, command
from har_cli.cli.output import percent, print_json, print_tables, table
from har_cli.options import Argument
from har_cli.stages.enroll import Enrolled, enroll

if TYPE_CHECKING:
    from rich.console import RenderableType


def _known_from(task: ModelTask, name: str) -> str:
    if task.cosine and name in task.cosine.enrolled:
        return f"{task.cosine.enrolled[name]} windows"
    return "training" if name in task.trained_classes else "a description"


def _lessons(result: Enrolled) -> Iterator[RenderableType]:
    taught, refused = result.windows.taught, result.windows.refused
    rows = [(name, taught[name], refused[name]) for name in taught + refused]
    yield table("The wearer's windows", ("Class", "Learned", "Refused"), rows)
    if refused:
        yield (
            "A window is refused if it is plainly another class, because learning it would spoil that class."
        )
    counts = ", ".join(f"{name} ({count})" for name, count in result.taken_for.items())
    yield (
        f"Before this, the model took these windows for {counts}. To see what it gained, run `har predict` "
        "on another recording."
    )


def _tables(result: Enrolled) -> Iterator[RenderableType | None]:
    (task,), rows = result.artifact.info.tasks, []
    for name, now in result.test["per_class"].items():
        before = result.before["test"]["per_class"].get(name)
        recalls = (percent(before["recall"]), percent(now["recall"])) if now["windows"] else ("", "")
        rows.append((name, _known_from(task, name), *recalls))
    yield table("Recall on test people", ("Class", "Known from", "Before", "After"), rows, text=(0, 1))
    rows = []
    for name, split, now in (("Validation", "val", result.val), ("Test", "test", result.test)):
        before, after = result.before[split]["accuracy"], now["accuracy"]
        rows.append((name, percent(before), percent(after), f"{100 * (after - before):+.2f}"))
    yield table("Accuracy", ("", "Before", "After", "Change, points"), rows)
    if task.decision.unknown:
        yield f"{percent(result.test['unknown_share'])} of the test windows get `unknown`."
    yield task.score_note
    if result.taken_for:
        counts = ", ".join(f"{name} ({count})" for name, count in result.taken_for.items())
        yield f"Before this, the model took these windows of {result.label} for {counts}."


def _names_a_model(paths: Sequence[Path], needs_recording: bool) -> bool:
    """Whether the first path is the model. One that does not exist is, unless it is the only recording."""
    if paths[0].exists():
        return paths[0].name == MANIFEST or (paths[0] / MANIFEST).is_file()
    return len(paths) > 1 or not needs_recording


@command(enroll)
def enroll_command(
    source: Annotated[
        Sequence[Path],
        Argument(
            "The model or program, and then the wearer's recordings, as files or folders. Default: the last "
            "model written from this folder.",
            "[MODEL|PROGRAM] [RECORDING]...",
        ),
    ] = (),
    as_json: Json = False,
    **given: Any,
) -> None:
    if source and _names_a_model(
        source, "describe" not in given and ("label" in given or "unknown" not in given)
    ):
        result = enroll(source[0], source[1:], **given)
    else:
        result = enroll(None, source, **given)
    if as_json:
        extra = {"label": result.label, "classes": result.model.classes, "taken_for": result.taken_for}
        extra |= {"labels": result.model.label_names}
        extra |= {"taught": result.windows.taught, "refused": result.windows.refused}
        print_json(result.artifact.metrics | extra, result.artifact)
    else:
        print_tables(*(_lessons if result.windows.taught else _tables)(result), artifact=result.artifact)
