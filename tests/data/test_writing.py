"""`har fetch --csv`, and the rule that marks the events of `arm-raises`."""

from pathlib import Path

import numpy as np
import pytest

from har_cli.data.formats.raises import raise_labels
from har_cli.data.recording import true_runs
from har_cli.data.windows import Windows
from har_cli.errors import CannotWrite, HarError
from har_cli.stages.fetch import fetch
from har_cli.stages.preprocess import preprocess
from tests.data import forms
from tests.data.samples import labels_of


def as_csv(name, folder="data"):
    if not Path("copy").exists():
        getattr(forms, name)(Path("copy"))
    return fetch(name, Path("copy"), csv=Path(folder)).csv_files


def test_a_recording_of_one_label_goes_in_its_folder_and_loses_apples_sign():
    assert as_csv("motionsense")[0] == Path("data/dws/subject1_1.csv")
    rows = np.loadtxt("data/dws/subject1_1.csv", delimiter=",", skiprows=1)
    assert rows[:3, 0].tolist() == [0, 0.02, 0.04]
    np.testing.assert_allclose(rows[:128, 1:], Windows.load(preprocess("motionsense").artifact).x[0], 1e-5)


def test_the_files_give_the_windows_that_the_data_set_gives():
    assert as_csv("hapt")[0] == Path("data/labelled/subject1_1.csv")
    named, read = (Windows.load(preprocess(source, window=128).artifact) for source in ("hapt", "data"))
    assert [(c.name, c.unit) for c in read.recipe.channels] == [
        (c.name, c.unit) for c in named.recipe.channels
    ]
    assert sorted(labels_of(read)) == sorted(labels_of(named))
    assert sorted(read.subjects) == sorted(f"subject{person}" for person in named.subjects)
    np.testing.assert_allclose(np.sort(read.x, axis=0), np.sort(named.x, axis=0), rtol=1e-5, atol=1e-6)


def test_it_can_be_run_again_and_keeps_what_the_user_added_or_changed():
    written = as_csv("hapt")
    Path("data/har.toml").write_text("window = 64\n")
    assert as_csv("hapt") == written and Path("data/har.toml").exists()
    written[0].write_text("mine")
    with pytest.raises(HarError, match="data holds other files"):
        as_csv("hapt")
    with pytest.raises(CannotWrite, match=r"subject1_1\.csv"):
        as_csv("hapt", written[0])
    assert written[0].read_text() == "mine"


def test_a_set_of_ordinary_files_is_not_rewritten():
    with pytest.raises(HarError, match="Copy them with -o"):
        fetch("nurse-wrist", csv=Path("data"))


@pytest.mark.parametrize("wrist", [1, -1])
@pytest.mark.parametrize("direction", [1, -1])
def test_the_way_up_is_marked_on_either_wrist(wrist, direction):
    time = np.arange(500) / 50
    angle = 1.2 * (1 - np.cos(np.pi * time))  # from hanging, and at the top at 1 s, 3 s and so on
    samples = np.zeros((len(time), 6))
    samples[:, 0], samples[:, 5] = wrist * np.cos(angle), direction * np.gradient(angle, time)
    middles = true_runs(raise_labels(samples, 50) == 0).mean(axis=1) / 50
    assert middles == pytest.approx([0.5, 2.5, 4.5, 6.5, 8.5], abs=0.03)
