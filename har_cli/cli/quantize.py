"""`har quantize`."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from har_cli.cli.options import Data, Force, Json, Out, Seed, Tasks, last_written, split, tasks
from har_cli.cli.output import percent, print_json, print_tables, table
from har_cli.errors import HarError

if TYPE_CHECKING:
    from rich.table import Table

    from har_cli.program import Program
    from har_cli.program.operator import Operator
    from har_cli.program.tasks import TaskSet


def _parse_scales(text: str | None) -> dict[str, float]:
    scales = {}
    for item in split(text) or []:
        name, _, value = item.rpartition("=")
        numerator, _, denominator = value.partition("/")
        try:
            if not name:
                raise ValueError
            scales[name.strip()] = float(numerator) / float(denominator or 1)
        except (ValueError, ZeroDivisionError):
            raise HarError(
                f"--input-scale cannot read {item!r}. Name a channel or sensor, "
                "and its units a count: acc=4/32768."
            ) from None
    return scales


def _inputs(program: Program, title: str = "Input") -> Table:
    groups: dict[tuple[float, float, str], list[str]] = {}
    for channel, scale, zero in zip(program.recipe.sensor_channels, *program.units, strict=True):
        groups.setdefault((scale, zero, channel.unit), []).append(channel.name)
    rows = [
        (", ".join(names), f"{scale:.6g} {unit}", f"{zero:g} " * bool(zero) + f"±{32768 * scale:.4g} {unit}")
        for (scale, zero, unit), names in groups.items()
    ]
    return table(f"{title}, as int16 counts", ("Channels", "One count", "Full scale"), rows)


def _stored_bytes(operator: Operator) -> int:
    return sum(getattr(value, "nbytes", 0) for value in operator.parameters().values())


def _change(before: float, after: float | None) -> tuple[str, str, str]:
    if after is None:
        return percent(before), "no data", ""
    return percent(before), percent(after), f"{100 * (after - before):+z.2f}"


def _tasks(whole: TaskSet, metrics: Mapping[str, Any]) -> Table:
    rows = []
    for name, _, program in whole.tasks:
        own, stored = metrics["tasks"][name], sum(map(_stored_bytes, program.operators))
        scores = _change(own["float"]["test"]["accuracy"], own["test"]["accuracy"])
        rows.append((name, f"{stored:,}", f"{program.multiply_accumulates:,}", *scores))
    columns = ("Task", "Bytes", "Multiply-accumulates", "Float", "Integer", "Points")
    return table("Integer programs, and their test accuracy", columns, rows)


def _operators(program: Program) -> Table:
    rows = []
    for operator in program.operators:
        output = program.tensors[operator.name]
        stored = _stored_bytes(operator)
        shape = f"{output.dtype} {output.time} × {output.channels}"
        rows.append(
            (operator.name, type(operator).__name__, shape, stored, operator.multiply_accumulates(output))
        )
    rows.append(("total", "", "", sum(row[3] for row in rows), program.multiply_accumulates))
    shown = [(*row[:3], *(f"{count:,}" if count else "" for count in row[3:])) for row in rows]
    columns = ("Step", "Operator", "Output", "Bytes", "Multiply-accumulates")
    return table("Integer program", columns, shown, text=(0, 1, 2))


def quantize(
    source: Annotated[Path | None, last_written("MODEL")] = None,
    task: Tasks = None,
    prune: Annotated[
        float,
        typer.Option(metavar="FRACTION", help="Remove this share of each layer's neurons, and fine-tune."),
    ] = 0,
    qat: Annotated[
        bool, typer.Option("--qat", help="Fine-tune with the integer rounding in the loop.")
    ] = False,
    epochs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Epochs of --prune and of --qat. Default: 10.")
    ] = None,
    input_scale: Annotated[
        str | None,
        typer.Option(
            metavar="NAME=X,...",
            help="Units a count by channel or sensor, as in acc=4/32768. Default: ±8 g and ±2000°/s.",
        ),
    ] = None,
    smooth: Annotated[
        int, typer.Option(metavar="N", help="A stream answers from the summed scores of its last N windows.")
    ] = 1,
    data: Data = None,
    seed: Seed = 0,
    out: Out = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Lower a model to the integer program that a chip runs."""
    from har_cli.program.tasks import TaskSet
    from har_cli.stages.quantize import quantize

    result = quantize(
        source,
        tasks=tasks(task),
        prune=prune,
        qat=qat,
        epochs=epochs,
        input_scale=_parse_scales(input_scale),
        smooth=smooth,
        data=data,
        seed=seed,
        out=out,
        force=force,
    )
    if as_json:
        print_json(result.artifact.manifest.metrics, result.artifact)
        return
    if isinstance(result.program, TaskSet):
        inputs = [_inputs(task.program, f"Input of {task.name}") for task in result.program.tasks]
        print_tables(
            *inputs, _tasks(result.program, result.artifact.manifest.metrics), artifact=result.artifact
        )
        return
    rows = []
    for label, split_name, integer in (("Validation", "val", result.val), ("Test", "test", result.test)):
        for name, key in (("accuracy", "accuracy"), ("macro F1", "macro_f1")):
            rows.append((f"{label} {name}", *_change(result.float_scores[split_name][key], integer[key])))
    columns = ("", "Float, unpruned" if prune else "Float", "Integer", "Points")
    print_tables(
        _inputs(result.program),
        _operators(result.program),
        table("Scores", columns, rows),
        artifact=result.artifact,
    )


COMMANDS = (quantize,)
