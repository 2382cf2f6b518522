"""`har bench`: run firmware on a board, compare every score with the host's, and say what it costs."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from operator import itemgetter
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

import numpy as np

from har_cli import artifacts
from har_cli.artifacts import Artifact
from har_cli.data.windows import Windows
from har_cli.device.bench import Figures, Workload, measure
from har_cli.device.link import Link
from har_cli.device.playback import Playback
from har_cli.device.ports import SIM, open_port
from har_cli.errors import HarError
from har_cli.export.firmware import Firmware
from har_cli.feedback import log
from har_cli.program import Program
from har_cli.stages.identify import task_for

if TYPE_CHECKING:
    from har_cli.data.signal.align import Stretch


@dataclass(frozen=True)
class BenchResult:
    artifact: Artifact
    firmware: Firmware
    figures: Figures  # of all tasks together; each one's own are in the artifact's metrics
    failures: tuple[str, ...]  # a sentence for each check that failed


def evenly_by_class(labels: np.ndarray, limit: int) -> np.ndarray:
    """The indices of `limit` windows: as many of each class as can be, spread over each class's windows."""
    members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    turns = np.concatenate([np.arange(len(own)) for own in members])
    owners = np.repeat(np.arange(len(members)), [len(own) for own in members])
    shares = np.bincount(owners[np.argsort(turns, kind="stable")[:limit]], minlength=len(members))
    chosen = [
        own[(2 * np.arange(n) + 1) * len(own) // (2 * n)] for own, n in zip(members, shares, strict=True) if n
    ]
    return np.sort(np.concatenate(chosen))


def _test_windows(parent: Artifact, program: Program, limit: int | None) -> Workload:
    test = Windows.load(parent).part("test").select(program.recipe.names)
    if not len(test):
        raise HarError(
            f"{parent.path} has no test windows. Name people with `har preprocess --test-subjects`."
        )
    if limit:
        test = test.take(evenly_by_class(test.y, limit))
    # The program may have other classes than the windows, or the same in another order.
    numbers = [program.classes.index(name) if name in program.classes else -1 for name in test.classes]
    return Workload(windows=program.counts(test.x), truth=np.array(numbers)[test.y])


def _test_workloads(
    tasks: Sequence[Artifact],
    programs: Sequence[Program],
    data: Path | None,
    limit: int | None,
    needs_truth: bool,
) -> list[Workload]:
    """A task whose windows have gone is still checked against the host, on synthetic motion."""
    workloads = []
    for task, program, parent in zip(tasks, programs, artifacts.windows_of(tasks, data), strict=True):
        if parent:
            workloads.append(_test_windows(parent, program, limit))
            continue
        from har_cli.export.library import golden_vectors

        missing = f"The windows of {task.info['task']} are not at hand"
        if needs_truth:
            raise HarError(
                f"{missing}, and --min-accuracy needs them. Give --data, or choose others with --task."
            )
        log.warning("%s (--data), so it is checked on synthetic motion, and has no accuracy.", missing)
        workloads.append(Workload(stretches=[golden_vectors(program).samples]))
    return workloads


def _together(tasks: Sequence[Figures]) -> Figures:
    """Counts are summed and peaks are the highest. Means are over the tasks that have the figure."""
    ways: dict[Callable[[list[Any]], Any], tuple[str, ...]] = {
        sum: ("windows", "mismatches", "scores_compared"),
        max: ("flash_bytes", "ram_bytes", "stack_peak_bytes", "cycles_max", "latency_max_ms"),
        fmean: ("accuracy", "macro_f1", "cycles_mean", "latency_ms", "energy_uj"),
        itemgetter(0): ("cycles_source", "energy_source", "energy_basis"),
    }
    known = {}
    for way, keys in ways.items():
        for key in keys:
            if values := [value for task in tasks if (value := getattr(task, key)) is not None]:
                known[key] = way(values)
    return Figures(**known)


def _first_windows(stretches: Sequence[Stretch], program: Program, limit: int | None) -> Workload:
    recipe, kept, left = program.recipe, [], limit or sys.maxsize
    for stretch in stretches:
        windows = min((len(stretch.samples) - recipe.window) // recipe.stride + 1, left)
        if windows:
            samples = stretch.samples[: recipe.window + (windows - 1) * recipe.stride]
            kept.append(program.units.counts(samples))
            left -= windows
    return Workload(stretches=kept)


def _failures(figures: Figures, max_latency_ms: float | None, min_accuracy: float | None) -> Sequence[str]:
    failures = []
    if figures.mismatches:
        failures.append(
            f"The board and the host disagree on {figures.mismatches:,} of {figures.windows:,} windows. "
            "Do not ship this image; try the other --kernels or --toolchain, and report it."
        )
    if max_latency_ms is not None and figures.latency_max_ms and figures.latency_max_ms > max_latency_ms:
        failures.append(
            f"The slowest window takes {figures.latency_max_ms:.4g} ms, over the limit of {max_latency_ms:g}."
        )
    if min_accuracy is not None and figures.accuracy is not None and figures.accuracy < min_accuracy:
        failures.append(f"Accuracy is {figures.accuracy:.4f}, under the limit of {min_accuracy:g}.")
    return failures


def bench(
    firmware: Path | None = None,
    *,
    tasks: Sequence[str] | None = None,
    port: str = SIM,
    limit: int | None = None,
    stream: Path | Playback | None = None,
    max_latency_ms: float | None = None,
    min_accuracy: float | None = None,
    data: Path | None = None,
    out: Path | None = None,
    force: bool = False,
) -> BenchResult:
    """Replay the test windows, or with `stream` a recording sample by sample. Failed checks are returned.

    An image of several tasks runs `tasks`, by default all. A recording goes to the one that it is for.
    """
    if min_accuracy is not None and not 0 <= min_accuracy <= 1:
        raise HarError(
            f"--min-accuracy is a fraction from 0 to 1, not {min_accuracy:g}. For 95%, write 0.95."
        )
    if max_latency_ms is not None and not max_latency_ms > 0:
        raise HarError(f"--max-latency-ms must be above zero, not {max_latency_ms:g}.")
    if stream and min_accuracy is not None:
        raise HarError(
            "--stream compares the board with the host, and gives no accuracy. Leave out --min-accuracy."
        )
    source = artifacts.find(firmware, "firmware")
    loaded = Firmware.load(source)
    if not loaded.model_hash:
        raise HarError(
            f"{source.path} only captures samples, and has no model to run. Export a program first."
        )
    chosen, playback = artifacts.tasks_of(source, tasks), Playback.of(stream) if stream else None
    artifacts.check_destination("bench", out, force, reads=[playback.path if playback else None, data])
    if playback:
        chosen = [task_for(chosen, playback.path, playback.reading, playback.mapping)]
    programs = [Program.load(task) for task in chosen]
    if playback:
        stretches = playback.read(programs[0].recipe, chosen[0].info.get("signal"))
        workloads = [_first_windows(stretches, programs[0], limit)]
    else:
        workloads = _test_workloads(chosen, programs, data, limit, needs_truth=min_accuracy is not None)

    with closing(open_port(port, loaded)) as opened:
        link, timed = Link(opened), max_latency_ms is not None
        runs = [
            measure(link, loaded.for_task(task.info.get("slot", 0)), program, workload, needs_cycles=timed)
            for task, program, workload in zip(chosen, programs, workloads, strict=True)
        ]

    several, failures = len(chosen) > 1, []
    figures = _together([own for own, _, _ in runs]) if several else runs[0][0]
    options = {"limit": limit, "stream": playback.path.name if playback else None}
    with artifacts.create(
        "bench",
        out,
        force=force,
        options=options,
        parents=[source],
        inherit_from=source if several else chosen[0],
    ) as draft:
        draft.metrics.update(asdict(figures))
        draft.info.update(board=loaded.board.name, kernels=loaded.options.kernels)
        draft.run.update(port=port, retries=link.retries, damaged_frames=link.damaged)
        draft.run["resets"] = sum(resets for _, _, resets in runs)
        for task, program, (own, answers, _) in zip(chosen, programs, runs, strict=True):
            name = task.info.get("task")
            part = artifacts.add_task(draft, task.info["task"]) if several else draft
            part.metrics.update(asdict(own))
            part.info.update(classes=program.classes, task=name)
            part.save_array("scores", answers.scores)
            part.save_array("cycles", answers.cycles)
            failures += [
                f"{name}: " * several + text for text in _failures(own, max_latency_ms, min_accuracy)
            ]
    return BenchResult(draft.artifact, loaded, figures, tuple(failures))
