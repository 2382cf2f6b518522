"""Several tasks in one image or library."""

import subprocess
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest

from har_cli.device.link import Link
from har_cli.device.protocol import Kind, Mode, Status
from har_cli.device.replay import Replay
from har_cli.errors import HarError
from har_cli.export.library import write_arduino, write_library
from har_cli.export.model import write_model
from har_cli.export.model.tasks import slots
from har_cli.export.options import ImageOptions
from har_cli.export.project import build_project
from har_cli.program.tasks import Task, TaskSet
from tests.programs import random_counts, random_program
from tests.rig import linked, needs_arm_gcc, needs_gcc, small_program, virtual

_SMALL = {"convs": ((8, 4, 4), (8, 3, 2)), "dense": 8}
TASKS = TaskSet(
    (
        Task("wrist */ é", 0, small_program()),
        Task("Wrist-É", 3, random_program(1, window=75, channels=9, classes=11, smoothing=3, **_SMALL)),
        Task("跑", 14, random_program(2, window=21, channels=1, classes=2, **_SMALL)),
    )
)


@cache
def image(kernels="fused", toolchain="zig"):
    with TemporaryDirectory() as folder:
        return build_project(TASKS, Path(folder), ImageOptions(kernels=kernels, toolchain=toolchain))


@pytest.mark.parametrize(
    "options", [(), ("cmsis-nn", "zig"), pytest.param(("fused", "gcc"), marks=needs_arm_gcc)]
)
def test_one_image_gives_every_tasks_scores_in_any_order(options):
    firmware = image(*options)
    link = linked(firmware)
    for slot in (1, 0, 2, 1):
        program, replay = TASKS.tasks[slot].program, Replay(link, firmware.for_task(slot))
        counts = random_counts(program)
        assert np.array_equal(replay.classify(counts).scores, program.run(counts))
        samples = counts[4:].reshape(-1, counts.shape[2])
        assert np.array_equal(replay.stream(samples).answers.scores, program.stream_counts(samples).scores)
        assert (replay.profile(counts[:1]) > 0).sum() == len(firmware.slots[slot].steps)
        assert replay.stack_peak(counts[:1]) <= firmware.stack_bytes


def test_tasks_share_one_arena_and_one_window(tmp_path):
    largest = build_project(TASKS.tasks[1].program, tmp_path, ImageOptions(kernels="fused"))
    assert largest.ram_bytes <= image().ram_bytes < largest.ram_bytes + 64


def test_a_reset_board_goes_back_to_the_task_that_was_asked_for():
    board, program = virtual(image()), TASKS.tasks[2].program
    replay, counts = Replay(Link(board), image().for_task(2)), random_counts(program)
    replay.classify(counts[:1])
    board.reset()
    assert np.array_equal(replay.classify(counts).scores, program.run(counts))
    assert replay.resets == 1


def test_a_task_that_the_image_lacks_is_refused():
    assert linked(image()).ask(Kind.MODE, Mode.WINDOWS | 3 << 8).status == Status.UNSUPPORTED


def test_other_tasks_are_another_model():
    assert TaskSet(TASKS.tasks[:2]).hash != TASKS.hash != TaskSet(TASKS.tasks[::-1]).hash


def test_any_names_give_distinct_constants():
    assert [slot.constant for slot in slots(TASKS, "gym")] == [
        "GYM_TASK_WRIST",
        "GYM_TASK_WRIST_1",
        "GYM_TASK_2",
    ]


@needs_gcc
def test_the_library_passes_every_tasks_self_test_and_a_changed_task_fails_it(tmp_path):
    def status():
        flags = "-std=c99 -pedantic -Wall -Wextra -Werror -fsanitize=address,undefined -Iinclude -Iruntime"
        subprocess.run(["gcc", *flags.split(), *tmp_path.glob("*.c"), "-o", "selftest"], check=True)
        return subprocess.run([tmp_path / "selftest"]).returncode

    write_library(TASKS, tmp_path, "fused", "gym")
    assert all(path.name in (tmp_path / "CMakeLists.txt").read_text() for path in tmp_path.glob("*.[cS]"))
    assert status() == 0
    other = random_program(3, window=21, channels=1, classes=2, **_SMALL)
    write_model(TaskSet((*TASKS.tasks[:2], Task("other", 14, other))), tmp_path, "fused", "gym")
    assert status() == 1


def test_what_follows_one_sensor_asks_for_one_task(tmp_path):
    with pytest.raises(HarError, match="--task"):
        build_project(TASKS, tmp_path, ImageOptions(kernels="fused", live=True))
    with pytest.raises(HarError, match="--task"):
        write_arduino(TASKS, tmp_path, "fused", "har")
