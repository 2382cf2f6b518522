"""From a float model to one task of an integer program."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from har_cli.data.windows import Windows
from har_cli.errors import HarError
from har_cli.models.base import Model
from har_cli.models.decision.part import steady_weight
from har_cli.models.events.lowering import trained_scales, with_trigger
from har_cli.operators.decide import NO_STEADYING
from har_cli.operators.rescale import Widen
from har_cli.program.scales import input_units
from har_cli.program.task import TaskProgram, complete

MAX_WINDOW = 32768  # beyond it a channel's sum would not fit 32 bits
SPARES = 2
_PROBES = 128  # windows


def _logit_scale(model: Model, program: TaskProgram, x: np.ndarray) -> tuple[float, float]:
    """The gain and the offset that take the program's scores to the decision part's logits.

    They are measured, so that no head need say what its integer scores are worth.
    """
    assert model.decider
    if x.shape[1] == model.recipe.window:
        probes = x[:: -(-len(x) // _PROBES)]
    else:  # an incremental task keeps only its channels' levels
        shape = _PROBES, model.recipe.window, x.shape[2]
        probes = np.take_along_axis(x, np.random.default_rng(0).integers(x.shape[1], size=shape), axis=1)
    logits = model.decider.logits(model.class_scores(probes))[:, 0].astype(np.float64)
    leading = logits.argsort(axis=1)[:, -2:]  # the others may have saturated
    logits, scores = (
        np.take_along_axis(each, leading, axis=1).astype(np.float64)
        for each in (logits, program.run(program.counts(probes)))
    )
    gain = max(np.abs(np.diff(logits)).sum(), 1) / max(np.abs(np.diff(scores)).sum(), 1)
    return gain, float(np.mean(logits - gain * scores))


def lower(
    model: Model,
    train: Windows | np.ndarray,
    scales: Mapping[str, float | str] | None = None,
    smooth: int | None = None,
    spares: int = SPARES,
) -> TaskProgram:
    """The model's operators, calibrated on training windows. `scales` is --input-scale.

    A stream sums the scores of `smooth` windows if that is given, in place of steadying its label.
    """
    recipe, x = model.recipe, train.x if isinstance(train, Windows) else train
    if recipe.window > MAX_WINDOW:
        raise HarError(
            f"A window on the chip can hold at most {MAX_WINDOW:,} samples. Preprocess with a shorter "
            "--window."
        )
    units = input_units(recipe, x, trained_scales(model, scales or {}))
    operators = model.lower(units.of_window(recipe), x)
    program = TaskProgram(recipe, model.classes, units, complete(recipe, operators, smooth or 1))
    if part := model.decider:
        (gain, offset), scores = _logit_scale(model, program, x), operators[-1].name
        more, features = (
            model.feature_tensors(units.of_window(recipe)) if part.space or part.novelty else ([], ())
        )
        if part.novelty:
            more.append(part.novelty_operator((scores, *features), gain, offset))
        if more:  # the last window operator must give the scores
            operators += [*more, Widen("class_scores", (scores,))]
        steps = complete(recipe, operators, smooth or 1)
        weight = steady_weight(recipe) if model.decision.steady and not smooth else NO_STEADYING
        decide = part.operator(steps[-1].name, features, gain, weight, smooth or 1, spares)
        program = replace(program, operators=(*steps, decide))
    return with_trigger(program, model, x)
