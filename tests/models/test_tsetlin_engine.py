"""The bit-parallel engine and the packing, against the textbook machine written out in full."""

import numpy as np
import pytest
from numba import njit
from threadpoolctl import threadpool_limits

from har_cli.models.options import parse_options
from har_cli.models.tsetlin import kernels, packing, pytsetlin
from har_cli.models.tsetlin.booleanizer import Booleanizer
from har_cli.models.tsetlin.machine import Machine
from har_cli.models.tsetlin.model import Tsetlin
from har_cli.operators.threshold import unpack, with_negations
from tests.synthetic import make_windows
from tests.tsetlin import matching, patches, random_machine

# (window, patch, position bits, Booleanizer): one position, a word's 57, one more, and three words.
SHAPES = [
    (16, 16, True, {"bins": 3, "signals": "raw"}),
    (60, 4, False, {"bins": 6}),
    (61, 4, True, {"bins": 4, "encoding": "one-hot"}),
    (150, 11, True, {"bins": 5, "signals": "motion,mean"}),
]


def trained(window, patch, position_bits, inputs, epochs=2, **more):
    windows = make_windows(90, window, channels=4)
    given = {"pool": 1, "clauses": 12, "threshold": 8, "position_bits": position_bits, **inputs, **more}
    options = parse_options("tsetlin", given)
    booleanizer = Booleanizer.fit(windows.x, windows.recipe, options)
    machine = Machine(booleanizer.shape, 3, patch, options, np.random.default_rng(0))
    rows = booleanizer.encode(windows.x)
    for _ in range(epochs):
        for job in machine.epoch(machine.arrange(rows), windows.y):
            job()
    return machine, rows, windows.y


def states(machine):
    """int [class, clause, negated, feature], from 0 to 255."""
    counters = (unpack(machine.automata) << np.arange(8)[:, None]).sum(axis=3)
    by_sign = counters.reshape(*machine.weights.shape, -1, 2, 512).swapaxes(2, 3)
    return by_sign.reshape(*machine.weights.shape, 2, -1)[..., machine.features]


@pytest.mark.parametrize("shape", SHAPES)
def test_each_update_is_the_textbooks_feedback_on_a_matching_patch(shape):
    _, patch, position_bits, _ = shape
    # At s = 1 forgetting is certain, so only the choice of clause and of patch is left to chance.
    machine, rows, labels = trained(*shape, specificity=1, max_literals=0, dropout=0)
    literals, seen = patches(rows, machine.shape, patch, position_bits), set()
    for index in range(30):
        if index == 20:  # every automaton to 0 or 255, where it must saturate
            machine.automata[:] = machine.automata[:, :, :, -1:]
        before, weights = states(machine), machine.weights.copy()
        for job in machine.epoch(machine.arrange(rows[index : index + 1]), labels[index : index + 1]):
            job()
        after = states(machine)
        for k, j in np.argwhere((before != after).any(axis=(2, 3))):
            old, wanted = before[k, j], k == labels[index]
            true = literals[index][matching(old[None] >= 128, literals[index : index + 1])[0, :, 0]]
            if (weights[k, j] > 0) != wanted:
                kind, allowed, growth = "II", old + (~true & (old < 128)), -1
            elif len(true):
                kind, allowed, growth = "Ia", old + np.where(true, 1, -1), 1
            else:
                kind, allowed, growth = "Ib", old[None] - 1, 0
            assert (allowed.clip(0, 255) == after[k, j]).all(axis=(1, 2)).any(), kind
            assert abs(machine.weights[k, j]) == max(1, abs(weights[k, j]) + growth)
            seen.add(kind)
    assert seen == {"Ia", "Ib", "II"}


def test_numbas_private_switch_still_turns_reference_counting_off():
    def pick(first, second, which):
        return (first if which else second)[0]

    counted, plain = njit(pick), kernels._inlined(pick)
    for function in (counted, plain):
        assert function(np.ones(1), np.zeros(1), True) == 1
    assert "NRT_decref" in counted.inspect_llvm(counted.signatures[0])
    assert "NRT_decref" not in plain.inspect_llvm(plain.signatures[0])


def test_literals_are_forgotten_one_time_in_s():
    machine, rows, labels = trained(*SHAPES[1], epochs=0, specificity=4, clauses=200)
    for job in machine.epoch(machine.arrange(rows[:1]), labels[:1]):
        job()
    after = states(machine)[labels[0], ::2]
    moved = after[(after != 127).any(axis=(1, 2))]
    assert (moved == 128).mean() == 0.5
    assert (moved == 126).mean() == pytest.approx(0.5 / 4, abs=0.01)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_engine_and_the_packed_clauses_fire_where_the_textbooks_do(shape):
    _, patch, position_bits, _ = shape
    machine, rows, _ = trained(*shape)
    literals = patches(rows, machine.shape, patch, position_bits)
    for k in range(3):
        include = machine.included(k)
        np.testing.assert_array_equal(include, states(machine)[k] >= 128)
        expected = matching(include, literals).any(axis=1) & include.any(axis=(1, 2))
        assert 0.02 < expected.mean() < 0.98
        np.testing.assert_array_equal(machine.outputs(machine.arrange(rows), k), expected)
        found = packing.read_clauses(0, include, machine.shape, patch)
        packed = packing.operator(found, machine.weights[k], 1, literals.shape[1], 0)
        np.testing.assert_array_equal(packed.run(with_negations(rows)).ravel(), expected @ machine.weights[k])


@pytest.mark.parametrize("seed", range(12))
def test_packing_and_ordering_change_no_vote(seed):
    rng = np.random.default_rng(seed)
    window, patch, position_bits = int(rng.integers(4, 80)), int(rng.integers(1, 4)), seed % 3 == 0
    encoding = ("thermometer", "one-hot")[seed % 2]
    model, x, include, weights = random_machine(
        seed, window, 2, patch, position_bits, bins=4, pool=1, encoding=encoding
    )
    literals = patches(model.booleanizer.encode(x), model.booleanizer.shape, patch, position_bits)
    fired = np.stack(
        [matching(each, literals).any(axis=1) & each.any(axis=(1, 2)) for each in include], axis=1
    )
    expected = (fired * weights).sum(axis=2)
    np.testing.assert_array_equal(model.scores(x), expected)
    rows = model.literal_rows(x)
    np.testing.assert_array_equal(packing.failing_first(model.clauses, rows).run(rows)[:, 0], expected)
    assert len(model.clauses.literals) < include.sum() and len(np.unique(expected)) > 10


def test_only_the_strictest_threshold_on_each_side_is_kept():
    shape = random_machine(0, 1, 1, 1, bins=6, signals="raw")[0].booleanizer.shape
    between, impossible, empty = (
        [[1, 0, 1, 0, 0], [0, 0, 0, 1, 1]],
        [[0, 0, 1, 0, 0], [0, 1, 0, 0, 0]],
        [[0] * 5] * 2,
    )
    found = packing.read_clauses(0, np.array([between, impossible, empty], bool), shape, 1)
    assert found == [packing.Clause(0, 0, 0, (2 * 32, (5 + 3) * 32)), None, None]


def test_the_literal_likeliest_to_fail_comes_first():
    model, x, _, _ = random_machine(0, 8, 3, 8, bins=8, literals=6)
    rows = model.literal_rows(x)
    holds = unpack(rows).reshape(len(rows), -1).mean(axis=0)
    ordered = packing.failing_first(model.clauses, rows)
    assert (ordered.literals != model.clauses.literals).any()
    for start, length in zip(ordered.starts, ordered.lengths, strict=True):
        assert holds[ordered.literals[start : start + length]].argmin() == 0


def test_a_weight_beyond_int16_is_kept_whole():
    packed = packing.operator([packing.Clause(0, 0, 0, ())], np.array([-100_000]), 1, 1, 0)
    assert packed.run(np.zeros((1, 1, 4), np.uint8)).item() == -100_000


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("inputs", [{"bins": 4, "signals": "raw"}, {"bins": 3, "encoding": "one-hot"}])
def test_a_state_trained_by_the_library_gives_the_librarys_class_sums(inputs, weighted):
    pytest.importorskip("pyTsetlinMachineParallel", reason="the extra pytsetlin is not installed")
    windows = make_windows(120, window=21, channels=3)
    options = parse_options(
        "tsetlin", {"engine": "pytsetlin", "clauses": 10, "threshold": 3, "weighted": weighted, **inputs}
    )
    booleanizer = Booleanizer.fit(windows.x, windows.recipe, options)
    bits, library = booleanizer.encode(windows.x), pytsetlin.machine(6, options)
    images = pytsetlin.images(bits, booleanizer.shape)
    with threadpool_limits(1):
        library.fit(images, windows.y, epochs=3)
        fired, labels = library.transform(images, inverted=False).reshape(120, 3, 10), library.predict(images)
    votes = np.array([weights for weights, _ in library.get_state()]) * np.resize([1, -1], 10)
    found = pytsetlin.read_state(library.get_state(), [0, 1, 2], booleanizer.shape, 6)
    sums = Tsetlin(booleanizer, packing.operator(*found, 3, 16, 3), windows.classes).class_sums(bits)
    np.testing.assert_array_equal(sums, (fired * votes).sum(axis=2).clip(-3, 3))
    np.testing.assert_array_equal(sums.argmax(axis=1), labels)
    assert len(np.unique(sums)) > 3
