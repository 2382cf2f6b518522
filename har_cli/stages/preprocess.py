"""`har preprocess`: a data set or a user's recordings, as a `windows` artifact."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from har_cli import artifacts
from har_cli.artifacts import Artifact
from har_cli.data import clock
from har_cli.data.align import timed
from har_cli.data.catalogue import Settings, find_dataset
from har_cli.data.prepare import make_recipe, stretches_of
from har_cli.data.readers.published import READERS
from har_cli.data.readers.source import Source
from har_cli.data.recipe import Recipe, channel_indices
from har_cli.data.recording import Tally
from har_cli.data.segment import plan_windows
from har_cli.data.splits import assign
from har_cli.data.windows import SPLITS, Windows
from har_cli.errors import HarError
from har_cli.feedback import progress
from har_cli.stages.fetch import cached


@dataclass(frozen=True)
class Preprocessed:
    artifact: Artifact
    recipe: Recipe
    classes: tuple[str, ...]
    windows: dict[str, int]


def preprocess(
    source: str | Path, *, out: Path | None = None, force: bool = False, **options: Any
) -> Preprocessed:
    artifacts.check_destination("windows", out, force)
    dataset = find_dataset(str(source))
    if dataset is None or (raw := cached(dataset)) is None:
        raise HarError(f"{source} has not been fetched. Run `har fetch {source}` first.")
    asked = Settings(**options)
    settings = asked.over(dataset.defaults)
    names = settings.channels or [c.name for c in dataset.channels]
    recipe = make_recipe([dataset.channels[i] for i in channel_indices(dataset.channels, names)], settings)
    tally = Tally()
    with progress("Reading", len(raw.manifest.files)) as advance:
        read = READERS[dataset.reader](Source(raw, dataset, recipe.names, tally, advance))
        recordings = (timed(r, clock.MAX_GAP_S, tally) for r in read)
        stretches, rates = stretches_of(recordings, recipe, clock.MAX_GAP_S, tally)
    plan = plan_windows(stretches, recipe, dataset.classes, tally)
    usual = dataset.defaults
    done = assign(plan, asked.test_subjects, None, usual.test_subjects or (), usual.val_subjects or (), tally)
    plan = done.plan
    x = np.broadcast_to(np.float32(0), (len(plan.y), recipe.window, len(recipe.channels)))
    inputs = tuple(recipe.select(settings.inputs or recipe.names).names)
    arrays = x, plan.y, done.subject, done.split, plan.stretch, plan.start
    windows = Windows(*arrays, recipe, plan.classes, done.subjects, inputs, dataset.name, done.split_by)
    with artifacts.create(
        "windows", out, force=force, options=settings.model_dump(exclude_none=True), parents=[raw]
    ) as draft:
        windows.save(draft, plan.blocks())
    return Preprocessed(
        draft.artifact, recipe, plan.classes, dict(zip(SPLITS, np.bincount(done.split).tolist(), strict=True))
    )
