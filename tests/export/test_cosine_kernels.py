"""The cosine head's operators mean what they say, and their C equals them bit for bit."""

from dataclasses import replace

import numpy as np
import pytest

from har_cli.operators import INPUT
from har_cli.operators.cosine import ONE, Cosine
from har_cli.operators.mean import Mean
from har_cli.operators.project import MAX_RANK, PLACE_LIMIT, Project
from har_cli.operators.reject import Reject
from har_cli.operators.rerank import Rerank
from har_cli.operators.spread import Spread, log2
from tests.host import run_on_host
from tests.programs import imu_recipe, program_of, random_counts, random_program
from tests.rig import board_answers, needs_arm_gcc, needs_gcc


def random_cosine(rng, rank, counts, lift, length=1.0):
    prototypes = rng.normal(size=(sum(counts), rank + 1))
    prototypes *= length * 2**13 / np.linalg.norm(prototypes, axis=1, keepdims=True)
    offsets = rng.integers(-ONE, ONE, len(counts), dtype=np.int32)
    return Cosine(
        "cosine", ("project",), prototypes.astype(np.int16), np.array(counts, np.uint8), offsets, lift
    )


def with_head(seed, window, channels, dense, rank, counts, lift=4096, length=1.0, shift=9):
    rng = np.random.default_rng(seed)
    base = random_program(seed, window, channels, ((12, 4, 4),), dense, 2)
    *operators, linear = base.operators
    features = dense + 3 * channels
    weight = rng.integers(-32767, 32768, (rank, features), dtype=np.int16)
    operators += [
        Project(
            "project", ("dense", "statistics"), weight, rng.integers(-9999, 9999, rank, dtype=np.int32), shift
        ),
        random_cosine(rng, rank, counts, lift, length),
        linear,
        Reject("reject", ("cosine",), rng.integers(-ONE, ONE, len(counts), dtype=np.int32)),
        Rerank("rerank", ("reject", "head")),
    ]
    return replace(base, classes=tuple(map(str, range(len(counts) + 1))), operators=tuple(operators))


def spread_alone(window, channels, pairs):
    floor = np.tile(np.array([1, 2**31], np.uint32), (channels, 1))
    operators = [Mean("mean", (INPUT,)), Spread("spread", (INPUT, "mean"), pairs, floor)]
    return program_of(imu_recipe(window, channels), 3 * channels, operators)


PROGRAMS = [
    with_head(0, 128, 6, 32, 16, [3, 3, 5, 0], shift=12),
    with_head(1, 35, 3, 8, 5, [1, 0, 2], lift=0, shift=11),
    with_head(2, 21, 1, 2, 1, [2, 1], lift=0, shift=20),
    with_head(3, 50, 5, 21, MAX_RANK, [4, 1, 1, 1, 0], lift=PLACE_LIMIT, length=3.9, shift=0),
    spread_alone(200, 7, 48),
    spread_alone(32, 2, 16),
    spread_alone(1100, 12, 24),
    spread_alone(130, 63, 16),
]


def test_the_logarithm_is_within_two_hundredths_and_never_falls():
    values = np.unique(np.rint(2 ** np.linspace(0, 32, 20000)).clip(max=2**32 - 1).astype(np.int64))
    assert np.abs(log2(values) / 256 - np.log2(values)).max() < 0.02 and (np.diff(log2(values)) >= 0).all()


def test_the_integer_cosine_is_the_real_one():
    rng = np.random.default_rng(0)
    op, place = (
        random_cosine(rng, 16, [1, 2, 0], 4096),
        rng.integers(-3000, 3000, (99, 1, 16), dtype=np.int16),
    )
    lifted = np.hstack([place[:, 0], np.full((99, 1), 4096.0)])
    real = lifted @ op.prototypes.T / 2**13 / np.linalg.norm(lifted, axis=1, keepdims=True)
    wanted = np.stack([real[:, 0], real[:, 1:].max(axis=1), np.zeros(99)], axis=1)
    np.testing.assert_allclose((op.run(place)[:, 0] - op.offsets) / ONE, wanted, atol=3e-4)


def test_unknown_wins_exactly_when_no_class_reaches_its_threshold():
    scores, thresholds = np.random.default_rng(0).integers(0, 6, (500, 1, 3)), np.array([5, 2, 4])
    labels = Reject("reject", ("cosine",), thresholds).run(scores).argmax(axis=2)
    assert np.array_equal(labels, np.where((scores < thresholds).all(axis=2), 3, scores.argmax(axis=2)))


@pytest.mark.parametrize(
    ("kernels", "toolchain"),
    [("fused", "zig"), ("cmsis-nn", "zig"), pytest.param("fused", "gcc", marks=needs_arm_gcc)],
)
def test_the_board_equals_numpy(kernels, toolchain):
    for program in PROGRAMS if (kernels, toolchain) == ("fused", "zig") else PROGRAMS[:2]:
        counts = random_counts(program, 24)
        assert np.array_equal(board_answers(program, counts, kernels, toolchain).scores, program.run(counts))


@needs_gcc
def test_the_plain_c_equals_numpy_with_nothing_undefined(tmp_path):
    for index, program in enumerate(PROGRAMS[:5]):
        counts = random_counts(program, 400)
        assert np.array_equal(run_on_host(program, counts, tmp_path / str(index)), program.run(counts))
