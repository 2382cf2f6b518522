"""`har sweep`."""

from collections.abc import Iterator
from typing import Any

from rich.table import Table

from har_cli.cli.command import Json, command
from har_cli.cli.compare import event_cells
from har_cli.cli.output import print_json, print_tables, size, table, with_spread
from har_cli.errors import CheckFailed, HarError
from har_cli.stages.search import Searched, search
from har_cli.stages.sweep import Swept, sweep
from har_cli.sweep import ranking
from har_cli.sweep.budget import Cost
from har_cli.sweep.channels import channel_label
from har_cli.sweep.options import SearchOptions, SweepOptions
from har_cli.sweep.significance import in_words

_OF_A_SEARCH = SearchOptions.model_fields.keys() - SweepOptions.model_fields.keys()
_MOST_ROWS = 40
_MOST_CLASS_COLUMNS = 12


def _cost_cells(cost: Cost) -> dict[str, str]:
    cells = {"Flash, B": f"{cost.flash_bytes:,}", "RAM, B": f"{cost.ram_bytes:,}"}
    if cost.battery_days:
        return cells | {"Est. µA": f"{cost.current_ua:,.1f}", "Est. days": f"{cost.battery_days:,.0f}"}
    return cells | {"Cycles": f"{cost.cycles:,}", "Latency, ms": f"{cost.latency_ms:.3f}"}


def _inputs_table(result: Searched, metric: str) -> Table:
    """The best model with each set of sensors and rate. Where none fitted, the one that lasts longest."""
    lines: dict[str, tuple[str, Cost | None]] = {}
    for row in result.rows:
        lines.setdefault(row.setting.input_label, (with_spread(row.val, metric), row.cost))
    for setting, cost in sorted(result.over, key=lambda pair: pair[1].current_ua or 0):
        lines.setdefault(setting.input_label, ("over the budget", cost))
    rows = [(name, score, f"{cost.battery_days:,.0f}") for name, (score, cost) in lines.items() if cost]
    return table("The best with each input", ("Input", "Validation", "Est. days"), rows)


def _search_tables(result: Searched) -> Iterator[Table | str]:
    metric, counts = result.artifact.manifest.options["metric"], result.artifact.metrics
    name, figures, firmware = in_words(metric), result.bench.figures, result.bench.firmware
    rows = [
        {
            "#": result.rows.index(row) + 1,
            "Validation": with_spread(row.val, metric),
            **event_cells(row.val),
            **_cost_cells(row.cost),
            "Setting": row.setting.label,
        }
        for row in result.front
        if row.cost
    ]
    title = f"The best trade-offs of {name} against cost"
    yield table(title, list(rows[0]), [list(row.values()) for row in rows], text=(len(rows[0]) - 1,))
    yield f"Settings trained: {counts['trials']}. Others that were over the budget: {counts['over_budget']}."
    if figures.battery_days and result.rows[0].setting.input_label:
        yield _inputs_table(result, metric)
    winner = [
        (
            f"Test {name}",
            with_spread(counts["test"], metric),
            "only the winner was scored on the test people",
        ),
        *((heading, cell, "on the test people") for heading, cell in event_cells(counts["test"]).items()),
        ("Flash", size(figures.flash_bytes), f"the whole image, with {firmware.options.kernels} kernels"),
        ("RAM", size(figures.ram_bytes), "static data and stack"),
        ("Latency", f"{figures.latency_max_ms:.3f} ms", "modelled, with stalls; the slowest test window"),
        ("Mismatches", f"{figures.mismatches:,}", f"in {figures.windows:,} test windows"),
    ]
    if figures.battery_days:
        recipe = firmware.tasks[0].recipe
        sensors = channel_label(recipe, recipe.names)
        winner += [
            ("Input", f"{recipe.rate_hz:g} Hz", f"{sensors}, in windows of {recipe.window} samples"),
            ("Battery", f"{figures.battery_days:,.0f} days", f"estimated, at {figures.current_ua:,.1f} µA"),
        ]
    yield table(f"The winner on the virtual {firmware.board.name}", ("", "", ""), winner, (0, 2))
    yield "The winner: " + ", ".join(str(made.path) for made in result.winner.values())


def _grid_tables(result: Swept) -> Iterator[Table | str]:
    options, rows = result.artifact.manifest.options, result.rows[:_MOST_ROWS]
    metric, varied = options["metric"], list(rows[0].setting.varied) or ["model"]
    classes = list(rows[0].val["per_class"])
    if "channels" in varied and len(classes) <= _MOST_CLASS_COLUMNS:
        f1 = [
            (place, row.setting.label, *(f"{100 * row.val['per_class'][c]['f1']:.1f}" for c in classes))
            for place, row in enumerate(rows, 1)
        ]
        yield table("Validation F1 by class, %", ("#", "Setting", *classes), f1, text=(1,))
    lines = [
        (
            place,
            *(row.setting.varied.values() or [row.setting.model]),
            with_spread(row.val, metric),
            *event_cells(row.val).values(),
            with_spread(row.test, metric),
            f"{row.parameters:,}",
            f"{row.fit_seconds:.1f} s",
        )
        for place, row in enumerate(rows, 1)
    ]
    title = f"Ranked by validation {in_words(metric)}"
    if options["folds"] > 1:
        title += f" on {options['folds']} folds"
    if options["seeds"] > 1:
        title += f", mean ± deviation of {options['seeds']} seeds"
    if len(rows) < len(result.rows):
        title += f": the best {len(rows)} of {len(result.rows)}"
    columns = ("#", *varied, "Validation", *event_cells(rows[0].val), "Test", "Parameters", "Training time")
    yield table(title, columns, lines, text=range(1, len(varied) + 1))
    if event_cells(rows[0].val):
        yield "Recall, precision and false triggers are those of the validation people."


def _search(given: dict[str, Any], as_json: bool) -> None:
    if given.pop("test_all", False):
        raise HarError("A search tests its winner and no other model. Leave --test-all out.")
    result = search(**given)
    if as_json:
        found = {
            "rows": list(map(ranking.as_json, result.rows)),
            "front": list(map(ranking.as_json, result.front)),
            "winner": {kind: str(made.path) for kind, made in result.winner.items()},
            "failures": result.bench.failures,
            "resumed": result.resumed,
        }
        print_json(result.artifact.metrics | found, result.artifact)
    else:
        print_tables(*_search_tables(result), result.artifact.metrics["score_note"], artifact=result.artifact)
    if result.bench.failures:
        raise CheckFailed(" ".join(result.bench.failures))


@command(sweep, search)
def sweep_command(as_json: Json = False, **given: Any) -> None:
    if given.keys() & _OF_A_SEARCH:
        return _search(given, as_json)
    result = sweep(**given)
    if as_json:
        found = {
            "rows": [ranking.as_json(row) | {"fit_seconds": row.fit_seconds} for row in result.rows],
            "failed": ranking.failures(result.failed),
            "resumed": result.resumed,
        }
        print_json(result.artifact.metrics | found, result.artifact)
    else:
        print_tables(*_grid_tables(result), result.artifact.metrics["score_note"], artifact=result.artifact)
