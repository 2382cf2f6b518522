"""The operators that incremental models add: their definitions, and C that equals them."""

import numpy as np
import pytest

from har_cli.operators import INPUT
from har_cli.operators.attend import Attend
from har_cli.operators.channel_conv import ChannelConv
from har_cli.operators.edge_splines import EdgeSplines
from har_cli.operators.standardise import Standardise
from tests.host import run_on_host
from tests.programs import imu_recipe, program_of, random_conv, random_counts
from tests.rig import board_answers, needs_arm_gcc, needs_gcc

EVERY_INPUT = np.arange(-128, 128, dtype=np.int8)


def random_program(seed):
    rng = np.random.default_rng(seed)
    channels, filters, features = (int(n) for n in rng.integers(1, 8, 3))
    classes, points = (2, 7, 8, 19, 1, 15)[seed], (3, 9, 257, 17, 5, 65)[seed]
    operators = [
        Standardise.of("int8", INPUT, np.arange(channels), np.zeros(channels), np.full(channels, 0.03))
    ]
    for depth, kernel, stride in ((1, 3, 2), (filters, int(rng.integers(1, 4)), int(rng.integers(1, 3)))):
        one = random_conv(rng, f"conv{len(operators)}", operators[-1].name, depth, filters, kernel, stride)
        operators.append(ChannelConv(one.name, one.inputs, one.weight, one.bias, one.multiplier, stride))
    table = rng.integers(-128, 128, (features, points, classes), dtype=np.int8)
    operators += [
        random_conv(rng, "rows", "conv2", channels * filters, features),
        random_conv(rng, "logits", "rows", features, 1, points=0),
        Attend.of(
            "attend", "rows", "logits", 0.03, rng.uniform(0.5, 3, features), rng.normal(0, 30, features)
        ),
        EdgeSplines("edges", ("attend",), table, rng.integers(-9999, 9999, classes, dtype=np.int32)),
    ]
    return program_of(imu_recipe(int(rng.integers(9, 60)), channels), classes, operators)


@needs_gcc
@pytest.mark.parametrize("seed", range(6))
def test_the_plain_c_equals_the_definition(seed, tmp_path):
    program = random_program(seed)
    counts = random_counts(program, 40)
    assert len(np.unique(program.run(counts), axis=0)) > 10
    assert np.array_equal(run_on_host(program, counts, tmp_path), program.run(counts))


@pytest.mark.parametrize(
    ("seed", "kernels", "toolchain"),
    [(1, "fused", "zig"), (3, "cmsis-nn", "zig"), pytest.param(2, "fused", "gcc", marks=needs_arm_gcc)],
)
def test_the_chip_equals_the_definition(seed, kernels, toolchain):
    program = random_program(seed)
    counts = random_counts(program, 24)
    assert np.array_equal(board_answers(program, counts, kernels, toolchain).scores, program.run(counts))


def test_an_edge_is_its_table_interpolated_without_rounding():
    table = np.random.default_rng(0).integers(-128, 128, (1, 9, 1), dtype=np.int8)
    scores = EdgeSplines("e", ("x",), table, np.array([5], np.int32)).run(EVERY_INPUT[:, None, None])
    assert np.array_equal(
        scores.ravel(), 5 + 32 * np.interp(EVERY_INPUT, np.arange(-128, 129, 32), table.ravel())
    )


def test_what_all_classes_share_costs_the_tables_no_precision():
    rng = np.random.default_rng(0)
    curves = np.sin(EVERY_INPUT[:, None] / 60 + rng.uniform(0, 6, (12, 1, 2)))
    shared = 1000 * np.cos(EVERY_INPUT / 50)[:, None] + rng.normal(0, 3, (12, 1, 2))
    x = rng.integers(-128, 128, (500, 1, 12), dtype=np.int8)
    margins = np.diff(EdgeSplines.of("e", "x", curves + shared, 17).run(x)[:, 0]).ravel()
    exact = np.diff(curves[np.arange(12), x[:, 0].astype(int) + 128].sum(axis=1)).ravel()
    assert np.corrcoef(margins, exact)[0, 1] > 0.9999


def test_attention_is_the_softmax_mean_to_within_a_step():
    rng = np.random.default_rng(0)
    x, logits = (rng.integers(-128, 128, (50, 9, n), dtype=np.int8) for n in (4, 1))
    weights = np.exp(0.02 * logits)
    exact = 0.8 * (weights * x).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True) + 7
    attend = Attend.of("a", "x", "logits", 0.02, np.full(4, 0.8), np.full(4, 7.0))
    assert np.abs(attend.run(x, logits) - exact).max() < 1
