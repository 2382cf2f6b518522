from pathlib import Path

import numpy as np
import pytest

from har_cli.data.windows import Windows
from har_cli.data.windows.slower import at_rate
from har_cli.stages.preprocess import preprocess
from tests import gestures


def write_tones():
    """Each class is a tone, and one of them is too fast for 12.5 Hz."""
    time = np.arange(20 * gestures.RATE)[:, None] / gestures.RATE
    for person in range(4):
        for hertz in (2, 8):
            samples = 0.3 * np.sin(2 * np.pi * (hertz + person / 7) * time + np.arange(3)) + [0, 0, 1]
            gestures.write_table(Path(f"tones/tone{hertz}/subject_{person}.csv"), samples)


@pytest.mark.parametrize(("rate", "window", "stride", "tolerance"), [(12.5, 25, 25, 0), (20, 40, 40, 0.01)])
def test_slower_windows_are_those_that_preprocess_gives_unfiltered(rate, window, stride, tolerance):
    write_tones()
    slower = at_rate(Windows.load(preprocess("tones", window=100, stride=100).artifact), rate)
    direct = preprocess("tones", rate=rate, window=window, stride=stride, unfiltered=True)
    expected = Windows.load(direct.artifact)
    assert slower.recipe == expected.recipe
    for name in ("y", "subject", "split", "recording", "start"):
        assert np.array_equal(getattr(slower, name), getattr(expected, name))
    assert np.abs(slower.x - expected.x).max() <= tolerance


@pytest.mark.parametrize("rate", [12.5, 26])
def test_events_and_background_keep_their_times(rate):
    takes, day = gestures.write_takes(Path("takes")), gestures.write_background(Path("day"), seconds=30)
    made = preprocess(takes, events=["all"], background=str(day), channels=["acc"], rate=50)
    windows = Windows.load(made.artifact)
    slower = at_rate(windows, rate)

    def seconds(each):
        signal = each.continuous
        stretch = np.searchsorted(signal.edges, signal.events[:, 0], "right") - 1
        return (signal.events[:, :3] - signal.edges[stretch, None]) / each.recipe.rate_hz

    assert np.abs(seconds(slower) - seconds(windows)).max() <= 2 / rate
    signal = slower.continuous
    assert np.array_equal(signal.labels[signal.events[:, 1]], signal.events[:, 3])
    assert np.array_equal(signal.places, signal.edges[slower.recording] + slower.start)
    assert np.array_equal(slower.x[:, -1], signal.samples[signal.places + slower.recipe.window - 1])
    assert slower.event_lead / rate == pytest.approx(windows.event_lead / 50, abs=1 / rate)
    for split in ("train", "val", "test"):
        before, after = windows.part(split).background, slower.part(split).background
        assert after.hours == pytest.approx(before.hours, rel=0.01) and after.people == before.people
        assert after.origin(0) == before.origin(0)
        assert np.allclose(next(after.stretches())[0], next(before.stretches())[0])
