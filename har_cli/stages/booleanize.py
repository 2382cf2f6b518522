"""`har booleanize`: windows to packed bits, with thresholds from the training people."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from har_cli import artifacts
from har_cli.artifacts import Artifact
from har_cli.data.windows import SPLITS, Windows
from har_cli.errors import HarError
from har_cli.models import Trainer
from har_cli.models.tsetlin.booleanizer import Booleanizer


@dataclass(frozen=True)
class Booleanized:
    artifact: Artifact
    booleanizer: Booleanizer
    bits: np.ndarray  # uint8 [window, row, byte], in the order of the parent's windows


def booleanize(
    source: Path | None = None,
    *,
    bins: int | None = None,
    binning: str | None = None,
    encoding: str | None = None,
    signals: Sequence[str] | None = None,
    pool: int | None = None,
    channels: Sequence[str] | None = None,
    preset: str | None = None,
    out: Path | None = None,
    force: bool = False,
) -> Booleanized:
    """Options left as None take the preset's value, or the default."""
    given = {"bins": bins, "binning": binning, "encoding": encoding, "signals": signals, "pool": pool}
    trainer = Trainer.of(
        "tsetlin", {k: value for k, value in given.items() if value is not None}, preset=preset
    )
    parent = artifacts.find(source, "windows")
    artifacts.check_destination("bits", out, force)
    windows = trainer.select(Windows.load(parent), channels)
    train = windows.part("train")
    if not len(train):
        raise HarError(
            f"{parent.path} has no training windows to fit thresholds on. Preprocess more recordings."
        )
    booleanizer = Booleanizer.fit(train.x, windows.recipe, trainer.options)
    bits = booleanizer.encode(windows.x)

    recorded = {"channels": windows.recipe.names, **booleanizer.options.model_dump()}
    with artifacts.create("bits", out, force=force, options=recorded, parents=[parent]) as draft:
        booleanizer.save(draft)
        draft.save_array("bits", bits)
        shape = booleanizer.shape
        draft.metrics.update(
            windows={split: int((windows.split == index).sum()) for index, split in enumerate(SPLITS)},
            steps=shape.steps,
            bits_per_step=shape.moving,
            bits_per_window=shape.moving * shape.steps + shape.constant,
        )
    return Booleanized(draft.artifact, booleanizer, bits)
