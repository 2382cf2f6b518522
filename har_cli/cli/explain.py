"""`har explain`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from har_cli.cli import options
from har_cli.cli.options import Data, Force, Json, Out, Seed, last_written
from har_cli.cli.output import percent, print_json, print_tables, table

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


def _leading(values: Mapping[str, float], form: str, most: int = 2) -> str:
    ranked = sorted(values, key=lambda name: -values[name])[:most]
    return "\n".join(f"{name} {values[name]:{form}}" for name in ranked)


def _checks(faithfulness: Mapping[str, Any], stability: Mapping[str, float]) -> list[Table]:
    orders = {"relevance": "The most relevant", "amplitude": "The largest swings", "random": "At random"}
    falls = [
        (title, *(f"{faithfulness[key][order]:z.2f}" for key in ("tenth", "tenth_to_training_mean")))
        for order, title in orders.items()
    ]
    noise = f"with {stability['noise']:.0%} noise"
    steadiness = [
        (f"Correlation of maps {noise}", f"{stability['correlation']:.2f}", "1 is best"),
        (f"Same leading channel {noise}", percent(stability["same_leading_channel"]), ""),
        ("Correlation with the weights shuffled", f"{stability['correlation_scrambled']:z.2f}", "0 is best"),
    ]
    title = f"Faithfulness: fall in a class score of {faithfulness['score']:.2f} when a tenth is deleted"
    return [
        table(title, ("Which tenth", "To the window's mean", "To the training mean"), falls),
        table(f"Stability, over {faithfulness['windows']:,} windows", ("", "", ""), steadiness, text=(0, 2)),
    ]


def _network(findings: Mapping[str, Any], window: Mapping[str, Any]) -> list[Table]:
    classes = [
        (
            name,
            _leading(own["shapley"]["channel"], "+.2f"),
            *(f"{sum(own['shapley'][part].values()):+z.2f}" for part in ("level", "motion")),
            "\n".join(_leading(own["relevance"][by], ".0%", 1) for by in ("sensor", "channel")),
        )
        for name, own in findings["classes"].items()
    ]
    neurons = [
        (own["layer"], own["neuron"], own["highest_for"], own["lowest_for"], f"{own['selectivity']:.0%}")
        for own in findings["neurons"]
    ]
    mistakes = [
        (
            own["index"],
            own["subject"],
            f"{own['label']}\n→ {own['predicted']} {own['probability']:.0%}",
            f"{own['cause']['part']} of {own['cause']['channel']}",
            own["alike"],
        )
        for own in findings["mistakes"]
    ]
    tables = [
        table(
            f"What each class rests on, in the {window['split']} split",
            ("Class", "Largest Shapley values", "All levels", "All motion", "Most relevant sensor, channel"),
            classes,
            text=(0, 1, 4),
        ),
        table(
            "Most selective neurons",
            ("Layer", "Neuron", "Highest for", "Lowest for", "Variance explained"),
            neurons,
            text=(2, 3),
        ),
        table(
            "Worst mistakes: the surest of each kind",
            ("Window", "Person", "True class,\nand the answer", "Chiefly for the", "Of its kind"),
            mistakes,
            text=range(1, 4),
        ),
    ]
    checks = _checks(findings["faithfulness"], findings["stability"])
    return [each for each in tables if each.row_count] + checks


def explain(
    source: Annotated[Path | None, last_written("MODEL")] = None,
    window: Annotated[
        int | None,
        typer.Option(metavar="N", help="The window to explain, from 0. Default: the first class's first."),
    ] = None,
    split: Annotated[
        str, typer.Option(metavar="NAME", help="Where the window is: train, val or test.")
    ] = "test",
    classes: Annotated[str | None, typer.Option(metavar="A,B", help="Describe only these classes.")] = None,
    top: Annotated[
        int, typer.Option(min=1, metavar="N", help="Mistakes, neurons a layer, or rules a class to print.")
    ] = 3,
    method: Annotated[
        str | None,
        typer.Option(
            metavar="integrated|gradient",
            help="A network's maps: integrated (the default), or the paper's one gradient.",
        ),
    ] = None,
    seed: Seed = 0,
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
        method=method and method.lower(),
        seed=seed,
        data=data,
        out=out,
        force=force,
    )
    files = sorted(result.artifact.manifest.files)
    if as_json:
        found = {"window": result.window, "summary": result.summary, **result.findings, "files": files}
        print_json(found, result.artifact)
        return
    tables = (_tsetlin if "rules" in result.findings else _network)(result.findings, result.window)
    summary = "{split} window {index}: ".format(**result.window).capitalize() + result.summary
    print_tables(*tables, summary, f"Pictures and full figures: {', '.join(files)}", artifact=result.artifact)


COMMANDS = (explain,)
