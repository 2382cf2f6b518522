"""`har quantize`."""

from typing import Any

from rich.table import Table

from har_cli import artifacts
from har_cli.cli import scores
from har_cli.cli.command import Json, command
from har_cli.cli.output import percent, print_json, print_tables, table
from har_cli.program import TaskProgram
from har_cli.stages.quantize import quantize


def _inputs(task: TaskProgram, of_task: str) -> Table:
    groups: dict[tuple[float, float, str], list[str]] = {}
    for channel, scale, zero in zip(task.recipe.sensor_channels, *task.units, strict=True):
        groups.setdefault((scale, zero, channel.unit), []).append(channel.name)
    rows = []
    for (scale, zero, unit), names in groups.items():
        full_scale = f"±{32768 * scale:.4g} {unit}"
        rows.append(
            (", ".join(names), f"{scale:.6g} {unit}", f"{zero:g} {full_scale}" if zero else full_scale)
        )
    return table(f"Input{of_task}, as int16 counts", ("Channels", "One count", "Full scale"), rows)


def _operators(task: TaskProgram, of_task: str) -> Table:
    rows = []
    for operator in task.operators:
        output = task.tensors[operator.name]
        stored = sum(getattr(value, "nbytes", 0) for value in operator.parameters().values())
        shape = f"{output.dtype} {output.time} × {output.channels}"
        rows.append(
            (operator.name, type(operator).__name__, shape, stored, operator.multiply_accumulates(output))
        )
    rows.append(("total", "", "", sum(row[3] for row in rows), task.multiply_accumulates))
    shown = [(*row[:3], *(f"{count:,}" if count else "" for count in row[3:])) for row in rows]
    columns = ("Step", "Operator", "Output", "Bytes", "Multiply-accumulates")
    return table(f"Integer program{of_task}", columns, shown, text=(0, 1, 2))


def _stillness(task: TaskProgram) -> str | None:
    if not (window := task.still_window):
        return None
    if not window.tolerance.any():
        return "Skipping would change this model's answers, so a stream skips only samples that do not vary."
    widths = zip(task.recipe.channels, window.tolerance * task.channel_units.scale, strict=True)
    by_sensor = {c.sensor or c.name: f"{width:.2g} {c.unit}".strip() for c, width in widths}
    ranges = ", ".join(f"{width} for {sensor}" for sensor, width in by_sensor.items())
    return f"A stream skips the network while the samples stay within a range of {ranges}."


def _scores(task: artifacts.Task, of_task: str, pruned: bool) -> Table:
    rows = []
    for split, label in (("val", "Validation"), ("test", "Cross-validated" if task.info.folds else "Test")):
        for key, name in (("accuracy", "accuracy"), ("macro_f1", "macro F1")):
            before, after = task.metrics["float"][split][key], task.metrics[split][key]
            change = ("no data", "") if after is None else (percent(after), f"{100 * (after - before):+z.2f}")
            rows.append((f"{label} {name}", percent(before), *change))
    integer = "Integer, estimated" if task.info.folds else "Integer"
    return table(
        f"Scores{of_task}", ("", "Float, unpruned" if pruned else "Float", integer, "Change, points"), rows
    )


@command(quantize)
def quantize_command(as_json: Json = False, **given: Any) -> None:
    result = quantize(**given)
    if as_json:
        return print_json(result.artifact.metrics, result.artifact)
    parts: list[Table | str | None] = []
    for task, stored in zip(result.program.tasks, artifacts.tasks_of(result.artifact), strict=True):
        of_task = f" of {task.name}" if task.name else ""
        parts += [_inputs(task, of_task), _operators(task, of_task), _stillness(task)]
        parts.append(_scores(stored, of_task, pruned=bool(given.get("prune"))))
        if stored.info.events:
            parts += [
                *scores.events(stored.metrics["val"], stored.metrics["test"], stored.info),
                stored.info.events.note,
            ]
        if stored.info.folds:
            parts.append(
                "The model was trained on everyone, so the integer scores are estimates. They are the "
                "folds' scores, less what the program lost on the training windows."
            )
        if stored.info.score_note:
            parts.append(stored.info.score_note)
    print_tables(*parts, artifact=result.artifact)
