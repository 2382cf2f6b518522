"""`har compare`."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from rich.table import Table

from har_cli.cli.command import Json, command
from har_cli.cli.output import print_json, print_tables, table, with_spread
from har_cli.stages.compare import Compared, Row, compare
from har_cli.sweep.significance import METRICS, Paired, in_words

_LEVEL = 0.05
_SPLITS = {"val": "Validation", "test": "Test"}
_COSTS = {
    "parameters": ("Parameters", ",.0f"),
    "flash_bytes": ("Flash, B", ",.0f"),
    "ram_bytes": ("RAM, B", ",.0f"),
    "cycles_mean": ("Cycles", ",.0f"),
    "latency_ms": ("Latency, ms", ".2f"),
}


def event_cells(scores: Mapping[str, Any]) -> dict[str, str]:
    """What lies behind an event F1 over seeds, by heading. It is empty without events."""
    if "event_f1" not in scores:
        return {}
    false, spread = scores.get("false_per_hour"), scores.get("false_per_hour_std")
    rate = (
        "not measured" if false is None else f"{false:.2f}" + ("" if spread is None else f" ± {spread:.2f}")
    )
    shares = {name: with_spread(scores, f"event_{name.lower()}") for name in ("Recall", "Precision")}
    return shares | {"False per hour": rate}


def _cells(row: Row, split: str) -> dict[str, str]:
    scores = getattr(row, split)
    cells = {heading: with_spread(scores, metric) for metric, heading in METRICS.items() if metric in scores}
    cells |= event_cells(scores)
    if scores.get("unknown_share"):
        cells["Unknown"] = with_spread(scores, "unknown_share")
    return cells


def _scores(result: Compared) -> Table:
    cells = [_cells(row, result.split) for row in result.rows]
    headings = list(dict.fromkeys(heading for theirs in cells for heading in theirs))
    costs = [key for key in _COSTS if any(key in row.costs for row in result.rows)]
    rows = [
        (
            row.label,
            len(row.seeds),
            *(theirs.get(heading, "-") for heading in headings),
            *(format(row.costs[key], _COSTS[key][1]) if key in row.costs else "-" for key in costs),
        )
        for row, theirs in zip(result.rows, cells, strict=True)
    ]
    columns = "Model", "Seeds", *headings, *(_COSTS[key][0] for key in costs)
    return table(f"{_SPLITS[result.split]} scores: mean ± standard deviation over seeds", columns, rows)


def _p(test: Paired | None) -> str:
    if test is None or test.p is None:
        return "-"
    return f"{test.p:.3f}" if test.p >= 0.001 else "<0.001"


def _verdict(row: Row) -> str:
    """A difference must hold over people, and over seeds too where there are several."""
    person, seed = row.by_person, row.by_seed
    if person is None or person.p is None:
        return "the same" if person and person.difference == 0 else "not tested"
    if person.p >= _LEVEL or (seed and ((seed.p or 0) >= _LEVEL or seed.difference * person.difference < 0)):
        return "no clear difference"
    return ("better" if person.difference > 0 else "worse") + ("" if seed else ", but not tested over seeds")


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
    title = f"Does the {in_words(result.metric)} differ from that of {first.label}?"
    columns = "Model", "Difference, points", "95% interval", f"p by {result.split_by}", "p by seed", "Verdict"
    return table(title, columns, rows, text=(0, 5))


def _about_the_tests(result: Compared) -> str:
    if any(row.by_person for row in result.rows):
        return "Each p comes from a paired t-test, with Holm's correction for the number of models."
    return (
        "A difference can only be tested on two people or more, on whom both models were scored. "
        "To score everyone, train the models with --folds people."
    )


def _notes(rows: list[Row]) -> list[str]:
    """What the scores mean. A note names its rows unless it holds for all."""
    notes = []
    for note in dict.fromkeys(row.score_note for row in rows if row.score_note):
        labels = [row.label for row in rows if row.score_note == note]
        notes.append(note if len(labels) == len(rows) else f"{'; '.join(labels)}: {note}")
    return notes


@command(compare)
def compare_command(as_json: Json = False, **given: Any) -> None:
    result = compare(**given)
    if as_json:
        return print_json(asdict(result))
    print_tables(_scores(result), *_notes(result.rows))
    if len(result.rows) > 1:
        print_tables(_differences(result), _about_the_tests(result))
