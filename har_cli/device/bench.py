"""Comparing a board's answers with the host's, and working out what they cost."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from statistics import fmean
from typing import Any, NamedTuple, Self

import numpy as np

from har_cli import metrics
from har_cli.device import energy
from har_cli.device.link import Link
from har_cli.device.protocol import NO_CONFIDENCE, NO_EVENT, Results
from har_cli.device.replay import Replay, Streamed
from har_cli.events.detect import Event
from har_cli.events.recordings import ProgramStream
from har_cli.export.firmware import Firmware
from har_cli.program import TaskProgram

PROFILED_WINDOWS = 32
_TRACED_CYCLES = 500_000  # following every access of so many takes about a second
# How the figures of several tasks become those of the image.
_COMBINED: dict[str, Any] = {
    **dict.fromkeys(("windows", "mismatches", "scores_compared"), sum),
    **dict.fromkeys(
        ("ram_bytes", "stack_peak_bytes", "cycles_max", "cycles_max_push", "latency_max_ms"), max
    ),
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

    windows: int  # The number of windows that the board answered.
    # The number of windows on which a score, the label, its confidence or an event differs from the host's.
    mismatches: int
    scores_compared: int  # The number of class scores that were compared with the host's.
    cycles_source: str  # It is measured on a chip, modelled on the virtual board, and none in QEMU.
    flash_bytes: int  # The size of the whole image.
    ram_bytes: int  # The static data, and the stack's peak.
    stack_peak_bytes: int  # The most stack that the run used.
    accuracy: float | None = None  # The share of the windows whose best trained class is right.
    macro_f1: float | None = None  # The mean F1 of the classes.
    unknown_share: float | None = None  # The share of the answers that were `unknown`.
    # After `train --folds`, the board's score on these training windows. `accuracy` is then that of the
    # folds.
    training_accuracy: float | None = None
    score_note: str | None = None  # What `accuracy` means, unless it is a plain test score on new people.
    # The mean cycles per window, or in a stream per push that gives an answer.
    cycles_mean: float | None = None
    cycles_max: int | None = None  # The most cycles that one of those took.
    # In a stream, the mean cycles of a push that gives no answer.
    cycles_between_windows: float | None = None
    cycles_per_second: float | None = None  # In a stream, the cycles of all pushes per second of signal.
    cycles_max_push: int | None = None  # In a stream, the cycles of the longest push.
    signal_s: float | None = None  # The seconds of signal that were streamed.
    # The modelled cycles per window that are lost waiting, for `code`, `data` and `unaligned` accesses.
    stalls: dict | None = None
    latency_ms: float | None = None  # The time of `cycles_mean` and the stalls, at the board's clock.
    latency_max_ms: float | None = None  # The time of the slowest window or push, with the stalls.
    energy_uj: float | None = None  # The energy per answer.
    energy_source: str | None = None  # It is measured with an INA228 on a real chip, and otherwise estimated.
    energy_basis: str | None = None  # Where `active_mw` comes from.
    active_mw: float | None = None  # The power while the model runs.
    stride_s: float | None = None  # The time from one answer to the next.
    false_per_hour: float | None = None  # In a stream, the false triggers per hour of a model with events.
    events: dict | None = None  # The scores of an event model's triggers in a recording.
    # The estimated mean current of the chip and the sensor, if the image sleeps.
    current_ua: float | None = None
    # The parts of that estimate, each with its `name`, `time_share`, `current_ua` and `basis`.
    current_parts: list[dict] = field(default_factory=list)
    # For a program that skips still windows, the estimated current while the wearer keeps moving.
    current_moving_ua: float | None = None
    # In a stream, the share of the windows that such a program skipped.
    still_share: float | None = None
    drops_samples: bool = False  # Whether the model is too slow for the sensor of an image that sleeps.
    battery_days: float | None = None  # The estimated life of an ideal 225 mAh cell at that current.
    operators: list[dict] = field(default_factory=list)  # Each step's `name` and mean `cycles`.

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
    answers: Results  # the board's
    resets: int  # that the run went on after
    events: list[list[Event]]  # the board's, in each stretch


def spread(windows: np.ndarray, most: int) -> np.ndarray:
    return windows[:: math.ceil(len(windows) / most)]


def _differing(board: Sequence[np.ndarray], host: Sequence[np.ndarray]) -> int:
    """How many windows differ in any of these arrays, or were answered by one side only."""
    answered, expected = np.column_stack(board), np.column_stack(host)
    both = min(len(answered), len(expected))
    return int((answered[:both] != expected[:both]).any(axis=1).sum()) + abs(len(answered) - len(expected))


def _percents(confidence: np.ndarray | None, windows: int) -> np.ndarray:
    return np.full(windows, NO_CONFIDENCE) if confidence is None else np.rint(100 * confidence).astype(int)


def _window_mismatches(program: TaskProgram, windows: np.ndarray, board: Results) -> int:
    host = program.answers(windows)
    return _differing(
        [board.labels, board.confidence, board.scores],
        [host.labels, _percents(host.confidence, len(windows)), host.scores],
    )


def _stream_mismatches(program: TaskProgram, samples: np.ndarray, board: Streamed) -> int:
    host, fired = ProgramStream(program).push(samples)
    ends, events = host.starts + program.recipe.window, np.tile([NO_EVENT, 0, 0], (len(host.starts), 1))
    for sample, label, confidence, end in fired:
        events[ends.searchsorted(end)] = label, round(100 * confidence), end - sample
    results = board.results
    return _differing(
        [board.ends, results.labels, results.confidence, results.scores, results.events],
        [ends, host.labels, _percents(host.confidence, len(ends)), host.scores, events],
    )


def _stream_costs(streams: list[Streamed], samples: int, rate_hz: float) -> dict:
    between, windows = sum(s.cycles_between for s in streams), sum(len(s.ends) for s in streams)
    total = between + sum(int(s.results.cycles.sum()) for s in streams)
    return {
        "cycles_between_windows": between / max(samples - windows, 1),
        "cycles_per_second": round(total * rate_hz / samples, 1),
        "cycles_max_push": max(s.longest_push for s in streams),
    }


def _quality(truth: np.ndarray, labels: np.ndarray, classes: int) -> dict:
    """Whatever is no class of the program's, as a truth or as an answer, counts as one further class."""
    truth, labels = (np.where((each >= 0) & (each < classes), each, classes) for each in (truth, labels))
    scores = metrics.summary(metrics.confusion(truth, labels, classes + 1))
    return {"accuracy": scores["accuracy"], "macro_f1": scores["macro_f1"]}


def _stall_shares(replay: Replay, windows: np.ndarray, cycles: np.ndarray) -> dict[str, float]:
    from har_cli.device.virtual.stalls import stall_shares  # Unicorn and Numba are slow to import

    mean = float(cycles.mean())
    # Where every window takes the same path, only the table entries that it reads differ.
    wanted = len(windows) if np.ptp(cycles) > 0.02 * mean else min(len(cycles) // 100, 4)
    traced = spread(windows, max(min(int(_TRACED_CYCLES / mean), wanted), 1))
    return stall_shares(replay.firmware, traced, replay.task)


def _costs(replay: Replay, windows: np.ndarray, cycles: np.ndarray, stream: dict) -> dict:
    """`cycles` are those of each answer. `stream` has the costs of a stream, if the answers came from one."""
    board, task, mean = replay.firmware.board, replay.firmware.tasks[replay.task], float(cycles.mean())
    whole = replay.classify(windows).cycles if stream else cycles  # stalls and power are those of `classify`
    shares = {} if replay.hello.is_silicon else _stall_shares(replay, windows, whole)
    stalls = {cause: round(share * mean) for cause, share in shares.items()}
    ms_a_cycle = 1000 * (1 + sum(stalls.values()) / mean) / board.clock_hz
    steps = zip(task.steps, replay.profile(windows).mean(axis=0), strict=True)
    costs = stream | {
        "cycles_mean": round(mean, 1),
        "cycles_max": int(cycles.max()),
        "stalls": stalls or None,
        "latency_ms": mean * ms_a_cycle,
        "latency_max_ms": stream.get("cycles_max_push", int(cycles.max())) * ms_a_cycle,
        "stride_s": task.recipe.stride / task.recipe.rate_hz,
        "operators": [{"name": name, "cycles": round(count)} for name, count in steps],
    }
    if power := energy.active_power(replay, windows[0], float(whole.mean())):
        an_answer = mean + stream.get("cycles_between_windows", 0) * (task.recipe.stride - 1)
        costs |= asdict(power) | {"energy_uj": power.active_mw * an_answer * ms_a_cycle}
    return costs


def _battery(firmware: Firmware, program: TaskProgram, workload: Workload, known: dict) -> dict:
    """It comes from a virtual board of its own, whichever board ran the workload."""
    from har_cli.device.battery import estimate

    stall_share = sum(known["stalls"].values()) / known["cycles_mean"] if known.get("stalls") else None
    samples = np.concatenate(workload.stretches) if workload.stretches else None
    found = estimate(firmware, program, samples, stall_share)
    if found.dropped:
        return {"drops_samples": True}
    figures = {
        "current_ua": found.current_ua,
        "current_parts": [part._asdict() for part in found.parts],
        "battery_days": found.days,
    }
    if program.still_window:
        moving = found if samples is None else estimate(firmware, program, None, stall_share)
        # A Tsetlin machine can take longer on real motion than on the synthetic.
        figures["current_moving_ua"] = max(moving.current_ua, found.current_ua)
    return figures


def measure(
    link: Link, firmware: Firmware, program: TaskProgram, workload: Workload, task: int = 0
) -> Measurement:
    """Run `workload` on the board and on the host. `program` is the image's task at the place `task`."""
    replay, recipe = Replay(link, firmware, task), program.recipe
    windows, samples = workload.windows, None
    known: dict = {}
    stream_costs: dict = {}
    streams: list[Streamed] = []
    if windows is not None:
        answers = replay.classify(windows)
        mismatches = _window_mismatches(program, windows, answers)
    else:
        stretches, pushed = workload.stretches, sum(map(len, workload.stretches))
        streams = [replay.stream(stretch) for stretch in stretches]
        mismatches = sum(_stream_mismatches(program, *pair) for pair in zip(stretches, streams, strict=True))
        answers = Results._make(map(np.concatenate, zip(*(s.results for s in streams), strict=True)))
        known["signal_s"], stream_costs = (
            pushed / recipe.rate_hz,
            _stream_costs(streams, pushed, recipe.rate_hz),
        )
        if program.still_window:
            known["still_share"] = sum(map(program.skipped, stretches)) / max(len(answers.labels), 1)
        start = stretches[0][: recipe.window + (PROFILED_WINDOWS - 1) * recipe.stride]
        windows, samples = program.windows(start), start[: recipe.window]
    if program.decider and len(answers.labels):
        known["unknown_share"] = float(np.mean(answers.labels == len(program.classes)))
    if workload.truth is not None:
        known |= _quality(workload.truth, answers.scores.argmax(axis=1), len(program.classes))
    if replay.hello.has_counter and len(answers.cycles):
        known |= _costs(replay, spread(windows, PROFILED_WINDOWS), answers.cycles, stream_costs)
    peak = replay.stack_peak(windows[:1], samples)
    replay.finish()
    if firmware.sleeps and firmware.board.virtual:
        known |= _battery(firmware, program, workload, known)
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
    return Measurement(firmware, figures, answers, replay.resets, [stream.events for stream in streams])
