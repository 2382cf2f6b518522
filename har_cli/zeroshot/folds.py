"""Cross-validation over classes: each is unseen in one fold."""

from collections.abc import Mapping, Sequence
from math import ceil
from statistics import fmean, stdev
from typing import Any

import numpy as np

from har_cli.errors import HarError
from har_cli.feedback import log

LEAST_SEEN = 3  # one stands in for the unseen, and two are left to train on
_AVERAGED = (
    "zsl_accuracy",
    "seen_accuracy",
    "unseen_accuracy",
    "harmonic_mean",
    "chance",
    "unknown_auroc",
    "shuffled_accuracy",
    "random_accuracy",
    "gamma",
)


def unseen_by_fold(classes: Sequence[str], folds: int) -> list[tuple[str, ...]]:
    """Class i is unseen in fold i mod `folds`."""
    count = len(classes)
    if count <= LEAST_SEEN:
        raise HarError(f"Zero-shot folds need {LEAST_SEEN + 1} classes or more. Record more activities.")
    fewest = max(2, ceil(count / (count - LEAST_SEEN)))
    if not fewest <= folds <= count:
        raise HarError(
            f"--folds {folds} cannot divide {count} classes and leave {LEAST_SEEN} to train on. "
            f"Give {fewest} to {count}."
        )
    if folds > count // 2:
        remedy = f"Give --folds {count // 2} or fewer" if count // 2 >= fewest else "Record more activities"
        log.warning(
            "A fold with one unseen class has no other to confuse it with, so its pure zero-shot accuracy "
            "is always 100%%. %s to avoid that.",
            remedy,
        )
    return [tuple(classes[fold::folds]) for fold in range(folds)]


def summary(reports: Sequence[Mapping[str, Any]], classes: Sequence[str]) -> dict[str, Any]:
    """Means and standard deviations over folds, and each class's scores in the fold that hid it."""
    hidden = {name: row for r in reports for name, row in r["per_class"].items() if row["unseen"]}
    curves = np.array([[list(point.values()) for point in report["curve"]] for report in reports])
    return {
        **{key: fmean(report[key] for report in reports) for key in _AVERAGED},
        "spread": {key: stdev(report[key] for report in reports) for key in _AVERAGED},
        "per_class": {name: hidden[name] for name in classes if name in hidden},
        "curve": [
            dict(zip(reports[0]["curve"][0], row, strict=True)) for row in curves.mean(axis=0).tolist()
        ],
        "folds": [{key: report[key] for key in ("unseen", *_AVERAGED)} for report in reports],
    }
