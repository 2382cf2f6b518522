"""An explanation's findings as tables of text, for the terminal and for the report."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from har_cli.artifacts import Artifact
from har_cli.artifacts.kinds import ExplanationInfo
from har_cli.explain import Findings

DELETION_ORDERS = {"relevance": "The most relevant", "amplitude": "The largest swings", "random": "At random"}
_MOST_PARTS = 3  # of a rule or a list, in one cell


class Table(NamedTuple):
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    text: Sequence[int] = (0,)  # the columns that hold words, and not figures


def _first_few(parts: Sequence[str], separator: str) -> str:
    if len(parts) > _MOST_PARTS:
        parts = [*parts[:_MOST_PARTS], f"and {len(parts) - _MOST_PARTS} more"]
    return separator.join(parts)


def _spans(times: Sequence[float], step_s: float) -> str:
    """Ascending times, with neighbours joined."""
    runs = np.split(np.array(times), np.flatnonzero(np.diff(times) > 1.5 * step_s) + 1)
    return _first_few([f"{r[0]:.2f} to {r[-1]:.2f}" if len(r) > 1 else f"{r[0]:.2f}" for r in runs], ", ")


def _of_rules(findings: Findings, brief: bool) -> list[Table]:
    def text(rule: Findings) -> str:
        if not brief:
            return "\n".join(rule["text"])
        return _first_few([_first_few(line.split("; "), "; ") for line in rule["text"]], "\n")

    rules = [
        (
            f"{rule['label']}\nclause {rule['clause']}, {rule['weight']:+}",
            f"{rule['fires_on_class']:.0%}",
            f"{rule['fires_on_others']:.0%}",
            text(rule),
        )
        for rule in findings["rules"]
    ]
    votes = [
        (f"clause {v['clause']}, {v['weight']:+}", _spans(v["matched_s"], findings["step_s"]), text(v))
        for v in findings["votes"]
    ]
    title = f"Strongest rules. Times count from the start of a {findings['patch_s']:.3g} s patch"
    columns = "Votes for", "Fires on\nits class", "On the\nothers", "If, somewhere in the window"
    on_window = f"Strongest votes on {findings['predicted']} in this window"
    return [
        Table(title, columns, rules, (0, 3)),
        Table(on_window, ("Vote", "Patch starts, s", "Rule"), votes, range(3)),
    ]


def _leading(values: Mapping[str, float], form: str, most: int) -> str:
    ranked = sorted(values, key=lambda name: -values[name])[:most]
    return "\n".join(f"{name} {values[name]:{form}}" for name in ranked)


def _of_classes(findings: Findings) -> Table:
    rows = [
        (
            name,
            _leading(found["shapley"]["channel"], "+.2f", 2),
            *(f"{sum(found['shapley'][part].values()):+z.2f}" for part in ("level", "motion")),
            "\n".join(_leading(found["relevance"][by], ".0%", 1) for by in ("sensor", "channel")),
        )
        for name, found in findings["classes"].items()
    ]
    columns = (
        "Class",
        "Channels that add\nmost to its score",
        "From\nposture",
        "From\nmotion",
        "Whose motion\nmatters most",
    )
    return Table("What each class rests on (Shapley values)", columns, rows, (0, 1, 4))


def _of_neurons(findings: Findings) -> Table:
    rows = [
        (each["layer"], each["neuron"], each["highest_for"], each["lowest_for"], f"{each['selectivity']:.0%}")
        for each in findings["neurons"]
    ]
    columns = "Layer", "Neuron", "Highest for", "Lowest for", "Variance explained"
    return Table("Most selective neurons", columns, rows, (2, 3))


def _of_mistakes(findings: Findings) -> Table:
    answer, cause = "{label}\n→ {predicted} {probability:.0%}", "{cause[part]} of {cause[channel]}"
    rows = [
        (each["index"], each["subject"], answer.format_map(each), cause.format_map(each), each["alike"])
        for each in findings["mistakes"]
    ]
    columns = "Window", "Person", "True class,\nand the answer", "Chief cause", "Windows with\nthis mistake"
    return Table("Worst mistakes: the most confident of each kind", columns, rows, range(1, 4))


def _of_checks(findings: Findings) -> list[Table]:
    faithfulness, stability = findings["faithfulness"], findings["stability"]
    falls = [
        (title, *(f"{faithfulness[key][order]:z.2f}" for key in ("tenth", "tenth_to_training_mean")))
        for order, title in DELETION_ORDERS.items()
    ]
    noise = f"with {stability['noise']:.0%} noise"
    steadiness = [
        (f"Likeness to the maps {noise}", f"{stability['correlation']:.2f}", "1 is best"),
        (f"Maps that keep their leading channel {noise}", f"{stability['same_leading_channel']:.0%}", ""),
        (
            "Likeness to the maps of shuffled weights",
            f"{stability['correlation_scrambled']:z.2f}",
            "0 is best",
        ),
    ]
    title = f"Faithfulness: the score ({faithfulness['score']:.2f}) should fall most in the first row"
    columns = (
        "10% of the\nsamples erased",
        "Fall, if set to\nthe window's mean",
        "Fall, if set to\nthe training mean",
    )
    return [
        Table(title, columns, falls),
        Table(
            f"Stability of the maps of {faithfulness['windows']:,} windows", ("", "", ""), steadiness, (0, 2)
        ),
    ]


def headline(explanation: Artifact[ExplanationInfo]) -> str:
    which = "{split} window {index}".format_map(explanation.info.window).capitalize()
    return f"{which}: {explanation.metrics['summary']} {explanation.info.note}".strip()


def of(family: str, findings: Findings, brief: bool = False) -> list[Table]:
    """With `brief`, a rule is cut to what a terminal can hold."""
    if family == "tsetlin":
        return _of_rules(findings, brief)
    found = [_of_classes(findings), _of_neurons(findings), _of_mistakes(findings), *_of_checks(findings)]
    return [table for table in found if table.rows]
