from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from har_cli.report import outliers, reading
from har_cli.report.suspects import contradicted
from har_cli.stages.preprocess import preprocess
from har_cli.stages.report import report
from har_cli.stages.train import train
from tests import tsetlin
from tests.synthetic import QUICK, make_windows, write_windows

RATE, SECONDS, WINDOW_S = 50, 24, 2.56
SWINGS_HZ = {"walk": 1.5, "run": 3.0, "row": 0.7}


def write_recordings():
    """bob's second "walk" is a run, and eve rows from 8 to 16 s of her "run"."""
    rng, time = np.random.default_rng(0), np.arange(RATE * SECONDS) / RATE

    def signal(activity):
        x = rng.normal((0, 0, 1), 0.03, (len(time), 3))
        x[:, list(SWINGS_HZ).index(activity)] += 0.5 * np.sin(2 * np.pi * SWINGS_HZ[activity] * time)
        return x

    takes = {
        (who, label, 1): signal(label)
        for who in ("ann", "bob", "cy", "dee", "eve", "fay")
        for label in SWINGS_HZ
    }
    takes["bob", "walk", 2] = signal("run")
    takes["eve", "run", 1][8 * RATE : 16 * RATE] = signal("row")[: 8 * RATE]
    Path("recordings").mkdir()
    for (who, label, take), x in takes.items():
        rows = [
            f"{t:.2f},{a:.4f},{b:.4f},{c:.4f},{label},{who}" for t, (a, b, c) in zip(time, x, strict=True)
        ]
        header = "time,acc_x,acc_y,acc_z,label,subject"
        Path(f"recordings/{who}-{label}-{take}.csv").write_text("\n".join([header, *rows]))


@pytest.mark.parametrize(
    "training",
    [
        {"options": {**QUICK, "epochs": 10}},
        {"options": {**QUICK, "epochs": 10}, "folds": 3, "threads": 1},
        {"model": "tsetlin", "options": tsetlin.QUICK, "folds": 3, "threads": 1},
    ],
    ids=["kan", "folds", "tsetlin"],
)
def test_a_mislabelled_recording_and_part_of_another_come_first(har, training):
    write_recordings()
    preprocess("recordings")
    train(**training)
    found = har("report", "--no-explain", "--json").json
    part, whole = sorted(found["suspect_labels"][:2], key=lambda suspect: suspect["label"])
    assert (Path(whole["file"]).name, whole["label"], whole["predicted"]) == ("bob-walk-2.csv", "walk", "run")
    assert (Path(part["file"]).name, part["label"], part["predicted"]) == ("eve-run-1.csv", "run", "row")
    np.testing.assert_allclose([whole["start_s"], whole["end_s"]], [0, SECONDS], atol=WINDOW_S)
    np.testing.assert_allclose([part["start_s"], part["end_s"]], [8, 16], atol=WINDOW_S)
    assert min(whole["confidence"], part["confidence"]) > 0.6
    assert all(suspect["windows"] <= 2 for suspect in found["suspect_labels"][2:])
    assert "bob-walk-2.csv" in Path(found["page"]).read_text(encoding="utf-8")
    [throughout] = found["suspect_recordings"]
    assert (Path(throughout["name"]).name, throughout["looks_like"]) == ("bob-walk-2.csv", "run")
    assert any("bob-walk-2.csv" in concern for concern in found["attention"])


def test_a_turned_sensor_is_named_once_with_its_axes_and_a_hard_class_accuses_nobody():
    windows = make_windows(720, window=64, channels=3)
    rng, time = np.random.default_rng(0), np.arange(64)[:, None]
    swing = np.sin(0.5 * time + rng.uniform(0, 6, (720, 1, 1))) * [0.6, 0.2, -0.1]
    x = (swing + rng.normal((0.3, 0, 1), 0.03, swing.shape)).astype(np.float32)
    turned = windows.subject == 2
    x[turned] = x[turned][:, :, [2, 0, 1]]
    files = tuple(f"{person}-{label}.csv" for person in windows.subjects for label in range(3))
    windows = replace(windows, x=x, files=files, recording=3 * windows.subject + windows.y)
    answers = np.where(windows.y == 2, 0, windows.y)  # the last class is never found
    assert outliers.find(windows, answers) == []
    [found] = outliers.find(windows, np.where(turned, 2 - windows.y // 2, answers))
    assert (found.kind, found.name, found.axes) == ("person", windows.subjects[2], "y,z,x")


def test_what_reading_found_is_listed_by_file():
    write_recordings()
    Path("recordings/empty.csv").touch()
    rows = Path("recordings/cy-run-1.csv").read_text().splitlines()
    Path("recordings/cy-run-1.csv").write_text("\n".join([*rows[:400], *rows[700:], rows[-1]]))
    dead = "".join(f"{t / RATE},0,0,1,row,ann\n" for t in range(500))
    Path("recordings/dead.csv").write_text(f"{rows[0]}\n{dead}")
    section = reading.section(preprocess("recordings").artifact)
    tables = {
        block.title: [" ".join(row) for row in block.rows]
        for block in section.blocks
        if block.kind == "table"
    }
    assert [len(rows) for rows in tables.values()] == [1, 1, 2, 1]
    (problem,), (skipped,), (dropped, mended), (gaps,) = tables.values()
    assert "dead.csv" in problem and "never changes" in problem and "empty.csv no rows" in skipped
    assert dropped.startswith("Dropped 1 row") and mended.startswith("Mended 1 long gap")
    assert gaps.endswith("cy-run-1.csv 1")
    assert "dead.csv" in section.concerns[0] and "empty.csv" in section.concerns[1]


def test_only_neighbours_are_joined_and_a_stray_window_ranks_below_a_stretch():
    windows = make_windows(12, window=50)
    windows = replace(
        windows,
        y=np.zeros(12, np.int32),
        split=np.zeros(12, np.int8),
        recording=np.repeat([0, 1], [10, 2]),
        start=25 * np.r_[:10, :2],
        recipe=windows.recipe.model_copy(update={"stride": 25}),
    )
    probabilities = np.tile([0.9, 0.05, 0.05], (12, 1))
    probabilities[[1, 2, 4]] = 0.05, 0.9, 0.05  # window 3 agrees, but its neighbours cover it
    probabilities[9] = 0, 0, 1
    probabilities[10] = 0.3, 0.4, 0.3  # wrong, and unsure
    found = [(s.start_s, s.end_s, s.windows, s.confidence) for s in contradicted(windows, probabilities)]
    np.testing.assert_allclose(found, [(0.5, 3, 3, 0.9), (4.5, 5.5, 1, 1)])


def test_a_zero_shot_models_mistakes_on_unseen_classes_are_not_suspects():
    windows = make_windows(240, classes=("standing", "walking", "jogging", "running"))
    x = np.where((windows.y == 3)[:, None, None], np.roll(windows.x, 3, axis=0), windows.x)  # as standing
    write_windows(replace(windows, x=x))
    assert train(options=QUICK, head={"unseen": ["running"]}).test["accuracy"] < 0.9
    assert all("running" not in (s.label, s.predicted) for s in report(explain=False).suspect_labels)
