"""Comparing a board's answers with the host's, and working out what they cost."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from itertools import zip_longest
from statistics import fmean
from typing import Any, NamedTuple, Self

import numpy as np

from har_cli import metrics
from har_cli.device import energy
from har_cli.device.link import Link
from har_cli.device.replay import Answers, Replay
from har_cli.export.firmware import Firmware
from har_cli.program import TaskProgram

PROFILED_WINDOWS = 32
_TRACED_CYCLES = 500_000  # following every access of so many takes about a second
# How the figures of several tasks become those of the image.
_COMBINED: dict[str, Any] = {
    **dict.fromkeys(("windows", "mismatches", "scores_compared"), sum),
    **dict.fromkeys(("ram_bytes", "stack_peak_bytes", "cycles_max", "latency_max_ms"), max),
    **dict.fromkeys(("accuracy", "macro_f1", "cycles_mean", "latency_ms", "energy_uj"), fmean),
}


@dataclass(frozen=True)
class Workload:
    """Whole windows with their classes, or else unbroken stretches of samples, none shorter than one."""

    windows: np.ndarray | None = None  # int16 [window, time, channel]
    truth: np.ndarray | None = None  # [window]; -1 for a class that the program lacks
    stretches: list[np.ndarray] = field(default_factory=list)  # each int16 [time, sensor channel]


@dataclass(frozen=True)
class Figures:
    """What cannot be known, such as cycles in QEMU or accuracy without labels, is None."""

    windows: int
    mismatches: int  # windows on which any score, or the class, differs
    scores_compared: int
    cycles_source: str  # "measured", "modelled" or "none"
    flash_bytes: int
    ram_bytes: int  # static data and the stack's measured peak
    stack_peak_bytes: int
    accuracy: float | None = None
    macro_f1: float | None = None
    training_accuracy: float | None = None  # the board's score, if the model was trained on these windows
    score_note: str | None = None  # what `accuracy` means, unless it is a plain test score on new people
    cycles_mean: float | None = None
    cycles_max: int | None = None
    cycles_between_windows: float | None = None  # in a stream, for each sample that ends no window
    stalls: dict | None = None  # modelled cycles a window beyond `cycles_mean`: `code`, `data`, `unaligned`
    latency_ms: float | None = None  # with the stalls, as is energy
    latency_max_ms: float | None = None
    energy_uj: float | None = None
    energy_source: str | None = None  # "measured" or "estimated"
    energy_basis: str | None = None
    active_mw: float | None = None
    stride_s: float | None = None
    battery_days: float | None = None
    operators: list[dict] = field(default_factory=list)  # each step's `name` and mean `cycles`

    @classmethod
    def together(cls, tasks: Sequence["Figures"]) -> Self:
        """Over the tasks that have a figure. One that cannot be combined is kept if they all agree on it."""
        combined = {}
        for key, first in asdict(tasks[0]).items():
            values = [getattr(task, key) for task in tasks]
            if key in _COMBINED and (known := [value for value in values if value is not None]):
                combined[key] = _COMBINED[key](known)
            elif all(value == first for value in values):
                combined[key] = first
        return cls(**combined)


class Measurement(NamedTuple):
    firmware: Firmware
    figures: Figures
    answers: Answers  # the board's
    resets: int  # that the run went on after


def spread(windows: np.ndarray, most: int) -> np.ndarray:
    return windows[:: math.ceil(len(windows) / most)]


def _run_streams(
    replay: Replay, program: TaskProgram, stretches: list[np.ndarray]
) -> tuple[Answers, int, float]:
    """A window that only one side answered, or that ended at another sample, is a mismatch too."""
    streams, mismatches = [replay.stream(samples) for samples in stretches], 0
    for samples, board in zip(stretches, streams, strict=True):
        host = program.stream_counts(samples)
        answered = np.column_stack([board.ends, board.answers.labels, board.answers.scores])
        expected = np.column_stack([host.starts + program.recipe.window, host.labels, host.scores])
        mismatches += sum(a != b for a, b in zip_longest(answered.tolist(), expected.tolist()))
    between = np.average([s.cycles_between for s in streams], weights=[len(samples) for samples in stretches])
    answers = Answers._make(map(np.concatenate, zip(*(s.answers for s in streams), strict=True)))
    return answers, mismatches, float(between)


def _quality(truth: np.ndarray, labels: np.ndarray, classes: int) -> dict:
    """Whatever is no class of the program's, as a truth or as an answer, counts as one further class."""
    truth, labels = (np.where((each >= 0) & (each < classes), each, classes) for each in (truth, labels))
    scores = metrics.summary(metrics.confusion(truth, labels, classes + 1))
    return {"accuracy": scores["accuracy"], "macro_f1": scores["macro_f1"]}


def _stalls(replay: Replay, windows: np.ndarray, cycles: np.ndarray) -> dict[str, int] | None:
    from har_cli.device.virtual.stalls import stall_shares  # Unicorn and Numba are slow to import

    mean = float(cycles.mean())
    # Where every window takes the same path, only the table entries that it reads differ.
    wanted = len(windows) if np.ptp(cycles) > 0.02 * mean else min(len(cycles) // 100, 4)
    traced = spread(windows, max(min(int(_TRACED_CYCLES / mean), wanted), 1))
    shares = stall_shares(replay.firmware, traced, replay.task)
    return {cause: round(share * mean) for cause, share in shares.items()} or None


def _costs(replay: Replay, windows: np.ndarray, cycles: np.ndarray, between: float | None) -> dict:
    board, task, mean = replay.firmware.board, replay.firmware.tasks[replay.task], float(cycles.mean())
    stalls = None if replay.hello.is_silicon else _stalls(replay, windows, cycles)
    ms_a_cycle = 1000 * (1 + sum((stalls or {}).values()) / mean) / board.clock_hz
    steps = zip(task.steps, replay.profile(windows).mean(axis=0), strict=True)
    stride_s = task.recipe.stride / task.recipe.rate_hz
    costs = {
        "cycles_mean": round(mean, 1),
        "cycles_max": int(cycles.max()),
        "cycles_between_windows": between,
        "stalls": stalls,
        "latency_ms": mean * ms_a_cycle,
        "latency_max_ms": int(cycles.max()) * ms_a_cycle,
        "stride_s": stride_s,
        "operators": [{"name": name, "cycles": round(count)} for name, count in steps],
    }
    if power := energy.active_power(replay, windows[0], mean):
        costs |= asdict(power) | {"energy_uj": power.active_mw * mean * ms_a_cycle}
        if board.power:
            busy_s = (mean + (between or 0) * (task.recipe.stride - 1)) * ms_a_cycle / 1000
            costs["battery_days"] = energy.battery_days(power, board.power, busy_s, stride_s)
    return costs


def measure(
    link: Link, firmware: Firmware, program: TaskProgram, workload: Workload, task: int = 0
) -> Measurement:
    """Run `workload` on the board and on the host. `program` is the image's task at the place `task`."""
    replay, recipe = Replay(link, firmware, task), program.recipe
    windows, samples, between = workload.windows, None, None
    if windows is not None:
        answers, scores = replay.classify(windows), program.run(windows)
        differ = (answers.scores != scores).any(axis=1) | (answers.labels != program.labels(scores))
        mismatches = int(differ.sum())
    else:
        answers, mismatches, between = _run_streams(replay, program, workload.stretches)
        start = workload.stretches[0][: recipe.window + (PROFILED_WINDOWS - 1) * recipe.stride]
        windows, samples = program.windows(start), start[: recipe.window]
    known: dict = {}
    if workload.truth is not None:
        known |= _quality(workload.truth, answers.labels, len(program.classes))
    if replay.hello.has_counter and len(answers.cycles):
        known |= _costs(replay, spread(windows, PROFILED_WINDOWS), answers.cycles, between)
    peak = replay.stack_peak(windows[:1], samples)
    replay.finish()
    figures = Figures(
        windows=len(answers.labels),
        mismatches=mismatches,
        scores_compared=answers.scores.size,
        cycles_source=replay.hello.cycles_source,
        flash_bytes=firmware.flash_bytes,
        ram_bytes=firmware.image.static_bytes + peak,
        stack_peak_bytes=peak,
        **known,
    )
    return Measurement(firmware, figures, answers, replay.resets)
