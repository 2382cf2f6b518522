# TEMPORARY: use device.simulate.time_program, or tests.rig.board_answers.
from types import SimpleNamespace
from typing import Any

from har_cli import files
from har_cli.device.link import Link
from har_cli.device.ports import open_port
from har_cli.device.replay import Replay
from har_cli.export.project import build_project
from har_cli.program import Program
from har_cli.targets import ImageOptions


def on_virtual_board(program: Any, options: ImageOptions, budget: Any = None) -> Any:
    with files.scratch() as folder:
        built = build_project(Program(getattr(program, "tasks", (program,))), folder, options, budget)
    return built, Link(open_port("sim", built))


def try_program(program: Any, counts: Any, kernels: str = "fused", toolchain: str = "zig") -> Any:
    built, link = on_virtual_board(program, ImageOptions(kernels=kernels, toolchain=toolchain))
    replay = Replay(link, built)
    steps = zip(built.tasks[0].steps, replay.profile(counts[:16]).mean(axis=0).tolist(), strict=True)
    return SimpleNamespace(answers=replay.classify(counts), steps=list(steps), built=built)
