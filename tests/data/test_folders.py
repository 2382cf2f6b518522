"""Many files, and the exports of apps and tools."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from har_cli.data.units import STANDARD_GRAVITY as G
from har_cli.data.windows import Windows
from har_cli.errors import HarError
from har_cli.stages.preprocess import preprocess
from tests.data.samples import HERTZ, labels_of, motion, people_of, save, take, text, windows

NAMES = ("ann", "bob", "cy", "dee")


def folder(pattern, content=take, **options):
    for number, (label, n) in enumerate((label, n) for label in HERTZ for n in range(1, 5)):
        path = pattern.format(label=label, Label=label.title() if n == 1 else label, n=n, name=NAMES[n - 1])
        save(Path("my data") / path, content(label, number, **options))
    return Path("my data")


def assert_labelled_rightly(cut):
    """Each label has its own frequency."""
    spectrum = np.abs(np.fft.rfft(cut.x[:, :, 0], axis=1))[:, 1:]
    hertz = (spectrum.argmax(axis=1) + 1) * cut.recipe.rate_hz / cut.recipe.window
    assert cut.classes == ("run", "walk")
    assert hertz == pytest.approx([HERTZ[label] for label in labels_of(cut)], abs=0.6)


@pytest.mark.parametrize(
    "pattern",
    [
        "{label}/{n}.csv",
        "{label}/take_{n}.CSV",
        "{label}/{name}.txt",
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


@pytest.mark.parametrize(
    ("pattern", "layout", "tested"),
    [
        ("{label}/{name}.csv", "{label}/{subject}.csv", "dee"),
        ("{name}/{label}.csv", "{subject}/{label}", "dee"),
        ("2024/{name}-{label}-{n}.csv", "**/{person}-{label}-*.csv", "dee"),
        ("{name}/{label}/{n}.csv", "{subject}/{label}/{take}.csv", "dee"),
        ("subject{n}/{label}.csv", None, "subject4"),
        ("{label}/P0{n}.csv", None, "P04"),
        ("user_{n}_{label}.csv", None, "user_4"),
        ("s1/p{n}/{label}.csv", None, "p4"),
        ("S0{n}/{label}.csv", None, "S04"),
        ("{label}/s{n}_trial1.csv", None, "s4"),
    ],
)
def test_people_come_from_the_path(pattern, layout, tested):
    cut = windows(folder(pattern), layout=layout)
    assert_labelled_rightly(cut)
    assert (cut.split_by, set(people_of(cut.part("test")))) == ("person", {tested})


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


def test_one_file_without_a_person_does_not_undo_the_split_by_person():
    root = folder("{label}/p{n}.csv")
    save(root / "walk/extra.csv", take("walk", 99))
    with pytest.raises(HarError, match=r"walk/extra\.csv names no person.*--subject-column none"):
        preprocess(root)
    assert preprocess(root, subject_column="none").split_by == "recording"


def test_files_without_the_label_column_that_another_has_are_accounted_for():
    root = folder("{label}/{n}.csv")
    header, *lines = take("walk", 99).splitlines()
    save(root / "walk/5.csv", text([[line, "walk"] for line in lines], [header, "label"]))
    with pytest.raises(HarError, match=r"Dropped 24 windows \(in files with no label column; --layout"):
        preprocess(root)
    assert len(windows(root, layout="{label}/*.csv")) == 27


def test_names_that_recur_in_each_folder_are_pointed_out(caplog):
    preprocess(folder("{label}/{name}.csv"))
    assert "--layout '{label}/{subject}.csv'" in caplog.text


@pytest.mark.parametrize(
    "names",
    [
        ("3", "5", "9"),
        ("gesture1", "gesture2"),
        ("p1", "p2"),
        ("s1", "s2"),
        ("é", "ü"),
        ("acceleration", "braking"),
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
        (["ann/walk/1.csv", "bob/run/1.csv"], "either folder could be the label.*--layout"),
        (["wave1.csv", "wave2.csv", "idle.csv"], "two classes, or two takes.*--layout"),
        (["walk.csv", "run.xlsx"], "run.xlsx is not text"),
        (["walk.csv", "run.csv", "hop.csv.gz"], "hop.csv.gz is packed.*Unpack it"),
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
    assert [entry["why"] for entry in second.dropped] == [
        "no rows of numbers: walk/5.csv",
        "a copy of walk/1.csv: walk/9.csv",
    ]


@pytest.mark.parametrize(
    ("path", "kept", "message"),
    [
        ("run/eve.csv", slice(1, None), "walk/ann.csv has the same samples as .*run/eve.csv.*another label"),
        ("walk/eve.csv", slice(1, None), "walk/eve.csv has the same samples as .*ann.csv.*another person"),
        (
            "walk/ann trimmed.csv",
            slice(40, 230),
            r"samples of .*walk/ann.*\.csv are in .*walk/ann.*\.csv too",
        ),
    ],
)
def test_the_same_samples_never_enter_under_two_names(path, kept, message):
    root = folder("{label}/{name}.csv")
    lines = (root / "walk/ann.csv").read_text().splitlines(keepends=True)
    save(root / path, "".join([lines[0], *lines[kept]]))
    with pytest.raises(HarError, match=message):
        preprocess(root, layout="{label}/{subject}.csv")


def test_two_exports_that_partly_overlap_are_refused():
    rows = [
        f"{n / 50},{x},{y},{z}\n"
        for n, (x, y, z) in enumerate(np.random.default_rng(0).random((900, 3)).round(4))
    ]
    for name, part in {"walk/1": rows[:300], "walk/2": rows[200:500], "run/1": rows[600:]}.items():
        save(f"data/{name}.csv", "".join(["time,ax,ay,az\n", *part]))
    with pytest.raises(HarError, match=r"100 samples of .*walk/2\.csv are in .*walk/1\.csv too"):
        preprocess(Path("data"))


def test_a_file_that_was_joined_from_the_others_is_not_read_beside_them():
    root = folder("{label}/{n}.csv")
    bodies = [path.read_text().partition("\n")[2] for path in sorted(root.glob("walk/*.csv"))]
    save(root / "walk/combined.csv", "time,ax,ay,az\n" + "".join(bodies))
    with pytest.raises(HarError, match=r"256 samples of .*combined\.csv are in .*walk/1\.csv too"):
        preprocess(root)


@pytest.mark.parametrize(("source", "out"), [("walk", "."), (".", "."), (".", "walk")])
def test_out_never_replaces_the_recordings(source, out):
    root = folder("{label}/{n}.csv")
    with pytest.raises(HarError, match="made from"):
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


def arduino(label, lengths, spell=",".join, header="aX,aY,aZ,gX,gY,gZ"):
    takes = [
        np.hstack([motion(label, n, rows, 119), 90 + motion(label, n, rows) / 50])
        for n, rows in enumerate(lengths)
    ]
    body = "\n".join("".join(spell([f"{value:.3f}" for value in row]) + "\n" for row in one) for one in takes)
    return f"Accelerometer sample rate = 119.00 Hz\n\n{header}\n{body}\n"


def test_an_arduino_log_needs_its_rate_and_no_window_crosses_a_take():
    for label in HERTZ:
        save(f"logs/{label}.csv", arduino(label, [119] * 10))
    with pytest.raises(HarError, match="--source-rate"):
        preprocess("logs")
    cut = windows("logs", source_rate=119)
    assert_labelled_rightly(cut)
    assert cut.x.shape == (20, 119, 6) and cut.recipe.rate_hz == 119 and cut.split_by == "recording"
    assert cut.x[:, :, 3:] == pytest.approx(np.pi / 2, abs=1e-3)
    assert len(windows("logs", source_rate=119, window=100, stride=10)) == 40


@pytest.mark.parametrize(
    "form",
    [
        {"spell": lambda row: "10:01:02.345 -> " + ",".join(row)},
        {
            "spell": lambda row: "aX:{},aY:{},aZ:{},gX:{},gY:{},gZ:{}".format(*row),
            "header": "",
        },
        {"spell": "\t".join, "header": ""},
    ],
    ids=["monitor", "plotter", "bare"],
)
def test_the_arduino_ides_forms_give_the_same_samples(form):
    for label in HERTZ:
        save(f"plain/{label}.csv", arduino(label, [119] * 4))
        save(f"logs/{label}.txt", arduino(label, [119] * 4, **form))
    plain, cut = windows("plain", source_rate=119), windows("logs", source_rate=119)
    assert np.array_equal(cut.x[:, :, :3], plain.x[:, :, :3])


def test_blank_rows_between_unequal_blocks_are_ignored():
    for label in HERTZ:
        save(f"logs/{label}.csv", arduino(label, [900, 700, 1000]))
    cut = windows("logs", source_rate=119)
    assert len(np.unique(cut.recording)) == 2 and cut.split_by == "time"


def test_phyphox_exports_are_read_zipped_without_their_magnitude():
    header = [
        "Time (s)",
        *(f"Linear Acceleration {axis} (m/s^2)" for axis in "xyz"),
        "Absolute acceleration (m/s^2)",
    ]
    for label in HERTZ:
        values = (motion(label, 0, 3000, 100.04) - [0, 0, 1]) * G
        table = [
            [f"{v:.9E}" for v in (0.03 + n / 100.04, *row, np.linalg.norm(row))]
            for n, row in enumerate(values)
        ]
        save(f"{label}/Raw Data.csv", text(table, [f'"{name}"' for name in header]))
        save(f"{label}/meta/time.csv", '"event","experiment time","system time"\n"START",0,1.7E9\n')
        shutil.make_archive(f"exports/{label}", "zip", label)
    result = preprocess("exports")
    cut = Windows.load(result.artifact)
    assert_labelled_rightly(cut)
    assert result.source_rates_hz == [100] and cut.recipe.names == [name[:-8] for name in header[1:4]]
    assert cut.x.max() == pytest.approx(0.3, abs=0.01)


def sensor_logger(root, label, sensors):
    """The gyroscope starts late. Its x is the time, as is the acceleration's y in g."""
    for name, start in sensors.items():
        time = start + np.arange(400) / 50
        moving = np.stack(
            [0.3 * np.sin(2 * np.pi * HERTZ[label] * time + len(root)), time / 100, 0 * time], axis=1
        )
        still = np.tile([0, 0, 1.0], (400, 1))
        values = {
            "Accelerometer": moving * G,
            "Gravity": still * G,
            "TotalAcceleration": (moving + still) * G,
        }
        xyz = values.get(name, np.stack([time / 100] * 3, axis=1))
        table = [
            [str(1679068247 * 10**9 + round(t * 1e9)), str(t), *map(str, row[::-1])]
            for t, row in zip(time, xyz, strict=True)
        ]
        save(f"{root}/{name}.csv", text(table, ["time", "seconds_elapsed", "z", "y", "x"]))
    save(f"{root}/Annotation.csv", "")
    save(f"{root}/Metadata.csv", "version,device name,sampleRateMs\n3,SM-A520F,20|20\n")
    save(f"{root}/Barometer.csv", "time,seconds_elapsed,pressure\n1679068247000000000,0,960\n")


@pytest.mark.parametrize("has", ["TotalAcceleration", "Gravity"], ids=["Android", "iPhone"])
def test_sensor_logger_files_are_aligned_by_time_and_keep_gravity(has):
    for label in HERTZ:
        for number in range(1, 4):
            sensor_logger(
                f"data/{label}/2023-03-17_{'1' * number}",
                label,
                {"Accelerometer": 0.1, has: 0.1, "Gyroscope": 0.41},
            )
    cut = windows("data")
    assert_labelled_rightly(cut)
    assert cut.recipe.names == [f"{sensor}_{axis}" for sensor in ("total_acc", "gyro") for axis in "xyz"]
    assert cut.x[:, :, 2] == pytest.approx(1) and cut.x[:, :, 1] == pytest.approx(cut.x[:, :, 3], abs=1e-6)
    assert windows("data", channels=["linear_acc"]).x[:, :, 2] == pytest.approx(0)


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


def edge_impulse(entries, info=True):
    listed = []
    for seed, (category, name, label) in enumerate(entries):
        values = motion(name if name in HERTZ else "walk", seed, 625, 62.5) * G
        sensors = [{"name": f"acc{axis}", "units": "m/s2"} for axis in "XYZ"]
        payload = {"interval_ms": 16, "sensors": sensors, "values": values.tolist()}
        path = f"{category}/{name}.3r{seed}.ingestion-5c.json"
        save(f"export/{path}", json.dumps({"protected": {}, "payload": payload}))
        listed.append(
            {"path": path, "category": category, "label": label or {"type": "label", "label": name}}
        )
    if info:
        save("export/info.labels", json.dumps({"version": 1, "files": listed}))


@pytest.mark.parametrize("info", [True, False])
def test_edge_impulse_keeps_its_split_and_reports_a_class_with_no_training_data(info):
    names = [("training", label) for label in HERTZ for _ in range(3)] + [
        ("testing", n) for n in (*HERTZ, "testing")
    ]
    edge_impulse([(*pair, None) for pair in names], info)
    result = preprocess("export")
    assert_labelled_rightly(Windows.load(result.artifact))
    assert result.source_rates_hz == [62.5] and result.windows == {"train": 24, "val": 12, "test": 12}
    assert all(name.startswith("testing/") for name in result.subjects["test"])
    assert "Left out, with no windows to train on: 'testing'." in result.warnings


def test_info_labels_outranks_a_files_name_and_may_label_parts_of_it():
    spans = [
        {"label": "a", "startIndex": 0, "endIndex": 319},
        {"label": "b", "startIndex": 320, "endIndex": 624},
    ]
    edge_impulse([("training", "old", {"type": "multi-label", "labels": spans})] * 3)
    cut = windows("export", rate=62.5, window=160, stride=160)
    assert labels_of(cut) == ["a", "a", "b"] * 3


@pytest.mark.parametrize(
    "content",
    [
        '{"payload": ',
        '{"payload": {"interval_ms": 0}}',
        '{"payload": {"interval_ms": 1, "sensors": [{"name": "x"}], "values": [[1], [1, 2]]}}',
    ],
)
def test_damaged_json_is_named(content):
    with pytest.raises(HarError, match=r"walk\.1\.json.*Export it again"):
        preprocess(save("walk.1.json", content))
