"""From a user's table to a timeline, with a really trained model and its program."""

import json
import subprocess
import sys
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from har_cli.data.conform import read_for, stream_for
from har_cli.data.formats.columns import channel, split_unit
from har_cli.data.settings import ModelReading, Settings
from har_cli.data.signal.filters import derive
from har_cli.data.signal.plausibility import describe
from har_cli.data.signal.units import STANDARD_GRAVITY as G
from har_cli.data.windows import segment
from har_cli.data.windows.prepare import make_recipe
from har_cli.errors import HarError
from har_cli.report import timeline
from har_cli.report.timeline import Prediction
from har_cli.stages.predict import predict
from har_cli.stages.preprocess import preprocess
from har_cli.stages.quantize import quantize
from har_cli.stages.train import train
from tests import rig
from tests.data import forms
from tests.data.samples import motion, rows, save, take, text, windows

CLASSES = {"walk": "$wälk$", "run": "=run */"}
NAMES = [f"{sensor}_{axis}" for sensor in ("acc", "gyro") for axis in "xyz"]
UNITS = [f"{name} ({'g' if name[0] == 'a' else 'rad/s'})" for name in NAMES]


def imu(label, seed, seconds, rate=50):
    rows = round(seconds * rate)
    return np.hstack(
        [motion(label, seed, rows, rate), 3 * (motion(label, seed + 99, rows, rate) - [0, 0, 1])]
    )


def recording(header=NAMES, scale=1, rate=50, offset=0, columns=slice(None), pause=0):
    """12.8 s of walking, then as much running."""
    values = (np.vstack([imu("walk", 50, 12.8, rate), imu("run", 51, 12.8, rate)]) + offset) * scale
    times = 7 + np.arange(len(values)) / rate + pause * (np.arange(len(values)) >= len(values) / 2)
    table = [[f"{time:.5f}", *map(str, row[columns])] for time, row in zip(times, values, strict=True)]
    return save("new.csv", text(table, ["time", *header[columns]]))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("trained")):
        table = [
            [*map(str, row), CLASSES[label], str(seed % 4)]
            for seed in range(24)
            for label in CLASSES
            for row in imu(label, seed, 5.12)
        ]
        preprocess(save("all.csv", text(table, [*UNITS, "label", "subject"])), source_rate=50)
        train(out=Path("model"), threads=1)
        quantize(out=Path("program"))
    return folder


def har_without_torch(*arguments):
    code = "import sys, atexit; atexit.register(lambda: print('torch' in sys.modules, file=sys.stderr))"
    command = [
        sys.executable,
        "-X",
        "utf8",
        "-c",
        f"{code}\nfrom har_cli.cli import main; main()",
        *map(str, arguments),
    ]
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert done.stderr.endswith("False\n"), "torch was imported"
    return done


@pytest.mark.parametrize("kind", ["model", "program"])
@pytest.mark.parametrize(
    ("form", "options"),
    [
        ({}, {}),
        ({"columns": slice(None, None, -1), "header": [name.upper() for name in NAMES]}, {}),
        ({"header": ["aX", "aY", "aZ", "gX", "gY", "gZ"], "rate": 119}, {}),
        (
            {
                "header": [u.replace("(g)", "(m/s²)").replace("rad", "°") for u in UNITS],
                "scale": [G] * 3 + [57.3] * 3,
            },
            {},
        ),
        ({"scale": [G] * 3 + [1] * 3}, {"units": {"acc": "m/s2"}}),
        ({"header": ["x", "y", "z", *NAMES[3:]]}, {"mapping": {f"acc_{axis}": axis for axis in "xyz"}}),
    ],
    ids=["plain", "order and case", "other names and rate", "other units", "--units", "--map"],
)
def test_a_recording_is_converted_to_what_the_model_takes(trained, kind, form, options):
    found = predict(trained / kind, recording(**form), **options).predictions
    assert [(p.start_s, p.end_s) for p in found[:2]] == [(0, 2.56), (1.28, 3.84)]
    assert {p.label for p in found if p.end_s <= 12.8} == {CLASSES["walk"]}
    assert {p.label for p in found if p.start_s >= 12.8} == {CLASSES["run"]}


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ({"columns": slice(5)}, "lacks gyro_z"),
        ({"scale": [G] * 3 + [1] * 3}, "acc is about 10.*another unit.*--units acc=m/s2"),
        ({"scale": [1 / G] * 3 + [1] * 3}, "acc is about 0.1.*another unit"),
        ({"scale": [4096] * 3 + [1] * 3}, "acc is about.*another unit.*--units acc=1/4096g"),
        ({"scale": [G] * 3 + [1] * 3, "header": UNITS}, "not the g that it was read as"),
        ({"scale": [1] * 3 + [57.3] * 3}, "gyro.*--units gyro=deg/s"),
        ({"scale": [1] * 3 + [1 / 57.3] * 3}, "gyro.*another unit"),
        ({"offset": [0, 0, -1, 0, 0, 0]}, "no gravity"),
        (
            {"header": [name.replace("acc", "linear_acc") for name in NAMES]},
            "takes acceleration with gravity",
        ),
        ({"header": [f"{name} (V)" for name in NAMES]}, "cannot be converted"),
    ],
)
def test_a_missing_channel_or_another_unit_is_an_error_and_not_an_answer(trained, form, message):
    with pytest.raises(HarError, match=f"new.csv.*{message}"):
        predict(trained / "program", recording(**form))


def test_a_violent_stretch_is_not_taken_for_another_unit_if_the_rest_shows_gravity(trained):
    scale = np.ones((1280, 6))
    scale[:200, :2] = 60
    assert predict(trained / "program", recording(UNITS, scale)).predictions[-1].label == CLASSES["run"]


@pytest.mark.parametrize("vigour", [0.001, 0.3, 2])
def test_stiller_or_wilder_motion_is_not_taken_for_another_unit(trained, vigour):
    assert predict(
        trained / "program", recording(scale=vigour, offset=[0, 0, 1 / vigour - 1, 0, 0, 0])
    ).predictions


def test_without_gravity_to_go_by_the_unit_must_be_stated():
    recipe = make_recipe([channel(*split_unit(title)) for title in UNITS], Settings())
    still = [0, 0, -1, 0, 0, 0]
    signal = describe(np.stack([imu(label, 0, 2.56) + still for label in CLASSES]), recipe)
    with pytest.raises(HarError, match="g cannot be told from m/s²"):
        read_for(recording(offset=still), recipe, signal=signal)
    assert read_for(recording(UNITS, offset=still), recipe, signal=signal)
    with pytest.raises(HarError, match="like gravity"):
        read_for(recording(UNITS), recipe, signal=signal)


def test_no_prediction_spans_a_gap_and_times_go_on_after_it(trained):
    found = predict(trained / "program", recording(pause=60)).predictions
    assert [(b.start_s, b.end_s, b.label, n) for b, n in timeline.bouts(found)] == [
        (0, 12.8, CLASSES["walk"], 9),
        (72.8, 85.6, CLASSES["run"], 9),
    ]


def test_a_recordings_own_labels_are_compared(trained):
    result = predict(trained / "program", trained / "all.csv", source_rate=50)
    assert (result.labelled, result.accuracy) == (48 * 3, 1)


@pytest.mark.parametrize("gravity", [None, 0.3])
def test_read_for_gives_the_windows_that_preprocess_does(gravity):
    forms.hapt(Path("hapt"))
    cut = windows(Path("hapt"), gravity=gravity, rate=25, window=64)
    (stretch,) = read_for(Path("hapt/RawData/gyro_exp03_user05.txt"), cut.recipe)
    starts = segment.window_starts(len(stretch.samples), cut.recipe)
    x = segment.cut(derive(stretch.samples, cut.recipe), starts, cut.recipe.window)
    assert np.array_equal(x[np.isin(starts, cut.part("test").start)], cut.part("test").x)
    assert (
        stretch.subject == "5"
        and stretch.classes[stretch.labels[0]] == "STANDING"
        and stretch.labels[-1] == -1
    )


def test_bouts_meet_half_way_through_their_overlap():
    found = [Prediction("r", start, start + 2, label) for start, label in enumerate("aabb")]
    assert [(b.start_s, b.end_s, b.label) for b, _ in timeline.bouts(found)] == [(0, 2.5, "a"), (2.5, 5, "b")]


def test_outputs_keep_class_names_as_text_and_never_replace_the_recording(trained):
    predict(trained / "program", recording(), csv=Path("out.csv"), plot=Path("out.svg"))
    lines = Path("out.csv").read_text(encoding="utf-8").splitlines()
    assert lines[0] == "start_s,end_s,label,confidence"
    assert lines[1].startswith("0.0,2.56,$wälk$,") and lines[-1].startswith("23.04,25.6,'=run */,")
    assert "$wälk$" in Path("out.svg").read_text(encoding="utf-8")
    with pytest.raises(HarError, match="overwritten"):
        predict(trained / "program", Path("new.csv"), csv=Path("new.csv"))


def test_predictions_are_not_left_among_the_recordings_but_a_plot_may_be_drawn_there_again():
    rig.write_program(program := rig.small_program())
    names = program.recipe.names
    save("data/new.csv", text(np.eye(40, len(names)).astype(str).tolist(), names))
    with pytest.raises(HarError, match="read as a recording next time"):
        predict(None, Path("data"), csv=Path("data/out.csv"), source_rate=50)
    for _ in range(2):
        predict(None, "data", plot="data/out.svg", source_rate=50)
    assert "<svg" in Path("data/out.svg").read_text(encoding="utf-8")


def test_the_commands_keep_the_contract_and_import_no_torch(trained):
    har = har_without_torch
    cut = json.loads(har("preprocess", trained / "all.csv", "--source-rate", 50, "--json").stdout)
    assert (cut["windows"], cut["subjects"]["test"]) == ({"train": 72, "val": 36, "test": 36}, ["3"])
    assert (cut["channels"], cut["rate_hz"], cut["window"]) == (NAMES, 50, 128)
    assert cut["classes"] == sorted(CLASSES.values()) and Path(cut["artifact"], "manifest.json").is_file()
    assert "=run */" in har("preprocess", trained / "all.csv", "--source-rate", 50).stdout

    found = json.loads(har("predict", trained / "program", recording(), "--json").stdout)["predictions"]
    del found[0]["confidence"]
    assert len(found) == 19 and found[0] == {"start_s": 0, "end_s": 2.56, "label": "$wälk$"}
    assert "$wälk$" in har("predict", trained / "program", "new.csv").stdout
    refused = har("predict", trained / "program", recording(scale=G))
    assert (refused.returncode, refused.stdout) == (2, "") and refused.stderr.startswith(
        "error: new.csv: acc"
    )

    forms.hapt(Path("copy"))
    assert "7 of 123: a partial copy" in har("fetch", "hapt", "--from", "copy").stdout
    assert "7 of 123 files" in har("fetch", "--list").stdout


def test_agreement_counts_windows_across_a_change_of_label_and_goes_by_class(trained, har):
    values = np.vstack([imu("walk", 50, 12.8), imu("run", 51, 2), imu("walk", 52, 12.8)])
    labels = [CLASSES["run" if 640 <= row < 740 else "walk"] for row in range(len(values))]
    table = [[str(row / 50), *map(str, values[row]), label] for row, label in enumerate(labels)]
    result = predict(str(trained / "program"), str(save("new.csv", text(table, ["time", *UNITS, "label"]))))
    assert result.labelled == len(result.predictions) - 1  # one window is a tie
    assert result.per_class[CLASSES["run"]]["windows"] == 1
    assert "Agreement by class" in har("predict", trained / "program", "new.csv").out


@pytest.mark.parametrize("kind", ["model", "program"])
def test_a_recording_in_pieces_gets_the_answers_of_the_whole(trained, kind, monkeypatch):
    values = np.vstack([imu(label, seed, 20, 100) for seed in range(10) for label in CLASSES])
    save(
        "long.csv",
        text([[str(row / 100), *map(str, each)] for row, each in enumerate(values)], ["t", *UNITS]),
    )
    whole = predict(trained / kind, "long.csv").predictions
    monkeypatch.setattr("har_cli.data.formats.decoding._BLOCK", 300_000)
    monkeypatch.setattr("har_cli.events.recordings.stream_for", partial(stream_for, most_rows=10_000))
    assert predict(trained / kind, "long.csv").predictions == whole and len(whole) == 311


def test_a_recording_far_slower_than_the_model_is_refused_unless_checks_are_off():
    cut = windows(save("train.csv", text(rows())))
    slow = save("slow.csv", take("walk", 0, rate=8))
    with pytest.raises(HarError, match=r"sampled at 8 Hz.*--no-unit-check"):
        read_for(slow, cut.recipe, signal=describe(cut.x, cut.recipe))
    assert read_for(slow, cut.recipe)


def test_a_models_reading_options_go_with_those_in_a_har_toml():
    recipe = windows(save("train.csv", text(rows())), units="g").recipe
    save("new/har.toml", 'units = "mg"\nwindow = 64\n')
    [stretch] = read_for(save("new/day.csv", take("walk", 0, scale=1000)), recipe, ModelReading())
    assert np.median(stretch.samples[:, 2]) == pytest.approx(1, abs=0.05)
