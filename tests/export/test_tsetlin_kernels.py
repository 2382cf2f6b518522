"""The Tsetlin operators' C equals their NumPy definition, on the virtual Cortex-M4 and on the host."""

from dataclasses import replace

import numpy as np
import pytest

from har_cli.models.tsetlin import packing
from har_cli.program.scales import Units
from har_cli.program.task import complete
from tests.host import run_on_host
from tests.programs import program_of, random_counts
from tests.rig import board_answers, needs_arm_gcc, needs_gcc
from tests.tsetlin import random_machine

EVERY = "raw,motion,change,mean"
# A word tests 25 positions, a pass 49, and each further pass 48 more.
CASES = {
    "default": {"window": 128, "channels": 6, "patch": 16},
    "paper": {
        "window": 128,
        "channels": 9,
        "patch": 114,
        "position_bits": True,
        "clip": 500,
        "bins": 5,
        "signals": "raw",
        "pool": 1,
    },
    "one sample": {"window": 1, "channels": 1, "patch": 1, "signals": EVERY, "literals": 2},
    "25 positions": {"window": 27, "channels": 2, "patch": 3, "bins": 2},
    "26 positions": {
        "window": 101,
        "channels": 5,
        "patch": 8,
        "pool": 3,
        "bins": 7,
        "encoding": "one-hot",
        "literals": 2,
    },
    "50 positions": {"window": 51, "channels": 3, "patch": 2, "bins": 64, "signals": EVERY},
    "97 positions": {"window": 100, "channels": 1, "patch": 4, "pool": 1, "bins": 17},
    "ranged passes": {"window": 130, "channels": 2, "patch": 3, "pool": 1, "bins": 3, "position_bits": True},
    "many passes": {"window": 450, "channels": 1, "patch": 5, "pool": 1, "bins": 6},
    "32-bit addresses": {"window": 64, "channels": 21, "bins": 16, "patch": 4, "pool": 1},
}


def case(name):
    model, x, _, _ = random_machine(len(name), **CASES[name])
    program = program_of(model.recipe, model.classes, ())
    program = replace(program, operators=complete(model.recipe, model.lower(program.channel_units, x)))
    counts = np.concatenate([random_counts(program, 4), program.counts(x[:20])])
    assert len(np.unique(program.run(counts), axis=0)) > 8
    return program, counts


@pytest.mark.parametrize("toolchain", ["zig", pytest.param("gcc", marks=needs_arm_gcc)])
@pytest.mark.parametrize("name", CASES)
def test_the_device_equals_the_definition(name, toolchain):
    program, counts = case(name)
    np.testing.assert_array_equal(
        board_answers(program, counts, "fused", toolchain).scores, program.run(counts)
    )


@needs_gcc
@pytest.mark.parametrize("name", CASES)
def test_plain_c_equals_the_definition_with_no_undefined_behaviour(name, tmp_path):
    program, counts = case(name)
    np.testing.assert_array_equal(run_on_host(program, counts, tmp_path), program.run(counts))


def test_the_wide_case_needs_its_32_bits():
    assert case("32-bit addresses")[0].operators[-1].literals.max() > 65535


@pytest.mark.parametrize("positions", [24, 25, 26, 48, 49, 50, 97, 98])
def test_a_match_at_any_one_position_counts_and_none_beyond_the_last(positions):
    model, x, _, _ = random_machine(0, positions + 9, 1, 10, bins=2, signals="raw", pool=1)
    clauses = [packing.Clause(k, 0, positions - 1, (offset,)) for k, offset in enumerate((0, 7, 9))]
    threshold = replace(
        model.booleanizer.lower(packing.ROWS, Units(np.ones(1), np.zeros(1))),
        thresholds=np.zeros((1, 1), np.int32),
    )
    program = program_of(
        model.recipe, 3, [threshold, packing.operator(clauses, np.ones(3, int), 3, positions, 0)]
    )
    spikes = np.eye(x.shape[1], dtype=np.int16)[..., None]
    place = np.arange(len(spikes))[:, None] - [0, 7, 9]
    expected = (place >= 0) & (place < positions)
    np.testing.assert_array_equal(program.run(spikes), expected)
    np.testing.assert_array_equal(board_answers(program, spikes).scores, expected)


@pytest.mark.parametrize("clauses", [[], [packing.Clause(1, 0, 48, ())]])
def test_classes_without_clauses_and_clauses_without_literals(clauses):
    program, counts = case("default")
    votes = packing.operator(clauses, np.full(len(clauses), -7), 3, 49, 0)
    program = replace(program, operators=(*program.operators[:-1], votes))
    assert (board_answers(program, counts[:2], "cmsis-nn").scores == [0, -7 * len(clauses), 0]).all()
