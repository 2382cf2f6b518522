"""Cross-validation over classes: each is unseen in one fold."""

from collections.abc import Mapping, Sequence
from statistics import fmean, stdev
from typing import Any

import numpy as np

from har_cli.errors import HarError
from har_cli.feedback import log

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
    if not 2 <= folds <= len(classes):
        raise HarError(f"--folds {folds} cannot divide {len(classes)} classes. Give 2 to {len(classes)}.")
    if folds > len(classes) // 2:
        log.warning(
            "A fold with one unseen class has no other to confuse it with, so its pure zero-shot accuracy "
            "is always 100%%. Give --folds %d or fewer to avoid that.",
            max(2, len(classes) // 2),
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
