"""`har sweep`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from har_cli.cli.options import Data, Force, Json, Out, Seed, Threads, split
from har_cli.cli.output import percent, print_json, print_tables, table
from har_cli.errors import HarError

_MOST_ROWS = 40
_MOST_CLASS_COLUMNS = 12


def _grid(entries: Sequence[str]) -> dict[str, list[str]]:
    """`NAME=A,B` entries. A name may be typed as its flag is, and may come more than once."""
    grid: dict[str, list[str]] = {}
    for entry in entries:
        name, equals, values = entry.partition("=")
        name = name.strip().lstrip("-").replace("-", "_")
        if not name or not equals:
            raise HarError(
                f"--grid {entry} names no option and values. Write it as in --grid clauses=50,100."
            )
        grid.setdefault(name if name == "T" else name.lower(), []).extend(split(values) or [])
    return grid


def _score(scores: Mapping[str, Any] | None, metric: str) -> str:
    if scores is None:
        return ""
    spread = scores[f"{metric}_std"]
    return percent(scores[metric]) + ("" if spread is None else f" ± {100 * spread:.2f}")


def sweep(
    source: Annotated[
        Path | None, typer.Argument(metavar="[WINDOWS|BITS]", help="Default: the last written.")
    ] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="As for `har train`.")] = None,
    preset: Annotated[
        str | None, typer.Option(metavar="paper", help="Start from the paper's settings.")
    ] = None,
    grid: Annotated[
        list[str] | None,
        typer.Option(
            "--grid",
            "-g",
            metavar="NAME=A,B",
            help="Values of a `train` or `booleanize` option; one value fixes it. Repeat for more.",
        ),
    ] = None,
    channels: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="A set of channels or sensors. Repeat for more.")
    ] = None,
    channel_study: Annotated[
        bool, typer.Option("--channel-study", help="Try each sensor, axis and combination.")
    ] = False,
    seeds: Annotated[
        int, typer.Option(min=1, metavar="N", help="Seeds a setting, counting from --seed.")
    ] = 1,
    seed: Seed = 0,
    folds: Annotated[
        int,
        typer.Option(
            min=1, metavar="K", help="Validate on K folds of all the people outside the test split."
        ),
    ] = 1,
    metric: Annotated[str, typer.Option(metavar="NAME", help="Rank by accuracy or macro_f1.")] = "accuracy",
    test_all: Annotated[
        bool, typer.Option("--test-all", help="Report test scores for every setting, not only the winner.")
    ] = False,
    threads: Threads = None,
    data: Data = None,
    out: Out = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Train over a grid of options, channel sets, seeds and folds, and rank on validation people."""
    from har_cli.stages.sweep import sweep
    from har_cli.sweep import ranking

    metric = metric.lower().replace("-", "_")
    result = sweep(
        source,
        model=model,
        preset=preset,
        grid=_grid(grid or []),
        channels=[names for text in channels or [] if (names := split(text))],
        channel_study=channel_study,
        seeds=seeds,
        seed=seed,
        folds=folds,
        metric=metric,
        test_all=test_all,
        threads=threads,
        data=data,
        out=out,
        force=force,
    )
    if as_json:
        found = {
            "rows": [{**ranking.as_json(row), "fit_seconds": row.fit_seconds} for row in result.rows],
            "failed": [{"label": setting.label, "reason": reason} for setting, reason in result.failed],
        }
        print_json({**result.artifact.manifest.metrics, **found}, result.artifact)
        return

    rows, name = result.rows[:_MOST_ROWS], metric.replace("_f1", " F1")
    varied = list(rows[0].setting.varied) or ["model"]
    classes = list(rows[0].val["per_class"])
    tables = []
    if len(classes) <= _MOST_CLASS_COLUMNS and (channel_study or len(channels or ()) > 1):
        f1 = [
            (place, row.setting.label, *(f"{100 * row.val['per_class'][c]['f1']:.1f}" for c in classes))
            for place, row in enumerate(rows, 1)
        ]
        tables.append(table("Validation F1 by class, %", ("#", "Setting", *classes), f1, text=(1,)))
    lines = [
        (
            place,
            *(row.setting.varied.values() or [row.setting.model]),
            _score(row.val, metric),
            _score(row.test, metric),
            f"{row.parameters:,}",
            f"{row.fit_seconds:.1f} s",
        )
        for place, row in enumerate(rows, 1)
    ]
    title = f"Ranked by validation {name}" + f" on {folds} folds" * (folds > 1)
    title += f", mean ± deviation of {seeds} seeds" * (seeds > 1)
    title += f": the best {len(rows)} of {len(result.rows)}" * (len(rows) < len(result.rows))
    columns = ("#", *varied, "Validation", "Test", "Parameters", "Fit")
    print_tables(
        *tables, table(title, columns, lines, text=range(1, len(varied) + 1)), artifact=result.artifact
    )


COMMANDS = (sweep,)
