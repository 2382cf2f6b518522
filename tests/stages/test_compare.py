"""`har compare` groups seeds, pairs people, and agrees with SciPy."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from har_cli import artifacts, metrics
from har_cli.artifacts.kinds import ModelInfo, ModelTask
from har_cli.stages.compare import compare
from har_cli.sweep.significance import Paired, holm
from tests.synthetic import make_windows, write_windows


@pytest.fixture
def model():
    """Writes a model's manifest, with the given accuracy on each person."""
    usual = write_windows()

    def write(
        name, accuracies, family="kan", seed=0, windows=usual, people="abcde", split_by="person", **options
    ):
        right = (np.arange(100) < np.round(100 * np.array(accuracies))[:, None]).ravel()
        person = np.arange(len(right)) // 100
        scores = metrics.evaluate(np.zeros(len(right), int), 1 - right, ("x", "y"), person, people)
        with artifacts.create("model", Path(name), options=options, seed=seed, parents=[windows]) as draft:
            task = ModelTask(classes=("x", "y"), recipe=usual.info.recipe, split_by=split_by)
            draft.info = ModelInfo(family=family, tasks=[task])
            draft.metrics.update(val=scores | {"accuracy": 0.5}, test=scores, parameters=7)
        return draft.artifact.path

    return write


def test_seeds_make_one_row_and_the_tests_are_scipys(model):
    kan, cnn = np.random.default_rng(0).uniform(0.6, 0.9, (2, 3, 5)).round(2)
    paths = [model(f"kan{seed}", kan[seed], seed=seed) for seed in range(3)]
    paths += [model(f"cnn{seed}", cnn[seed], "cnn", seed) for seed in (2, 0, 1)]
    first, second = compare(paths).rows
    assert (first.label, first.seeds, second.label, first.by_person) == ("kan", [0, 1, 2], "cnn", None)
    assert first.test["accuracy"] == pytest.approx(kan.mean())
    assert first.test["accuracy_std"] == pytest.approx(kan.mean(axis=1).std(ddof=1))
    for test, axis in ((second.by_person, 0), (second.by_seed, 1)):
        expected = stats.ttest_rel(cnn.mean(axis=axis), kan.mean(axis=axis))
        assert (test.p, test.low, test.high) == pytest.approx(
            (expected.pvalue, *expected.confidence_interval())
        )


def test_holm_scales_each_p_by_the_tests_that_remain():
    tests = [Paired(5, 0, p=0.04), None, Paired(5, 0, p=0.01), Paired(5, 0), Paired(5, 0, p=0.03)]
    assert [test and test.p for test in holm(tests)] == pytest.approx([0.06, None, 0.03, None, 0.06])


def test_rows_are_named_by_what_differs_and_judged_in_words(har, model):
    base = np.array([0.7, 0.8, 0.6, 0.9, 0.75])
    model("a", base, widths=[8, 8], epochs=3)
    model("b", base + np.array([0.09, 0.08, 0.1, 0.09, 0.1]), widths=[16, 8], epochs=3)
    model("c", base[::-1], "forest", trees=3)
    model("d", base, "svm")
    lines = har("compare").out.splitlines()[-5:-2]
    assert (
        "kan widths=16,8 " in lines[0]
        and "+9.20" in lines[0]
        and "better, but not tested over seeds" in lines[0]
    )
    assert "forest " in lines[1] and "no clear difference" in lines[1]
    assert "the same" in lines[2]
    assert "50.00%" in har("compare", "--split", "val").out


def test_a_score_that_is_not_on_new_people_says_so(har, model):
    model("a", [0.5, 0.6])
    assert "not by person" not in har("compare").out
    model("b", [0.9, 0.9], "cnn", split_by="recording")
    assert "cnn: The split is by recording, not by person" in har("compare").out


def test_an_option_that_was_left_open_is_not_in_the_name(model):
    paths = [model(f"depth-{depth}", [0.5], "forest", depth=depth) for depth in (None, 3)]
    assert [row.label for row in compare(paths).rows] == ["forest", "forest depth=3"]


def test_folds_and_another_head_are_always_in_the_name(model):
    paths = model("plain", [0.5]), model("folds", [0.5], folds=5), model("edges", [0.5], head="edges")
    assert [row.label for row in compare(paths).rows] == ["kan", "kan folds=5", "kan head=edges"]


def test_a_gain_that_one_seed_made_is_not_called_better(har, model):
    base, gain = np.full(5, 0.5), np.array([0.3, 0.31, 0.32, 0.3, 0.29])
    for seed in range(3):
        model(f"a{seed}", base, seed=seed)
        model(f"b{seed}", base + gain * (seed == 0), "cnn", seed)
    assert compare().rows[1].by_person.p < 0.001
    assert "no clear difference" in har("compare").out


def test_other_people_get_no_test_and_a_copy_counts_once(har, model):
    model("a", [0.5, 0.6, 0.7])
    shutil.copytree("a", "copy")
    model("b", [0.9, 0.8, 0.9], windows=write_windows(make_windows(seed=1)), people="uvw")
    ran = har("compare", "a", "copy", "b", "--json")
    first, second = ran.json["rows"]
    assert first["paths"] == ["a"] and "copy has the same options and seed as a" in ran.err
    assert second["by_person"] is None and "other people" in ran.err and "windows=" in second["label"]
    assert [row.paths for row in compare().rows] == [[Path("b")]]


def test_a_bench_result_brings_its_programs_scores_and_its_costs(har):
    write_windows()
    har("train", "--epochs", 2, "--widths", "8,8", "-o", "model")
    scores = har("quantize", "-o", "program", "--json").json
    har("export", "--kernels", "fused", "-o", "firmware")
    bench = har("bench", "--limit", 6, "-o", "bench", "--json").json
    plain, device = har("compare", "model", "bench", "--json").json["rows"]
    assert (plain["label"], device["label"]) == ("kan", "kan bench")
    assert device["test"]["accuracy"] == scores["test"]["accuracy"]
    assert (device["costs"]["cycles_mean"], device["costs"]["flash_bytes"]) == (
        bench["cycles_mean"],
        bench["flash_bytes"],
    )
    assert "Cycles" in har("compare", "model", "bench").out
    shutil.rmtree("model")
    assert compare([Path("program")]).rows[0].seeds == [None]
    shutil.rmtree("program")
    assert "needs its program" in har("compare", "bench").err


def test_bad_input_names_the_cause(har, model):
    assert "har train" in har("compare").err
    model("a", [0.5])
    for arguments, cause in {
        ("artifacts/windows/v1",): "is a windows artifact",
        ("missing",): "does not exist",
        ("a", "--metric", "auc"): "macro_f1",
        ("a", "--split", "train"): "--split train",
    }.items():
        ran = har("compare", *arguments)
        assert ran.status == 2 and cause in ran.err
