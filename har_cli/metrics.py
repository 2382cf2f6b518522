"""Classification scores, all derived from one confusion matrix."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

Scores = Mapping[str, Any]  # what `evaluate` gives
_BINS = 15
_CONFIDENCE_BANDS = (0.0, 0.5, 0.7, 0.9, 0.99)  # where each begins


def confusion(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Counts [true class, predicted class]."""
    cells = truth.astype(np.int64) * classes + predicted
    return np.bincount(cells, minlength=classes * classes).reshape(classes, classes)


def per_class(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Precision, recall and F1; 0 where undefined."""
    hits, true, said = np.diag(matrix), matrix.sum(axis=1), matrix.sum(axis=0)
    return hits / np.maximum(said, 1), hits / np.maximum(true, 1), 2 * hits / np.maximum(true + said, 1)


def summary(matrix: np.ndarray) -> dict[str, float]:
    """Macro averages cover the classes that occur. A class that was only predicted has no recall to count."""
    precision, recall, f1 = per_class(matrix)
    true = matrix.sum(axis=1)
    present = true > 0
    accuracy = float(np.trace(matrix) / true.sum())
    return {
        "accuracy": accuracy,
        "macro_precision": float(precision[present].mean()),
        "macro_recall": float(recall[present].mean()),
        "macro_f1": float(f1[present].mean()),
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
        theirs = subject == index
        scores = summary(confusion(truth[theirs], predicted[theirs], len(classes)))
        per_subject[subjects[index]] = {
            "accuracy": scores["accuracy"],
            "macro_f1": scores["macro_f1"],
            "windows": int(theirs.sum()),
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


def calibration_error(right: np.ndarray, confidence: np.ndarray) -> float:
    """The expected calibration error: the mean gap between confidence and accuracy, in 15 equal bins."""
    bins = np.minimum(confidence * _BINS, _BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def _is_unknown(labels: np.ndarray, label_names: Sequence[str]) -> np.ndarray:
    return labels == max((label for label, name in enumerate(label_names) if name == "unknown"), default=-1)


def of_answers(
    truth: np.ndarray, labels: np.ndarray, confidence: np.ndarray | None, label_names: Sequence[str]
) -> dict[str, float]:
    """The scores of the decision part. On labelled windows, `unknown` is a wrong answer."""
    scores = {"unknown_share": float(np.mean(_is_unknown(labels, label_names)))}
    if confidence is not None:
        scores["calibration_error"] = calibration_error(labels == truth, confidence)
    return scores


def reliability(right: np.ndarray, confidence: np.ndarray) -> list[dict[str, Any]]:
    """For each band of confidence that has answers: their mean confidence, and the share that are right."""
    bands = np.digitize(confidence, _CONFIDENCE_BANDS) - 1
    return [
        {
            "from": _CONFIDENCE_BANDS[band],
            "to": (*_CONFIDENCE_BANDS, 1.0)[band + 1],
            "windows": int(np.sum(bands == band)),
            "confidence": float(confidence[bands == band].mean()),
            "accuracy": float(right[bands == band].mean()),
        }
        for band in np.unique(bands)
    ]


class Answered(NamedTuple):
    """Labelled windows without their samples, and a model's answers to them."""

    truth: np.ndarray
    subject: np.ndarray
    scores: np.ndarray  # [window, class]
    labels: np.ndarray  # after the decision part, so they may be `unknown`
    confidence: np.ndarray | None  # a model of release 0.1 gives none
    background: np.ndarray  # the labels that it gave to windows of everyday motion, if there are any


def evaluate_answers(
    answered: Answered, classes: Sequence[str], label_names: Sequence[str], subjects: Sequence[str]
) -> dict[str, Any]:
    """The scores of `evaluate` and `of_answers`, and where the model answers `unknown`."""
    truth, subject, class_scores, labels, confidence, background = answered
    scores = evaluate(truth, class_scores.argmax(axis=1), classes, subject, subjects)
    scores |= of_answers(truth, labels, confidence, label_names)
    unknown = _is_unknown(labels, label_names)
    for key, owners, names in (("per_class", truth, classes), ("per_subject", subject, subjects)):
        for owner in np.unique(owners):
            scores[key][names[owner]]["unknown_share"] = float(unknown[owners == owner].mean())
    if confidence is not None:
        scores["reliability"] = reliability((labels == truth)[~unknown], confidence[~unknown])
    if len(background):
        scores["background_answers"] = dict(Counter(label_names[label] for label in background).most_common())
    return scores


def _moved(held_out: Scores, before: Scores, after: Scores) -> dict[str, Any]:
    moved = dict(held_out)
    for key in held_out:
        if not all(isinstance(scores.get(key), float) for scores in (held_out, before, after)):
            continue
        change = after[key] - before[key]
        if key == "unknown_share":  # which is chosen, so it follows a change either way
            moved[key] = float(np.clip(held_out[key] + change, 0, 1)) if after[key] else 0.0
        elif key == "false_per_hour":
            moved[key] = held_out[key] + max(change, 0)
        elif key.endswith(("accuracy", "precision", "recall", "f1")):
            moved[key] = max(held_out[key] + min(change, 0), 0.0)
    if interval := held_out.get("false_per_hour_interval"):
        rise = moved["false_per_hour"] - held_out["false_per_hour"]
        moved["false_per_hour_interval"] = [end + rise for end in interval]
    for table in held_out.keys() & before.keys() & {"per_subject", "per_class"}:
        moved[table] = {
            name: _moved(scores, before[table].get(name, {}), after[table].get(name, {}))
            for name, scores in held_out[table].items()
        }
    return moved


def after_loss(held_out: Scores, before: Scores, after: Scores) -> dict[str, Any]:
    """The folds' scores, less what a change to the model cost on the windows that it was trained on.

    A model that saw everyone has nobody left to test its integer program on. A gain is not counted.
    """
    scores = _moved(held_out, before, after)
    if "events" in held_out:
        scores["events"] = _moved(held_out["events"], before["events"], after["events"])
    return scores
