from pathlib import Path

import numpy as np
import pytest

from har_cli import artifacts, models
from har_cli.data.windows import Windows
from har_cli.events.detect import events_in
from har_cli.models.events import fitting
from har_cli.models.events.examples import Examples
from har_cli.program import TaskProgram
from har_cli.stages.preprocess import preprocess
from tests.gestures import GESTURES, QUICK, add_gesture, at_rest, write_background, write_stream, write_takes
from tests.synthetic import write_windows


@pytest.fixture(scope="module")
def takes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("events")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        sources = write_takes(Path("takes")), write_background(Path("day"))
        return folder / preprocess(sources[0], events=["all"], background=sources[1]).artifact.path


def gestures_in_a_minute():
    """At 25 Hz: one of each every ten seconds."""
    rng = np.random.default_rng(5)
    samples, times = at_rest(60, rng), np.arange(5, 60, 5)
    for number, time in enumerate(times):
        add_gesture(samples, GESTURES[number % 2], time, rng)
    return samples[::2].astype(np.float32), times


@pytest.mark.parametrize(
    "options",
    [QUICK, ("--model", "cnn", *QUICK), ("--model", "tsetlin", "--epochs", "2", "--clauses", "20")],
    ids=["kan", "cnn", "tsetlin"],
)
def test_each_family_fires_once_for_each_gesture_and_never_at_rest(har, takes, options, monkeypatch):
    monkeypatch.setattr(fitting, "_SCANS", 2)  # which covers these few minutes of background many times over
    trained = har("train", takes, *options, "-o", "model", "--json").json
    quantized = har("quantize", "model", "-o", "program", "--json").json
    for scores in (trained["test"]["events"], quantized["test"]["events"]):
        assert (scores["recall"], scores["precision"], scores["count"], scores["repeats"]) == (1, 1, 8, 0)
        assert scores["background_hours"] == pytest.approx(0.025, rel=0.01) and scores["false_per_hour"] == 0
        assert scores["false_per_hour_interval"][1] > 100 and 0 < scores["delay_s"] < 1.5
        assert scores["curve"][-1]["recall"] < scores["curve"][10]["recall"] == 1
    assert "too few to promise 0.5" in trained["events_note"] == quantized["events_note"]

    samples, times = gestures_in_a_minute()
    program = TaskProgram.load(artifacts.read(Path("program"), "program"))
    # The program saturates where the background's sensor did, so it sees events as they were trained.
    assert program.units.scale[0] == pytest.approx(2 / 32768)
    for runner in (models.load(artifacts.read(Path("model"), "model")), program):
        events = events_in(runner, samples)
        assert [runner.classes[event.label] for event in events] == [GESTURES[n % 2] for n in range(11)]
        assert [event.sample / 25 for event in events] == pytest.approx(times, abs=1)


def test_folds_score_every_event_and_every_hour_once(har, takes):
    result = har("train", takes, *QUICK, "--folds", "2", "--threads", "1", "--json").json
    events = result["test"]["events"]
    assert events["count"] == 32 and events["recall"] > 0.9 and len(events["per_subject"]) == 4
    assert events["background_hours"] == pytest.approx(0.1, rel=0.01)
    assert har("quantize", "--json").json["test"]["events"] == events


def test_with_no_background_it_says_so_and_still_reports_activities(har):
    har("preprocess", write_stream(Path("stream"), other="rest"), "--events", "flick,twist")
    shown = har("train", *QUICK).out
    assert "in everyday life were not measured" in shown and "Test events by class" in shown
    test = har("quantize", "--qat", "--epochs", "1", "--json").json["test"]
    assert test["per_class"]["rest"]["recall"] == 1 and test["events"]["recall"] == 1
    assert test["events"]["false_per_hour"] is None and test["events"]["background_hours"] == 0


def test_training_sees_no_sample_of_other_people(takes):
    windows = Windows.load(artifacts.read(takes, "windows"))
    for part in map(windows.part, ("val", "test")):
        for first, end in windows.continuous.pieces(part.recording, part.start, windows.recipe.window):
            windows.continuous.samples[first:end] = np.nan
        for stretch in part.background.stretches():
            stretch[:] = np.nan
    examples = Examples(windows.part("train"), 0, pace=0.3, renewed_often=True)
    assert np.isfinite(examples.windows.x).all()


def test_mining_keeps_what_the_model_takes_for_an_event(takes):
    examples = Examples(Windows.load(artifacts.read(takes, "windows")).part("train"), 0, 0.1, True)

    def scores(x):
        return np.outer(x[..., 0].mean(axis=1), [1, 0, 0])

    before = scores(examples.hard[0])[:, 0]
    examples.renew(scores)
    assert scores(examples.hard[0])[:, 0].min() > np.quantile(before, 0.85)


def test_a_classical_baseline_is_refused(har, takes):
    ran = har("train", takes, "--model", "knn")
    assert ran.status == 2 and "Use kan, cnn or tsetlin" in ran.err


def test_a_rate_of_false_triggers_needs_events(har):
    ran = har("train", write_windows().path, "--false-per-hour", "1")
    assert ran.status == 2 and "--events" in ran.err
