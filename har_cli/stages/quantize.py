"""`har quantize`: a float model to the integer program, with both one's scores side by side."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from har_cli import artifacts, models
from har_cli.artifacts import Artifact, Draft
from har_cli.data.windows import Windows
from har_cli.errors import HarError
from har_cli.feedback import log
from har_cli.program import Program
from har_cli.program.scales import input_units
from har_cli.program.stream import GravityFilter
from har_cli.program.tasks import Task, TaskSet
from har_cli.recipe import Recipe, channel_indices
from har_cli.stages.train import job_for, score_splits

EPOCHS = 10
MAX_SMOOTHING = 64
MAX_WINDOW = 32768  # beyond it a channel's sum would not fit 32 bits
_NOTABLE_LOSS = 0.02
_NOTABLE_CLIPPING = 0.01
_SPLITS, _HEADLINES = ("val", "test"), ("accuracy", "macro_f1", "weighted_f1")


@dataclass(frozen=True)
class Quantized:
    """With several tasks the scores are means over those whose windows were at hand, or None."""

    artifact: Artifact
    program: Program | TaskSet
    val: dict[str, Any]
    test: dict[str, Any]
    float_scores: dict[str, dict[str, Any]]  # of the model as it was given, by split


@dataclass(frozen=True)
class _Options:
    prune: float
    qat: bool
    input_scale: Mapping[str, float]
    smooth: int
    epochs: int


def lower(
    model: models.Model, train: Windows, input_scale: Mapping[str, float] | None = None, smooth: int = 1
) -> Program:
    """The model's program, calibrated on training windows."""
    return _lower(model, train.x, input_scale or {}, smooth)


def _lower(model: models.Model, x: np.ndarray, input_scale: Mapping[str, float], smooth: int) -> Program:
    recipe = model.recipe
    if recipe.window > MAX_WINDOW:
        raise HarError(
            f"A device window holds at most {MAX_WINDOW:,} samples. Preprocess with a shorter --window."
        )
    units = input_units(recipe, x, input_scale)
    gravity = None
    if recipe.gravity_hz and any(channel.part for channel in recipe.channels):
        gravity = GravityFilter.of(recipe.gravity_hz, recipe.rate_hz)
    by_channel = Program(recipe, model.classes, units, ()).channel_units
    reach = 32768 * by_channel.scale
    clipped = ((x < by_channel.zero - reach) | (x > by_channel.zero + reach)).mean(axis=(0, 1))
    for index in np.flatnonzero(clipped > _NOTABLE_CLIPPING):
        channel = recipe.channels[index]
        log.warning(
            "%.0f%% of %s lies beyond the sensor's ±%.4g %s, and saturates. See --input-scale.",
            *(100 * clipped[index], channel.name, reach[index], channel.unit),
        )
    return Program(recipe, model.classes, units, tuple(model.lower(by_channel, x)), gravity, smooth)


def _scales_by_task(tasks: Sequence[Artifact], given: Mapping[str, float]) -> list[Mapping[str, float]]:
    """Among several tasks, a scale goes to each that has such a channel."""
    if len(tasks) == 1:
        return [given]
    shares: list[Mapping[str, float]] = []
    for task in tasks:
        own, sensor = {}, Recipe.model_validate(task.info["recipe"]).sensor_channels
        for name, scale in given.items():
            with suppress(HarError):
                channel_indices(sensor, [name])
                own[name] = scale
        shares.append(own)
    if unused := [name for name in given if not any(name in own for own in shares)]:
        raise HarError(f"--input-scale: no task has a channel {unused[0]!r}. `har show --json` lists them.")
    return shares


def _lower_task(
    task: Artifact, recorded: Artifact | None, options: _Options, seed: int
) -> tuple[Program, dict[str, Any]]:
    """The program and its metrics. Only a task of an incremental model can do without its windows."""
    model, tuned = models.load(task), options.prune or options.qat
    if "task" in task.info and tuned:
        raise HarError(
            "--prune and --qat would change what an incremental model has learned. Leave them out."
        )
    if recorded:
        windows = model.usable(Windows.load(recorded).select(model.recipe.names))
        job = job_for(windows, seed)
    if tuned:
        model = model.fine_tuned(job, options.prune, options.qat, options.epochs)
    # A task keeps its channels' levels, so its program is the same whether or not its windows are at hand.
    x = task.array("levels") if "task" in task.info else job.train.x
    program = _lower(model, x, options.input_scale, options.smooth)

    before = {split: {key: task.manifest.metrics[split][key] for key in _HEADLINES} for split in _SPLITS}
    if recorded:
        scores = score_splits(windows, lambda x: program.run(program.counts(x)))
        loss = before["val"]["accuracy"] - scores["val"]["accuracy"]
        if loss > _NOTABLE_LOSS:
            remedy = "Check --input-scale" + ("" if "task" in task.info else ", or try --qat")
            remedy = "Prune less, or raise --epochs" if options.prune else remedy
            whose = f" of {task.info['task']}" if "task" in task.info else ""
            log.warning("Validation accuracy%s fell by %.1f points. %s.", whose, 100 * loss, remedy)
    else:
        log.info(
            "The windows of %s are not at hand (--data), so it is lowered but not scored.", task.info["task"]
        )
        scores = {split: dict.fromkeys(_HEADLINES) for split in _SPLITS}
    return program, {**scores, "multiply_accumulates": program.multiply_accumulates, "float": before}


def _info(task: Artifact, program: Program) -> dict[str, Any]:
    kept = ("family", "recipe", "classes", "signal", "split_by", "head", "task", "first_label")
    return {key: task.info[key] for key in kept if key in task.info} | {"program_hash": program.hash}


def _save_tasks(
    draft: Draft, tasks: Sequence[Artifact], lowered: Sequence[tuple[Program, dict[str, Any]]]
) -> TaskSet:
    pairs = list(zip(tasks, lowered, strict=True))
    whole = TaskSet(tuple(Task(t.info["task"], t.info["first_label"], program) for t, (program, _) in pairs))
    whole.save(draft)
    for task, (program, metrics) in pairs:
        draft.info["tasks"][task.info["task"]].update(_info(task, program))
        draft.metrics["tasks"][task.info["task"]].update(metrics)

    def means(parts: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        return {
            s: {key: fmean(p[s][key] for p in parts) if parts else None for key in _HEADLINES}
            for s in _SPLITS
        }

    scored = [metrics for _, metrics in lowered if metrics["test"]["accuracy"] is not None]
    draft.info["program_hash"] = whole.hash
    draft.metrics.update(means(scored), float=means([metrics["float"] for metrics in scored]))
    return whole


def quantize(
    source: Path | None = None,
    *,
    tasks: Sequence[str] | None = None,
    prune: float = 0.0,
    qat: bool = False,
    epochs: int | None = None,
    input_scale: Mapping[str, float] | None = None,
    smooth: int = 1,
    data: Path | None = None,
    seed: int = 0,
    out: Path | None = None,
    force: bool = False,
) -> Quantized:
    """`prune` and `qat` each fine-tune for `epochs`. `input_scale`: units a count, by channel or sensor.

    `tasks` chooses among an incremental model's. One alone gives an ordinary program.
    """
    if not 0 <= prune < 1:
        raise HarError(f"--prune {prune:g} is not a fraction from 0 to below 1. For a quarter, give 0.25.")
    if epochs is not None and not (prune or qat):
        raise HarError("--epochs is for the fine-tuning of --prune and --qat. Give one, or leave it out.")
    if not 1 <= smooth <= MAX_SMOOTHING:
        raise HarError(f"--smooth {smooth} is out of range. Give 1 to {MAX_SMOOTHING} windows.")
    parent = artifacts.find(source, "model")
    artifacts.check_destination("program", out, force)
    chosen, options = (
        artifacts.tasks_of(parent, tasks),
        _Options(prune, qat, input_scale or {}, smooth, epochs or EPOCHS),
    )
    found = artifacts.windows_of(chosen, data)
    scales = _scales_by_task(chosen, options.input_scale)
    lowered = [
        _lower_task(task, recorded, replace(options, input_scale=own), seed)
        for task, recorded, own in zip(chosen, found, scales, strict=True)
    ]

    several = len(chosen) > 1
    roles = [artifacts.windows_role(task.info["task"]) if several else "windows" for task in chosen]
    program: Program | TaskSet = lowered[0][0]
    with artifacts.create(
        "program",
        out,
        force=force,
        options={key: value for key, value in asdict(options).items() if key != "epochs" or prune or qat},
        seed=seed if prune or qat else None,
        parents=[parent],
        inherit_from=parent if several else chosen[0],
        roles={role: recorded for role, recorded in zip(roles, found, strict=True) if recorded},
    ) as draft:
        if several:
            program = _save_tasks(draft, chosen, lowered)
        else:
            program.save(draft)
            draft.info.update(_info(chosen[0], lowered[0][0]))
            draft.metrics.update(lowered[0][1])
    return Quantized(draft.artifact, program, *(draft.metrics[key] for key in ("val", "test", "float")))
