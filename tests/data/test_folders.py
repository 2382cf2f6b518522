"""Many files: their labels, and whether they go together."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from har_cli.data.signal.units import STANDARD_GRAVITY as G
from har_cli.errors import HarError
from har_cli.stages.preprocess import preprocess
from tests.data.samples import (
    HERTZ,
    NAMES,
    assert_labelled_rightly,
    folder,
    motion,
    save,
    take,
    text,
    windows,
)


@pytest.mark.parametrize(
    "pattern",
    [
        "{label}/{n}.csv",
        "{label}/take_{n}.CSV",
        "{label}/{n}.txt",
        "{label}/{label}ing_{n}.csv",
        "{label}/day{n}_1.csv",
        "{label}/2024-03-0{n}_1{n}-00.csv",
        "{label}_{n}.csv",
        "{Label} ({n}).csv",
        "{label}{n}.csv",
        "{label}_2024-03-0{n}_10-00.csv",
        "export/{label}/2024-03-0{n}.csv",
        "session{n}/{label}.csv",
        "{label}/day {n}/data.csv",
        "{label}/rec{n}/Raw Data.csv",
        "{label}/3r7.s{n}.csv",
    ],
)
def test_by_default_the_folders_or_the_files_name_is_the_label(pattern):
    cut = windows(folder(pattern))
    assert_labelled_rightly(cut)
    assert (len(cut), cut.split_by, len(cut.subjects)) == (24, "recording", 8)


@pytest.mark.parametrize("name", ["train", "Training", "test"])
@pytest.mark.parametrize("in_column", [False, True])
def test_a_class_may_have_a_splits_name(name, in_column):
    for seed, (label, number) in enumerate((label, n) for label in ("bus", name, "walk") for n in range(4)):
        header, *lines = take("walk", seed).splitlines()
        table = [[line, *[label] * in_column] for line in lines]
        save(f"data/{label}/{number}.csv", text(table, [header, *["label"] * in_column]))
    counts = preprocess("data").windows_by_class
    assert counts == {label: {"train": 6, "val": 3, "test": 3} for label in ("bus", name, "walk")}


def test_a_test_folder_beside_the_classes_is_a_split():
    root = folder("{label}/{n}.csv")
    for label in HERTZ:
        save(root / f"test/{label}/1.csv", take(label, 99))
    assert preprocess(root).subjects["test"] == ["test/run/1.csv", "test/walk/1.csv"]


def test_files_without_the_label_column_that_another_has_are_accounted_for():
    root = folder("{label}/{n}.csv")
    header, *lines = take("walk", 99).splitlines()
    save(root / "walk/5.csv", text([[line, "walk"] for line in lines], [header, "label"]))
    with pytest.raises(HarError, match=r"Dropped 24 windows \(in files with no label column; --layout"):
        preprocess(root)
    assert len(windows(root, layout="{label}/*.csv")) == 27


@pytest.mark.parametrize(
    "names",
    [
        ("3", "5", "9"),
        ("gesture1", "gesture2"),
        ("p1", "p2"),
        ("s1", "s2"),
        ("é", "ü"),
        ("rest", "swipe_left", "swipe_right", "tilt_left", "tilt_right"),
        ("acceleration", "braking"),
        ("license", "readme"),
    ],
)
@pytest.mark.parametrize("pattern", ["{}.csv", "{}/1.csv"])
def test_a_name_with_a_number_can_be_a_class(names, pattern):
    for seed, name in enumerate(names):
        save(Path("data") / pattern.format(name), take("walk", seed, 1000))
    assert preprocess("data").classes == names


@pytest.mark.parametrize(
    ("paths", "message"),
    [
        (["ann/walk/1.csv", "bob/run/1.csv"], "could be swapped.*--layout '{subject}/{label}/'"),
        (["ann/walk_1.csv", "ann/run_1.csv", "bob/run_1.csv"], r"--layout '{subject}/{label}_\*'"),
        (["01/walk.csv", "01/sit.csv", "02/walk.csv"], "--layout '{subject}/{label}"),
        (["ann_walk.csv", "ann_run.csv", "bob_walk.csv", "bob_run.csv"], "--layout '{subject}_{label}"),
        (
            ["walk-ann/1.csv", "run-ann/1.csv", "walk-bob/1.csv", "run-bob/1.csv"],
            "--layout '{label}-{subject}",
        ),
        (["wave1.csv", "wave2.csv", "idle.csv"], "may count takes, or be part of the classes.*--layout"),
        (["walk.csv", "run.ods"], "run.ods is in a form that har does not open.*--exclude"),
        (["walk.csv", "run.xlsx"], "run.xlsx is damaged"),
        (["walk.csv", "run.csv", "hop.csv.gz"], "hop.csv.gz is cut off or damaged"),
        (["walk/1.csv", "walk/2.csv"], "one class only, 'walk'"),
    ],
)
def test_a_folder_that_can_be_read_two_ways_is_refused(paths, message):
    for seed, path in enumerate(paths):
        save(Path("data") / path, take("walk", seed))
    with pytest.raises(HarError, match=message):
        preprocess("data")


def test_a_layout_describes_the_paths_inside_an_archive():
    archive = shutil.make_archive("study", "zip", folder("{name}/{label}.csv"))
    cut = windows(archive, layout="{subject}/{label}")
    assert_labelled_rightly(cut)
    assert cut.subjects == NAMES


def test_a_layout_that_fits_nothing_shows_a_path():
    with pytest.raises(HarError, match=r"such as run/1\.csv"):
        preprocess(folder("{label}/{n}.csv"), layout="{subject}_{label}.csv")


def test_clutter_copies_and_hars_own_output_change_nothing_and_the_hash_ignores_the_place(monkeypatch):
    clean = preprocess(folder("{label}/{n}.csv")).artifact.hash
    monkeypatch.chdir(shutil.move("my data", "elsewhere"))
    for name in (
        "README.txt",
        "walk/.DS_Store",
        "walk/._1.csv",
        "__MACOSX/walk/1.csv",
        "walk/photo.jpg",
        "walk/5.csv",
    ):
        save(name, "Not numbers.\n")
    shutil.copy("walk/1.csv", "walk/9.csv")
    first, second = preprocess("."), preprocess(".")
    assert first.artifact.hash == second.artifact.hash == clean
    assert {entry["file"]: entry["reason"] for entry in second.skipped} == {
        "README.txt": "a readme or a licence",
        "walk/5.csv": "no rows of numbers",
        "walk/photo.jpg": "not a kind of table",
        "walk/9.csv": "a copy of walk/1.csv",
    }


@pytest.mark.parametrize(
    ("path", "kept", "message"),
    [
        (
            "run/eve.csv",
            slice(1, None),
            "walk/ann.csv: .*256 samples are also in .*run/eve.csv.*another label",
        ),
        ("walk/eve.csv", slice(1, None), "walk/eve.csv: .*256 samples are also in .*ann.csv.*another person"),
        ("walk/eve.csv", slice(40, 230), "walk/eve.csv: .*190 samples are also in .*ann.csv.*another person"),
    ],
)
def test_the_same_samples_never_enter_under_two_names(path, kept, message):
    root = folder("{label}/{name}.csv")
    lines = (root / "walk/ann.csv").read_text().splitlines(keepends=True)
    save(root / path, "".join([lines[0], *lines[kept]]))
    with pytest.raises(HarError, match=message):
        preprocess(root, layout="{label}/{subject}.csv")


def test_a_file_that_was_joined_from_the_others_is_not_read_beside_them():
    clean = windows(root := folder("{label}/{n}.csv"))
    bodies = [path.read_text().partition("\n")[2] for path in sorted(root.glob("walk/*.csv"))]
    save(root / "walk/combined.csv", "time,ax,ay,az\n" + "".join(bodies))
    assert np.array_equal(windows(root).x, clean.x)


@pytest.mark.parametrize(("source", "out"), [("walk", "."), (".", "."), (".", "walk")])
def test_out_never_replaces_the_recordings(source, out):
    root = folder("{label}/{n}.csv")
    with pytest.raises(HarError, match="own input"):
        preprocess(root / source, out=root / out, force=True)
    assert len({preprocess(root, out=root / "cut").artifact.hash for _ in range(2)}) == 1
    assert len(list(Path("my data").rglob("*.csv"))) == 8


def test_files_may_differ_in_unit_rate_case_and_column_order():
    root = folder("{label}/{n}.csv", header=("time", "ax (g)", "ay (g)", "az (g)"))
    clean = windows(root)
    values = motion("walk", 0, 512, 100) * G
    table = [[*map(str, row[::-1]), str(10 * index)] for index, row in enumerate(values)]
    save(root / "walk/1.csv", text(table, ["AZ [m/s2]", "AY [m/s2]", "AX [m/s2]", "Time (ms)"], ";"))
    assert windows(root).x == pytest.approx(clean.x, abs=2e-3)


def test_files_may_spell_a_channel_differently_and_only_some_may_have_times():
    root = folder("{label}/{n}.csv", header=("time", "acc_x", "acc_y", "acc_z"), rate=25)
    clean = windows(root)
    save(root / "walk/2.csv", take("walk", 1, rate=25, header=("time", "aX", "aY", "aZ")))
    assert np.array_equal(windows(root).x, clean.x)
    untimed = [list(map(str, row)) for row in motion("walk", 2, 512, 50)]
    save(root / "walk/3.csv", text(untimed, ["ax", "ay", "az"]))
    assert windows(root, source_rate=50).x == pytest.approx(clean.x, abs=0.03)


@pytest.mark.parametrize("units", [None, "acc=m/s2"])
def test_no_option_lets_one_file_in_another_unit_through(units):
    header = ("time", "ax (g)", "ay (g)", "az (g)")
    root = folder("{label}/{n}.csv", header=header)
    save(root / "walk/3.csv", take("walk", 2, header=header, scale=G))
    with pytest.raises(HarError, match=r"walk/3\.csv seem to have acc in different units"):
        preprocess(root, units=units)


@pytest.mark.parametrize(
    ("odd", "message"),
    [
        ({"scale": G}, "different units"),
        ({"header": ("time", "ax (m/s2)", "ay (m/s2)", "az (m/s2)"), "scale": G}, "gives a unit for ax"),
        ({"header": ("time", "ax", "ay", "gz")}, "has no '[ag]z'.*--channels"),
    ],
)
def test_a_file_that_does_not_go_with_the_others_is_named(odd, message):
    root = folder("{label}/{n}.csv")
    save(root / "walk/3.csv", take("walk", 2, **odd))
    with pytest.raises(HarError, match=message) as refusal:
        preprocess(root)
    assert "walk/3.csv" in str(refusal.value)


@pytest.mark.parametrize(
    ("pattern", "layout"),
    [
        ("{label}_{n}_%s.csv", None),
        ("{label}/{n}/%s.csv", None),
        ("{label}/{n}%s.csv", "{label}/{subject}-{sensor}.csv"),
    ],
)
def test_a_file_for_each_sensor_makes_one_recording(pattern, layout):
    for sensor in ("acc", "gyro"):
        root = folder(pattern % ("-" * bool(layout) + sensor), header=("t", "x", "y", "z"))
    cut = windows(root, layout=layout)
    assert_labelled_rightly(cut)
    assert cut.recipe.names == ["acc_x", "acc_y", "acc_z", "gyro_x", "gyro_y", "gyro_z"] and len(cut) == 24
