"""Build a program and run it on the virtual board with no artifacts: for searches, tests and tuning."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from har_cli import files
from har_cli.device.link import Link
from har_cli.device.replay import Answers, Replay
from har_cli.device.virtual.board import VirtualBoard
from har_cli.device.virtual.stalls import Stalls, model_stalls
from har_cli.export.firmware import Firmware
from har_cli.export.options import ImageOptions
from har_cli.export.project import Budget, build_project
from har_cli.program import Program

_PROFILED = 16


@dataclass(frozen=True)
class Trial:
    answers: Answers  # labels, scores and cycles of each window
    steps: list[tuple[str, float]]  # mean cycles of each step
    built: Firmware  # the image, with flash_bytes and ram_bytes
    windows: np.ndarray

    @cached_property
    def stalls(self) -> Stalls | None:
        """Flash wait states and unaligned accesses, on the last window."""
        return model_stalls(self.built, self.windows[-1:])


def on_virtual_board(
    program: Program, options: ImageOptions, budget: Budget | None = None
) -> tuple[Firmware, Link]:
    """The built image, and a link to a board that runs it."""
    with files.scratch() as folder:
        built = build_project(program, folder, options, budget)
    return built, Link(VirtualBoard(built.image, built.board))


def try_program(
    program: Program, counts: np.ndarray, kernels: str = "fused", toolchain: str = "zig"
) -> Trial:
    """`counts`: int16 [window, time, channel]."""
    built, link = on_virtual_board(program, ImageOptions(kernels=kernels, toolchain=toolchain))
    replay = Replay(link, built)
    answers = replay.classify(counts)
    steps = replay.profile(counts[:_PROFILED]).mean(axis=0).tolist()
    return Trial(answers, list(zip(built.steps, steps, strict=True)), built, counts)
