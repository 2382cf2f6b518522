"""`har enroll`: fitting a model or a program to its wearer, or adding a class, without retraining."""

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
from har_cli.artifacts.kinds import ModelTask, ProgramInfo, ProgramTask
from har_cli.data.conform import read_for
from har_cli.data.settings import ModelReading
from har_cli.data.windows import Windows
from har_cli.errors import HarError
from har_cli.feedback import log
from har_cli.models.decision.fitting import decided_like
from har_cli.models.decision.lessons import Takes, Tally, taught_model, taught_program
from har_cli.models.options import head
from har_cli.names import class_named
from har_cli.options import Data, Force, Option, Out, Spread, checked, last_written
from har_cli.program import TaskProgram
from har_cli.stages.train import job_for, score_everyone, score_splits
from har_cli.zeroshot.descriptions import Activity, Descriptions, read, shipped
from har_cli.zeroshot.text import TextEncoder

if TYPE_CHECKING:
    from har_cli.models.heads.cosine import CosineFitter
    from har_cli.models.neural import NeuralModel

_NOTABLE_LOSS, _LEAST_RECALL = 0.02, 0.8


@dataclass(frozen=True)
class Enrolled:
    artifact: Artifact
    model: models.Model | TaskProgram
    label: str | None  # as the model spells it
    val: dict[str, Any]
    test: dict[str, Any]
    before: dict[str, dict[str, Any]]  # the old model's scores, by split
    windows: Tally  # of the recordings

    @property
    def taken_for(self) -> dict[str, int]:
        """What the old model called the recordings' windows, commonest first."""
        return dict(self.windows.taken_for.most_common())


def _check(label: str | None, recorded: bool, described: bool, unknown: float | None) -> None:
    if recorded and described:
        raise HarError("Give a recording or a description, not both. A recording gives the better result.")
    if label is None and described:
        raise HarError("Name the new class with --label.")
    if label is not None and not label.strip():
        raise HarError("--label is empty. Name the class.")
    if label is not None and not (recorded or described):
        raise HarError(f'Give a recording of {label}, or say what it is with --describe "…".')
    if label is None and unknown is None and not recorded:
        raise HarError(
            "There is nothing to add. Give recordings, or --label with --describe, or a new rate such as "
            "--unknown 0.05."
        )


def _described(fitter: CosineFitter, label: str, text: str | None, path: Path | None) -> Descriptions:
    """The label's entry in the file, with `text` as its description."""
    vocabulary, activity = fitter.meanings.get("vocabulary", shipped().vocabulary), Activity()
    if path:
        given = read(path, vocabulary)
        if given.vocabulary.keys() != vocabulary.keys():
            raise HarError(
                f"{path} has another [vocabulary] than the model was trained with. Remove that table from "
                "the file."
            )
        if (key := given.find(label)) is None:
            raise HarError(f"{path} does not describe {label}. Add a table of that name.")
        activity = given.activities[key]
    if text is not None:
        if not text.strip():
            raise HarError("--describe is empty. Say in a sentence how the body moves.")
        activity = activity.model_copy(update={"description": text.strip()})
    return Descriptions(vocabulary=vocabulary, activities={label.strip(): activity})


def _warn_of_likeness(model: models.Model, label: str, x: np.ndarray | None, val: Mapping[str, Any]) -> None:
    """When the class takes others' validation windows, or others take its examples `x`."""
    number = model.classes.index(label)
    taken = np.array(val["confusion"])[:, number]
    said = None if x is None else model.scores(x).argmax(axis=1)
    if taken.sum() > _NOTABLE_LOSS * val["windows"]:
        other, cause = taken.argmax(), f"takes {taken.sum() / val['windows']:.1%} of the validation windows"
    elif said is not None and np.mean(said == number) < _LEAST_RECALL:
        other = np.bincount(said[said != number]).argmax()
        cause = f"is recognised in only {np.mean(said == number):.0%} of its own windows"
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


def _enroll_program(parent: Task[ProgramTask], takes: Takes, out: Path | None, force: bool) -> Enrolled:
    """Lessons change labels and no scores, so it keeps the program's figures."""
    program, tally = taught_program(TaskProgram.load(parent), takes)
    lessons = dict(tally.taught + Counter(parent.info.decision.lessons))
    options = {**parent.whole.manifest.options, "lessons": lessons}
    with artifacts.create(
        "program", out, force=force, options=options, parents=[parent.whole], inherit_from=parent.whole
    ) as draft:
        (part,) = draft.add_tasks({parent.name: parent})
        program.save(part)
        part.metrics.update(parent.metrics)
        draft.metrics.update({key: parent.metrics[key] for key in ("val", "test", "float")})
        decision = parent.info.decision.model_copy(update={"lessons": lessons})
        info = ProgramTask.like(parent.info, program_hash=program.hash, decision=decision)
        draft.info = ProgramInfo(family=parent.whole.info.family, program_hash=program.hash, tasks=[info])
    scores = {split: parent.metrics[split] for split in ("val", "test")}
    label = takes.label and next(iter(tally.taught))
    return Enrolled(draft.artifact, program, label, scores["val"], scores["test"], scores, tally)


def _from_words(
    fitter: CosineFitter, label: str, text: str | None, path: Path | None, text_model: Path | None
) -> tuple[CosineFitter, dict[str, Any]]:
    """With the described class; and the options to record."""
    from har_cli.models.enrolment import with_description

    given = _described(fitter, label, text, path)
    fitter, label = with_description(fitter, label, given, TextEncoder(text_model))
    return fitter, {"label": label, "describe": fitter.meanings["activities"][label]["description"]}


def _job(parent: Task[ModelTask], windows: Windows, unknown: float | None) -> models.Job:
    if not parent.info.folds:
        return job_for(windows, 0)
    if not unknown:
        return models.Job(windows, None)
    log.warning(
        "The model was trained on everyone, so `unknown` will reject more of a new person's motion than "
        "you asked for. Give --unknown to `har train --folds`, which measures it on new people."
    )
    return models.Job(windows, None, chosen={"confidence_temperature": parent.info.decision.temperature})


@checked
def enroll(
    source: Annotated[Path | None, last_written("MODEL|PROGRAM")] = None,
    recordings: Sequence[Path | str] = (),
    *,
    label: Annotated[
        str | None,
        Option(
            "The class of the recordings, which may be known or new. A label that is given again gains "
            "examples. Default: the recordings' own labels."
        ),
    ] = None,
    start: Annotated[float | None, Option("Use the recording from this time on.", "SECONDS")] = None,
    end: Annotated[float | None, Option("Use the recording up to this time.", "SECONDS")] = None,
    strictness: Annotated[
        float | None,
        Field(ge=0.5, le=3),
        Option(
            "How near a window must be to the examples of a model's new class. A lower value finds more of "
            "that class, and takes more windows from the others. Default: 1.5."
        ),
    ] = None,
    describe: Annotated[
        str | None,
        Option(
            "Add the class --label from this description of how the body moves, with no recording. The "
            "model must come from `har train --semantics` or --unseen.",
            "TEXT",
        ),
    ] = None,
    descriptions: head.Descriptions = None,
    text_model: head.TextModel = None,
    unknown: head.Unknown = None,
    task: Annotated[
        str | None,
        Option("The task to take from a model of `har incremental`. It is written as a model of its own."),
    ] = None,
    data: Data = None,
    out: Out = None,
    force: Force = False,
    **reading: Annotated[Any, Spread(ModelReading, exclude=("split_column",))],
) -> Enrolled:
    """Fit a model or a program to the wearer of `recordings`, or add a class from them or from words.

    `reading` are the fields of `har_cli.data.settings.ModelReading`.
    """
    paths, described = [Path(path) for path in recordings], describe is not None or descriptions is not None
    _check(label, bool(recordings), described, unknown)
    found = artifacts.find(None, "model") if source is None else artifacts.read(source, "model", "program")
    parent, label = artifacts.one_task(found, task), label and label.strip()
    artifacts.check_destination(found.kind, out, force, reads=[parent.path, *paths, descriptions, text_model])
    recipe, info = parent.info.recipe, parent.info
    is_new = label is not None and (described or not class_named(label, info.trained_classes))
    if found.kind == "program" and (described or unknown is not None or strictness is not None):
        raise HarError(
            "A program learns from recordings alone. For --describe, --unknown or --strictness, enrol its "
            "model, and then run `har quantize` again."
        )
    if strictness is not None and not (recordings and is_new):
        raise HarError(
            "--strictness applies only to a recording of a new class. Give such a recording, or leave the "
            "option out."
        )
    if found.kind == "model" and is_new and not info.network:
        raise HarError(
            f"The {found.info.family} model is not a network, so a class cannot be added to it. Run `har "
            "quantize`, and enrol the program instead."
        )
    how = ModelReading.parse(reading)
    signal = info.signal if how.check_units else None
    takes = Takes(
        [s for path in paths for s in read_for(path, recipe, how, signal, how.mapping)], label, start, end
    )
    if found.kind == "program":
        return _enroll_program(parent, takes, out, force)

    recorded = parent.parent("windows", data)
    model = old = models.load(parent)  # and with it PyTorch, which bad input should not wait for
    windows, tally = old.usable(Windows.load(recorded).select(recipe.names)), Tally()
    job = _job(parent, windows, unknown)
    options: dict[str, Any] = {"task": parent.name} if parent.name else {}
    if is_new and label:
        from har_cli.models import enrolment

        fitter = enrolment.fitter_of(network := cast("NeuralModel", old))
        if described:
            fitter, more = _from_words(fitter, label, describe, descriptions, text_model)
        else:
            x = enrolment.windows_to_enrol(takes, old)
            fitter, name = enrolment.with_examples(fitter, label, x, strictness)
            tally.taken_for.update(old.label_names[said] for said in old.answers(x).labels)
            more = {"label": name, "windows": len(x), "strictness": fitter.strictness[name]}
        model, options, label = enrolment.refitted(network, fitter, job), options | more, more["label"]
    if is_new or unknown is not None or not old.decider:
        model = decided_like(old, model.without_thresholds(), job, unknown)
    if unknown is not None:
        options["unknown"] = unknown
    if recordings and not is_new:
        model, tally = taught_model(model, takes)
        options["lessons"], label = model.decision.lessons, label and next(iter(tally.taught))

    scores = score_splits(model.usable(windows), model)
    before = {split: parent.metrics[split] for split in scores}
    if is_new and label:
        _warn_of_likeness(model, label, model.examples.get(label), scores["val"])
    with artifacts.create("model", out, force=force, options=options, parents=[parent, recorded]) as draft:
        kept = info.model_dump(include={"signal", "folds"}) | info.score_caveats
        draft.metrics.update(scores, parameters=model.parameters)
        if info.folds:
            before = score_splits(windows, old)
            kept |= _carry_folds(parent, draft, *(score_everyone(windows, each) for each in (old, model)))
        model.store(draft, **kept)
        draft.run["recordings"] = [str(path) for path in paths]
    return Enrolled(draft.artifact, model, label, scores["val"], scores["test"], before, tally)
