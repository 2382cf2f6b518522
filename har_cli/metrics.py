"""Classification scores, all derived from one confusion matrix."""

from collections.abc import Sequence
from typing import Any

import numpy as np


def confusion(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Counts [true class, predicted class]."""
    cells = truth.astype(np.int64) * classes + predicted
    return np.bincount(cells, minlength=classes * classes).reshape(classes, classes)


def per_class(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Precision, recall and F1; 0 where undefined."""
    hits, true, said = np.diag(matrix), matrix.sum(axis=1), matrix.sum(axis=0)
    return hits / np.maximum(said, 1), hits / np.maximum(true, 1), 2 * hits / np.maximum(true + said, 1)


def summary(matrix: np.ndarray) -> dict[str, float]:
    """Macro averages cover the classes that occur or were predicted, as scikit-learn's do."""
    precision, recall, f1 = per_class(matrix)
    true = matrix.sum(axis=1)
    involved = true + matrix.sum(axis=0) > 0
    accuracy = float(np.trace(matrix) / true.sum())
    return {
        "accuracy": accuracy,
        "macro_precision": float(precision[involved].mean()),
        "macro_recall": float(recall[involved].mean()),
        "macro_f1": float(f1[involved].mean()),
        # With one label a window, every error is one false positive and one false negative.
        "micro_precision": accuracy,
        "micro_recall": accuracy,
        "micro_f1": accuracy,
        "weighted_f1": float(f1 @ true / true.sum()),
    }


def evaluate(
    truth: np.ndarray,
    predicted: np.ndarray,
    classes: Sequence[str],
    subject: np.ndarray,
    subjects: Sequence[str],
) -> dict[str, Any]:
    """Every score of one split, as JSON values."""
    matrix = confusion(truth, predicted, len(classes))
    per_subject = {}
    for index in np.unique(subject):
        own = subject == index
        scores = summary(confusion(truth[own], predicted[own], len(classes)))
        per_subject[subjects[index]] = {
            "accuracy": scores["accuracy"],
            "macro_f1": scores["macro_f1"],
            "windows": int(own.sum()),
        }
    return {
        **summary(matrix),
        "windows": len(truth),
        "per_class": {
            name: {"precision": float(p), "recall": float(r), "f1": float(f), "windows": int(n)}
            for name, p, r, f, n in zip(classes, *per_class(matrix), matrix.sum(axis=1), strict=True)
        },
        "per_subject": per_subject,
        "confusion": matrix.tolist(),
    }
