"""`har booleanize`: windows to packed bits, with thresholds from the training people."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from har_cli import artifacts
from har_cli.artifacts import Artifact
from har_cli.artifacts.kinds import BitsInfo
from har_cli.data.windows import SPLITS, Windows
from har_cli.errors import HarError
from har_cli.models.options import parse_options
from har_cli.models.options.tsetlin import InputOptions
from har_cli.models.tsetlin.booleanizer import Booleanizer
from har_cli.options import Channels, Force, Option, Out, Spread, checked, last_written


@dataclass(frozen=True)
class Booleanized:
    artifact: Artifact[BitsInfo]
    booleanizer: Booleanizer
    bits: np.ndarray  # uint8 [window, row, byte], in the order of the parent's windows


@checked
def booleanize(
    source: Annotated[Path | None, last_written("WINDOWS")] = None,
    *,
    channels: Channels = None,
    preset: Annotated[
        str | None, Option("Start from the Tsetlin paper's input: every channel, raw, in 5 bins.", "paper")
    ] = None,
    out: Out = None,
    force: Force = False,
    **given: Annotated[Any, Spread(InputOptions)],
) -> Booleanized:
    """Options left out, or given as None, take the preset's value or the default."""
    options = parse_options(
        "tsetlin", {key: value for key, value in given.items() if value is not None}, preset
    )
    parent = artifacts.find(source, "windows")
    artifacts.check_destination("bits", out, force)
    windows = Windows.load(parent)
    windows = windows.select(channels or (windows.recipe.names if preset else None))
    train = windows.part("train")
    if not len(train):
        raise HarError(
            f"{parent.path} has no training windows to fit thresholds on. Preprocess more recordings."
        )
    booleanizer = Booleanizer.fit(train.x, windows.recipe, options)
    bits, shape, chosen = booleanizer.encode(windows.x), booleanizer.shape, booleanizer.options.model_dump()

    recorded = {"channels": windows.recipe.names, **chosen}
    with artifacts.create("bits", out, force=force, options=recorded, parents=[parent]) as draft:
        draft.info = BitsInfo(recipe=windows.recipe, booleanizer=chosen)
        draft.save_array("thresholds", booleanizer.thresholds)
        draft.save_array("bits", bits)
        draft.metrics.update(
            windows={split: int((windows.split == index).sum()) for index, split in enumerate(SPLITS)},
            steps=shape.steps,
            bits_per_step=shape.moving,
            bits_per_window=shape.moving * shape.steps + shape.constant,
        )
    return Booleanized(draft.artifact, booleanizer, bits)
