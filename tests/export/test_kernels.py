"""The C equals the NumPy definition, bit for bit: on the virtual Cortex-M4, and as plain C on the host."""

from dataclasses import replace

import numpy as np
import pytest

from har_cli.operators import INPUT
from har_cli.operators.base.arithmetic import MAX_MULTIPLIER
from har_cli.operators.compand import Compand
from har_cli.operators.conv import Conv
from har_cli.operators.mean import Mean
from har_cli.operators.standardise import Standardise
from tests.host import run_on_host
from tests.programs import imu_recipe, program_of, random_conv, random_counts, random_program
from tests.rig import board_answers, needs_arm_gcc, needs_gcc


def odd_shapes(seed):
    rng = np.random.default_rng(seed)
    time = window = int(rng.integers(9, 90))
    convs = []
    for _ in range(rng.integers(1, 4)):
        kernel, stride = int(rng.integers(1, min(time, 7) + 1)), int(rng.integers(1, 4))
        convs.append((int(rng.integers(1, 14)), kernel, stride))
        time = (time - kernel) // stride + 1
    channels, dense, classes = (int(value) for value in rng.integers((1, 1, 2), (10, 40, 9)))
    return random_program(seed, window, channels, convs, dense, classes, int(rng.choice([3, 9, 17, 33, 257])))


def identity(channels, shift=0):
    """Counts to int8 as they are, divided by 2**shift."""
    source = np.arange(channels, dtype=np.int16)
    return Standardise("x", (INPUT,), source, np.zeros_like(source), np.ones_like(source), shift)


def one_window_of(*values):
    return np.array(values, np.int16).reshape(-1, 1, 1)


def ties():
    """Halves at the input shift, at requantisation and between two table entries, both sides of zero."""
    weight = np.array([1, -1, 2, -2, 4, 4], np.int8).reshape(-1, 1, 1)
    table = np.array([[0, 1, 0, -1, 0] * 3 + [127, -128]] * 6, np.int8)
    quarter = np.full(6, 1 << 22, np.int32)
    linear = Conv("y", ("x",), weight, np.array([0, 0, 0, 0, 2, -2], np.int32), quarter)
    counts = one_window_of(*range(-260, 260, 3))
    recipe = imu_recipe(1, 1)
    return [
        (program_of(recipe, 6, [identity(1, 1), op]), counts) for op in (linear, replace(linear, table=table))
    ]


def largest_sums():
    """Every weight at its limit: just inside the packed kernel's 24 bits, and beyond them."""
    cases = []
    for taps in (515, 517, 1101):
        weight = np.repeat(np.array([127, -127, -127, 127, 127], np.int8), taps).reshape(5, taps, 1)
        multiplier = np.array([50, 50, 3, MAX_MULTIPLIER, 0], np.int32)
        layer = Conv("y", ("x",), weight, np.zeros(5, np.int32), multiplier)
        program = program_of(imu_recipe(taps, 1), 5, [identity(1, 7), layer])
        cases.append((program, random_counts(program)))
    assert [case[0].operators[-1].largest_sum() >= 2**23 for case in cases] == [False, True, True]
    return cases


def widest_gains():
    """The compander at both ends of its multiplier and shift, with a full-scale distance from the mean."""
    cases = []
    for shift in (0, 16):
        rng = np.random.default_rng(shift)
        table = rng.integers(-128, 128, 1023, dtype=np.int8)
        compand = Compand("x", (INPUT, "mean"), np.array([32767, 1, 300], np.int16), shift, table)
        operators = [Mean("mean", (INPUT,)), compand, random_conv(rng, "y", "x", 3, 8, kernel=37, points=0)]
        program = program_of(imu_recipe(37, 3), 8, operators)
        counts = random_counts(program)
        counts[1:3, 0] = ~counts[1:3, 0]
        cases.append((program, counts))
    return cases


def many_channels():
    """Rows too long for the assembly's immediate offsets."""
    programs = [random_program(1, 20, channels, ((5, 3, 6),), 4, 3) for channels in (127, 130)]
    return [(program, random_counts(program)) for program in programs]


def random_shapes(seeds):
    return lambda: [(program, random_counts(program, 12)) for program in map(odd_shapes, seeds)]


def default_shape():
    program = random_program()
    return [(program, random_counts(program, 12))]


EDGES = [ties, largest_sums, widest_gains, many_channels, default_shape]
RANDOM = [pytest.param(random_shapes(range(first, first + 5)), id=f"shapes{first}") for first in (0, 5, 10)]


@pytest.mark.parametrize("toolchain", ["zig", pytest.param("gcc", marks=needs_arm_gcc)])
@pytest.mark.parametrize("cases", EDGES + RANDOM)
def test_fused_kernels_equal_the_definition(cases, toolchain):
    for program, counts in cases():
        answers = board_answers(program, counts, "fused", toolchain)
        np.testing.assert_array_equal(answers.scores, program.run(counts))
        np.testing.assert_array_equal(answers.labels, program.labels(answers.scores))


@pytest.mark.parametrize("toolchain", ["zig", pytest.param("gcc", marks=needs_arm_gcc)])
@pytest.mark.parametrize("cases", [ties, widest_gains, default_shape, RANDOM[0]])
def test_cmsis_nn_kernels_equal_the_definition(cases, toolchain):
    for program, counts in cases():
        answers = board_answers(program, counts, "cmsis-nn", toolchain)
        np.testing.assert_array_equal(answers.scores, program.run(counts))


@needs_gcc
@pytest.mark.parametrize("cases", EDGES + RANDOM[:1])
def test_plain_c_equals_the_definition_with_no_undefined_behaviour(cases, tmp_path):
    for index, (program, counts) in enumerate(cases()):
        np.testing.assert_array_equal(
            run_on_host(program, counts, tmp_path / str(index)), program.run(counts)
        )


def test_the_random_programs_are_sensitive_to_their_input():
    """Otherwise the comparisons above could pass on constants."""
    varied = [
        len(np.unique(program.run(counts), axis=0)) > 4 for program, counts in random_shapes(range(15))()
    ]
    assert sum(varied) >= 12
