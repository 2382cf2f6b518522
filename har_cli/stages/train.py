"""`har train`: windows to a float model, with its scores on validation and test people."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np

from har_cli import artifacts, metrics, models
from har_cli.artifacts import Artifact
from har_cli.data.signal import plausibility, wearing
from har_cli.data.windows import Windows
from har_cli.data.windows.turning import for_any_mounting
from har_cli.errors import HarError
from har_cli.events.detect import Detector
from har_cli.events.scoring import Trial
from har_cli.models.folds import Folds, cross_validate
from har_cli.models.options import Family, OfAnyFamily, OfHead, Preset
from har_cli.models.testing import answered
from har_cli.models.trainer import FalsePerHour
from har_cli.models.tsetlin.booleanizer import Booleanizer
from har_cli.options import Channels, Data, Force, Option, Out, Seed, Threads, checked, last_written
from har_cli.program import TaskProgram


@dataclass(frozen=True)
class Trained:
    artifact: Artifact
    model: models.Model
    val: dict[str, Any]
    test: dict[str, Any]
    fit_seconds: float
    details: dict[str, Any]
    folds: dict[str, Any] | None = None  # with these, `val` and `test` are of all folds together


@dataclass(frozen=True)
class Source:
    """What a training starts from: windows, or bits and the windows that they were made from."""

    parents: list[Artifact]  # the windows last
    model: str
    booleanizer: Booleanizer | None

    @classmethod
    def find(cls, path: Path | None, model: str | None, data: Path | None) -> "Source":
        kinds = ("windows", "bits") if model in (None, "tsetlin") else ("windows",)
        found = artifacts.find(path, *kinds)
        if found.kind == "windows":
            return cls([found], model or "kan", None)
        return cls([found, found.parent("windows", data)], "tsetlin", Booleanizer.load(found))


def job_for(windows: Windows, seed: int, threads: int | None = None) -> models.Job:
    job = models.Job(windows.part("train"), windows.part("val"), seed, threads)
    if len(np.unique(job.train.y)) < 2:
        raise HarError(
            "The training windows hold fewer than two classes. Preprocess recordings of two or more."
        )
    if not job.val or not windows.part("test"):
        raise HarError("The validation or test split has no windows. Preprocess more recordings.")
    return job


def score_splits(
    windows: Windows, runner: models.Model | TaskProgram, val_trial: Trial | None = None
) -> dict[str, dict[str, Any]]:
    """Its metrics on the validation and test splits. Accuracy is that of the choice among its classes."""
    result = {}
    for split, trial in (("val", val_trial), ("test", None)):
        part = windows.part(split)
        answers = answered(runner, part)
        result[split] = metrics.evaluate_answers(answers, part.classes, runner.label_names, part.subjects)
        if Detector.of(runner):
            result[split]["events"] = (trial or Trial(runner, part)).outcome().scores
    return result


def score_everyone(windows: Windows, runner: models.Model | TaskProgram) -> dict[str, Any]:
    """For a model that was trained on every window. Its scores serve only to compare two forms of it."""
    answers = answered(runner, replace(windows, background=None))
    scores = metrics.evaluate_answers(answers, runner.classes, runner.label_names, windows.subjects)
    if Detector.of(runner):  # a whole background could take minutes
        sampled = replace(windows, background=windows.part("test").background)
        scores["events"] = Trial(runner, sampled).outcome().scores
    return scores


@checked
def train(
    source: Annotated[Path | None, last_written("WINDOWS|BITS")] = None,
    *,
    model: Family = None,
    options: OfAnyFamily = None,
    head: OfHead = None,
    folds: Folds = None,
    false_per_hour: FalsePerHour = None,
    mounting: Annotated[
        Literal["fixed", "any"],
        Option(
            "With any, the model ignores how the sensor is turned or mirrored. It is then less accurate, "
            "and cannot see posture or tell left from right. It needs acceleration with gravity in it, and "
            "all three axes of each sensor."
        ),
    ] = "fixed",
    preset: Preset = None,
    channels: Channels = None,
    data: Data = None,
    seed: Seed = 0,
    threads: Threads = None,
    out: Out = None,
    force: Force = False,
) -> Trained:
    """Fit the family `model`. `options` are its own, named as on the command line: `{"epochs": 10}`.

    The default family is `kan` for windows and `tsetlin` for bits. `head` holds options such as
    `{"unseen": ["jog"]}` or `{"unknown": 0.05}`. With `folds`, the scores come from cross-validation,
    and the model is then fitted on everyone.
    """
    found = Source.find(source, model, data)
    if found.booleanizer:
        if channels:
            raise HarError(
                f"The channels of {found.parents[0].path} are already chosen. Give --channels to `har "
                "booleanize` instead."
            )
        if mounting == "any":
            raise HarError(
                "--mounting any needs windows, not bits. Name the windows, and give --model tsetlin."
            )
        channels = found.booleanizer.recipe.names
        options = {**(options or {}), **found.booleanizer.options.model_dump()}
    trainer = models.Trainer.of(found.model, options, head, preset, false_per_hour)
    reads = [parent.path for parent in found.parents] + trainer.head.files
    artifacts.check_destination("model", out, force, reads=reads)
    windows = trainer.select(Windows.load(found.parents[-1]), channels)
    if mounting == "any":
        windows = for_any_mounting(windows)

    if folds:
        # Each fold fits thresholds of its own: those of the bits were fitted on some of its test people.
        validated = cross_validate(trainer, windows, folds, seed, threads)
        windows = replace(windows, split=np.zeros_like(windows.split))  # its background is all used, too
        job = models.Job(windows, None, seed, threads, found.booleanizer)
        fit = trainer.fit_on_everyone(job, validated.details)
        scores, seconds, fold_fields = (
            validated.metrics,
            validated.seconds + fit.seconds,
            validated.task_fields,
        )
    else:
        fit = trainer.fit(replace(job_for(windows, seed, threads), booleanizer=found.booleanizer))
        scores, seconds, fold_fields = (
            score_splits(fit.model.usable(windows), fit.model, fit.val_trial),
            fit.seconds,
            {},
        )

    recorded = trainer.recorded | {"channels": windows.recipe.names, "mounting": mounting}
    if folds:
        recorded["folds"] = folds
    with artifacts.create(
        "model", out, force=force, options=recorded, seed=seed, parents=found.parents
    ) as draft:
        x = fit.model.usable(windows).part("train").x
        signal, motions = (
            plausibility.describe(x, windows.recipe),
            wearing.describe(x, windows.recipe.channels),
        )
        fit.model.store(
            draft, signal=signal, motions=motions, **windows.score_caveats(bool(folds)), **fold_fields
        )
        draft.metrics.update(scores, parameters=fit.model.parameters, **fit.details)
        draft.run["fit_seconds"] = seconds
        if folds:
            draft.save_array("fold_scores", validated.scores)
    return Trained(
        draft.artifact, fit.model, scores["val"], scores["test"], seconds, fit.details, scores.get("folds")
    )
