"""Several tasks in one image or library."""

import subprocess
from dataclasses import replace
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
from har_cli.export.model.sources import generate
from har_cli.export.project import build_project
from har_cli.program import Program
from har_cli.targets import ImageOptions
from tests.programs import random_counts, random_program
from tests.rig import linked, needs_arm_gcc, needs_gcc, small_program, virtual

_SMALL = {"convs": ((8, 4, 4), (8, 3, 2)), "dense": 8}
TASKS = Program(
    (
        replace(small_program(), name="wrist */ é"),
        replace(random_program(1, 75, 9, classes=11, smoothing=3, **_SMALL), name="Wrist-É", first_label=3),
        replace(random_program(2, 21, 1, classes=2, **_SMALL), name="跑", first_label=14),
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
        program, replay = TASKS.tasks[slot], Replay(link, firmware, slot)
        counts = random_counts(program)
        assert np.array_equal(replay.classify(counts).scores, program.run(counts))
        samples = counts[4:].reshape(-1, counts.shape[2])
        assert np.array_equal(replay.stream(samples).results.scores, program.stream_counts(samples).scores)
        assert (replay.profile(counts[:1]) > 0).sum() == len(firmware.tasks[slot].steps)
        assert replay.stack_peak(counts[:1]) <= firmware.stack_bytes


def test_tasks_share_one_arena_and_one_window(tmp_path):
    largest = build_project(Program(TASKS.tasks[1:2]), tmp_path, ImageOptions(kernels="fused"))
    assert largest.ram_bytes <= image().ram_bytes < largest.ram_bytes + 64


def test_a_reset_board_goes_back_to_the_task_that_was_asked_for():
    board, program = virtual(image()), TASKS.tasks[2]
    replay, counts = Replay(Link(board), image(), 2), random_counts(program)
    replay.classify(counts[:1])
    board.reset()
    assert np.array_equal(replay.classify(counts).scores, program.run(counts))
    assert replay.resets == 1


def test_a_task_that_the_image_lacks_is_refused():
    assert linked(image()).ask(Kind.MODE, Mode.WINDOWS | 3 << 8).status == Status.UNSUPPORTED


def test_other_tasks_are_another_model():
    assert Program(TASKS.tasks[:2]).hash != TASKS.hash != Program(TASKS.tasks[::-1]).hash


def test_any_names_give_distinct_constants():
    assert [task.enumerator for task in generate(TASKS, "fused", "gym").tasks] == [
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
    write_model(Program((*TASKS.tasks[:2], other)), tmp_path, "fused", "gym")
    assert status() == 1


@needs_gcc
def test_the_calls_that_take_a_task_give_that_tasks_scores(tmp_path):
    write_model(TASKS, tmp_path, "fused", "gym")
    (tmp_path / "main.c").write_text("""
        #include <stdio.h>
        #include "gym_model.h"
        int main(void) {
            static gym_stream_t stream;
            static const int16_t silence[GYM_TASK1_WINDOW * GYM_TASK1_CHANNELS];
            const gym_task_info_t *task = &gym_tasks[GYM_TASK_WRIST_1];
            int16_t sample[GYM_MOST_SENSOR_CHANNELS];
            int32_t scores[GYM_MOST_CLASSES];
            printf("%d", task->first_label + gym_classify(GYM_TASK_WRIST_1, silence, scores));
            gym_stream_init(&stream, GYM_TASK_WRIST_1);
            while (fread(sample, 2, task->sensor_channels, stdin)) {
                if (gym_stream_push(&stream, sample, scores) == GYM_PENDING) continue;
                for (int i = 0; i < task->classes; i++) printf(" %d", scores[i]);
            }
        }""")
    subprocess.run(["gcc", "-Iinclude", "-Iruntime", *tmp_path.glob("*.c"), "-o", "run"], check=True)
    task = TASKS.tasks[1]
    counts = random_counts(task)
    samples = counts.reshape(-1, 9)
    label, *scores = map(int, subprocess.check_output([tmp_path / "run"], input=samples.tobytes()).split())
    assert label == 3 + task.run(counts[:1]).argmax()
    assert scores == task.stream_counts(samples).scores.ravel().tolist()


def test_what_follows_one_sensor_asks_for_one_task(tmp_path):
    with pytest.raises(HarError, match="--task"):
        build_project(TASKS, tmp_path, ImageOptions(kernels="fused", live=True))
    with pytest.raises(HarError, match="--task"):
        write_arduino(TASKS, tmp_path, "fused", "har")
