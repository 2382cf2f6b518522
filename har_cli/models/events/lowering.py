"""An event model's trigger in its integer program."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from har_cli.events.detect import trigger_for
from har_cli.models.base import Model
from har_cli.program import TaskProgram
from har_cli.program.scales import FULL_SCALE
from har_cli.recipe import channel_indices

_COMPARED = 2000  # windows


def trained_scales(model: Model, given: Mapping[str, float | str]) -> Mapping[str, float | str]:
    """The `given` input scales, over those with which counts saturate where the training data was clipped."""
    limits, channels = model.events.limits if model.events else {}, model.recipe.sensor_channels
    chosen = channel_indices(channels, list(given))
    return {
        channel.name: f"{limits[channel.name]:.6g}/32768{channel.unit}"
        for index, channel in enumerate(channels)
        if channel.name in limits and channel.unit in FULL_SCALE and index not in chosen
    } | dict(given)


def with_trigger(program: TaskProgram, model: Model, x: np.ndarray) -> TaskProgram:
    """The trigger goes straight after the class scores. The training windows `x` show their unit."""
    if not model.events:
        return program
    x = x[:: len(x) // _COMPARED + 1]
    rows = np.arange(len(x))
    logits, counts = model.class_scores(x) / model.temperature, program.run(program.counts(x))
    # Scores far below the best may saturate, so only the lead of the best over the second is compared.
    second, best = np.argsort(logits, axis=1)[:, -2:].T
    real, whole = (scores[rows, best] - scores[rows, second] for scores in (logits, counts))
    last = program.window_operators[-1]
    per_logit = float(whole @ real / max(real @ real, 1e-12))
    trigger = trigger_for(model.events, program.classes, program.recipe, last.name, per_logit)
    place = program.operators.index(last) + 1
    return replace(program, operators=(*program.operators[:place], trigger, *program.operators[place:]))
