"""Serial logs, and the exports of apps and tools."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from har_cli.data.signal.units import STANDARD_GRAVITY as G
from har_cli.data.windows import Windows
from har_cli.errors import HarError
from har_cli.stages.preprocess import preprocess
from tests.data.samples import (
    HERTZ,
    assert_labelled_rightly,
    labels_of,
    motion,
    save,
    text,
    windows,
)


def arduino(label, lengths, spell=",".join, header="aX,aY,aZ,gX,gY,gZ"):
    takes = [
        np.hstack([motion(label, n, rows, 119), 90 + motion(label, n, rows) / 50])
        for n, rows in enumerate(lengths)
    ]
    body = "\n".join("".join(spell([f"{value:.3f}" for value in row]) + "\n" for row in one) for one in takes)
    return f"Accelerometer sample rate = 119.00 Hz\n\n{header}\n{body}\n"


def test_an_arduino_log_states_or_needs_its_rate_and_no_window_crosses_a_take():
    for label in HERTZ:
        save(f"logs/{label}.csv", arduino(label, [119] * 10))
        save(f"bare/{label}.csv", arduino(label, [119] * 10).partition("Hz")[2])
    with pytest.raises(HarError, match="--source-rate"):
        preprocess("bare")
    cut = windows("logs")
    assert np.array_equal(cut.x, windows("bare", source_rate=119).x)
    assert_labelled_rightly(cut)
    assert cut.x.shape == (20, 119, 6) and cut.recipe.rate_hz == 119 and cut.split_by == "recording"
    assert cut.x[:, :, 3:] == pytest.approx(np.pi / 2, abs=1e-3)
    assert len(windows("logs", source_rate=119, window=100, stride=10)) == 40


def test_rotation_in_radians_under_an_arduino_header_is_not_read_as_degrees():
    def in_radians(row):
        x, y, z, *rotation = map(float, row)
        return ",".join(f"{value:.5f}" for value in (4 * x, y, z, *np.radians(rotation)))

    for label in HERTZ:
        save(f"logs/{label}.csv", arduino(label, [119] * 10, in_radians))
    with pytest.raises(HarError, match="--units gyro=rad/s"):
        preprocess("logs")
    assert windows("logs", units={"gyro": "rad/s"}).x[:, :, 3:] == pytest.approx(np.pi / 2, abs=1e-3)
    slow = windows("logs", units={"gyro": "deg/s"})
    assert slow.x[:, :, 3:] == pytest.approx(np.radians(np.pi / 2), abs=1e-3)


@pytest.mark.parametrize(
    "form",
    [
        {"spell": lambda row: "10:01:02.345 -> " + ",".join(row)},
        {
            "spell": lambda row: "aX:{},aY:{},aZ:{},gX:{},gY:{},gZ:{}".format(*row),
            "header": "",
        },
        {"spell": "\t".join, "header": ""},
        {"spell": lambda row: f"({', '.join(row)})", "header": ""},
        {"spell": lambda row: "\0,".join(row) + "\0", "header": "\0\0\0aX,aY,aZ,gX,gY,gZ"},
    ],
    ids=["monitor", "plotter", "bare", "tuples", "C strings"],
)
def test_a_serial_logs_forms_give_the_same_samples(form):
    for label in HERTZ:
        save(f"plain/{label}.csv", arduino(label, [119] * 4))
        save(f"logs/{label}.txt", arduino(label, [119] * 4, **form))
    plain, cut = windows("plain", source_rate=119), windows("logs", source_rate=119)
    assert np.array_equal(cut.x[:, :, :3], plain.x[:, :, :3])


@pytest.mark.parametrize(("lengths", "takes"), [([119] * 5 + [40], 6), ([30, *[119] * 6], 7), ([119] * 7, 7)])
def test_a_cut_off_take_or_a_stray_blank_row_does_not_join_the_takes(lengths, takes):
    for label in HERTZ:
        lines = arduino(label, lengths).split("\n")
        save(f"logs/{label}.csv", "\n".join([*lines[:200], "", *lines[200:]]))
    cut = windows("logs", source_rate=119)
    assert cut.x.shape == (2 * takes, 119, 6) and not cut.start.any()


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
    resaved = Path("data/run/2023-03-17_1/Gyroscope.csv")
    resaved.write_text(re.sub(r"(?m)^\d+,", "1.67907E+18,", resaved.read_text()))
    cut = windows("data")
    assert_labelled_rightly(cut)
    assert len(np.unique(cut.recording)) == 6
    assert cut.recipe.names == [f"{sensor}_{axis}" for sensor in ("total_acc", "gyro") for axis in "xyz"]
    assert cut.x[:, :, 2] == pytest.approx(1) and cut.x[:, :, 1] == pytest.approx(cut.x[:, :, 3], abs=1e-6)
    assert windows("data", channels=["linear_acc"]).x[:, :, 2] == pytest.approx(0)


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
    assert "These classes have no windows to train on, and are left out: 'testing'." in result.warnings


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
