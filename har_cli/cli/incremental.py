"""`har incremental`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from har_cli.cli.options import Force, Json, Out, Seed, split
from har_cli.cli.output import percent, print_json, print_tables, table
from har_cli.feedback import log, progress

if TYPE_CHECKING:
    from rich.console import RenderableType

    from har_cli.artifacts import Artifact

_COMMON = {
    "sources",
    "start_from",
    "names",
    "preset",
    "compare",
    "grid_study",
    "seed",
    "out",
    "force",
    "as_json",
}
_MOST_COLUMNS = 8
_MEASURES = {
    "last_performance": "Last performance",
    "average_incremental_performance": "Average incremental",
    "forgetting": "Forgetting",
    "intransigence": "Intransigence",
}


def _measures(values: Mapping[str, Any]) -> list[str]:
    return [
        "unknown"
        if values[key] is None
        else percent(values[key])
        if "performance" in key
        else f"{values[key]:.4f}"
        for key in _MEASURES
    ]


def _tasks(model: Artifact) -> RenderableType:
    rows = []
    for name, info in model.info["tasks"].items():
        recipe, first = info["recipe"], info["first_label"]
        shape = len(recipe["channels"]), f"{recipe['rate_hz']:g} Hz", recipe["window"]
        rows.append((name, *shape, len(info["classes"]), f"{first} to {first + len(info['classes']) - 1}"))
    return table("Tasks", ("Task", "Channels", "Rate", "Window", "Classes", "Global labels"), rows)


def _matrix(metrics: Mapping[str, Any]) -> Iterator[RenderableType]:
    """A row a task. With many, the columns are the task's own step and the last."""
    names, matrix, carried = list(metrics["tasks"]), metrics["matrix"], metrics["carried"]
    few, any_carried = len(names) <= _MOST_COLUMNS, any(map(any, carried))
    rows = []
    for task, name in enumerate(names):
        cells = [
            ("*" * carried[step][task] + percent(matrix[step][task])) if task <= step else ""
            for step in (range(len(names)) if few else (task, len(names) - 1))
        ]
        rows.append((name, *cells, percent(metrics["tasks"][name]["reference_weighted_f1"])))
    steps = [f"+ {name}" for name in names] if few else ["When learned", "Now"]
    yield table("Weighted F1 on test people, as each task is added", ("Task", *steps, "Trained alone"), rows)
    if any_carried:
        yield "* Carried over from the step before: that task's windows were not given."


def _tables(model: Artifact) -> Iterator[RenderableType]:
    metrics = model.manifest.metrics
    yield _tasks(model)
    if tried := metrics.get("settings_tried"):
        rows = [
            (label, percent(score), "kept" * (label == metrics["method"])) for label, score in tried.items()
        ]
        yield table("Settings, on validation people", ("Setting", "Last performance", ""), rows)
    if study := metrics.get("grid_study"):
        yield table(
            "Fixed grids", ("Cells", *_MEASURES.values()), [(row["grid"], *_measures(row)) for row in study]
        )
    yield from _matrix(metrics)
    title = f"{metrics['parameters']:,} parameters, learned in {model.manifest.run['fit_seconds']:.1f} s"
    methods = [(row["method"], *_measures(row)) for row in (metrics, *metrics.get("compared", ()))]
    yield table(title, ("Method", *_MEASURES.values()), methods)


def incremental(
    context: typer.Context,
    sources: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[WINDOWS]...", help="A task each, in order. Default: the last written."),
    ] = None,
    start_from: Annotated[
        Path | None,
        typer.Option("--from", metavar="MODEL", help="Add to this model's tasks. Their data is not needed."),
    ] = None,
    names: Annotated[
        str | None, typer.Option(metavar="A,B", help="The new tasks' names. Default: data set or folder.")
    ] = None,
    method: Annotated[
        str | None, typer.Option(metavar="ikan|ewc|replay", help="ikan (the default), or a baseline.")
    ] = None,
    preset: Annotated[
        str | None, typer.Option(metavar="paper", help="The paper's encoder, and its fixed grid of 30.")
    ] = None,
    encoder: Annotated[
        str | None, typer.Option(metavar="temporal|paper", help="`har train`'s KAN, or the paper's encoder.")
    ] = None,
    epochs: Annotated[int | None, typer.Option(metavar="N", help="Most epochs of each encoder.")] = None,
    learning_rate: Annotated[
        float | None, typer.Option(metavar="X", help="Each encoder's peak rate.")
    ] = None,
    size: Annotated[
        str | None, typer.Option(metavar="small|large", help="Each encoder's size, as for `har train`.")
    ] = None,
    widths: Annotated[str | None, typer.Option(metavar="N,N", help="Neurons in each encoder layer.")] = None,
    cells: Annotated[
        int | None, typer.Option(metavar="N", help="Cells of each band on the growing grid.")
    ] = None,
    grid: Annotated[
        int | None, typer.Option(metavar="N", help="A fixed grid of N cells, as in the paper.")
    ] = None,
    beta: Annotated[
        float | None, typer.Option(metavar="X", help="Fixed grid: the room between bands.")
    ] = None,
    tasks: Annotated[
        int | None, typer.Option(metavar="N", help="Fixed grid: how many tasks to leave room for.")
    ] = None,
    ewc_lambda: Annotated[
        float | None, typer.Option(metavar="X", help="EWC's λ. Default: the best on validation people.")
    ] = None,
    memory: Annotated[
        int | None,
        typer.Option(metavar="N", help="Replay's windows a class. Default: the best on validation people."),
    ] = None,
    compare: Annotated[
        bool, typer.Option("--compare", help="Also run the other methods on these encoders.")
    ] = False,
    grid_study: Annotated[
        bool, typer.Option("--grid-study", help="Also try fixed grids of 5 to 30 cells.")
    ] = False,
    seed: Seed = 0,
    out: Out = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Learn data set after data set in one model that forgets none.

    Each may have its own sensors, rate, window and classes.
    """
    with progress("Loading ikan"):  # and with it PyTorch
        from har_cli.stages.incremental import incremental

    options = {
        key: value for key, value in context.params.items() if key not in _COMMON and value is not None
    }
    result = incremental(
        sources or (),
        start_from=start_from,
        names=split(names),
        options=options,
        preset=preset,
        compare=compare,
        grid_study=grid_study,
        seed=seed,
        out=out,
        force=force,
    )
    if as_json:
        print_json({**result.artifact.manifest.metrics, "fit_seconds": result.seconds}, result.artifact)
        return
    print_tables(*_tables(result.artifact), artifact=result.artifact)
    log.info("Plots: %s", ", ".join(map(str, sorted(result.artifact.path.glob("*.png")))))


COMMANDS = (incremental,)
