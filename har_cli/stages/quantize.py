"""`har quantize`: a float model to the integer program, with the scores of both side by side."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from har_cli import artifacts, metrics, models
from har_cli.artifacts import Artifact, Task
from har_cli.artifacts.kinds import ModelTask, ProgramInfo, ProgramTask
from har_cli.artifacts.kinds.model import Decision
from har_cli.data.windows import Windows
from har_cli.data.windows.splits import TEST
from har_cli.errors import HarError
from har_cli.feedback import log
from har_cli.models.decision.fitting import decided_like
from har_cli.models.lowering import SPARES, lower
from har_cli.options import Data, Force, Option, Out, Seed, Tasks, checked, last_written
from har_cli.program import Program, TaskProgram
from har_cli.program.stillness import choose_tolerance, skipping_still
from har_cli.recipe import channel_indices
from har_cli.stages.train import job_for, score_everyone, score_splits

EPOCHS = 10
_NOTABLE_LOSS = 0.02
_SPLITS, _HEADLINES = ("val", "test"), ("accuracy", "macro_f1", "weighted_f1")
Scales = Mapping[str, float | str]


@dataclass(frozen=True)
class Quantized:
    """With several tasks the scores are means over those whose windows were at hand, or None."""

    artifact: Artifact[ProgramInfo]
    program: Program
    val: dict[str, Any]
    test: dict[str, Any]
    float_scores: dict[str, dict[str, Any]]  # of the model as it was given, by split


def _scales_by_task(tasks: Sequence[Task[ModelTask]], given: Scales) -> list[Scales]:
    """A scale goes to each task that has such a channel."""
    shares: list[dict[str, float | str]] = [{} for _ in tasks]
    for name, scale in given.items():
        for task, share in zip(tasks, shares, strict=True):
            with suppress(HarError):
                channel_indices(task.info.recipe.sensor_channels, [name])
                share[name] = scale
        if not any(name in share for share in shares):
            names = dict.fromkeys(
                c.sensor or c.name for task in tasks for c in task.info.recipe.sensor_channels
            )
            nobody = "no task has a" if tasks[0].name else "there is no"
            raise HarError(f"--input-scale: {nobody} channel {name!r}. Choose from: {', '.join(names)}.")
    return list(shares)


def _headlines(scores: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """The means of the main scores of each split, or None if there are no scores."""
    return {
        split: {key: fmean(each[split][key] for each in scores) if scores else None for key in _HEADLINES}
        for split in _SPLITS
    }


def _integer_scores(
    task: Task[ModelTask], model: models.Model, program: TaskProgram, windows: Windows
) -> dict[str, Any]:
    """`model` is the float model as it was given, before any fine-tuning."""
    if not task.info.folds:
        return score_splits(windows, program)
    # The model was trained on every window, so they can only show what rounding and pruning have lost.
    before, after = score_everyone(windows, model), score_everyone(windows, program)
    return {
        **{split: metrics.after_loss(task.metrics[split], before, after) for split in _SPLITS},
        "folds": task.metrics["folds"],
        "training_windows": {"float_accuracy": before["accuracy"], "integer_accuracy": after["accuracy"]},
    }


def _warn_of_loss(task: Task[ModelTask], accuracy: float, prune: float) -> None:
    loss = task.metrics["val"]["accuracy"] - accuracy
    remedy = "Prune less, or raise --epochs" if prune else "Check --input-scale, or try --qat"
    whose, remedy = (f" of {task.name}", "Check --input-scale") if task.name else ("", remedy)
    if loss > _NOTABLE_LOSS:
        log.warning("Validation accuracy%s fell by %.1f points. %s.", whose, 100 * loss, remedy)


def _fine_tuned(model: models.Model, job: models.Job, options: Mapping[str, Any]) -> models.Model:
    def fit(job: models.Job) -> models.Fit:
        job = replace(job, strange=bool(model.decision.unknown and options["prune"]))
        tuned = model.fine_tuned(job, options["prune"], options["qat"], options["epochs"])
        return models.Fit(decided_like(model, tuned, job), 0)

    if model.decision.lessons:
        raise HarError(
            "--prune and --qat would lose what the model has learned of its wearer. Quantize the model from "
            "before `har enroll`, and then enrol the program."
        )
    if not model.events:
        return fit(job).model
    from har_cli.models.events.fitting import fit_events

    job = replace(job, chosen={"event_threshold": model.events.threshold})
    return fit_events(fit, job, model.events.false_per_hour, pace=0, renews=True).model


def _lower_task(
    task: Task[ModelTask], recorded: Artifact | None, scales: Scales, options: Mapping[str, Any], seed: int
) -> tuple[TaskProgram, dict[str, Any], Decision]:
    """The task's operators and metrics. Only a task of an incremental model can do without its windows."""
    model = tuned = models.load(task)
    if recorded:
        windows = model.usable(Windows.load(recorded).select(model.recipe.names))
        job = models.Job(windows, None, seed) if task.info.folds else job_for(windows, seed)
    if "epochs" in options:
        tuned = _fine_tuned(model, job, options)
    # An incremental task keeps its channels' levels, so its program is the same with or without its windows.
    calibration = task.array("levels") if task.name else job.train
    program = lower(tuned, calibration, scales, options["smooth"], options["spares"])

    if options["skip_still"]:
        if not recorded:
            raise HarError(f"--skip-still needs the windows of {task.name}. Give them with --data.")
        seen = windows.take(np.flatnonzero(windows.split != TEST))
        program = skipping_still(program, choose_tolerance(program, program.counts(seen.x), seen.y))

    if recorded:
        scores = _integer_scores(task, model, program, windows)
        _warn_of_loss(task, scores["val"]["accuracy"], options["prune"])
    else:
        log.info(
            "The windows of %s were not found, so it is converted but not scored. If they have moved, give "
            "--data.",
            task.name,
        )
        scores = _headlines([])
    scores |= {"multiply_accumulates": program.multiply_accumulates, "float": _headlines([task.metrics])}
    return replace(program, name=task.name, first_label=task.info.first_label), scores, tuned.decision


@checked
def quantize(
    source: Annotated[Path | None, last_written("MODEL")] = None,
    *,
    tasks: Tasks = None,
    prune: Annotated[
        float,
        Option("Remove this share of each layer's neurons, and then fine-tune the network.", "FRACTION"),
    ] = 0.0,
    qat: Annotated[
        bool,
        Option(
            "Fine-tune the network with the program's integer rounding. Try this only if the integer scores "
            "are lower than the float ones."
        ),
    ] = False,
    epochs: Annotated[
        int | None,
        Field(ge=1),
        Option(f"The number of epochs of fine-tuning, for --prune and for --qat. Default: {EPOCHS}."),
    ] = None,
    input_scale: Annotated[
        Scales | None,
        Option(
            "What one count of your sensor is worth, so that firmware can pass its registers as they are. "
            "For example: acc=0.061mg,gyro=70mdps or acc=4/32768g. A bare number is in g, rad/s or µT. "
            "Default: ranges of ±8 g, ±2000°/s and ±1600 µT; for events, the range at which the background "
            "clips; for an unknown unit, at least four times the largest training value."
        ),
    ] = None,
    smooth: Annotated[
        int | None,
        Field(ge=1, le=64),
        Option(
            "Choose a stream's label from the summed scores of its last N windows. With 1, the label "
            "follows each window. Default: a running mean of the probabilities, which one window alone "
            "cannot change."
        ),
    ] = None,
    spares: Annotated[
        int,
        Field(ge=0, le=32),
        Option("The number of spare slots for new classes that can be taught on the chip."),
    ] = SPARES,
    skip_still: Annotated[
        bool,
        Option(
            "Let a stream repeat its last scores while the wearer is still, to save power. The training and "
            "validation windows decide what counts as still. A stream then needs RAM for a whole window."
        ),
    ] = False,
    data: Data = None,
    seed: Seed = 0,
    out: Out = None,
    force: Force = False,
) -> Quantized:
    """Lower each task of a model to integer operators, and score them on its validation and test windows."""
    if not 0 <= prune < 1:
        raise HarError(f"--prune {prune:g} is not a fraction from 0 to below 1. For a quarter, give 0.25.")
    if epochs is not None and not (prune or qat):
        raise HarError(
            "--epochs is for the fine-tuning of --prune and --qat. Add one of those, or leave --epochs out."
        )
    parent = artifacts.find(source, "model")
    artifacts.check_destination("program", out, force)
    chosen = artifacts.tasks_of(parent, tasks)
    options = {"prune": prune, "qat": qat, "input_scale": dict(input_scale or {}), "smooth": smooth}
    options |= {"spares": spares, "skip_still": skip_still}
    if prune or qat:
        if chosen[0].name:
            raise HarError(
                "--prune and --qat would change what an incremental model has learned. Leave them out."
            )
        options["epochs"] = epochs or EPOCHS
    found, scales = artifacts.windows_of(chosen, data), _scales_by_task(chosen, input_scale or {})
    lowered = [_lower_task(*each, options, seed) for each in zip(chosen, found, scales, strict=True)]
    program = Program(tuple(operators for operators, *_ in lowered))

    used_seed = seed if prune or qat else None
    with artifacts.create(
        "program", out, force=force, options=options, seed=used_seed, parents=[parent], inherit_from=parent
    ) as draft:
        parts = draft.add_tasks(
            {task.name: windows or task for task, windows in zip(chosen, found, strict=True)}
        )
        infos = []
        for task, part, (operators, scores, decision) in zip(chosen, parts, lowered, strict=True):
            operators.save(part)
            part.metrics.update(scores, score_note=task.info.score_note)
            if task.info.events:
                part.metrics["events_note"] = task.info.events.note
            folds = {}
            if task.info.folds:
                folds = {f"fold_{key}": scores["test"][key] for key in ("accuracy", "macro_f1")}
            fields = {"classes": operators.classes, "decision": decision, "program_hash": operators.hash}
            infos.append(ProgramTask.like(task.info, **fields, **folds))
        draft.info = ProgramInfo(family=parent.info.family, program_hash=program.hash, tasks=infos)
        scored = [scores for _, scores, _ in lowered if scores["test"]["accuracy"] is not None]
        draft.metrics.update(_headlines(scored), float=_headlines([scores["float"] for scores in scored]))
    stored = draft.artifact.metrics
    return Quantized(draft.artifact, program, stored["val"], stored["test"], stored["float"])
