"""`har bench`: run firmware on a board, compare every score with the host's, and say what it costs."""

import sys
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from har_cli import artifacts
from har_cli.artifacts import Artifact, Task
from har_cli.artifacts.kinds import BenchInfo, FirmwareTask, ScoredTask, TaskInfo
from har_cli.data.signal.align import Stretch
from har_cli.data.windows import Windows
from har_cli.device.bench import Figures, Measurement, Workload, measure
from har_cli.device.link import Link
from har_cli.device.options import HOW_IT_IS_READ, FirmwareFolder, PortName, ReadingOptions
from har_cli.device.playback import Playback
from har_cli.device.ports import SIM, open_port
from har_cli.errors import HarError
from har_cli.events.recordings import Scorer, stretches_for
from har_cli.export.firmware import Firmware
from har_cli.export.library import synthetic_motion
from har_cli.feedback import log
from har_cli.options import Data, Force, Option, Out, Tasks, checked
from har_cli.program import TaskProgram
from har_cli.stages.identify import check_frame_is_known, task_for
from har_cli.targets import DEFAULT_BOARD


@dataclass(frozen=True)
class BenchResult:
    artifact: Artifact[BenchInfo]
    firmware: Firmware
    figures: Figures  # of all tasks together
    by_task: dict[str, Figures]
    failures: tuple[str, ...]  # a sentence for each check that failed


def evenly_by_class(labels: np.ndarray, limit: int) -> np.ndarray:
    """The indices of `limit` windows: as many of each class as can be, spread over each class's windows."""
    members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    turns = np.concatenate([np.arange(len(each)) for each in members])
    owners = np.repeat(np.arange(len(members)), [len(each) for each in members])
    shares = np.bincount(owners[np.argsort(turns, kind="stable")[:limit]])
    chosen = [members[k][(2 * np.arange(n) + 1) * len(members[k]) // (2 * n)] for k, n in enumerate(shares)]
    return np.sort(np.concatenate(chosen))


def _test_windows(task: Task, parent: Artifact | None, program: TaskProgram, limit: int | None) -> Workload:
    """A task whose windows have gone is still checked against the host, on synthetic motion."""
    if parent is None:
        log.warning(
            "The windows of %s were not found, so it runs on synthetic motion. If they have moved, give "
            "--data.",
            task.name,
        )
        return Workload(stretches=[synthetic_motion(program)])
    windows = Windows.load(parent).select(program.recipe.names)
    test = windows.part("test")
    if not len(test) and not task.info.folds:
        raise HarError(
            f"{parent.path} has no test windows. Name people with `har preprocess --test-subjects`."
        )
    test = test if len(test) else windows
    if limit:
        test = test.take(evenly_by_class(test.y, limit))
    # The program may have other classes than the windows, or the same in another order.
    numbers = [program.classes.index(name) if name in program.classes else -1 for name in test.classes]
    return Workload(windows=program.counts(test.x), truth=np.array(numbers)[test.y])


def _stretches(playback: Playback, task: TaskInfo, limit: int | None) -> list[Stretch]:
    """The recording's unbroken stretches, up to the end of its first `limit` windows."""
    recipe, kept, left = task.recipe, [], limit or sys.maxsize
    for stretch in stretches_for(playback.path, task, playback.reading, whole=True):
        if windows := min((len(stretch.samples) - recipe.window) // recipe.stride + 1, left):
            end = recipe.window + (windows - 1) * recipe.stride
            kept.append(replace(stretch, samples=stretch.samples[:end], labels=stretch.labels[:end]))
            left -= windows
    return kept


def _with_events(run: Measurement, task: TaskInfo, stretches: list[Stretch], path: Path | None) -> Figures:
    """Score the events that the board itself fired."""
    if not (task.events and stretches and path):
        return run.figures
    scorer = Scorer(task, path)
    for stretch, events in zip(stretches, run.events, strict=True):
        scorer.add(stretch, events)
    scores = scorer.scores() | {"triggers": sum(map(len, run.events))}
    return replace(run.figures, events=scores, false_per_hour=scores["false_per_hour"])


def _with_meaning(figures: Figures, task: FirmwareTask) -> Figures:
    """After `train --folds` the model has seen every window, so only the folds give a test score."""
    if figures.accuracy is None:
        return figures
    if task.folds:
        seen = figures.accuracy
        figures = replace(
            figures, accuracy=task.fold_accuracy, macro_f1=task.fold_macro_f1, training_accuracy=seen
        )
    return replace(figures, score_note=task.score_note)


def _too_many_false(events: dict, limit: float) -> Iterator[str]:
    if events["false_per_hour"] is None:
        yield "The recording is labelled as events throughout, so it shows no rate of false triggers."
    elif events["false_per_hour"] > limit:
        yield (
            f"There are {events['false_per_hour']:.3g} false triggers per hour, which is over the limit of "
            f"{limit:g}."
        )
    elif (most := events["false_per_hour_interval"][1]) > limit:
        log.warning(
            "The limit is met, but a run of %.3g hours only shows a rate under %.3g false triggers per "
            "hour. Stream a longer recording to be sure.",
            *(events["background_hours"], most),
        )


def _failures(
    figures: Figures,
    max_latency_ms: float | None,
    min_accuracy: float | None,
    max_false_per_hour: float | None,
    min_battery_days: float | None,
) -> Iterator[str]:
    if figures.mismatches:
        yield (
            f"The board and the host disagree on {figures.mismatches:,} of {figures.windows:,} windows. Do "
            "not ship this image. Export it with the other --kernels or --toolchain, and report this as a "
            "fault in har."
        )
    if figures.drops_samples:
        yield (
            "The model is too slow for its sensor, so the image drops samples. Preprocess with a longer "
            "--stride, or train a smaller model."
        )
    if max_latency_ms and (slowest := figures.latency_max_ms or 0) > max_latency_ms:
        yield f"The slowest call takes {slowest:.4g} ms, over the limit of {max_latency_ms:g}."
    if min_accuracy and (accuracy := figures.accuracy or 0) < min_accuracy:
        yield f"Accuracy is {accuracy:.4f}, under the limit of {min_accuracy:g}."
    if min_battery_days and (days := figures.battery_days) and days < min_battery_days:
        yield f"The battery lasts an estimated {days:.1f} days, under the limit of {min_battery_days:g}."
    if figures.events and max_false_per_hour is not None:
        yield from _too_many_false(figures.events, max_false_per_hour)


@checked
def bench(
    firmware: FirmwareFolder = None,
    *,
    tasks: Tasks = None,
    port: PortName = SIM,
    limit: Annotated[
        int | None,
        Field(ge=1),
        Option("Run only N test windows, drawn evenly from the classes. Default: all."),
    ] = None,
    stream: Annotated[
        Path | None,
        Option(
            "Push this recording, or a folder of them, one sample at a time, instead of the test windows. "
            f"{HOW_IT_IS_READ}",
            "RECORDING",
        ),
    ] = None,
    max_latency_ms: Annotated[
        float | None,
        Field(gt=0),
        Option("Fail if the slowest window takes longer than this, or with --stream the slowest push.", "MS"),
    ] = None,
    min_accuracy: Annotated[
        float | None, Field(ge=0, le=1), Option("Fail if the accuracy is lower than this.", "0..1")
    ] = None,
    max_false_per_hour: Annotated[
        float | None,
        Field(ge=0),
        Option(
            "Fail if the recording of --stream gives more false triggers per hour than this. A trigger is "
            "false unless the recording labels an event there.",
            "X",
        ),
    ] = None,
    min_battery_days: Annotated[
        float | None,
        Field(gt=0),
        Option(
            "Fail if the estimated life of a 225 mAh cell is shorter than this. It needs a --live image "
            "that sleeps.",
            "X",
        ),
    ] = None,
    data: Data = None,
    out: Out = None,
    force: Force = False,
    **reading: ReadingOptions,
) -> BenchResult:
    """Replay the test windows, or with `stream` a recording sample by sample. Failed checks are returned.

    An image of several tasks runs `tasks`, by default all. A recording goes to the one that it is for.
    """
    playback = Playback.of(stream, "--stream", reading)
    if stream and min_accuracy is not None:
        raise HarError(
            "--stream compares the board with the host, and gives no accuracy. Leave out --min-accuracy."
        )
    if max_false_per_hour is not None and not stream:
        raise HarError("--max-false-per-hour counts triggers in a recording. Give one with --stream.")
    source = artifacts.find(firmware, "firmware")
    loaded = Firmware.load(source)
    if not loaded.tasks:
        raise HarError(f"{source.path} only captures samples, and has no model. Export a program first.")
    if min_battery_days and not loaded.sleeps:
        raise HarError(
            f"The image in {source.path} never sleeps, so it has no battery life to check. Export it with "
            f"--live and without --awake, for a board that can sleep, such as the {DEFAULT_BOARD}."
        )
    if min_battery_days and not loaded.board.virtual:
        raise HarError(
            f"Battery life is estimated on the virtual board, and there is no virtual {loaded.board.name}. "
            "Leave out --min-battery-days."
        )
    chosen = artifacts.tasks_of(source, tasks)
    artifacts.check_destination("bench", out, force, reads=[stream, data])
    if playback:
        chosen = [task_for(chosen, playback.path, playback.reading, playback.reading.mapping)]
        check_frame_is_known(source, chosen[0], playback.path, playback.reading)
    programs = [TaskProgram.load(task) for task in chosen]
    if max_false_per_hour is not None and not chosen[0].info.events:
        raise HarError(
            f"{source.path} has no events, so it has no false triggers. Leave out --max-false-per-hour."
        )
    stretches = _stretches(playback, chosen[0].info, limit) if playback else []
    if playback:
        workloads = [Workload(stretches=[programs[0].units.counts(each.samples) for each in stretches])]
    else:
        parents = artifacts.windows_of(chosen, data)
        if min_accuracy is not None and None in parents:
            raise HarError(
                f"The windows of {chosen[parents.index(None)].name} were not found, and --min-accuracy "
                "needs them. Give their location with --data, or choose other tasks with --task."
            )
        workloads = [_test_windows(*each, limit) for each in zip(chosen, parents, programs, strict=True)]

    with closing(open_port(port, loaded)) as opened:
        link, by_task, runs = Link(opened, loaded.board, folder=firmware), {}, []
        if max_latency_ms and not link.hello().has_counter:
            raise HarError(f"{opened.name} has no cycle counter to check latency with. Use --port sim.")
        for task, program, workload in zip(chosen, programs, workloads, strict=True):
            runs.append(measure(link, loaded, program, workload, task.index))
            with_events = _with_events(runs[-1], task.info, stretches, playback.path if playback else None)
            by_task[task.name] = _with_meaning(with_events, task.info)

    figures = Figures.together(list(by_task.values()))
    options = {"limit": limit, "stream": stream.name if stream else None}
    with artifacts.create(
        "bench", out, force=force, options=options, parents=[source], inherit_from=source
    ) as draft:
        scored = [ScoredTask.like(task.info) for task in chosen]
        draft.info = BenchInfo(board=loaded.board.name, kernels=loaded.options.kernels, tasks=scored)
        draft.metrics.update(asdict(figures))
        draft.run.update(port=port, retries=link.retries, damaged_frames=link.damaged)
        draft.run["resets"] = sum(run.resets for run in runs)
        parts = draft.add_tasks({task.name: task for task in chosen})
        for part, task_figures, run in zip(parts, by_task.values(), runs, strict=True):
            part.metrics.update(asdict(task_figures))
            part.save_array("scores", run.answers.scores)
            part.save_array("cycles", run.answers.cycles)
    failures = [
        f"{name}: {failure}" if name else failure
        for name, task_figures in by_task.items()
        for failure in _failures(
            task_figures, max_latency_ms, min_accuracy, max_false_per_hour, min_battery_days
        )
    ]
    return BenchResult(draft.artifact, loaded, figures, by_task, tuple(failures))
