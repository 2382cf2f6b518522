from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from har_cli.models import folds
from har_cli.stages.train import train
from tests.synthetic import CLASSES, QUICK, make_windows, write_windows

SHORT = ("--epochs", 3, "--widths", "8,8,8", "--batch-size", 32)
TRAIN, VAL, TEST = range(3)


def with_an_odd_person():
    """Person b's first two classes are swapped, which only a model that saw b could know."""
    windows = make_windows()
    odd = windows.subject == 1
    windows.y[odd] = np.array([1, 0, 2])[windows.y[odd]]
    windows.x[odd, :, 5] += 3
    return windows


def one_recording_a_class():
    """Overlapping windows, in blocks of time with no gap between them."""
    windows = make_windows()
    place = np.arange(len(windows), dtype=np.int32) // 3
    blocks = {"subject": 4 * windows.y + place // 30, "subjects": tuple("abcdefghijkl"), "split_by": "time"}
    return replace(windows, recording=windows.y, start=4 * place, **blocks)


def splits_of(windows, count):
    return np.array([folds.split_for(windows, tested) for tested in folds.deal(windows, count)])


@pytest.mark.parametrize("count", [2, 4, "people"])
def test_everyone_is_tested_once_and_is_in_one_split_of_each_fold(count):
    windows = make_windows()
    splits = splits_of(windows, count)
    assert len(splits) == (6 if count == "people" else count) and ((splits == TEST).sum(axis=0) == 1).all()
    for split in splits:
        assert set(split) == {TRAIN, VAL, TEST}
        assert all(len(set(split[windows.subject == person])) == 1 for person in range(6))


def two_people():
    windows = one_recording_a_class()
    person = windows.subject % 4 // 2
    return replace(windows, subject=person, recording=2 * windows.y + person, split_by="person")


@pytest.mark.parametrize(("windows", "count"), [(one_recording_a_class(), 4), (two_people(), 2)])
def test_no_sample_is_in_two_splits_of_a_fold(windows, count):
    splits = splits_of(windows, count)
    assert ((splits == TEST).sum(axis=0) == 1).all()
    samples = 10_000 * windows.recording[:, None] + windows.start[:, None] + np.arange(windows.recipe.window)
    for split in splits:
        parts = [set(samples[split == part].flat) for part in (TRAIN, VAL, TEST)]
        assert sum(map(len, parts)) == len(set.union(*parts))
        assert all(set(windows.y[split == part]) == {0, 1, 2} for part in (TRAIN, VAL, TEST))


def test_the_only_training_person_with_a_class_does_not_validate():
    windows = make_windows()
    windows = windows.take((windows.y != 2) | (windows.subject < 2))
    assert all(2 in windows.y[split == TRAIN] for split in splits_of(windows, "people"))


def test_the_scores_are_of_models_that_never_saw_the_person_and_the_shipped_model_saw_everyone(har):
    windows = with_an_odd_person()
    write_windows(windows)
    result = train(model="forest", options={"trees": 20}, folds="people", threads=1)
    people = result.folds["by_subject"]
    assert list(people) == list("abcdef") and people["b"]["accuracy"] < 0.4 < 0.9 < people["f"]["accuracy"]
    assert (result.model.scores(windows.x).argmax(axis=1) == windows.y).mean() > 0.99
    stored = (result.artifact.array("fold_scores").argmax(axis=1) == windows.y).mean()
    assert stored == result.folds["accuracy"] == result.test["accuracy"] < 0.9

    shown = har("train", "--model", "forest", "--trees", 20, "--folds", 3, "--threads", 1).out
    assert "Spread" in shown and "3-fold" in shown
    assert shown.partition("worst first")[2].splitlines()[4].split()[1] == "b"


def test_folds_give_the_same_model_at_any_thread_count():
    write_windows()
    serial, parallel = (train(options=QUICK, folds=2, threads=threads).artifact for threads in (1, 2))
    assert serial.hash == parallel.hash


@pytest.mark.parametrize(
    "options",
    [
        ("--model", "knn"),
        ("--model", "svm"),
        ("--model", "forest", "--trees", 5),
        ("--model", "tsetlin", "--epochs", 10, "--clauses", 40),
        ("--model", "lstm", "--epochs", 1),
        (*SHORT, "--unknown", 0.05),
        (*SHORT, "--head", "edges"),
    ],
    ids=lambda options: "-".join(map(str, options[-2:])),
)
def test_every_kind_of_model_takes_folds_even_if_one_person_alone_has_a_class(har, options):
    windows = make_windows()
    write_windows(windows.take((windows.y != 1) | (windows.subject == 0)))
    ran = har("train", *options, "--folds", 2, "--threads", 1, "--json")
    assert "has no sway [x] to train on" in ran.err
    assert ran.json["test"]["per_class"]["sway [x]"]["recall"] < 0.1 and ran.json["folds"]["accuracy"] > 0.6


@pytest.mark.parametrize(("count", "cause"), [(7, "only 6"), (1, "2 or more"), ("some", "or `people`")])
def test_a_wrong_number_of_folds_is_refused(har, count, cause):
    write_windows()
    ran = har("train", "--folds", count)
    assert ran.status == 2 and cause in ran.err


def test_no_later_stage_takes_the_training_windows_for_a_test(har):
    write_windows(with_an_odd_person())
    trained = har(
        "train", *SHORT, "--epochs", 20, "--unknown", 0, "--folds", 3, "--threads", 1, "--json"
    ).json
    honest = trained["folds"]["accuracy"]
    whole = har("quantize", "--json").json
    assert whole["training_windows"]["integer_accuracy"] > 0.95 > 0.9 > honest
    assert honest - 0.03 < whole["test"]["accuracy"] <= honest

    assert har("export", "--kernels", "fused").status == 0
    bench = har("bench", "--json").json
    assert (bench["mismatches"], bench["accuracy"]) == (0, whole["test"]["accuracy"])
    assert (
        trained["score_note"] == whole["score_note"] == bench["score_note"] and "folds" in bench["score_note"]
    )
    assert har("bench", "--min-accuracy", 0.92).status == 1
    assert "3-fold" in har("compare", trained["artifact"], whole["artifact"]).out
    assert har("report", "--no-explain", "-o", "page.html").status == 0
    assert "3-fold" in Path("page.html").read_text(encoding="utf-8")


def test_a_split_that_is_not_by_person_is_named_beside_the_score(har):
    write_windows()
    assert har("train", "--model", "knn", "--json").json["score_note"] is None
    write_windows(replace(make_windows(), split_by="recording"))
    assert "not by person" in har("train", "--model", "knn").out.splitlines()[-1]


@pytest.mark.parametrize("events", [(), (CLASSES[2],)])
def test_a_folds_validation_people_have_every_class(events):
    windows = replace(make_windows(), events=events)
    windows = windows.take((windows.y != 2) | ~np.isin(windows.subject, [1, 2]))
    for split in splits_of(windows, "people"):
        assert set(windows.y[split == VAL]) == set(windows.y[split == TRAIN]) == {0, 1, 2}


def test_samples_that_two_people_share_are_not_trained_on_while_one_of_them_is_tested():
    windows = make_windows(window=64)
    windows.x[240:250, 1:] = windows.x[:10, :-1]  # person e has some of a's, a sample late
    split = folds.split_for(windows, np.array([0]))
    assert np.flatnonzero(split < 0).tolist() == list(range(240, 250))
