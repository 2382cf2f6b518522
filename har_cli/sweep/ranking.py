"""From trials to ranked rows, and the rows as JSON and CSV.

A model that stops early chooses its epoch on the same people who rank it, which flatters its validation score
a little. A zero-shot model is ranked on its seen classes alone, so the ranking does not measure how well
descriptions carry over. `har zsl-eval --folds` does.
"""

import csv
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from har_cli import metrics
from har_cli.artifacts import Draft
from har_cli.csv_text import as_text
from har_cli.sweep.budget import Cost
from har_cli.sweep.significance import over_seeds
from har_cli.sweep.trial import HEAD_FILES, Outcome, Scored, Setting


@dataclass(frozen=True)
class Row:
    setting: Setting
    val: dict[str, Any]  # see `scores_of`
    test: dict[str, Any] | None  # the winner's, unless all were asked for
    parameters: int
    fit_seconds: float  # a trial's mean
    cost: Cost | None = None  # in a budget search: the highest of its trials

    @classmethod
    def of(cls, setting: Setting, outcomes: Sequence[Outcome], folds: int) -> "Row":
        """`outcomes` has each seed's folds in turn. A seed is scored on all its folds together."""
        seeds = [outcomes[first : first + folds] for first in range(0, len(outcomes), folds)]
        tests = [[fold.test for fold in seed if fold.test] for seed in seeds]
        classes, costs = outcomes[0].classes, [outcome.cost for outcome in outcomes if outcome.cost]
        return cls(
            setting,
            scores_of([[fold.val for fold in seed] for seed in seeds], classes),
            scores_of(tests, classes) if tests[0] else None,
            round(np.mean([outcome.parameters for outcome in outcomes])),
            float(np.mean([outcome.fit_seconds for outcome in outcomes])),
            Cost.highest(costs) if costs else None,
        )


def _by_count(parts: Sequence[Mapping[str, Any]]) -> dict[str, float]:
    """Event scores, averaged by how many events each part has."""
    weights = [part["count"] for part in parts]
    keys = [key for key in ("recall", "precision", "f1", "false_per_hour") if parts[0].get(key) is not None]
    return {key: fmean([part[key] for part in parts], weights if any(weights) else None) for key in keys}


def scores_of(seeds: Sequence[Sequence[Scored]], classes: Sequence[str]) -> dict[str, Any]:
    """From each seed's folds: the figures over the seeds, and each class's recall and F1.

    Those of an event class are of its events, not of windows.
    """
    matrices = [np.sum([fold.confusion for fold in seed], axis=0) for seed in seeds]
    events = [[fold.events for fold in seed if fold.events] for seed in seeds]
    result = over_seeds(
        [
            metrics.summary(matrix) | {"events": _by_count(folds) if folds else None}
            for matrix, folds in zip(matrices, events, strict=True)
        ]
    )
    present = matrices[0].sum(axis=1) > 0
    _, recall, f1 = np.mean([metrics.per_class(matrix) for matrix in matrices], axis=0)
    per_class = {
        name: {"recall": float(recall[k]), "f1": float(f1[k])} for k, name in enumerate(classes) if present[k]
    }
    for name in per_class.keys() & (events[0][0]["per_class"] if events[0] else ()):
        pooled = _by_count([fold["per_class"][name] for folds in events for fold in folds])
        per_class[name] = {"recall": pooled["recall"], "f1": pooled["f1"]}
    return result | {"per_class": per_class}


def rank(rows: Sequence[Row], metric: str, test_all: bool) -> list[Row]:
    """Best on validation first, the smaller of two equals before the larger. Only the winner keeps its test
    scores, so that they cannot guide a choice."""
    ranked = sorted(rows, key=lambda row: (-row.val[metric], row.parameters))
    return ranked if test_all else ranked[:1] + [replace(row, test=None) for row in ranked[1:]]


def as_json(row: Row) -> dict[str, Any]:
    """Without the paths of files, which would make the hash depend on where the sweep ran."""
    return {
        "label": row.setting.label,
        **vars(row.setting),
        "head": {key: value for key, value in row.setting.head.items() if key not in HEAD_FILES},
        "val": row.val,
        "test": row.test,
        "parameters": row.parameters,
        **(row.cost.figures() if row.cost else {}),
    }


def _columns(split: str, scores: Mapping[str, Any] | None) -> dict[str, Any]:
    if scores is None:
        return {}
    figures = {f"{split}_{key}": scores[key] for key in scores if not key.endswith(("_by_seed", "per_class"))}
    return figures | {f"{split}_f1_{name}": each["f1"] for name, each in scores["per_class"].items()}


def write_csv(path: Path, rows: Sequence[Row]) -> None:
    lines = [
        {
            "rank": place,
            **{key: as_text(value) for key, value in row.setting.varied.items()},
            "channel_count": len(row.setting.channels),
            "parameters": row.parameters,
            **(row.cost.figures() if row.cost else {}),
            **_columns("val", row.val),
            **_columns("test", row.test),
        }
        for place, row in enumerate(rows, 1)
    ]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(key for line in lines for key in line)))
        writer.writeheader()
        writer.writerows(lines)


def save(draft: Draft, rows: Sequence[Row], results: Mapping[str, Any]) -> None:
    """What a grid and a search both store. `results` becomes results.json."""
    draft.save_json("results.json", results)
    write_csv(draft.path / "results.csv", rows)
    draft.metrics.update(best=rows[0].setting.label, val=rows[0].val, test=rows[0].test)
    draft.run["fit_seconds"] = [row.fit_seconds for row in rows]


def failures(failed: Sequence[tuple[Setting, str]]) -> list[dict[str, str]]:
    return [{"label": setting.label, "reason": reason} for setting, reason in failed]
