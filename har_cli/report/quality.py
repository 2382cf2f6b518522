"""The sections on how well a model does, and why."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from har_cli import artifacts
from har_cli.artifacts import Artifact
from har_cli.report.blocks import (
    Bar,
    Bars,
    Block,
    Curves,
    Matrix,
    Picture,
    Section,
    Table,
    figure,
    percent,
    tables,
)

_MOST_MATRIX_CLASSES, _MOST_PEOPLE = 40, 30
# An explanation's pictures in order, with their titles. The first two that it has are open.
_PICTURES = {
    "window.png": "One window",
    "shapley.png": "What each class rests on",
    "votes.png": "The votes on it",
    "relevance.png": "Relevance by channel, sensor and time",
    "examples.png": "A typical right answer for each class",
    "mistakes.png": "The worst mistakes, over their signals",
    "faithfulness.png": "Faithfulness",
    "stencils.png": "The strongest rules, drawn",
    "templates.png": "What each class looks for",
}


def _confusion(test: Mapping[str, Any]) -> Block:
    names, counts = list(test["per_class"]), test["confusion"]
    if len(names) <= _MOST_MATRIX_CLASSES:
        note = "A row is what the windows are, and a column what they were taken for."
        return Matrix("Confusion matrix", names, counts, note=note, wide=len(names) > 8)
    cells = [(names[i], names[j], int(n)) for (i, j), n in np.ndenumerate(counts) if n and i != j]
    worst = sorted(cells, key=lambda cell: -cell[2])[:20]
    return Table("Commonest confusions", ("Is", "Taken for", "Windows"), worst, (0, 1))


def _test_blocks(test: Mapping[str, Any], split_by: str) -> list[Block]:
    people = sorted(test["per_subject"].items(), key=lambda person: person[1]["accuracy"])
    bars = [Bar(name, [own["accuracy"]], percent(own["accuracy"])) for name, own in people[:_MOST_PEOPLE]]
    note = f"The worst {len(bars)} of {len(people)}." if len(bars) < len(people) else "The worst first."
    classes = [
        (name, *(percent(own[key] if own["windows"] else None) for key in ("precision", "recall", "f1")))
        for name, own in test["per_class"].items()
    ]
    return [
        _confusion(test),
        Bars(f"Accuracy by {split_by}", bars, 1, note=note),
        Table("Scores by class", ("Class", "Precision", "Recall", "F1"), classes),
    ]


def _overview(scored: Artifact) -> Table:
    metrics = scored.manifest.metrics
    forms = {"Float": metrics["float"], "Integer": metrics} if "float" in metrics else {"Model": metrics}
    rows = [
        (f"{form}, {title}", percent(own[split]["accuracy"]), percent(own[split]["macro_f1"]))
        for split, title in (("val", "validation"), ("test", "test"))
        for form, own in forms.items()
    ]
    return Table("Overall", ("", "Accuracy", "Macro F1"), rows)


def _commonest(test: Mapping[str, Any]) -> str:
    names, wrong = list(test["per_class"]), np.array(test["confusion"])
    np.fill_diagonal(wrong, 0)
    if not wrong.any():
        return "There are no mistakes."
    truth, said = divmod(int(wrong.argmax()), len(names))
    return f"{wrong.max():,} of its {wrong.sum():,} mistakes take {names[truth]} for {names[said]}."


def score_sections(scored: Artifact) -> list[Section]:
    """Of a model or a program: one for each of its tasks."""
    sections, whose = [], "integer program" if scored.kind == "program" else "model"
    for task in artifacts.tasks_of(scored):
        metrics = task.manifest.metrics
        title = f"Scores on {task.info['task']}" if "task" in task.info else "Scores"
        if "confusion" not in (test := metrics["test"]):
            sections.append(Section(title, "Its windows were not at hand, so it was not scored."))
            continue
        split_by = task.info.get("split_by", "person")
        lead = f"The {whose} on {test['windows']:,} test windows, split by {split_by}. {_commonest(test)}"
        sections.append(Section(title, lead, [*_test_blocks(test, split_by), _overview(task)]))
    return sections


def training_section(model: Artifact) -> Section:
    metrics, blocks = model.manifest.metrics, list[Block]()
    if len(curve := metrics.get("val_accuracy", ())) > 1:
        low, high = min(curve), max(curve)
        note = f"Epochs 1 to {len(curve)}; the scale runs from {percent(low)} to {percent(high)}."
        blocks.append(Curves("Validation accuracy", {"": np.array(curve)[:, None]}, low, high, note=note))
    single = {
        k: v for k, v in metrics.items() if k not in ("val", "test", "tasks", "val_loss", "val_accuracy")
    }
    head = {key: model.info["head"][key] for key in ("described", "enrolled")} if "head" in model.info else {}
    blocks += tables(single | head)
    return Section("Training", "", blocks + pictures(model))


def pictures(artifact: Artifact) -> list[Block]:
    return [Picture.of(artifact, name) for name in artifact.manifest.files if name.endswith(".png")]


def _network_blocks(findings: Mapping[str, Any]) -> list[Block]:
    tenth, stability = findings["faithfulness"]["tenth"], findings["stability"]
    orders = {"relevance": "The most relevant", "amplitude": "The largest swings", "random": "At random"}
    falls = [Bar(title, [max(tenth[order], 0)], f"{tenth[order]:z.2f}") for order, title in orders.items()]
    alike = {
        f"With {stability['noise']:.0%} noise": stability["correlation"],
        "With weights shuffled": stability["correlation_scrambled"],
    }
    mistakes = [(own["index"], own["subject"], own["alike"], own["summary"]) for own in findings["mistakes"]]
    blocks: list[Block] = [
        Bars("Are the maps faithful?", falls, note="The fall in the class score when a tenth is deleted."),
        Bars(
            "Are they stable?",
            [Bar(title, [max(value, 0)], f"{value:z.2f}") for title, value in alike.items()],
            1,
            note="Correlation with the original map. It should outlast noise, and not the shuffling.",
        ),
    ]
    if mistakes:
        columns = ("Window", "Person", "Of its kind", "Why")
        blocks.append(Table("The surest mistake of each kind", columns, mistakes, range(4), wide=True))
    return blocks


def _rule_blocks(findings: Mapping[str, Any]) -> list[Block]:
    rules = [
        (
            rule["label"],
            percent(rule["fires_on_class"]),
            percent(rule["fires_on_others"]),
            "\n".join(rule["text"]),
        )
        for rule in findings["rules"]
    ]
    columns = ("Votes for", "Fires on its class", "On the others", "If, somewhere in the window")
    return [Table("The strongest rules", columns, rules, (0, 3), wide=True, folded=True)]


def explanation_section(explanation: Artifact) -> Section:
    findings, window, files = (
        explanation.info["findings"],
        explanation.info["window"],
        explanation.manifest.files,
    )
    titles = {name: title for name, title in _PICTURES.items() if name in files}
    layers = [name for name in files if name.startswith("splines-")]
    titles |= {name: f"The splines of layer {number}" for number, name in enumerate(layers, 1)}
    shown = [Picture.of(explanation, *named, folded=place > 1) for place, named in enumerate(titles.items())]
    blocks = (_rule_blocks if "rules" in findings else _network_blocks)(findings)
    lead = f"{window['split'].capitalize()} window {window['index']}. "
    lead += explanation.manifest.metrics["summary"]
    return Section("Explanations", lead, [*shown[:2], *blocks, *shown[2:]])


def sweep_section(sweep: Artifact) -> Section:
    rows, metric = (
        json.loads(sweep.read("results.json"))["rows"],
        sweep.manifest.options["metric"],
    )
    costs = {"flash_bytes": "Flash, B", "ram_bytes": "RAM, B", "latency_ms": "ms", "on_front": "On the front"}
    columns = {key: title for key, title in costs.items() if key in rows[0]} or {"parameters": "Parameters"}
    lines = [
        (
            place,
            row["label"],
            percent(row["val"][metric]),
            percent(row["test"] and row["test"][metric]),
            *(figure(row[key]) for key in columns),
        )
        for place, row in enumerate(rows, 1)
    ]
    title = f"Ranked by validation {metric.replace('_f1', ' F1')}"
    ranked = Table(title, ("#", "Setting", "Validation", "Test", *columns.values()), lines, (1,), wide=True)
    return Section(
        "Sweep", f"The best of {len(rows):,} settings: {rows[0]['label']}.", [*pictures(sweep), ranked]
    )


def results_section(artifact: Artifact) -> Section:
    """For the kinds that have no section of their own."""
    return Section("Results", "", [*pictures(artifact), *tables(artifact.manifest.metrics)])
