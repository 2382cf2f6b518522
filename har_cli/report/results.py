"""The sections on training, explanations, sweeps and zero-shot evaluations."""

import json

import numpy as np

from har_cli.artifacts import Artifact, tasks_of
from har_cli.artifacts.kinds import ExplanationInfo, ModelInfo
from har_cli.explain import tables
from har_cli.report.blocks import Block, Curves, Picture, Section, Table
from har_cli.report.formatting import counted, figure, metric_tables, percent, words
from har_cli.sweep.significance import in_words

_SHOWN_ELSEWHERE = ("val", "test", "tasks", "folds", "score_note", "val_loss", "val_accuracy")
_NAMES = {
    "confidence_temperature": "temperature that calibrates the confidence",
    "unknown_threshold": "threshold of “unknown”, as an integer logit",
    "event_threshold": "threshold of the trigger, in logits",
    "threshold_hours": "hours of background that it was chosen on",
}
_COSTS = {  # of a search's rows
    "flash_bytes": "Flash, B",
    "ram_bytes": "RAM, B",
    "latency_ms": "Latency, ms",
    "battery_days": "Battery, days (estimated)",
    "on_front": "On the front",
}
# An explanation's pictures in order, with their titles. The first two that it has are open.
_PICTURES = {
    "window.png": "One window",
    "shapley.png": "What each class rests on",
    "votes.png": "The votes on that window",
    "relevance.png": "Relevance by channel, sensor and time",
    "examples.png": "A typical right answer for each class",
    "mistakes.png": "The worst mistakes, over their signals",
    "faithfulness.png": "Faithfulness",
    "stencils.png": "The strongest rules, drawn",
    "templates.png": "What each class looks for",
}


def _pictures(artifact: Artifact) -> list[Block]:
    names = [name for name in artifact.manifest.files if name.endswith(".png")]
    return [Picture(words(name.removesuffix(".png")), artifact.read(name), wide=True) for name in names]


def training_section(model: Artifact[ModelInfo]) -> Section:
    blocks: list[Block] = []
    if len(curve := model.metrics.get("val_accuracy", ())) > 1:
        low, high = min(curve), max(curve)
        note = f"It covers {len(curve)} epochs, on a scale from {percent(low)} to {percent(high)}."
        blocks.append(Curves("Validation accuracy", {"": np.array(curve)[:, None]}, low, high, note=note))
    figures = {
        _NAMES.get(key, key): value for key, value in model.metrics.items() if key not in _SHOWN_ELSEWHERE
    }
    for task in tasks_of(model):
        if head := task.info.cosine:
            figures.update(described=head.described, enrolled=head.enrolled)
    return Section("", [*blocks, *metric_tables(figures), *_pictures(model)])


def explanation_section(explanation: Artifact[ExplanationInfo]) -> Section:
    info, files = explanation.info, explanation.manifest.files
    titles = {name: title for name, title in _PICTURES.items() if name in files}
    layers = [name for name in files if name.startswith("splines-")]
    titles |= {name: f"The splines of layer {number}" for number, name in enumerate(layers, 1)}
    pictures = [
        Picture(title, explanation.read(name), wide=True, folded=place > 1)
        for place, (name, title) in enumerate(titles.items())
    ]
    found = [Table(*table, wide=True, folded=True) for table in tables.of(info.family, info.findings)]
    return Section(tables.headline(explanation), [*pictures[:2], *found, *pictures[2:]])


def sweep_section(sweep: Artifact) -> Section:
    rows, metric = json.loads(sweep.read("results.json"))["rows"], sweep.manifest.options["metric"]
    costs = {key: title for key, title in _COSTS.items() if any(row.get(key) is not None for row in rows)}
    columns = costs or {"parameters": "Parameters"}
    rates = ["False per hour"] if "false_per_hour" in rows[0]["val"] else []
    lines = []
    for place, row in enumerate(rows, 1):
        scores = [percent(row[split] and row[split][metric]) for split in ("val", "test")]
        if rates:
            scores.insert(1, f"{row['val']['false_per_hour']:.2f}")
        lines.append((place, row["label"], *scores, *(figure(row[key]) for key in columns)))
    title = f"Ranked by validation {in_words(metric)}"
    headings = "#", "Setting", "Validation", *rates, "Test", *columns.values()
    ranked = Table(title, headings, lines, (1,), wide=True)
    summary = (
        f"Of {counted(len(rows), 'setting')}, the best is {rows[0]['label']}, with a validation "
        f"{in_words(metric)} of {percent(rows[0]['val'][metric])}."
    )
    return Section("", [*_pictures(sweep), ranked], summary)


def zero_shot_section(artifact: Artifact) -> Section:
    figures, summary = artifact.metrics, ""
    if figures.get("zsl_accuracy") is not None:
        summary = (
            f"On classes that it was never trained on, the model scores {percent(figures['zsl_accuracy'])}. "
            f"Guessing would score {percent(figures['chance'])}."
        )
    return Section("", [*_pictures(artifact), *metric_tables(figures)], summary)
