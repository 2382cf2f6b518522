"""`har train`: windows to a float model, with its scores on validation and test people."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from har_cli import artifacts, metrics, models
from har_cli.artifacts import Artifact
from har_cli.data.signal import plausibility
from har_cli.data.windows import Windows
from har_cli.errors import HarError
from har_cli.models.options import Family, OfAnyFamily, OfHead, Preset
from har_cli.models.tsetlin.booleanizer import Booleanizer
from har_cli.options import Channels, Data, Force, Out, Seed, Threads, checked, last_written


@dataclass(frozen=True)
class Trained:
    artifact: Artifact
    model: models.Model
    val: dict[str, Any]
    test: dict[str, Any]
    fit_seconds: float
    details: dict[str, Any]


@dataclass(frozen=True)
class Source:
    """What a training starts from: windows, or bits and the windows that they were made from."""

    parents: list[Artifact]  # the windows last
    model: str
    booleanizer: Booleanizer | None

    @classmethod
    def find(cls, path: Path | None, model: str | None, data: Path | None) -> "Source":
        found = artifacts.find(path, "windows", *["bits"] * (model in (None, "tsetlin")))
        if found.kind == "windows":
            return cls([found], model or "kan", None)
        return cls([found, found.parent("windows", data)], "tsetlin", Booleanizer.load(found))


def files_read(head: Mapping[str, Any] | None) -> list[Path]:
    """The user's files that a cosine head's options name."""
    return [Path(head[key]) for key in ("descriptions", "text_model") if head and head.get(key)]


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


@checked
def train(
    source: Annotated[Path | None, last_written("WINDOWS|BITS")] = None,
    *,
    model: Family = None,
    options: OfAnyFamily = None,
    head: OfHead = None,
    preset: Preset = None,
    channels: Channels = None,
    data: Data = None,
    seed: Seed = 0,
    threads: Threads = None,
    out: Out = None,
    force: Force = False,
) -> Trained:
    """Fit the family `model`. `options` are its own, named as on the command line: `{"epochs": 10}`.

    The default family is `kan` for windows and `tsetlin` for bits. `head` asks for a cosine head:
    `{"unseen": ["jog"]}` or `{"unknown": 0.05}`.
    """
    found = Source.find(source, model, data)
    artifacts.check_destination(
        "model", out, force, reads=[*(p.path for p in found.parents), *files_read(head)]
    )
    if found.booleanizer:
        if channels:
            raise HarError(f"{found.parents[0].path} has its channels. Give --channels to `har booleanize`.")
        channels = found.booleanizer.recipe.names
        options = {**(options or {}), **found.booleanizer.options.model_dump()}
    trainer = models.Trainer.of(found.model, options, head, preset)
    windows = trainer.select(Windows.load(found.parents[-1]), channels)
    fit = trainer.fit(replace(job_for(windows, seed, threads), booleanizer=found.booleanizer))
    recorded = trainer.recorded | {"channels": windows.recipe.names}
    windows = fit.model.usable(windows)
    scores = score_splits(windows, fit.model.scores)

    with artifacts.create(
        "model", out, force=force, options=recorded, seed=seed, parents=found.parents
    ) as draft:
        signal = plausibility.describe(windows.part("train").x, windows.recipe)
        fit.model.store(draft, signal=signal, split_by=windows.split_by)
        draft.metrics.update(scores, parameters=fit.model.parameters, **fit.details)
        draft.run["fit_seconds"] = fit.seconds
    return Trained(draft.artifact, fit.model, scores["val"], scores["test"], fit.seconds, fit.details)
