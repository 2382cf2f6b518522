"""`har incremental`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from har_cli.artifacts import Artifact
from har_cli.artifacts.kinds import ModelInfo
from har_cli.cli.command import Json, command
from har_cli.cli.output import percent, print_json, print_tables, table
from har_cli.feedback import log
from har_cli.stages.incremental import incremental

if TYPE_CHECKING:
    from rich.console import RenderableType

_MOST_COLUMNS = 8
_MEASURES = {
    "last_performance": "Last performance",
    "average_incremental_performance": "Average incremental",
    "forgetting": "Forgetting",
    "intransigence": "Intransigence",
}


def _measure(key: str, value: float | None) -> str:
    if value is None:
        return "unknown"
    return percent(value) if "performance" in key else f"{value:.4f}"


def _measures_table(title: str, heading: str, key: str, rows: Sequence[Mapping[str, Any]]) -> RenderableType:
    cells = [(row[key], *(_measure(measure, row[measure]) for measure in _MEASURES)) for row in rows]
    return table(title, (heading, *_MEASURES.values()), cells)


def _tasks(model: Artifact[ModelInfo]) -> RenderableType:
    rows = []
    for task in model.info.tasks:
        shape = len(task.recipe.channels), f"{task.recipe.rate_hz:g} Hz", task.recipe.window
        labels = f"{task.first_label} to {task.first_label + len(task.classes) - 1}"
        rows.append((task.name, *shape, len(task.classes), labels))
    return table("Tasks", ("Task", "Channels", "Rate", "Window", "Classes", "Global labels"), rows)


def _matrix(metrics: Mapping[str, Any]) -> Iterator[RenderableType]:
    """A row a task. With many, the columns are the step that learned the task, and the last."""
    names, matrix, carried = list(metrics["tasks"]), metrics["matrix"], metrics["carried"]
    few, rows = len(names) <= _MOST_COLUMNS, []

    def cell(step: int, task: int) -> str:
        if task > step:
            return ""
        return ("*" if carried[step][task] else "") + percent(matrix[step][task])

    for task, name in enumerate(names):
        cells = [cell(step, task) for step in (range(len(names)) if few else (task, len(names) - 1))]
        rows.append((name, *cells, percent(metrics["tasks"][name]["reference_weighted_f1"])))
    steps = [f"+ {name}" for name in names] if few else ["When learned", "Now"]
    yield table("Weighted F1 on test people, as each task is added", ("Task", *steps, "Trained alone"), rows)
    if any(map(any, carried)):
        yield "* This score is carried over from the step before, because that task's windows were not given."


def _tables(model: Artifact[ModelInfo]) -> Iterator[RenderableType]:
    metrics = model.metrics
    yield _tasks(model)
    if tried := metrics.get("settings_tried"):
        rows = [
            (key, percent(score), "kept" if key == metrics["method"] else "") for key, score in tried.items()
        ]
        yield table("Settings, on validation people", ("Setting", "Last performance", ""), rows)
    if study := metrics.get("grid_study"):
        yield _measures_table("Fixed grids", "Cells", "grid", study)
    yield from _matrix(metrics)
    yield from (f"{task.name}: {task.score_note}" for task in model.info.tasks if task.score_note)
    title = f"{metrics['parameters']:,} parameters, learned in {model.manifest.run['fit_seconds']:.1f} s"
    yield _measures_table(title, "Method", "method", [metrics, *metrics.get("compared", ())])


@command(incremental)
def incremental_command(as_json: Json = False, **given: Any) -> None:
    result = incremental(**given)
    if as_json:
        print_json({**result.artifact.metrics, "fit_seconds": result.seconds}, result.artifact)
        return
    print_tables(*_tables(result.artifact), artifact=result.artifact)
    log.info("Plots: %s", ", ".join(map(str, sorted(result.artifact.path.glob("*.png")))))
