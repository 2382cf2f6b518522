import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from har_cli.errors import HarError
from har_cli.stages.sweep import sweep
from har_cli.stages.train import train
from har_cli.sweep import channels, ranking
from har_cli.sweep.trial import Scored, Setting, fold_of
from tests import synthetic
from tests.programs import imu_recipe
from tests.synthetic import make_windows, write_windows
from tests.tsetlin import MOTIF_CHANNEL, motif_windows

TINY = {"epochs": 2, "clauses": 10, "threshold": 10, "refit": False}
FIXED = {key: [value] for key, value in TINY.items()}
FLAGS = ("--model", "tsetlin", "--threads", 1, *(f"--grid={key}={value}" for key, value in TINY.items()))


def noisy_windows():
    windows = make_windows()
    return replace(
        windows, x=windows.x + np.random.default_rng(0).normal(0, 0.4, windows.x.shape).astype(np.float32)
    )


def test_a_row_is_the_mean_of_what_train_gives_for_each_seed():
    write_windows(noisy_windows())
    (row,) = sweep(model="tsetlin", grid=FIXED, seeds=2, seed=5, threads=1).rows
    alone = [train(model="tsetlin", options=TINY, seed=seed) for seed in (5, 6)]
    values = [result.val["accuracy"] for result in alone]
    assert row.val["accuracy_by_seed"] == values and values[0] != values[1]
    assert row.val["accuracy_std"] == pytest.approx(np.std(values, ddof=1))
    assert row.test["macro_f1"] == pytest.approx(np.mean([result.test["macro_f1"] for result in alone]))


def test_worker_processes_give_the_same_artifact(monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    write_windows(noisy_windows())
    one, two = (sweep(model="tsetlin", grid={**FIXED, "patch": [2, 8]}, folds=2, threads=n) for n in (1, 2))
    assert one.trials == 4 and one.artifact.hash == two.artifact.hash


def test_test_people_have_no_say_and_only_the_winner_is_scored_on_them(har):
    windows = noisy_windows()
    scrambled = replace(windows, y=np.where(windows.split == 2, (windows.y + 1) % 3, windows.y))
    found = []
    for each in (windows, scrambled):
        write_windows(each)
        found.append(
            har("sweep", *FLAGS, "-g", "patch=1,4", "-g", "s=2,8", "--folds", 2, "--json").json["rows"]
        )
    assert [(row["label"], row["val"]) for row in found[0]] == [
        (row["label"], row["val"]) for row in found[1]
    ]
    scores = [row["val"]["accuracy"] for row in found[0]]
    assert scores == sorted(scores, reverse=True) and len(set(scores)) > 1
    assert [row["test"] is not None for row in found[0]] == [True, False, False, False]


def test_every_person_outside_the_test_split_validates_once():
    windows = make_windows()
    folds = np.array([fold_of(windows, fold, 3).split for fold in range(3)])
    np.testing.assert_array_equal((folds == 1).sum(axis=0), windows.split != 2)
    assert ((folds == 2) == (windows.split == 2)).all()
    assert all(len(set(split[windows.subject == person])) == 1 for split in folds for person in range(6))


def test_a_fold_that_would_hold_a_whole_class_is_refused():
    windows = make_windows()
    with pytest.raises(HarError, match="every window of 'still'"):
        fold_of(windows.take((windows.y != 0) | (windows.subject == 0)), 0, 2)


def test_three_sensors_give_the_papers_25_channel_sets():
    recipe = imu_recipe(channels=9)
    labels = [channels.channel_label(recipe, names) for names in channels.channel_study(recipe)]
    assert len(set(labels)) == len(labels) == 25
    assert {"acc_x", "gyro_xz", "acc2", "acc + gyro", "acc + gyro + acc2"} <= set(labels)
    assert len(channels.channel_study(imu_recipe(channels=45))) == 16


def test_the_channel_study_finds_the_channel_that_matters(har):
    write_windows(motif_windows()[0])
    flags = "--channel-study", "--channels", "gyro", "-g", "rotation=0", "-g", "patch=4", "--test-all"
    small = "--model", "tsetlin", "--threads", 1, "-g", "epochs=8", "-g", "clauses=20", "-g", "T=30"
    found = har("sweep", *small, *flags, "--json").json
    assert [MOTIF_CHANNEL in row["channels"] for row in found["rows"]] == [True] * 4 + [False] * 3
    folder = Path(found["artifact"])
    with (folder / "results.csv").open(encoding="utf-8") as file:
        lines = list(csv.DictReader(file))
    assert [line["channels"] for line in lines] == [row["label"] for row in found["rows"]]
    assert float(lines[0]["test_f1_motif"]) > 0.85 > float(lines[-1]["test_f1_motif"])
    assert (folder / "ranking.png").read_bytes().startswith(b"\x89PNG")


def test_families_can_be_compared_and_values_may_hold_commas(har):
    write_windows()
    ran = har("sweep", "-g", "model=kan,tsetlin", "-g", "epochs=1", "--threads", 1)
    assert ran.status == 0 and "kan" in ran.out and "tsetlin" in ran.out
    grid = [f"--grid={key}={synthetic.QUICK[key]}" for key in ("epochs", "batch_size")]
    rows = har("sweep", *grid, "-g", 'widths="4,4","8,8,8"', "--threads", 1, "--json").json["rows"]
    assert sorted(row["options"]["widths"] for row in rows) == [[4, 4], [8, 8, 8]]


def test_bits_set_the_defaults_and_a_setting_that_cannot_train_is_left_out(har):
    write_windows()
    har("booleanize", "--bins", 3, "--channels", "acc")
    ran = har("sweep", *FLAGS, "-g", "patch=4,04,99", "--json")
    (row,), (failed,) = ran.json["rows"], ran.json["failed"]
    assert (row["options"]["bins"], len(row["channels"])) == (3, 3)
    assert failed["label"] == "patch=99" and "longer than the window" in ran.err


def zero_shot_sweep(har, windows):
    write_windows(windows)
    flags = "--unseen", "jogging", "--semantics", "attributes", "--threads", 1, "--test-all", "--json"
    return har("sweep", *flags, "-g", "epochs=2", "-g", "batch_size=32", "-g", 'widths="4,4","8,8"').json[
        "rows"
    ]


def test_a_zero_shot_sweep_chooses_without_its_unseen_classes_or_test_people(har):
    windows = make_windows(classes=("standing", "walking", "sitting", "jogging"))
    rows = zero_shot_sweep(har, windows)
    assert "jogging" not in rows[0]["val"]["per_class"] and "jogging" in rows[0]["test"]["per_class"]
    head = {"unseen": ["jogging"], "semantics": "attributes"}
    alone = train(options=rows[0]["options"], head=head)
    assert (rows[0]["val"]["accuracy"], rows[0]["test"]["accuracy"]) == (
        alone.val["accuracy"],
        alone.test["accuracy"],
    )

    hidden = (windows.y == 3) | (windows.split == 2)
    noise = np.random.default_rng(0).normal(0, 1, windows.x.shape).astype(np.float32)
    spoilt = zero_shot_sweep(har, replace(windows, x=np.where(hidden[:, None, None], noise, windows.x)))
    assert [(row["label"], row["val"]) for row in spoilt] == [(row["label"], row["val"]) for row in rows]
    assert spoilt[0]["test"] != rows[0]["test"]


def test_the_rate_of_unknown_answers_can_be_swept(har):
    write_windows(noisy_windows())
    ran = har(
        "sweep", "-g", "unknown=0.01,0.4", "-g", "epochs=3", "-g", "batch_size=32", "--threads", 1, "--json"
    )
    low, high = ran.json["rows"]
    assert (low["head"]["unknown"], high["head"]["unknown"]) == (0.01, 0.4)
    assert low["val"]["accuracy"] == high["val"]["accuracy"] and "--unknown cannot change them" in ran.err


def test_a_ranking_that_is_not_on_new_people_says_so(har):
    write_windows(replace(make_windows(), split_by="recording"))
    assert "not by person" in har("sweep", *FLAGS).out


def test_a_spreadsheet_will_not_run_a_channels_name():
    scores = ranking.scores_of([[Scored([[1, 0], [0, 1]], None)]], ("a", "b"))
    setting = Setting("kan", {}, {}, ("=1+1",), {"channels": "=1+1"})
    ranking.write_csv(Path("rows.csv"), [ranking.Row(setting, scores, None, 1, 0.0)])
    assert ",'=1+1," in Path("rows.csv").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-g", "patch"], "clauses=50,100"),
        (["-g", "patch="], "no values"),
        (["-g", "patch=4,long"], "--patch"),
        (["-g", "colour=red"], "does not apply"),
        (["-g", "seed=1,2"], "--seeds"),
        (["-g", "mounting=fixed,any"], "har compare"),
        (["--head", "cosine"], "tsetlin"),
        (["-g", "unseen=still,other"], "the same classes"),
        (["-g", "patch=99"], "No setting could be trained"),
        (["--folds", 6], "there are 5"),
        (["--metric", "luck"], "macro_f1"),
        (["--seeds", 10_001], "limit"),
        (["--channels", "tail"], "acc_x"),
    ],
)
def test_bad_requests_are_named_and_write_nothing(har, arguments, message):
    write_windows()
    ran = har("sweep", *FLAGS, *arguments)
    assert ran.status == 2 and message in ran.err
    assert not Path("artifacts/sweep").exists()
