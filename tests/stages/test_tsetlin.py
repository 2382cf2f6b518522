"""The Tsetlin machine through the commands, from windows to the virtual board."""

import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from har_cli import artifacts, models
from har_cli.stages.train import train
from har_cli.targets.elf import Image
from tests.synthetic import make_windows, write_windows
from tests.tsetlin import QUICK, QUICK_FLAGS, motif_windows


def test_bits_imply_a_tsetlin_machine_that_the_device_matches(har):
    write_windows()
    assert har("booleanize", "--bins", 8, "--channels", "acc").status == 0
    trained = har("train", *QUICK_FLAGS, "--json").json
    assert trained["test"]["accuracy"] > 0.9
    model = artifacts.read(Path(trained["artifact"]))
    assert (model.info.family, model.manifest.options["bins"]) == ("tsetlin", 8)
    assert model.manifest.options["channels"] == ["acc_x", "acc_y", "acc_z"]
    integer = har("quantize", "--json").json
    symbols = Image(Path(har("export", "--json").json["elf"]).read_bytes()).symbols
    assert "shared_workspace" not in {symbol.name for symbol in symbols}  # the stream's memory serves
    bench = har("bench", "--json").json
    assert (bench["mismatches"], bench["accuracy"]) == (0, integer["test"]["accuracy"])
    assert bench["accuracy"] > 0.9


def test_the_reference_library_deploys_the_same_way(har):
    pytest.importorskip("pyTsetlinMachineParallel", reason="the extra pytsetlin is not installed")
    write_windows()
    har("booleanize", "--preset", "paper")
    # The library has no seed, so the machine must be large enough to learn from any random state.
    flags = "--engine", "pytsetlin", "--patch", 8, "--clauses", 60, "-T", 15, "--epochs", 15, "--threads", 1
    assert har("train", *flags, "--json").json["test"]["accuracy"] > 0.8
    assert har("quantize").status == har("export").status == 0
    bench = har("bench", "--json").json
    assert bench["mismatches"] == 0 and bench["accuracy"] > 0.8


def test_a_seed_gives_one_model_on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 8)
    write_windows()
    hashes = [
        train(model="tsetlin", options=QUICK, seed=seed, threads=threads).artifact.manifest.files
        for seed, threads in ((1, 1), (1, 2), (1, 5), (2, 1))
    ]
    assert hashes[0] == hashes[1] == hashes[2] != hashes[3]


def test_a_stored_model_scores_as_it_did_without_its_parents():
    windows = make_windows()
    parent = write_windows(windows)
    result = train(model="tsetlin", options=QUICK)
    shutil.rmtree(parent.path)
    np.testing.assert_array_equal(
        models.load(result.artifact).scores(windows.x), result.model.scores(windows.x)
    )


def test_a_motif_is_found_at_shifts_that_training_never_saw():
    windows, shifts = motif_windows(1800)
    write_windows(windows)
    result = train(model="tsetlin", options={**QUICK, "epochs": 10, "patch": 4, "rotation": 0})
    held_out = (windows.split > 0) & (windows.y == 1)
    assert set(shifts[held_out]) == set(range(43))
    assert result.model.scores(windows.x[held_out]).argmax(axis=1).mean() >= 0.98
    assert result.test["accuracy"] >= 0.97


def test_the_refit_keeps_within_its_budget_of_literals():
    write_windows()
    whole, small = (train(model="tsetlin", options={**QUICK, "keep_literals": n}) for n in (0, 100))
    assert small.details["literals"] <= 3 * 100 < whole.details["literals"]
    assert small.test["accuracy"] > 0.85


def test_a_class_that_only_test_people_show_is_never_predicted():
    windows = make_windows()
    write_windows(windows.take((windows.y != 0) | (windows.split == 2)))
    confusion = np.array(train(model="tsetlin", options=QUICK).test["confusion"])
    assert confusion[0].sum() > 0 and confusion[:, 0].sum() == 0


def test_bits_find_windows_that_have_moved(har):
    windows = write_windows()
    har("booleanize")
    windows.path.rename("elsewhere")
    assert "--data" in har("train", *QUICK_FLAGS).err
    assert har("train", *QUICK_FLAGS, "--data", "elsewhere").status == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--patch", 33], "longer than the window's 32"),
        (["--preset", "paper"], "patch of 114 steps"),
        (["--clauses", 1], "--clauses"),
        (["-s", 0.5], "--specificity"),
        (["-s", "nan"], "--specificity"),
        (["--engine", "gpu"], "pytsetlin"),
        (["--engine", "pytsetlin", "--dropout", 0.5], "does not support --dropout"),
        (["--no-refit", "--keep-literals", 9], "part of the refit"),
        (["--widths", "8,8"], "does not apply"),
        (["--channels", "acc"], "har booleanize"),
        (["--clauses", 20000, "--patch", 32], "automata"),
    ],
)
def test_bad_options_are_named(har, arguments, message):
    write_windows()
    har("booleanize", "--bins", 64)
    ran = har("train", *arguments)
    assert ran.status == 2 and message in ran.err


@pytest.mark.parametrize("engine", ["native", "pytsetlin"])
def test_one_class_is_refused(har, engine):
    windows = make_windows()
    write_windows(replace(windows, y=0 * windows.y))
    ran = har("train", "--model", "tsetlin", "--engine", engine)
    assert ran.status == 2 and "fewer than two classes" in ran.err


def test_a_missing_extra_says_how_to_install_it(har, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyTsetlinMachineParallel.tm", None)
    write_windows()
    ran = har("train", "--model", "tsetlin", "--engine", "pytsetlin")
    assert ran.status == 2 and "`pytsetlin` extra" in ran.err
