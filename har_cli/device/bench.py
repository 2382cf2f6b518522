"""Comparing a board's answers with the host's, and working out what they cost."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from har_cli import metrics
from har_cli.device import energy
from har_cli.device.link import Link
from har_cli.device.replay import Answers, Replay
from har_cli.errors import HarError
from har_cli.export.firmware import Firmware
from har_cli.program import Program
from har_cli.program.stream import separate_gravity

PROFILED_WINDOWS = 32
_TRACED_CYCLES = 500_000  # following every access of so many takes about a second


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


def _differences(answers: Answers, scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return (answers.scores != scores).any(axis=1) | (answers.labels != labels)


def _run_streams(replay: Replay, program: Program, stretches: list[np.ndarray]) -> tuple[Answers, int, float]:
    """A window that only one side answered, or that ended at another sample, is a mismatch too."""
    streams, mismatches = [], 0
    for samples in stretches:
        board, host = replay.stream(samples), program.stream_counts(samples)
        both = slice(min(len(board.ends), len(host.starts)))
        differ = _differences(board.answers.take(both), host.scores[both], host.labels[both])
        differ |= board.ends[both] != host.starts[both] + program.recipe.window
        mismatches += int(differ.sum()) + abs(len(board.ends) - len(host.starts))
        streams.append(board)
    between = np.average([s.cycles_between for s in streams], weights=[len(samples) for samples in stretches])
    return Answers.join([stream.answers for stream in streams]), mismatches, float(between)


def _some_windows(program: Program, workload: Workload) -> np.ndarray:
    windows, recipe = workload.windows, program.recipe
    if windows is None:
        start = workload.stretches[0][: recipe.window + (PROFILED_WINDOWS - 1) * recipe.stride]
        channels = separate_gravity(start, recipe, program.gravity)
        windows = sliding_window_view(channels, recipe.window, axis=0)[:: recipe.stride].transpose(0, 2, 1)
    return windows[:: -(-len(windows) // PROFILED_WINDOWS)]


def _quality(truth: np.ndarray, labels: np.ndarray, classes: int) -> dict:
    """Whatever is no class of the program's, as a truth or as an answer, counts as one further class."""
    truth, labels = (np.where((each >= 0) & (each < classes), each, classes) for each in (truth, labels))
    scores = metrics.summary(metrics.confusion(truth, labels, classes + 1))
    return {"accuracy": scores["accuracy"], "macro_f1": scores["macro_f1"]}


def _stalls(firmware: Firmware, windows: np.ndarray, cycles: np.ndarray) -> dict | None:
    from har_cli.device.virtual.stalls import model_stalls

    mean = float(cycles.mean())
    # Where every window takes the same path, only the table entries that it reads differ.
    wanted = len(windows) if np.ptp(cycles) > 0.02 * mean else min(len(cycles) // 100, 4)
    count = max(min(int(_TRACED_CYCLES / mean), wanted), 1)
    stalls = model_stalls(firmware, windows[:: -(-len(windows) // count)])
    kinds = ("code", "data", "unaligned")
    return (
        {kind: round(getattr(stalls, kind) * mean / stalls.zero_wait) for kind in kinds} if stalls else None
    )


def _costs(
    replay: Replay,
    firmware: Firmware,
    program: Program,
    windows: np.ndarray,
    cycles: np.ndarray,
    between: float | None,
) -> dict:
    board, recipe, mean = firmware.board, program.recipe, float(cycles.mean())
    stalls = None if replay.hello.is_silicon else _stalls(firmware, windows, cycles)
    ms_a_cycle = 1000 * (1 + sum((stalls or {}).values()) / mean) / board.clock_hz
    steps = replay.profile(windows).mean(axis=0)
    costs = {
        "cycles_mean": round(mean, 1),
        "cycles_max": int(cycles.max()),
        "cycles_between_windows": between,
        "stalls": stalls,
        "latency_ms": mean * ms_a_cycle,
        "latency_max_ms": int(cycles.max()) * ms_a_cycle,
        "stride_s": recipe.stride / recipe.rate_hz,
        "operators": [
            {"name": name, "cycles": round(n)} for name, n in zip(firmware.steps, steps, strict=True)
        ],
    }
    if power := energy.active_power(replay, firmware, windows[0], mean):
        costs |= {
            "energy_uj": power.active_mw * mean * ms_a_cycle,
            "energy_source": power.source,
            "energy_basis": power.basis,
            "active_mw": power.active_mw,
        }
        if board.power:
            busy = (mean + (between or 0) * (recipe.stride - 1)) * ms_a_cycle / 1000
            costs["battery_days"] = energy.battery_days(
                power, board.power, busy, recipe.stride / recipe.rate_hz
            )
    return costs


def measure(
    link: Link, firmware: Firmware, program: Program, workload: Workload, needs_cycles: bool = False
) -> tuple[Figures, Answers, int]:
    """The figures, the board's own answers, and how many resets were ridden out."""
    replay = Replay(link, firmware)
    if needs_cycles and not replay.hello.has_counter:
        raise HarError(
            f"{link.port.name} has no cycle counter, so latency cannot be checked. Use --port sim or a board."
        )
    between = None
    if workload.windows is not None:
        answers, scores = replay.classify(workload.windows), program.run(workload.windows)
        mismatches = int(_differences(answers, scores, program.labels(scores)).sum())
    else:
        answers, mismatches, between = _run_streams(replay, program, workload.stretches)
    some = _some_windows(program, workload)
    known: dict = {}
    if workload.truth is not None:
        known |= _quality(workload.truth, answers.labels, len(program.classes))
    if replay.hello.has_counter and len(answers.cycles):
        known |= _costs(replay, firmware, program, some, answers.cycles, between)
    peak = replay.stack_peak(
        some[:1], workload.stretches[0][: program.recipe.window] if workload.stretches else None
    )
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
    return figures, answers, replay.resets
