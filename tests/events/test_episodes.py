"""Events that can last for any length of time, such as a tremor."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from har_cli.data.windows import Windows
from har_cli.data.windows.events import joined
from har_cli.events.scoring import Case, summary
from har_cli.stages.preprocess import preprocess
from tests.gestures import QUICK, RATE, add_gesture, at_rest, write_table

TREMORS = [(5, 7), (14, 32), (40, 43), (44, 48), (56, 58), (66, 76)]  # seconds; two are a second apart


def write_tremors():
    for person in range(4):
        samples, labels = at_rest(84, np.random.default_rng(person)), np.full(84 * RATE, "calm", object)
        for first, end in np.array(TREMORS) * RATE:
            samples[first:end, :2] += 0.5 * np.sin(0.6 * np.arange(end - first) + person)[:, None]
            labels[first:end] = "tremor"
        write_table(Path(f"data/{person}.csv"), samples[:, :3], label=labels, subject=person)
    return "data"


def test_episodes_get_a_short_window_and_fire_soon_after_they_start(har):
    result = preprocess(write_tremors(), events=["tremor"])
    assert result.episodes == ("tremor",) and result.recipe.window / result.recipe.rate_hz == 2.56
    assert [(entry["count"], entry["of"]) for entry in result.mended] == [(4, "episodes")]
    scores = har("train", *QUICK, "--json").json["test"]["events"]
    assert (scores["count"], scores["recall"]) == (5, 1) and 0 < scores["delay_s"] < 4
    assert scores["outcomes"]["false"] == 0 and 40 < 3600 * scores["hours_between_events"] < 50
    predicted = har("predict", "data/3.csv", "--json").json["event_scores"]
    assert (predicted["count"], predicted["recall"]) == (5, 1)

    # Time whose label the har.toml leaves out is not scored, whatever happens in it.
    table = pd.read_csv("data/3.csv")
    table.loc[60 * RATE :, "label"] = "break"
    Path("later").mkdir()
    table.to_csv("later/3.csv", index=False)
    counted = har("predict", "later", "--json").json["event_scores"]
    Path("later/har.toml").write_text('classes = ["calm", "tremor"]')
    left_out = har("predict", "later", "--json").json["event_scores"]
    assert counted["false_triggers"] > 0 == left_out["false_triggers"]
    assert 3600 * left_out["background_hours"] == pytest.approx(60 - 29, abs=0.5)


def test_only_episodes_of_one_class_within_a_window_are_joined():
    spans = np.array([[0, 5, 10, 0], [15, 20, 30, 0], [35, 36, 38, 1], [40, 41, 42, 1], [80, 85, 90, 0]])
    assert joined(spans, [0], 20).tolist() == [[0, 15, 30, 0], *spans[2:].tolist()]


def test_a_repeat_costs_an_episode_precision_and_not_recall():
    twice = Case("", "", 0, "tremor", ("tremor", "tremor"), 0.9)
    scores = summary([twice._replace(is_episode=True)], ["tremor"])
    assert (scores["recall"], scores["precision"], scores["repeats"]) == (1, 0.5, 1)
    assert summary([twice], ["tremor"])["recall"] == 0


def test_the_other_bursts_in_takes_of_several_are_not_learned_as_no_event():
    rng = np.random.default_rng(0)
    for person in range(4):
        samples = at_rest(16, rng)
        for middle in (3, 7, 11):
            add_gesture(samples, "flick", middle, rng)
        write_table(Path(f"data/subject_{person}/flick/1.csv"), samples)
    signal = Windows.load(preprocess("data", events=["all"]).artifact).continuous
    moving = np.abs(signal.samples[:, 0]) > 1.5
    assert set(signal.labels[moving]) == {0, -1}
