"""`har train`: windows to a float model, with its scores on validation and test people."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from har_cli import artifacts, metrics, models
from har_cli.artifacts import Artifact
from har_cli.data import plausibility
from har_cli.data.windows import Windows
from har_cli.errors import HarError


@dataclass(frozen=True)
class Trained:
    artifact: Artifact
    model: models.Model
    val: dict[str, Any]
    test: dict[str, Any]
    fit_seconds: float
    details: dict[str, Any]


def job_for(windows: Windows, seed: int, threads: int | None = None) -> models.Job:
    job = models.Job(windows.part("train"), windows.part("val"), seed, threads)
    if len(np.unique(job.train.y)) < 2:
        raise HarError(
            "The training windows hold fewer than two classes. Preprocess recordings of two or more."
        )
    if not len(job.val) or not len(windows.part("test")):
        raise HarError("The validation or test split has no windows. Preprocess more recordings.")
    return job


def score_splits(windows: Windows, scores: Callable[[np.ndarray], np.ndarray]) -> dict[str, dict[str, Any]]:
    """The metrics of `scores`, a function of windows, on the validation and test splits."""
    result = {}
    for split in ("val", "test"):
        part = windows.part(split)
        predicted = scores(part.x).argmax(axis=1)
        result[split] = metrics.evaluate(part.y, predicted, part.classes, part.subject, part.subjects)
    return result


def train(
    source: Path | None = None,
    *,
    model: str = "kan",
    options: Mapping[str, Any] | None = None,
    preset: str | None = None,
    channels: Sequence[str] | None = None,
    seed: int = 0,
    threads: int | None = None,
    out: Path | None = None,
    force: bool = False,
) -> Trained:
    """Fit the family `model`. `options` are its own, named as on the command line: `{"epochs": 10}`."""
    parent = artifacts.find(source, "windows")
    artifacts.check_destination("model", out, force)
    family = models.family(model)
    chosen = family.parse_options(options or {}, preset)
    windows = Windows.load(parent).select(channels)
    job = job_for(windows, seed, threads)

    fit = family.fit(job, chosen)
    scores = score_splits(windows, fit.model.scores)

    recorded = {"model": model, "channels": windows.recipe.names, **chosen.model_dump()}
    with artifacts.create("model", out, force=force, options=recorded, seed=seed, parents=[parent]) as draft:
        fit.model.store(draft)
        draft.info["signal"] = plausibility.describe(job.train.x, windows.recipe)
        draft.info["split_by"] = windows.split_by
        draft.metrics.update(scores, parameters=fit.model.parameters, **fit.details)
        draft.run["fit_seconds"] = fit.seconds
    return Trained(draft.artifact, fit.model, scores["val"], scores["test"], fit.seconds, fit.details)
