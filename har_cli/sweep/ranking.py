"""From trials to ranked rows, and the rows as CSV."""

import csv
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from har_cli import metrics
from har_cli.csv_text import as_text
from har_cli.sweep.budget import Cost
from har_cli.sweep.plan import Setting

METRICS = ("accuracy", "macro_f1")


@dataclass(frozen=True)
class Row:
    setting: Setting
    val: dict[str, Any]  # see `over_seeds`
    test: dict[str, Any] | None  # the winner's, unless all were asked for
    parameters: int
    fit_seconds: float  # a trial's mean
    cost: Cost | None = None  # in a budget search: the highest of its trials


def over_seeds(confusions: np.ndarray, classes: Sequence[str]) -> dict[str, Any]:
    """From counts [seed, fold, true, predicted]: each seed's scores on all its folds together, then their
    mean and standard deviation, which one seed does not have."""
    matrices = confusions.sum(axis=1)
    result: dict[str, Any] = {}
    for metric in METRICS:
        values = [metrics.summary(matrix)[metric] for matrix in matrices]
        spread = float(np.std(values, ddof=1)) if len(values) > 1 else None
        result |= {metric: float(np.mean(values)), f"{metric}_std": spread, f"{metric}_by_seed": values}
    present = matrices[0].sum(axis=1) > 0
    _, recall, f1 = np.mean([metrics.per_class(matrix) for matrix in matrices], axis=0)
    result["per_class"] = {
        name: {"recall": float(recall[k]), "f1": float(f1[k])} for k, name in enumerate(classes) if present[k]
    }
    return result


def rank(rows: Sequence[Row], metric: str, test_all: bool) -> list[Row]:
    """Best on validation first, the smaller of two equals before the larger. Only the winner keeps its test
    scores, so that they cannot guide a choice."""
    ranked = sorted(rows, key=lambda row: (-row.val[metric], row.parameters))
    return ranked if test_all else ranked[:1] + [replace(row, test=None) for row in ranked[1:]]


def as_json(row: Row) -> dict[str, Any]:
    return {
        "label": row.setting.label,
        **vars(row.setting),
        "val": row.val,
        "test": row.test,
        "parameters": row.parameters,
        **(vars(row.cost) if row.cost else {}),
    }


def _columns(split: str, scores: Mapping[str, Any] | None) -> dict[str, Any]:
    if scores is None:
        return {}
    figures = {f"{split}_{metric}{end}": scores[metric + end] for metric in METRICS for end in ("", "_std")}
    return figures | {f"{split}_f1_{name}": own["f1"] for name, own in scores["per_class"].items()}


def write_csv(path: Path, rows: Sequence[Row]) -> None:
    lines = [
        {
            "rank": place,
            **{key: as_text(value) for key, value in row.setting.varied.items()},
            "channel_count": len(row.setting.channels),
            "parameters": row.parameters,
            **(vars(row.cost) if row.cost else {}),
            **_columns("val", row.val),
            **_columns("test", row.test),
        }
        for place, row in enumerate(rows, 1)
    ]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(key for line in lines for key in line)))
        writer.writeheader()
        writer.writerows(lines)
