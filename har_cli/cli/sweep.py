"""`har sweep`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from har_cli.cli.options import Data, Force, Json, Out, Seed, Threads, last_written, parse_size, split, valued
from har_cli.cli.output import print_json, print_tables, size, table, with_spread
from har_cli.errors import CheckFailed, HarError

if TYPE_CHECKING:
    from har_cli.stages.search import Searched

_SEARCH = "A search within a budget"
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


def _show_search(result: Searched, metric: str) -> None:
    rows = [
        (
            result.rows.index(row) + 1,
            with_spread(row.val, metric),
            f"{row.cost.flash_bytes:,}",
            f"{row.cost.ram_bytes:,}",
            f"{row.cost.cycles:,}",
            f"{row.cost.latency_ms:.3f}",
            row.setting.label,
        )
        for row in result.front
        if row.cost
    ]
    name, counts, f = metric.replace("_f1", " F1"), result.artifact.manifest.metrics, result.bench.figures
    title = f"The front of {name} against cost: "
    title += f"{counts['trials']} settings trained, {counts['over_budget']} over the budget"
    columns = ("#", "Validation", "Flash, B", "RAM, B", "Cycles", "ms", "Setting")
    winner = [
        (
            f"Test {name}",
            with_spread(result.rows[0].test, metric),
            "of the integer program; no other was tested",
        ),
        (
            "Flash",
            size(f.flash_bytes),
            f"the whole image, with {result.bench.firmware.options.kernels} kernels",
        ),
        ("RAM", size(f.ram_bytes), "static data and stack"),
        ("Latency", f"{f.latency_max_ms:.3f} ms", "modelled, with stalls; the slowest test window"),
        ("Mismatches", f"{f.mismatches:,}", f"in {f.windows:,} test windows"),
    ]
    print_tables(
        table(title, columns, rows, text=(6,)),
        table(f"The winner on the virtual {result.bench.firmware.board.name}", ("", "", ""), winner, (0, 2)),
        "The winner: " + ", ".join(str(made.path) for made in result.winner.values()),
        artifact=result.artifact,
    )


def _search(given: Mapping[str, Any], as_json: bool) -> None:
    from har_cli.stages.search import search
    from har_cli.sweep import ranking

    result = search(**given)
    if as_json:
        found = {
            "rows": list(map(ranking.as_json, result.rows)),
            "front": list(map(ranking.as_json, result.front)),
            "winner": {kind: str(made.path) for kind, made in result.winner.items()},
            "failures": result.bench.failures,
            "resumed": result.resumed,
        }
        print_json({**result.artifact.manifest.metrics, **found}, result.artifact)
    else:
        _show_search(result, given["metric"])
    if result.bench.failures:
        raise CheckFailed(" ".join(result.bench.failures))


def sweep(
    source: Annotated[Path | None, last_written("WINDOWS|BITS")] = None,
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
    max_flash: Annotated[str | None, valued("SIZE", "The largest image, as in 16kB.", _SEARCH)] = None,
    max_ram: Annotated[str | None, valued("SIZE", "The most RAM.", _SEARCH)] = None,
    max_latency_ms: Annotated[float | None, valued("MS", "The most time for any window.", _SEARCH)] = None,
    trials: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Settings to train. Default: 20.", rich_help_panel=_SEARCH),
    ] = None,
    minutes: Annotated[float | None, valued("X", "Stop early to end by then. Default: 30.", _SEARCH)] = None,
    board: Annotated[
        str | None, valued("NAME", "The board to build for, as in `har export`.", _SEARCH)
    ] = None,
    kernels: Annotated[str | None, valued("NAME", "fused (the default) or cmsis-nn.", _SEARCH)] = None,
    winner: Annotated[
        Path | None,
        valued("DIR", "Write the winner's model, program, firmware and bench in here.", _SEARCH),
    ] = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the trials on this Dask scheduler's workers.")
    ] = None,
    threads: Threads = None,
    data: Data = None,
    out: Out = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Train over a grid of options, or search for the best model within a budget of flash, RAM and time.

    Both choose on validation people. After an interruption, the same command goes on where it stopped.
    """
    metric = metric.lower().replace("-", "_")
    common: dict[str, Any] = {
        "source": source,
        "model": model,
        "preset": preset,
        "grid": _grid(grid or []),
        "channels": [names for text in channels or [] if (names := split(text))],
        "channel_study": channel_study,
        "seeds": seeds,
        "seed": seed,
        "folds": folds,
        "metric": metric,
        "threads": threads,
        "cluster": cluster,
        "data": data,
        "out": out,
        "force": force,
    }
    budget = {
        "max_flash": None if max_flash is None else parse_size(max_flash, "--max-flash"),
        "max_ram": None if max_ram is None else parse_size(max_ram, "--max-ram"),
        "max_latency_ms": max_latency_ms,
        "trials": trials,
        "minutes": minutes,
        "board": board,
        "kernels": kernels,
        "winner": winner,
    }
    if budget := {key: value for key, value in budget.items() if value is not None}:
        if test_all:
            raise HarError("A search tests its winner and no other model. Leave --test-all out.")
        _search(common | budget, as_json)
        return

    from har_cli.stages.sweep import sweep
    from har_cli.sweep import ranking

    result = sweep(**common, test_all=test_all)
    if as_json:
        found = {
            "rows": [{**ranking.as_json(row), "fit_seconds": row.fit_seconds} for row in result.rows],
            "failed": [{"label": setting.label, "reason": reason} for setting, reason in result.failed],
            "resumed": result.resumed,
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
            with_spread(row.val, metric),
            with_spread(row.test, metric),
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
