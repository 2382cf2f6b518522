"""One class that far outnumbers the others, as walking does freezes of gait."""

import numpy as np

from har_cli import artifacts, models
from har_cli.data.windows.balance import balanced
from har_cli.stages.compare import compare
from tests.synthetic import make_windows, write_windows

SHORT = ("--epochs", 8, "--widths", "8,8,8", "--batch-size", 32, "--unknown", 0)


def test_rare_classes_are_repeated_only_against_one_with_over_two_thirds():
    for even in ([0, 0, 1] * 10, [0] * 20 + [1] * 20 + [2]):
        assert balanced(np.array(even)).tolist() == list(range(len(even)))
    y = np.array([1] * 96 + [0, 0, 0, 2])
    assert np.bincount(y[balanced(y)]).tolist() == [36, 96, 12]


def test_a_rare_class_that_overlaps_the_common_one_is_still_answered(har):
    """Only one in four of the windows that sway is `rare`, so plain training would never answer it."""
    windows = make_windows(1200, classes=("common", "rare"))
    windows = windows.take((windows.y == 0) | (np.arange(1200) % 10 == 1))
    windows.y[np.flatnonzero(windows.y == 1)[np.arange(120) % 4 > 0]] = 0
    write_windows(windows)
    result = har("train", *SHORT, "--json").json
    assert result["test"]["per_class"]["rare"]["recall"] >= 0.8
    share = result["test"]["per_class"]["common"]["windows"] / result["test"]["windows"]
    assert f"Always answering 'common' would get {share:.1%} of the test" in result["score_note"]
    assert "Always answering" in har("quantize", "--json").json["score_note"]
    assert not models.load(artifacts.one_task(artifacts.read("artifacts/model/v1"))).decision.steady
    assert compare(["artifacts/model/v1", "artifacts/program/v1"]).metric == "macro_f1"

    har("enroll", "artifacts/model/v1", "--unknown", 0.01, "-o", "enrolled")
    har("incremental", "artifacts/windows/v1", *SHORT, "-o", "incremental")
    for folder in ("enrolled", "incremental"):
        (task,) = artifacts.tasks_of(artifacts.read(folder))
        assert task.metrics["test"]["per_class"]["rare"]["recall"] >= 0.8
        assert "Always answering" in task.info.score_note


def test_a_class_that_is_not_tested_is_named_beside_the_scores(har):
    windows = make_windows(600, classes=("common", "rare"))
    write_windows(windows.take((windows.y == 0) | ((np.arange(600) % 10 == 1) & (windows.split < 2))))
    shown = " ".join(har("train", "--model", "knn").out.split())
    assert "no windows of 'rare'" in shown and "Sensitivity: recall of rare" in shown
