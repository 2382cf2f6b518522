"""From a float model to one task of an integer program."""

from collections.abc import Mapping

import numpy as np

from har_cli.data.windows import Windows
from har_cli.errors import HarError
from har_cli.models.base import Model
from har_cli.models.events.lowering import trained_scales, with_trigger
from har_cli.program.scales import input_units
from har_cli.program.task import TaskProgram, complete

MAX_WINDOW = 32768  # beyond it a channel's sum would not fit 32 bits


def lower(
    model: Model,
    train: Windows | np.ndarray,
    scales: Mapping[str, float | str] | None = None,
    smooth: int = 1,
) -> TaskProgram:
    """The model's operators, calibrated on training windows. `scales` is --input-scale."""
    recipe, x = model.recipe, train.x if isinstance(train, Windows) else train
    if recipe.window > MAX_WINDOW:
        raise HarError(
            f"A device window holds at most {MAX_WINDOW:,} samples. Preprocess with a shorter --window."
        )
    units = input_units(recipe, x, trained_scales(model, scales or {}))
    operators = complete(recipe, model.lower(units.of_window(recipe), x), smooth)
    return with_trigger(TaskProgram(recipe, model.classes, units, operators), model, x)
