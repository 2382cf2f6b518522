"""`har incremental`: data sets, one after another, to one model that knows them all."""

from __future__ import annotations

import re
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from har_cli import artifacts
from har_cli.artifacts import Artifact
from har_cli.artifacts.kinds import ModelInfo
from har_cli.data.windows import Windows
from har_cli.errors import HarError
from har_cli.feedback import log, progress
from har_cli.models.incremental.options import FIXED, PRESETS, IncrementalOptions
from har_cli.models.options import NETWORK_OPTIONS
from har_cli.options import Argument, Channels, Force, Option, Out, Seed, Spread, checked, flag_for
from har_cli.stages.train import job_for

if TYPE_CHECKING:
    from har_cli.models.incremental.model import IncrementalModel
    from har_cli.models.incremental.run import Run

CURVES, GRID_STUDY = "curves.png", "grid-study.png"


@dataclass(frozen=True)
class Learned:
    artifact: Artifact[ModelInfo]  # its metrics hold the measures, the matrix and each task's scores
    model: IncrementalModel
    seconds: float  # of learning and scoring


def _options(given: Mapping[str, Any], preset: str | None, earlier: Artifact | None) -> IncrementalOptions:
    """The earlier model's options, under the preset's, under those given."""
    if preset is not None and preset not in PRESETS:
        raise HarError(f"There is no preset {preset!r}. Choose from: {', '.join(PRESETS)}.")
    asked = {**PRESETS.get(preset or "", {}), **given}
    if earlier is None:
        return IncrementalOptions.parse(asked)
    if earlier.info.settings is None:
        raise HarError(
            f"{earlier.path} is a {earlier.info.family} model, and --from takes one from `har incremental`. "
            "Start one with `har incremental WINDOWS`."
        )
    before = IncrementalOptions.model_validate(earlier.info.settings)
    training = dict(before.training) if asked.get("encoder", before.encoder) == before.encoder else {}
    if "size" in asked:
        training.pop("widths", None)
    options = IncrementalOptions.parse(before.model_dump(exclude={"training"}) | training | asked)
    for key in FIXED:
        if getattr(options, key) != (value := getattr(before, key)):
            had = f"no {flag_for(key)}" if value is None else f"{flag_for(key)} {value}"
            raise HarError(
                f"{earlier.path} was made with {had}, and its tasks depend on that. "
                f"Leave out {flag_for(key if key in given else 'preset')}, or start again without --from."
            )
    return options


def _refuse_unused(given: Collection[str], options: IncrementalOptions, compare: bool, study: bool) -> None:
    ikan, fixed = options.method == "ikan", options.method == "ikan" and options.grid
    needs = {
        "ewc_lambda": (options.method == "ewc", "--method ewc"),
        "memory": (options.method == "replay", "--method replay"),
        "grid": (ikan, "--method ikan"),
        "cells": (ikan and not fixed, "--method ikan on a growing grid"),
        "beta": (fixed or study, "--method ikan with --grid or --preset paper"),
        "tasks": (fixed or study, "--method ikan with --grid or --preset paper"),
    }
    for key, (applies, remedy) in needs.items():
        if key in given and not applies and not compare:
            raise HarError(f"{flag_for(key)} applies only to {remedy}. Leave it out.")


def _with_room(options: IncrementalOptions, total: int) -> IncrementalOptions:
    """Eq. 2 divides a fixed grid among a number of tasks that must be known beforehand."""
    if options.tasks and total > options.tasks:
        raise HarError(
            f"The fixed grid is divided among {options.tasks} tasks, and this would make {total}. "
            f"Start again with --tasks {total} or more, or on the default grid, which grows."
        )
    fixed = options.method == "ikan" and options.grid
    return options.model_copy(update={"tasks": total}) if fixed and not options.tasks else options


def _names(new: Sequence[Artifact], given: Sequence[str] | None, earlier: Sequence[str]) -> list[str]:
    """Those given; else the catalogue's name for the data set, or its folder's, numbered if it is taken."""
    if given and len(given) != len(new):
        raise HarError(f"--names has {len(given)} names for {len(new)} new tasks. Give one for each.")
    names = list(earlier)
    for index, windows in enumerate(new):
        folder = windows.path.resolve().name
        plain = f"task{len(names) + 1}" if re.fullmatch(r"v\d+", folder) else folder
        name = stem = given[index] if given else windows.info.name or plain
        copies = 1
        while name.casefold() in map(str.casefold, names):
            if given:
                raise HarError(f"--names: there is already a task {name!r}. Give each its own name.")
            copies += 1
            name = f"{stem}-{copies}"
        names.append(name)
    return names[len(earlier) :]


def _load(source: Artifact, channels: Sequence[str] | None) -> Windows:
    windows = Windows.load(source)
    if windows.events:
        raise HarError(
            f"{source.path} has events, and a task of `har incremental` has no trigger. Give those windows "
            "to `har train`, and link the two models as libraries with different --name."
        )
    try:
        job_for(windows, 0)
        return windows.select(channels)
    except HarError as error:
        raise HarError(f"{source.path}: {error}") from error


def _warn(before: IncrementalModel, run: Run) -> None:
    if run.model.first_labels[: len(before.tasks)] != before.first_labels:
        log.warning(
            "A new task has more classes than any earlier one, so the fixed grid renumbers the earlier "
            "tasks' global labels."
        )
    if run.measures()["forgetting"] is None:
        log.warning(
            "This method can change earlier tasks, so their old scores may no longer hold, and forgetting "
            "is unknown. To measure it, name their windows too. They are then scored, and not learned again."
        )


@checked
def incremental(
    sources: Annotated[
        Sequence[Path],
        Argument(
            "The windows to learn, in order. Each becomes a task. Default: the last ones written from this "
            "folder.",
            "[WINDOWS]...",
        ),
    ] = (),
    *,
    start_from: Annotated[
        Path | None,
        Option(
            "Add the tasks to those of this model, and write a new one. The earlier tasks' data is not "
            "needed.",
            "MODEL",
            flag="--from",
        ),
    ] = None,
    names: Annotated[
        Sequence[str] | None,
        Option("The names of the new tasks. Default: the name of each one's data set or folder."),
    ] = None,
    options: Annotated[Mapping[str, Any] | None, Spread(IncrementalOptions, *NETWORK_OPTIONS)] = None,
    preset: Annotated[
        str | None,
        Option("Start from the iKAN paper's settings: its encoder, and a fixed grid of 30 cells.", "paper"),
    ] = None,
    channels: Channels = None,
    compare: Annotated[
        bool, Option("Also run the other methods on the same encoders, and show their scores.")
    ] = False,
    grid_study: Annotated[
        bool, Option("Also try fixed grids of 5 to 30 cells, and draw the result in grid-study.png.")
    ] = False,
    seed: Seed = 0,
    out: Out = None,
    force: Force = False,
) -> Learned:
    """Learn each windows artifact as a task, in order, after those of the model `start_from`.

    Windows that it has already learned are only scored. `options` are the classifier's and the encoders',
    named as on the command line: `{"method": "ewc", "epochs": 10}`.
    """
    found = [artifacts.find(path, "windows") for path in sources] or [artifacts.find(None, "windows")]
    earlier = artifacts.read(start_from, "model") if start_from else None
    artifacts.check_destination("model", out, force, reads=[start_from, *(source.path for source in found)])
    chosen = _options(options or {}, preset, earlier)
    _refuse_unused(options or {}, chosen, compare, grid_study)
    if earlier and (compare or grid_study):
        raise HarError(
            "--compare and --grid-study learn every task afresh. Name the windows of all the tasks, and "
            "leave out --from."
        )

    old = {task.name: task for task in artifacts.tasks_of(earlier)} if earlier else {}
    known = {task.manifest.parents["windows"].hash: name for name, task in old.items()}
    for index, source in enumerate(found):
        if twin := next((other for other in found[:index] if other.hash == source.hash), None):
            raise HarError(f"{source.path} holds the same windows as {twin.path}. Name each data set once.")
    unlearned = [source for source in found if source.hash not in known]
    if not unlearned:
        raise HarError(f"{start_from} has already learned {found[0].path}. Name the windows of a new task.")
    new = dict(zip(_names(unlearned, names, list(old)), unlearned, strict=True))
    again = {known[source.hash]: source for source in found if source.hash in known}
    chosen = _with_room(chosen, len(old) + len(new))
    for source in unlearned:
        _load(source, channels)  # a fault in a late one should not wait for the training of those before it

    with progress("Loading ikan"):  # and with it PyTorch
        from har_cli.models.incremental import plots
        from har_cli.models.incremental import run as runs

    began = time.perf_counter()
    start = runs.Run.resume(earlier, chosen) if earlier else None
    prepared = []
    for number, (name, source) in enumerate(new.items(), len(old) + 1):
        log.info("Learning task %d, %s", number, name)
        windows = _load(source, channels)
        prepared.append(runs.PreparedTask.of(name, job_for(windows, seed), windows, chosen))
    studies: dict[str, Any] = {}
    if start:
        held_out = {
            name: runs.held_out_features(start.model[name], Windows.load(again[name])) for name in again
        }
        run = start.learned(prepared, held_out)
        _warn(start.model, run)
    else:
        run, tried = runs.at_best_setting(chosen, prepared)
        if len(tried) > 1:
            studies["settings_tried"] = tried
    seconds = time.perf_counter() - began
    others = runs.other_methods(chosen, prepared) if compare else []
    if others:
        studies["compared"] = [other.summary() for other in others]
    if grid_study:
        studies["grid_study"] = runs.study_grids(chosen, prepared)

    recorded = {**run.model.options.model_dump(exclude={"training"}), **chosen.training, "names": list(new)}
    if channels:
        recorded["channels"] = channels
    parents = [earlier] if earlier else []
    with artifacts.create("model", out, force=force, options=recorded, seed=seed, parents=parents) as draft:
        run.store(draft, {**old, **again, **new})
        draft.metrics.update(studies)
        draft.run["fit_seconds"] = seconds
        plots.curves(draft.path / CURVES, [run, *others])
        if grid_study:
            plots.grid_study(draft.path / GRID_STUDY, studies["grid_study"])
    return Learned(draft.artifact, run.model, seconds)
