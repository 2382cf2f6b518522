"""Scores over seeds, and whether one model's differ from another's by more than chance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean, stdev
from typing import Any, Literal

from har_cli.errors import HarError

Metric = Literal["accuracy", "macro_f1", "event_f1"]
METRICS = {"accuracy": "Accuracy", "macro_f1": "Macro F1", "event_f1": "Event F1"}  # with their headings


def in_words(metric: str) -> str:
    return metric.replace("_f1", " F1")


def metric_for(asked: Metric | None, has_events: bool, has_dominant_class: bool) -> Metric:
    """The score that was asked for, or else one that a model cannot win by ignoring what is rare."""
    if asked == "event_f1" and not has_events:
        raise HarError("--metric event_f1 needs event models. Use windows from `har preprocess --events`.")
    if has_events:
        return asked or "event_f1"
    return asked or ("macro_f1" if has_dominant_class else "accuracy")


def figures_of(scores: Mapping[str, Any]) -> dict[str, float]:
    """The single figures that a split's scores have, those of its events among them."""
    events = scores.get("events") or {}
    figures = {key: scores.get(key) for key in ("accuracy", "macro_f1", "unknown_share")}
    figures |= {f"event_{key}": events.get(key) for key in ("f1", "recall", "precision")}
    figures["false_per_hour"] = events.get("false_per_hour")
    return {key: value for key, value in figures.items() if value is not None}


def over_seeds(scores: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Each figure's mean, its values, and their standard deviation, which one seed does not have."""
    result: dict[str, Any] = {}
    seeds = list(map(figures_of, scores))
    for key in seeds[0]:
        values = [seed[key] for seed in seeds if key in seed]
        spread = stdev(values) if len(values) > 1 else None
        result |= {key: fmean(values), f"{key}_std": spread, f"{key}_by_seed": values}
    return result


@dataclass(frozen=True)
class Paired:
    """A two-sided paired t-test. Differences that are all equal have no spread, and so no test."""

    pairs: int  # The number of people or seeds that both rows have.
    difference: float  # The mean difference from the first row.
    low: float | None = None  # The lower end of its 95% interval.
    high: float | None = None  # The upper end of that interval.
    p: float | None = None  # The p-value, with Holm's correction for the number of rows.


def paired(scores: Mapping[Any, float], reference: Mapping[Any, float]) -> Paired | None:
    """Over the keys that both have, if there are two or more."""
    from scipy.stats import ttest_1samp

    differences = [value - reference[key] for key, value in scores.items() if key in reference]
    if len(differences) < 2:
        return None
    if stdev(differences) < 1e-12:
        return Paired(len(differences), fmean(differences))
    test = ttest_1samp(differences, 0)
    low, high = test.confidence_interval()
    return Paired(len(differences), fmean(differences), float(low), float(high), float(test.pvalue))


def holm(tests: Sequence[Paired | None]) -> list[Paired | None]:
    """Among many rows one would pass by luck; this keeps the chance of any doing so at the stated level."""
    corrected, floor = list(tests), 0.0
    ranked = sorted((test.p, index, test) for index, test in enumerate(tests) if test and test.p is not None)
    for rank, (p, index, test) in enumerate(ranked):
        floor = max(floor, min(1.0, p * (len(ranked) - rank)))
        corrected[index] = replace(test, p=floor)
    return corrected
