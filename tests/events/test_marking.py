from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from har_cli.data.windows import SPLITS, Windows
from har_cli.data.windows.background import estimated_rate
from har_cli.errors import HarError
from har_cli.stages.preprocess import preprocess
from tests.gestures import write_background, write_stream, write_takes
from tests.recordings import write_recordings


def windows_of(source, **options):
    return Windows.load(preprocess(source, **options).artifact)


def middles(windows):
    """Each event's file, and the second of its middle."""
    for index in np.flatnonzero(np.isin(windows.classes, windows.events)[windows.y]):
        file, start = windows.origin(index)
        yield file, start + (windows.recipe.window - windows.event_lead) / windows.recipe.rate_hz


def test_the_event_is_found_inside_each_take_and_sets_the_window():
    windows = windows_of(write_takes(Path("takes")), events=["all"])
    assert windows.events == ("flick", "twist") and windows.classes == ("flick", "twist", "none")
    assert (windows.recipe.rate_hz, windows.recipe.window, windows.recipe.stride) == (25, 48, 4)
    found = list(middles(windows))
    assert len(found) == 32
    for file, middle in found:
        assert middle == pytest.approx(1.2 + int(Path(file).stem) / 2, abs=0.1)


@pytest.mark.parametrize("other", ["", "rest"])
def test_runs_in_a_label_column_are_events_and_other_classes_stay_activities(other):
    windows = windows_of(write_stream(Path("stream"), other=other), events=["flick", "twist"])
    assert set(windows.classes) == {"flick", "twist", other or "none"}
    assert [middle for _, middle in middles(windows)] == pytest.approx([*np.arange(2.5, 40, 5)] * 4, abs=0.1)


def test_one_recording_is_split_in_time_and_no_sample_is_scored_in_two_splits():
    windows = windows_of(write_stream(Path("stream"), people=1, seconds=120), events=["all"])
    uses = np.zeros(len(windows.continuous.samples), int)
    for part in map(windows.part, SPLITS):
        used = np.zeros(len(uses), bool)
        for first, end in windows.continuous.pieces(part.recording, part.start, windows.recipe.window):
            used[first:end] = True
        assert used.any() and set(part.y) == {0, 1, 2}
        uses += used
    assert windows.split_by == "time" and uses.max() == 1


def test_short_bouts_name_the_option_for_them(har):
    assert "give --events flick" in har("preprocess", write_stream(Path("stream"), other="rest")).err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"events": ["flik"]}, "flick"),
        ({"events": ["all"], "window": 32, "stride": 16}, "quarter of --window"),
        ({"events": ["all"], "background": "nowhere"}, "nowhere is not a file"),
    ],
)
def test_what_cannot_work_is_refused(options, message):
    with pytest.raises(HarError, match=message):
        preprocess(write_takes(Path("takes"), takes=1), **options)


def test_a_long_activity_is_no_event():
    table = pd.read_csv(write_recordings(Path("long.csv"), samples=1500))
    table.assign(time=np.arange(len(table)) % 3000 / 50).to_csv("long.csv", index=False)
    with pytest.raises(HarError, match="too long for events"):
        preprocess("long.csv", events=["slow"])


def test_a_background_of_another_device_is_split_by_person_and_shares_its_range():
    result = preprocess(write_takes(Path("takes")), events=["all"], background=write_background(Path("day")))
    windows = Windows.load(result.artifact)
    assert result.background["subjects"] == {"train": ["bo", "di"], "val": ["cy"], "test": ["ann"]}
    assert [windows.part(split).background.people for split in SPLITS] == [["bo", "di"], ["cy"], ["ann"]]
    assert sum(result.background["hours"].values()) == pytest.approx(0.1, rel=0.01)
    info = windows.background.info
    assert info.estimated == ("gyro_x", "gyro_y", "gyro_z") and info.steps["acc_x"] == 1 / 64
    for samples in (windows.x, windows.continuous.samples, windows.background.samples):
        assert np.abs(samples[..., :3]).max() == 2
    drawn = windows.select(["acc"]).background.draw(np.random.default_rng(0), 5, 40)
    assert drawn.shape == (5, 40, 3)


def test_a_background_needs_no_events_and_keeps_a_person_in_one_split():
    background = write_background(Path("day"), people="0123")
    result = preprocess(write_recordings(Path("table.csv")), background=background)
    assert result.classes == ("quick", "slow") and not result.events
    assert result.background["subjects"] == result.subjects


@pytest.mark.parametrize("people", [["ann", "anna", "bo", "cy"], ["subject1", "subject10", "subject2", "p7"]])
@pytest.mark.parametrize("name", ["{person}_{take}.csv", "week {take}/{person} at home.csv"])
def test_a_person_whom_the_backgrounds_paths_name_stays_in_one_split(people, name):
    table = pd.read_csv(write_recordings(Path("table.csv")))
    table["subject"] = table["subject"].map(dict(enumerate(people)))
    table.to_csv("table.csv", index=False)
    for number, file in enumerate(sorted(write_background(Path("made"), "01234567", 10).glob("*/*.csv"))):
        path = Path("day", name.format(person=people[number // 2], take=number % 2 + 1))
        path.parent.mkdir(parents=True, exist_ok=True)
        file.rename(path)
    result = preprocess("table.csv", background="day")
    assert result.background["subjects"] == result.subjects


def test_one_background_recording_is_split_in_blocks_of_time():
    background = write_background(Path("day"), people=["ann"]) / "ann" / "day.csv"
    summary = preprocess(write_recordings(Path("table.csv")), background=background).background
    assert summary["split_by"] == "time" and all(summary["hours"].values())


def test_the_estimated_rate_is_that_of_a_tilting_sensor():
    angle = 0.5 * np.arange(100) / 25  # about x, at 0.5 rad/s
    gravity = np.stack([0 * angle, np.sin(angle), np.cos(angle)], axis=1)
    np.testing.assert_allclose(estimated_rate(gravity, 25)[10:-10], [[0.5, 0, 0]] * 80, atol=0.01)


def test_a_class_for_no_event_among_all_the_events_is_asked_about():
    stream = write_stream(Path("stream"), other="rest")
    with pytest.raises(HarError, match="--merge none=rest"):
        preprocess(stream, events=["all"])
    assert preprocess(stream, events=["all"], merge={"none": ["rest"]}).events == ("flick", "twist")
