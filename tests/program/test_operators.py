"""The NumPy definitions against plain arithmetic on Python's exact numbers."""

import json
import math
import tarfile
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from har_cli import artifacts
from har_cli.artifacts.kinds import ProgramInfo, ProgramTask
from har_cli.operators.compand import Compand
from har_cli.operators.mean import Mean
from har_cli.operators.standardise import Standardise
from har_cli.program import Program, TaskProgram, memory
from har_cli.stages.export import export
from tests.programs import random_conv, random_counts, random_program


def rounded(value):
    return math.floor(value + Fraction(1, 2))


@pytest.mark.parametrize("seed", range(10))
def test_conv_is_a_rounded_sum_of_products_through_a_straight_line(seed):
    rng = np.random.default_rng(seed)
    depth, channels, kernel, stride = (int(value) for value in rng.integers(1, 6, 4))
    points = int(rng.choice([3, 17, 257]))
    op = random_conv(rng, "y", "x", depth, channels, kernel, stride, points)
    x = rng.integers(-128, 128, (2, 13, depth), dtype=np.int8)
    y = op.run(x)
    assert y.shape == (2, (13 - kernel) // stride + 1, channels)
    for (n, p, c), value in np.ndenumerate(y):
        total = int((x[n, p * stride : p * stride + kernel].astype(int) * op.weight[c]).sum() + op.bias[c])
        u = min(max(rounded(Fraction(total * int(op.multiplier[c]), 2**24)), -128), 127)
        cell, part = divmod(Fraction((u + 128) * (points - 1), 256), 1)
        assert value == rounded((1 - part) * int(op.table[c, cell]) + part * int(op.table[c, cell + 1]))


def test_means_round_ties_up():
    x = np.array([[[1, -1, 32767, -32768], [2, -2, 32767, -32768]]], np.int16)
    assert Mean("m", ("x",)).run(x).tolist() == [[[2, -1, 32767, -32768]]]


@pytest.mark.parametrize("gain", [1e-5, 3e-3, 0.5, 40])
@pytest.mark.parametrize("centre", [-32768, 0, 32767])
def test_input_beyond_the_calibrated_range_saturates_and_never_wraps(gain, centre):
    ramp = np.arange(-32768, 32768, dtype=np.int16).reshape(1, -1, 1)
    distance = ramp.ravel().astype(float) - centre
    gains, means = np.array([gain]), np.full((1, 1, 1), centre, np.int16)
    straight = Standardise.of("y", "x", np.array([0]), means.ravel(), 127 * gains).run(ramp)
    curved = Compand.of("y", "x", "m", gains, lambda u: 127 * np.arcsinh(50 * u) / np.arcsinh(50)).run(
        ramp, means
    )
    assert (np.diff(straight.ravel().astype(int)) >= 0).all() and (
        np.diff(curved.ravel().astype(int)) >= 0
    ).all()
    assert np.abs(straight.ravel() - (127 * gain * distance).clip(-128, 127)).max() < 1
    assert (
        np.abs(curved.ravel() - 127 * np.arcsinh(50 * (gain * distance).clip(-1, 1)) / np.arcsinh(50)).max()
        < 2
    )


def test_physical_values_saturate_at_the_sensors_range():
    counts = random_program().counts(np.array([[[1, -9, 1e9, math.radians(1000), -1e3, 0]]]))
    assert counts.ravel().tolist() == [4096, -32768, 32767, 16384, -32768, 0]


def test_a_stored_program_has_the_same_hash_and_scores():
    program = random_program(smoothing=3)
    with artifacts.create("program") as draft:
        program.save(draft)
        draft.info = ProgramInfo(tasks=[ProgramTask(recipe=program.recipe, classes=program.classes)])
    loaded, counts = TaskProgram.load(draft.artifact), random_counts(program)
    assert loaded.hash == program.hash == replace(loaded).hash and loaded.operators[-1].windows == 3
    assert loaded.hash not in (random_program().hash, random_program(1, smoothing=3).hash)
    np.testing.assert_array_equal(loaded.run(counts), program.run(counts))


@pytest.mark.parametrize("name", ["program", "parted-program", "ikan-program"])
def test_a_released_program_keeps_its_hash_through_another_export(name):
    with tarfile.open(Path(__file__).parents[1] / "stored/format-1.tar.xz") as archive:
        archive.extractall(filter="data")
    released = json.loads(Path(name, "manifest.json").read_text())["info"]["program_hash"]
    firmware = export(name, kernels="fused").artifact
    assert Program.load(firmware).hash == firmware.info.model_hash == released


@pytest.mark.parametrize("seed", range(20))
def test_tensors_that_are_alive_together_share_no_byte(seed):
    rng = np.random.default_rng(seed)
    buffers = [
        memory.Buffer(str(i), int(rng.integers(1, 99)), i, i + int(rng.integers(1, 4))) for i in range(12)
    ]
    offsets = memory.allocate(buffers)
    size = max(offsets[buffer.name] + buffer.size for buffer in buffers)
    for step in range(16):
        used = np.zeros(size, int)
        for buffer in buffers:
            start = offsets[buffer.name]
            assert start % 4 == 0
            used[start : start + buffer.size] += buffer.first <= step <= buffer.last
        assert used.max() <= 1
    assert size < sum(buffer.size for buffer in buffers)
