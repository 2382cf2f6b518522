"""`har compare`."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from har_cli.cli.options import Json
from har_cli.cli.output import print_json, print_tables, table, with_spread

if TYPE_CHECKING:
    from rich.table import Table

    from har_cli.stages.compare import Compared, Paired, Row

_LEVEL = 0.05
_METRICS = {"accuracy": "Accuracy", "macro_f1": "Macro F1"}
_SPLITS = {"val": "Validation", "test": "Test"}
_COSTS = {
    "parameters": ("Parameters", ",.0f"),
    "flash_bytes": ("Flash, B", ",.0f"),
    "ram_bytes": ("RAM, B", ",.0f"),
    "cycles_mean": ("Cycles", ",.0f"),
    "latency_ms": ("Latency, ms", ".2f"),
}


def _scores(result: Compared) -> Table:
    costs = [key for key in _COSTS if any(key in row.costs for row in result.rows)]
    rows = [
        (
            row.label,
            len(row.seeds),
            *(with_spread(getattr(row, result.split), metric) for metric in _METRICS),
            *(format(row.costs[key], _COSTS[key][1]) if key in row.costs else "-" for key in costs),
        )
        for row in result.rows
    ]
    columns = "Model", "Seeds", *_METRICS.values(), *(_COSTS[key][0] for key in costs)
    return table(f"{_SPLITS[result.split]} scores: mean ± standard deviation over seeds", columns, rows)


def _p(test: Paired | None) -> str:
    return "-" if test is None or test.p is None else f"{test.p:.3f}" if test.p >= 0.001 else "<0.001"


def _verdict(row: Row) -> str:
    """A difference must hold over people, and over seeds too where there are several."""
    person, seed = row.by_person, row.by_seed
    if person is None or person.p is None:
        return "the same" if person and person.difference == 0 else "no test"
    if person.p >= _LEVEL or (seed and ((seed.p or 0) >= _LEVEL or seed.difference * person.difference < 0)):
        return "no clear difference"
    return ("better" if person.difference > 0 else "worse") + ("" if seed else ", seeds untested")


def _differences(result: Compared) -> Table:
    first, *others = result.rows
    rows = []
    for row in others:
        test, difference, interval = row.by_person, "-", "-"
        if test:
            difference = f"{100 * test.difference:+z.2f}"
            if test.low is not None and test.high is not None:
                interval = f"{100 * test.low:+z.2f} to {100 * test.high:+z.2f}"
        rows.append((row.label, difference, interval, _p(test), _p(row.by_seed), _verdict(row)))
    title = f"{_METRICS[result.metric]} against {first.label}: paired t-tests; p is Holm-corrected"
    columns = (
        "Model",
        "Difference, points",
        "95% interval",
        f"p by {result.split_by}",
        "p by seed",
        "",
    )
    return table(title, columns, rows, text=(0, 5))


def compare(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[ARTIFACT]...",
            help="Models, programs, firmware or bench results. Default: the models written here.",
        ),
    ] = None,
    metric: Annotated[
        str, typer.Option(metavar="accuracy|macro_f1", help="What the tests are on.")
    ] = "accuracy",
    split: Annotated[str, typer.Option(metavar="test|val", help="To choose a model, use val.")] = "test",
    task: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which task of an incremental model.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Set models side by side, and test each against the first.

    Artifacts that differ only in their seed make one row.
    """
    from har_cli.stages.compare import compare

    result = compare(paths or (), metric=metric.lower().replace("-", "_"), split=split.lower(), task=task)
    if as_json:
        return print_json(asdict(result))
    print_tables(_scores(result), *[_differences(result)] * (len(result.rows) > 1))


COMMANDS = (compare,)
