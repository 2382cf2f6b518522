"""`har enroll`: a model with one class more, or with the answer `unknown`, without retraining."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import numpy as np
from pydantic import Field

from har_cli import artifacts, metrics, models
from har_cli.artifacts import Artifact, Draft, Task
from har_cli.artifacts.kinds import ModelTask
from har_cli.data.conform import read_for
from har_cli.data.settings import ModelReading
from har_cli.data.windows import Windows
from har_cli.errors import HarError
from har_cli.feedback import log
from har_cli.models.options import head
from har_cli.options import Data, Force, Option, Out, Spread, checked, last_written
from har_cli.stages.train import job_for, score_splits
from har_cli.zeroshot.descriptions import Activity, Descriptions, read, shipped
from har_cli.zeroshot.text import TextEncoder

if TYPE_CHECKING:
    from har_cli.models.heads.cosine import CosineFitter
    from har_cli.models.neural import NeuralModel

_NOTABLE_LOSS, _LEAST_RECALL = 0.02, 0.8


@dataclass(frozen=True)
class Enrolled:
    artifact: Artifact
    model: NeuralModel
    label: str | None  # as the model spells it
    taken_for: dict[str, int]  # what the old model called the recordings' windows, commonest first
    val: dict[str, Any]
    test: dict[str, Any]
    before: dict[str, dict[str, Any]]  # the old model's scores, by split


def _check(label: str | None, recorded: bool, described: bool, unknown: float | None) -> None:
    if recorded and described:
        raise HarError("Give a recording or a description, not both. A recording says more.")
    if label is None and (recorded or described):
        raise HarError("Name the new class with --label.")
    if label is not None and not (recorded or described):
        raise HarError(f'Give a recording of {label}, or say what it is with --describe "…".')
    if label is None and unknown is None:
        raise HarError("Nothing to add. Give --label and a recording or --describe, or give --unknown 0.05.")


def _described(fitter: CosineFitter, label: str, text: str | None, path: Path | None) -> Descriptions:
    """The label's entry in the file, with `text` as its description."""
    vocabulary, activity = fitter.meanings.get("vocabulary", shipped().vocabulary), Activity()
    if path:
        given = read(path, vocabulary)
        if given.vocabulary.keys() != vocabulary.keys():
            raise HarError(f"{path} has another [vocabulary] than the model was trained with. Take it out.")
        if (key := given.find(label)) is None:
            raise HarError(f"{path} does not describe {label}. Add a table of that name.")
        activity = given.activities[key]
    if text is not None:
        if not text.strip():
            raise HarError("--describe is empty. Say in a sentence how the body moves.")
        activity = activity.model_copy(update={"description": text.strip()})
    return Descriptions(vocabulary=vocabulary, activities={label.strip(): activity})


def _warn_of_likeness(model: NeuralModel, label: str, x: np.ndarray | None, val: Mapping[str, Any]) -> None:
    """When the class takes others' validation windows, or others take its examples `x`."""
    number = model.classes.index(label)
    taken = np.array(val["confusion"])[:, number]
    said = None if x is None else model.scores(x).argmax(axis=1)
    if taken.sum() > _NOTABLE_LOSS * val["windows"]:
        other, cause = taken.argmax(), f"takes {taken.sum() / val['windows']:.1%} of the validation windows"
    elif said is not None and np.mean(said == number) < _LEAST_RECALL:
        other = np.bincount(said[said != number]).argmax()
        cause = f"keeps only {np.mean(said == number):.0%} of its own windows"
    else:
        return
    log.warning(
        "%s is much like %s, and %s. To tell them apart, train on both.", label, model.classes[other], cause
    )


def _carry_folds(parent: Task[ModelTask], draft: Draft, before: dict, after: dict) -> dict[str, float]:
    """A model trained on everyone keeps its folds' scores, less what enrolment cost on those windows."""
    for split in ("val", "test"):
        draft.metrics[split] = metrics.after_loss(parent.metrics[split], before, after)
    draft.metrics.update(folds=parent.metrics["folds"], score_note=parent.info.score_note)
    draft.save_array("fold_scores", parent.array("fold_scores"))
    return {f"fold_{key}": draft.metrics["test"][key] for key in ("accuracy", "macro_f1")}


def _on_everyone(model: NeuralModel, windows: Windows) -> dict[str, Any]:
    said = model.scores(windows.x).argmax(axis=1)
    return metrics.evaluate(windows.y, said, model.classes, windows.subject, windows.subjects)


@checked
def enroll(
    source: Annotated[Path | None, last_written("MODEL")] = None,
    recordings: Sequence[Path | str] = (),
    *,
    label: Annotated[str | None, Option("The new class.")] = None,
    start: Annotated[float | None, Option("Use the recording from here.", "SECONDS")] = None,
    end: Annotated[float | None, Option("Use it up to here.", "SECONDS")] = None,
    strictness: Annotated[
        float | None,
        Field(ge=0.5, le=3),
        Option("Lower finds more of the class, and takes more from others. Default: 1.5."),
    ] = None,
    describe: Annotated[str | None, Option("In place of a recording: how the body moves.", "TEXT")] = None,
    descriptions: head.Descriptions = None,
    text_model: head.TextModel = None,
    unknown: head.Unknown = None,
    task: Annotated[str | None, Option("The task of an incremental model. It becomes a model alone.")] = None,
    data: Data = None,
    out: Out = None,
    force: Force = False,
    **reading: Annotated[Any, Spread(ModelReading, exclude=("split_column",))],
) -> Enrolled:
    """Add the class `label` from `recordings`, between `start` and `end` seconds, or from words.

    `reading` are the fields of `har_cli.data.settings.ModelReading`.
    """
    paths = [Path(path) for path in recordings]
    _check(label, bool(recordings), describe is not None or descriptions is not None, unknown)
    if strictness is not None and not recordings:
        raise HarError("--strictness goes with a recording. Give one, or leave it out.")
    parent = artifacts.one_task(artifacts.find(source, "model"), task)
    artifacts.check_destination("model", out, force, reads=[parent.path, *paths, descriptions, text_model])
    if not parent.info.network:
        raise HarError(
            f"The {parent.whole.info.family} model has no latent to enrol a class in. Train a kan."
        )
    recorded, recipe = parent.parent("windows", data), parent.info.recipe
    how = ModelReading.parse(reading)
    signal = parent.info.signal if how.check_units else None
    stretches = [s for path in paths for s in read_for(path, recipe, how, signal, how.mapping)]

    old = cast("NeuralModel", models.load(parent))  # and with it PyTorch, which bad input should not wait for
    from har_cli.models import enrolment

    fitter, taken_for = enrolment.fitter_of(old), Counter[str]()
    options: dict[str, Any] = {"task": parent.name} if parent.name else {}
    if label is not None and recordings:
        x = enrolment.windows_to_enrol(stretches, old, label, start, end)
        fitter, label = enrolment.with_examples(fitter, label, x, strictness)
        taken_for.update(old.classes[said] for said in old.scores(x).argmax(axis=1))
        options |= {"label": label, "windows": len(x), "strictness": fitter.strictness[label]}
    elif label is not None:
        given = _described(fitter, label, describe, descriptions)
        fitter, label = enrolment.with_description(fitter, label, given, TextEncoder(text_model))
        options |= {"label": label, "describe": fitter.meanings["activities"][label]["description"]}
    if unknown is not None:
        fitter, options = fitter.deciding(unknown=unknown), options | {"unknown": unknown}

    windows = old.usable(Windows.load(recorded).select(recipe.names))
    job = job_for(windows, 0)
    if parent.info.folds and unknown is None:
        job = models.Job(windows, None)
    elif parent.info.folds:
        log.warning(
            "The model was trained on everyone, so `unknown` will reject more of a new person's motion than "
            "you asked for. Give --unknown to `har train --folds`, which measures it on new people."
        )
    model = enrolment.refitted(old, fitter, job)
    scores = score_splits(model.usable(windows), model.scores)
    before = {split: parent.metrics[split] for split in scores}
    if label is not None:
        _warn_of_likeness(model, label, fitter.examples.get(label), scores["val"])

    with artifacts.create("model", out, force=force, options=options, parents=[parent, recorded]) as draft:
        kept = parent.info.model_dump(include={"signal", "split_by", "folds"})
        draft.metrics.update(scores, parameters=model.parameters)
        if parent.info.folds:
            before = score_splits(windows, old.scores)
            kept |= _carry_folds(parent, draft, *(_on_everyone(each, windows) for each in (old, model)))
        model.store(draft, **kept)
        draft.run["recordings"] = [str(path) for path in paths]
    commonest = dict(taken_for.most_common())
    return Enrolled(draft.artifact, model, label, commonest, scores["val"], scores["test"], before)
