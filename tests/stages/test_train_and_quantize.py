import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from har_cli import artifacts, models
from har_cli.program import Program
from har_cli.stages.quantize import quantize
from har_cli.stages.train import train
from tests.synthetic import CLASSES, QUICK, make_windows, write_windows

SHORT = ("--epochs", 3, "--widths", "8,8,8", "--batch-size", 32)


def test_each_stage_takes_the_last_artifact_and_prints_the_contracts_keys(har):
    write_windows()
    ran = har("train", *SHORT, "--json")
    trained, whole = ran.json, har("quantize", "--json").json
    assert "Using artifacts/windows/v1" in ran.err
    assert trained["fit_seconds"] > 0 and whole["artifact"] == str(Path("artifacts/program/v1"))
    for result in (trained, whole):
        assert all(
            0.9 < result[split][key] <= 1 for split in ("val", "test") for key in ("accuracy", "macro_f1")
        )
    assert list(trained["test"]["per_subject"]) == ["f"]

    assert [entry["kind"] for entry in har("list", "--json").json["artifacts"]] == [
        "windows",
        "model",
        "program",
    ]
    shutil.rmtree("artifacts/windows/v1")
    lineage = har("show", "--json").json["lineage"]
    assert [(entry["kind"], entry["state"]) for entry in lineage] == [
        ("model", "present"),
        ("windows", "missing"),
    ]


def test_tables_show_class_names_as_they_are(har):
    write_windows()
    for printed in (har("train", *SHORT), har("show")):
        assert printed.status == 0 and all(name in printed.out for name in CLASSES)
    assert "Integer" in har("quantize").out and "on test" in har("list").out


def test_the_same_seed_gives_the_same_hash_at_any_thread_count():
    write_windows()
    first, again = (train(options=QUICK, threads=threads).artifact for threads in (1, 2))
    assert first.hash == again.hash != train(options=QUICK, seed=1).artifact.hash
    assert quantize(first.path).artifact.hash == quantize(again.path).artifact.hash


def test_test_people_touch_neither_the_model_nor_the_program():
    windows, files = make_windows(), []
    noise = np.where((windows.split == 2)[:, None, None], np.float32(50), windows.x)
    for variant in (windows, replace(windows, x=noise)):
        write_windows(variant)
        files.append(
            [train(options=QUICK).artifact.manifest.files, quantize(prune=0.25, epochs=1).program.hash]
        )
    assert files[0] == files[1]


def test_a_model_predicts_without_its_windows_and_quantizes_with_data(har):
    Path(write_windows().path).rename("first")
    result = train(Path("first"), options=QUICK)
    Path("first").rename("moved")
    x = make_windows().x
    np.testing.assert_array_equal(models.load(result.artifact).scores(x), result.model.scores(x))
    refused = har("quantize")
    assert refused.status == 2 and "--data" in refused.err and "Traceback" not in refused.err
    assert har("quantize", "--data", "moved").status == 0


def test_a_count_is_a_real_sensors_unless_the_user_sets_another(har):
    write_windows()
    train(options=QUICK, channels=["ACC", "gyro_z"])
    assert quantize().program.tasks[0].units.scale == pytest.approx(
        [1 / 4096] * 3 + [np.radians(2000) / 32768]
    )
    result = har("quantize", "--input-scale", "acc=2/32768, gyro_z=0.001", "--json").json
    stored = Program.load(artifacts.read(Path(result["artifact"]))).tasks[0]
    assert stored.units.scale.tolist() == [1 / 16384] * 3 + [0.001]
    assert "saturates" in har("quantize", "--input-scale", "acc=0.5/32768").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("train", "--model", "nope"), "Choose from: kan"),
        (("train", "--channels", "nope"), "no channel 'nope'"),
        (("train", "nowhere"), "does not exist"),
        (("quantize", "artifacts/windows/v1"), "is a windows artifact"),
        (("quantize", "--prune", "25"), "give 0.25"),
        (("quantize", "--input-scale", "0.1"), "acc=4/32768"),
    ],
)
def test_bad_input_gets_one_message_and_status_2(har, arguments, message):
    write_windows()
    ran = har(*arguments)
    assert (ran.status, ran.out) == (2, "") and message in ran.err


def test_one_class_is_refused(har):
    write_windows(make_windows(classes=("only",)))
    assert "fewer than two classes" in har("train").err


def test_show_fails_on_an_altered_artifact_and_names_the_file(har):
    windows = write_windows()
    assert har("show").status == 0
    (windows.path / "y.npy").write_bytes(b"cut")
    shown = har("show", "--json")
    assert shown.status == 1 and "y.npy" in shown.out and "y.npy" in shown.err


def test_a_model_without_gravity_is_not_put_on_a_boards_accelerometer(har):
    windows = make_windows()
    windows.x[:, :, 2] -= 1
    write_windows(windows)
    assert har("train", *SHORT).status == har("quantize").status == 0
    assert "no gravity" in har("export", "--live").err
    assert har("export", "--format", "arduino", "--kernels", "fused", "-o", "sketches").status == 0
    assert [path.name for path in Path("sketches/examples").iterdir()] == ["SelfTest"]
