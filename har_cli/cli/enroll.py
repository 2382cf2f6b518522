"""`har enroll`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from har_cli.artifacts.kinds import ModelTask
from har_cli.cli import reading, zeroshot
from har_cli.cli.options import Data, Force, Json, Out
from har_cli.cli.output import percent, print_json, print_tables, table

if TYPE_CHECKING:
    from rich.console import RenderableType

    from har_cli.stages.enroll import Enrolled


def _known_from(task: ModelTask, name: str) -> str:
    assert task.cosine
    if name in task.cosine.enrolled:
        return f"{task.cosine.enrolled[name]} windows"
    if name in task.known_classes:
        return "a description" if name in task.cosine.described else "training"
    return f"{task.decision.unknown:.1%} false rejections"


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
    yield table("Accuracy", ("", "Before", "After", "Points"), rows)
    yield task.score_note
    if result.taken_for:
        counts = ", ".join(f"{name} ({count})" for name, count in result.taken_for.items())
        yield f"Until now these windows of {result.label} were taken for {counts}."


@reading.reads(for_model=True)
def enroll(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[MODEL] [RECORDING]...",
            help="A model (by default the last written), and files or folders of the new activity.",
        ),
    ] = None,
    label: Annotated[str | None, typer.Option(metavar="NAME", help="The new class.")] = None,
    start: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Use the recording from here.")
    ] = None,
    end: Annotated[float | None, typer.Option(metavar="SECONDS", help="Use it up to here.")] = None,
    strictness: Annotated[
        float | None,
        typer.Option(
            metavar="X", help="Lower finds more of the class, and takes more from others. Default: 1.5."
        ),
    ] = None,
    describe: Annotated[
        str | None, typer.Option(metavar="TEXT", help="In place of a recording: how the body moves.")
    ] = None,
    descriptions: zeroshot.Descriptions = None,
    text_model: zeroshot.TextModel = None,
    unknown: zeroshot.Unknown = None,
    *,
    how: dict[str, Any],
    data: Data = None,
    out: Out = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Add a class to a model, from a short recording or a description."""
    from har_cli.stages.enroll import enroll

    paths = paths or []
    is_model = bool(paths) and (paths[0].name == "manifest.json" or (paths[0] / "manifest.json").is_file())
    # A first path that does not exist, before a recording or in place of one, was meant for the model.
    is_model |= bool(paths) and not paths[0].exists() and (len(paths) > 1 or not label or bool(describe))
    result = enroll(
        paths[0] if is_model else None,
        paths[is_model:],
        label=label,
        describe=describe,
        descriptions=descriptions,
        text_model=text_model,
        unknown=unknown,
        strictness=strictness,
        start=start,
        end=end,
        data=data,
        out=out,
        force=force,
        **how,
    )
    if as_json:
        extra = {"label": result.label, "classes": result.model.classes, "taken_for": result.taken_for}
        print_json(result.artifact.manifest.metrics | extra, result.artifact)
    else:
        print_tables(*_tables(result), artifact=result.artifact)


COMMANDS = (enroll,)
