"""`har quantize`: a float model to the integer program, with both one's scores side by side."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from har_cli import artifacts, models
from har_cli.artifacts import Artifact
from har_cli.data.windows import Windows
from har_cli.errors import HarError
from har_cli.feedback import log
from har_cli.program import Program
from har_cli.program.scales import input_scales
from har_cli.program.stream import GravityFilter
from har_cli.stages.train import job_for, score_splits

MAX_SMOOTHING = 64
MAX_WINDOW = 32768  # beyond it a channel's sum would not fit 32 bits
_NOTABLE_LOSS = 0.02
_NOTABLE_CLIPPING = 0.01


@dataclass(frozen=True)
class Quantized:
    artifact: Artifact
    program: Program
    val: dict[str, Any]
    test: dict[str, Any]
    float_scores: dict[str, dict[str, Any]]  # of the model as it was given, by split


def lower(
    model: models.Model, train: Windows, input_scale: Mapping[str, float] | None = None, smooth: int = 1
) -> Program:
    """The model's program, calibrated on training windows."""
    recipe = model.recipe
    if recipe.window > MAX_WINDOW:
        raise HarError(
            f"A device window holds at most {MAX_WINDOW:,} samples. Preprocess with a shorter --window."
        )
    scales = input_scales(recipe, train.x, input_scale or {})
    gravity = None
    if recipe.gravity_hz and any(channel.part for channel in recipe.channels):
        gravity = GravityFilter.of(recipe.gravity_hz, recipe.rate_hz)
    channel_scales = Program(recipe, model.classes, scales, ()).channel_scales
    clipped = (np.abs(train.x) > 32768 * channel_scales).mean(axis=(0, 1))
    for index in np.flatnonzero(clipped > _NOTABLE_CLIPPING):
        channel = recipe.channels[index]
        log.warning(
            "%.0f%% of %s lies beyond the sensor's ±%.4g %s, and saturates. See --input-scale.",
            *(100 * clipped[index], channel.name, 32768 * channel_scales[index], channel.unit),
        )
    return Program(
        recipe, model.classes, scales, tuple(model.lower(channel_scales, train.x)), gravity, smooth
    )


def quantize(
    source: Path | None = None,
    *,
    prune: float = 0.0,
    qat: bool = False,
    epochs: int = 10,
    input_scale: Mapping[str, float] | None = None,
    smooth: int = 1,
    data: Path | None = None,
    seed: int = 0,
    out: Path | None = None,
    force: bool = False,
) -> Quantized:
    """`prune` and `qat` each fine-tune for `epochs`. `input_scale`: units a count, by channel or sensor."""
    if not 0 <= prune < 1:
        raise HarError(f"--prune {prune} is not a fraction from 0 to below 1. For a quarter, give 0.25.")
    if not 1 <= smooth <= MAX_SMOOTHING:
        raise HarError(f"--smooth {smooth} is out of range. Give 1 to {MAX_SMOOTHING} windows.")
    parent = artifacts.find(source, "model")
    artifacts.check_destination("program", out, force)
    recorded = parent.parent("windows", data)
    model = models.load(parent)
    windows = Windows.load(recorded).select(model.recipe.names)
    job = job_for(windows, seed)

    options: dict[str, Any] = {"prune": prune, "qat": qat, "input_scale": input_scale or {}, "smooth": smooth}
    if prune or qat:
        model = model.fine_tuned(job, prune, qat, epochs)
        options["epochs"] = epochs
    program = lower(model, job.train, input_scale, smooth)
    scores = score_splits(windows, lambda x: program.run(program.counts(x)))
    float_scores = {split: parent.manifest.metrics[split] for split in scores}
    loss = float_scores["val"]["accuracy"] - scores["val"]["accuracy"]
    if loss > _NOTABLE_LOSS:
        remedy = "Prune less, or raise --epochs" if prune else "Check --input-scale, or try --qat"
        log.warning("Validation accuracy fell by %.1f points. %s.", 100 * loss, remedy)

    with artifacts.create(
        "program",
        out,
        force=force,
        options=options,
        seed=seed if prune or qat else None,
        parents=[parent, recorded],
    ) as draft:
        program.save(draft)
        draft.info.update(
            {key: parent.info[key] for key in ("family", "recipe", "classes", "signal", "split_by")}
        )
        draft.info["program_hash"] = program.hash
        draft.metrics.update(scores, multiply_accumulates=program.multiply_accumulates)
        draft.metrics["float"] = {
            split: {key: values[key] for key in ("accuracy", "macro_f1")}
            for split, values in float_scores.items()
        }
    return Quantized(draft.artifact, program, scores["val"], scores["test"], float_scores)
