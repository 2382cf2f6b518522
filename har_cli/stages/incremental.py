"""`har incremental`: data sets, one after another, to one model that knows them all."""

import re
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from har_cli import artifacts
from har_cli.artifacts import Artifact
from har_cli.data.windows import Windows
from har_cli.errors import HarError
from har_cli.feedback import log
from har_cli.models.ikan import course as courses
from har_cli.models.ikan import encoder, plots
from har_cli.models.ikan.course import Course, Exam, Lesson
from har_cli.models.ikan.model import IncrementalModel, TaskModel
from har_cli.models.ikan.options import FIXED, OF_ENCODER, PRESETS, IncrementalOptions
from har_cli.stages.train import job_for

CURVES, GRID_STUDY = "curves.png", "grid-study.png"


@dataclass(frozen=True)
class Learned:
    artifact: Artifact  # its metrics hold the measures, the matrix and each task's scores
    model: IncrementalModel
    seconds: float  # of learning and scoring


def _flag(key: str) -> str:
    return "--" + key.replace("_", "-")


def _earlier(path: Path | None) -> Artifact | None:
    if path is None:
        return None
    earlier = artifacts.read(path, "model")
    if earlier.info["family"] != TaskModel.name:
        raise HarError(
            f"{path} is a {earlier.info['family']} model, and --from takes one from `har incremental`. "
            "Start one with `har incremental WINDOWS`."
        )
    return earlier


def _options(given: Mapping[str, Any], preset: str | None, earlier: Artifact | None) -> IncrementalOptions:
    if preset is not None and preset not in PRESETS:
        raise HarError(f"There is no preset {preset!r}. Choose from: {', '.join(PRESETS)}.")
    asked = {**PRESETS.get(preset or "", {}), **given}
    before = earlier.info["settings"] if earlier else {}
    if before and asked.get("encoder", before["encoder"]) != before["encoder"]:
        before = before | dict.fromkeys(OF_ENCODER)
    elif "size" in asked:
        before = before | {"widths": None}
    options: IncrementalOptions = TaskModel.parse_options(before | asked)
    for key in FIXED:
        if earlier and getattr(options, key) != before[key]:
            had = f"no {_flag(key)}" if before[key] is None else f"{_flag(key)} {before[key]}"
            raise HarError(
                f"{earlier.path} was made with {had}, and its tasks depend on that. "
                f"Leave out {_flag(key if key in given else 'preset')}, or start again without --from."
            )
    encoder.check_options(options)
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
            raise HarError(f"{_flag(key)} applies only to {remedy}. Leave it out.")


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
        name = stem = given[index] if given else windows.info["name"] or plain
        copies = 1
        while name.casefold() in map(str.casefold, names):
            if given:
                raise HarError(f"--names: there is already a task {name!r}. Give each its own name.")
            copies += 1
            name = f"{stem}-{copies}"
        names.append(name)
    return names[len(earlier) :]


def _load(source: Artifact) -> Windows:
    windows = Windows.load(source).select()
    try:
        job_for(windows, 0)
    except HarError as error:
        raise HarError(f"{source.path}: {error}") from error
    return windows


def _others(options: IncrementalOptions, lessons: Sequence[Lesson]) -> list[Course]:
    """The methods that `options` is not, each at its best setting."""
    fixed = {"grid": options.grid or PRESETS["paper"]["grid"], "tasks": options.tasks or len(lessons)}
    methods: list[tuple[str, dict]] = [("ikan", {"grid": None}), ("ikan", fixed), ("ewc", {}), ("replay", {})]
    settings = [options.model_copy(update={"method": method, **more}) for method, more in methods]
    return [courses.at_best_setting(other, lessons)[0] for other in settings if other != options]


def _warn(before: IncrementalModel, course: Course) -> None:
    if course.model.first_labels[: len(before.tasks)] != before.first_labels:
        log.warning(
            "A new task has more classes than any before, so eq. 1 renumbers the earlier global labels."
        )
    if course.measures()["forgetting"] is None:
        log.warning(
            "This method can change earlier tasks, so their carried scores may no longer hold, and "
            "forgetting is unknown. Name their windows too: they are then scored, not learned again."
        )


def incremental(
    sources: Sequence[Path] = (),
    *,
    start_from: Path | None = None,
    names: Sequence[str] | None = None,
    options: Mapping[str, Any] | None = None,
    preset: str | None = None,
    compare: bool = False,
    grid_study: bool = False,
    seed: int = 0,
    out: Path | None = None,
    force: bool = False,
) -> Learned:
    """Learn each windows artifact as a task, in order, after those of the model `start_from`.

    Windows that it has already learned are only scored. `options` are the fields of `IncrementalOptions`,
    such as `{"method": "ewc"}`.
    """
    found = [artifacts.find(path, "windows") for path in sources] or [artifacts.find(None, "windows")]
    earlier = _earlier(start_from)
    artifacts.check_destination("model", out, force, reads=[own.path for own in (earlier, *found) if own])
    if earlier and (compare or grid_study):
        raise HarError(
            "--compare and --grid-study learn every task afresh. Name all windows, without --from."
        )
    chosen = _options(options or {}, preset, earlier)
    _refuse_unused(options or {}, chosen, compare, grid_study)

    old_tasks = artifacts.tasks_of(earlier) if earlier else []
    known = {task.manifest.parents["windows"].hash: task.info["task"] for task in old_tasks}
    for index, source in enumerate(found):
        if twin := next((other for other in found[:index] if other.hash == source.hash), None):
            raise HarError(f"{source.path} holds the same windows as {twin.path}. Name each data set once.")
    new = [source for source in found if source.hash not in known]
    if not new:
        raise HarError(f"{start_from} has already learned {found[0].path}. Name the windows of a new task.")
    tasks = dict(zip(_names(new, names, list(known.values())), new, strict=True))
    again = {known[source.hash]: source for source in found if source.hash in known}
    chosen = _with_room(chosen, len(known) + len(new))
    for source in new[1:]:
        _load(source)  # a fault in a late one should not wait for the training of those before it

    began = time.perf_counter()
    lessons: list[Lesson] = []
    start = Course.load(earlier).with_options(chosen) if earlier else Course.begin(chosen)
    for name, source in tasks.items():
        log.info("Learning task %d, %s", len(known) + len(lessons) + 1, name)
        windows = _load(source)
        lessons.append(Lesson.prepare(name, job_for(windows, seed), windows, chosen))
    studies: dict[str, Any] = {}
    if earlier:
        exams = {name: Exam.of(start.model[name].encoder, _load(source)) for name, source in again.items()}
        course = start.learned(lessons, exams)
        _warn(start.model, course)
    else:
        course, tried = courses.at_best_setting(chosen, lessons)
        if len(tried) > 1:
            studies["settings_tried"] = tried
    seconds = time.perf_counter() - began
    others = _others(chosen, lessons) if compare else []
    if others:
        studies["compared"] = [other.summary() for other in others]
    if grid_study:
        studies["grid_study"] = courses.grid_study(chosen, lessons)

    with artifacts.create(
        "model",
        out,
        force=force,
        options={**course.model.options.model_dump(), "names": list(tasks)},
        seed=seed,
        parents=[earlier] if earlier else [],
        inherit_from=earlier,
        roles={artifacts.windows_role(name): source for name, source in (again | tasks).items()},
    ) as draft:
        course.store(draft)
        draft.metrics.update(studies)
        draft.run["fit_seconds"] = seconds
        plots.curves(draft.path / CURVES, [course, *others])
        if grid_study:
            plots.grid_study(draft.path / GRID_STUDY, studies["grid_study"])
    return Learned(draft.artifact, course.model, seconds)
