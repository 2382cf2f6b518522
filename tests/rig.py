"""Small firmware images, built once a process, and boards to run them on."""

import shutil
import subprocess
import tempfile
import threading
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from har_cli import artifacts
from har_cli.artifacts.kinds import ProgramInfo, ProgramTask
from har_cli.data.windows import Windows
from har_cli.device.link import Link
from har_cli.device.replay import Replay
from har_cli.device.virtual.board import VirtualBoard
from har_cli.device.virtual.server import Server
from har_cli.export.project import build_project
from har_cli.export.toolchain import zig_path
from har_cli.operators import Tensor
from har_cli.program import Program
from har_cli.stages.emulate import emulate
from har_cli.targets import ImageOptions
from har_cli.targets.elf import Image
from tests.programs import imu_recipe, random_counts, random_program

CLASSES = ("walk", 'say "*/" é', "3")
needs_arm_gcc = pytest.mark.skipif(
    not shutil.which("arm-none-eabi-gcc"), reason="arm-none-eabi-gcc is not installed"
)
needs_gcc = pytest.mark.skipif(not shutil.which("gcc"), reason="gcc is not installed")


@cache
def small_program(seed=0):
    return random_program(seed, window=32, convs=((8, 4, 4), (8, 3, 2)), dense=8, classes=CLASSES)


def build(task, folder=None, kernels="fused", **options):
    """The image of one task, or with None a capture image."""
    with tempfile.TemporaryDirectory() as scratch:
        program = Program((task,)) if task else None
        return build_project(program, folder or Path(scratch), ImageOptions(kernels=kernels, **options))


@cache
def built(capture=False, seed=0, **options):
    return build(None if capture else small_program(seed), **options)


@cache
def always_on():
    """A program for the accelerometer alone, unfiltered at 12.5 Hz, and its live image."""
    recipe = imu_recipe(32, 3, stride=16, rate_hz=12.5).model_copy(update={"unfiltered": True})
    program = random_program(recipe=recipe, convs=((8, 4, 4),), dense=8, classes=CLASSES)
    return program, build(program, live=True)


virtual = VirtualBoard


def linked(firmware, **more):
    return Link(VirtualBoard(firmware, **more))


def board_answers(task, counts, kernels="fused", toolchain="zig"):
    """The labels, scores and cycles that the virtual board gives for these windows."""
    firmware = build(task, kernels=kernels, toolchain=toolchain)
    return Replay(linked(firmware), firmware).classify(counts)


def converted(conversion, counts):
    """The model's samples for these of the sensor, and how many were clipped."""
    state = conversion.initial_state(Tensor(np.dtype(np.int16), 1, 6))
    return conversion.push(state, counts[:, None].astype(np.int16))[:, 0], int(state["clipped"])


def write_program(program=None, windows=30, **scoring):
    """A program artifact in the working folder, over test windows on which it is right four times in five."""
    program = program or small_program()
    counts = random_counts(program, windows)
    y = program.labels(program.run(counts)).astype(np.int32)
    y[::5] = (y[::5] + 1) % len(program.classes)
    zeros = np.zeros(windows, np.int32)
    x, split = (counts * program.channel_units.scale).astype(np.float32), np.full(windows, 2, np.int8)
    data = Windows(
        x, y, zeros, split, zeros, zeros, program.recipe, program.classes, ("1",), tuple(program.recipe.names)
    )
    with artifacts.create("windows") as parent:
        data.save(parent)
    with artifacts.create("program", parents=[parent.artifact]) as draft:
        program.save(draft)
        task = ProgramTask(classes=program.classes, recipe=program.recipe, **scoring)
        draft.info = ProgramInfo(program_hash=program.hash, tasks=[task])
    return draft.artifact


@contextmanager
def _serving(opening):
    with opening as server:
        thread = threading.Thread(target=server.serve)
        thread.start()
        try:
            yield server.port
        finally:
            server.stop()
            thread.join()


def served(board, speed=np.inf):
    """The name of a pseudo-terminal with this virtual board behind it."""
    return _serving(closing(Server(board, speed)))


def emulating(firmware, **options):
    """The port of `har emulate`."""
    return _serving(emulate(firmware, speed=np.inf, **options))


def assemble(folder, code, start=0x08000000):
    """An image that runs this Thumb code after reset. The code begins on an 8-byte boundary."""
    source, linked_file = folder / "image.S", folder / "image.elf"
    source.write_text(
        ".syntax unified\n.thumb\n.word 0x20001000, _start, 0, 0\n"
        f".global _start\n.type _start, %function\n_start:\n{code}\n.size _start, . - _start\n"
    )
    target = ["--target=thumbv7em-none-eabihf", "-mcpu=cortex-m4"]
    subprocess.run([zig_path(), "clang", *target, "-c", source, "-o", folder / "image.o"], check=True)
    subprocess.run(
        [zig_path(), "ld.lld", "-N", f"-Ttext={start:#x}", folder / "image.o", "-o", linked_file], check=True
    )
    return Image(linked_file.read_bytes())
