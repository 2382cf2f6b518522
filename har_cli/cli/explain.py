"""`har explain`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from har_cli.cli import options
from har_cli.cli.options import Data, Force, Json, Out
from har_cli.cli.output import print_json, print_tables, table

if TYPE_CHECKING:
    from rich.table import Table

_MOST_SPANS = 4


def _spans(times: Sequence[float], step_s: float) -> str:
    """Ascending times, with neighbours joined."""
    runs = groupby(enumerate(times), key=lambda item: round(item[1] / step_s) - item[0])
    spans = [[time for _, time in run] for _, run in runs]
    words = [f"{span[0]:.2f}" + f" to {span[-1]:.2f}" * (len(span) > 1) for span in spans]
    return ", ".join(words[:_MOST_SPANS]) + f" and {len(words) - _MOST_SPANS} more" * (
        len(words) > _MOST_SPANS
    )


def _rule(lines: Sequence[str]) -> str:
    """As much of a rule as a table can hold. rules.txt has it all."""
    shown = []
    for line in lines[:3]:
        conditions = line.split("; ")
        shown.append("; ".join(conditions[:3]) + f"; and {len(conditions) - 3} more" * (len(conditions) > 3))
    return "\n".join(
        shown
        + ["and " + ", ".join(line.rpartition(": ")[0] or line for line in lines[3:])] * (len(lines) > 3)
    )


def _tsetlin(findings: Mapping[str, Any], window: Mapping[str, Any]) -> list[Table]:
    rules = [
        (
            f"{rule['label']}\nclause {rule['clause']}, {rule['weight']:+}",
            f"{rule['fires_on_class']:.0%}",
            f"{rule['fires_on_others']:.0%}",
            _rule(rule["text"]),
        )
        for rule in findings["rules"]
    ]
    votes = [
        (
            f"clause {vote['clause']}, {vote['weight']:+}",
            _spans(vote["matched_s"], findings["step_s"]),
            _rule(vote["text"]),
        )
        for vote in findings["votes"]
    ]
    tables = [
        table(
            f"Strongest rules; times run from the start of a {findings['patch_s']:.3g} s patch",
            ("Votes for", "Fires on\nits class", "On the\nothers", "If, somewhere in the window"),
            rules,
            text=(0, 3),
        ),
        table(
            f"Strongest votes on {findings['predicted']} in {window['split']} window {window['index']}",
            ("Vote", "Patch starts, s", "Rule"),
            votes,
            text=range(3),
        ),
    ]
    for each in tables:
        each.show_lines = True
    return tables


def explain(
    source: Annotated[
        Path | None, typer.Argument(metavar="[MODEL]", help="Default: the last written.")
    ] = None,
    window: Annotated[
        int | None,
        typer.Option(metavar="N", help="The window to explain, from 0. Default: the first class's first."),
    ] = None,
    split: Annotated[
        str, typer.Option(metavar="NAME", help="Where the window is: train, val or test.")
    ] = "test",
    classes: Annotated[str | None, typer.Option(metavar="A,B", help="Describe only these classes.")] = None,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="Rules to print for each class.")] = 3,
    data: Data = None,
    out: Out = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Show what a model has learned, and why it answers as it does on one window."""
    from har_cli.stages.explain import explain

    result = explain(
        source,
        window=window,
        split=split.lower(),
        classes=options.split(classes),
        top=top,
        data=data,
        out=out,
        force=force,
    )
    files = sorted(result.artifact.manifest.files)
    if as_json:
        found = {"window": result.window, "summary": result.summary, **result.findings, "files": files}
        print_json(found, result.artifact)
        return
    listing = f"All rules in full, and the pictures: {', '.join(files)}"
    print_tables(*_tsetlin(result.findings, result.window), result.summary, listing, artifact=result.artifact)


COMMANDS = (explain,)
