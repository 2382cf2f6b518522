"""Files with no header, no units and numbered classes, as many published data sets are."""

import numpy as np
import pytest

from har_cli.errors import HarError
from har_cli.stages.preprocess import preprocess
from tests.data.samples import noisy, save, text, windows

COLUMNS = ["time", *(f"{site}_{axis}" for site in ("ankle", "hip") for axis in "xyz"), "label"]


@pytest.fixture(autouse=True)
def _study():
    """Milliseconds, two accelerometers in mg, and a label of which 0 is outside the experiment."""
    for person in range(4):
        bouts = [
            np.hstack([noisy(label, 100 * person + 10 * bout + site, 300) for site in (0, 1)])
            for bout, label in enumerate(("walk", "walk", "run"))
        ]
        table = np.column_stack([20 * np.arange(900), 1000 * np.vstack(bouts), np.arange(900) // 300])
        save(f"data/p{person}.txt", text(table.round().astype(int).astype(str).tolist(), None, " "))


def test_the_columns_that_are_suggested_keep_both_accelerometers_and_the_label():
    with pytest.raises(HarError) as asked:
        preprocess("data", time_column="c1")
    columns = str(asked.value).rpartition("--columns=")[2].split(",")
    assert columns == ["time", *(f"site{n}_acc_{axis}" for n in (1, 2) for axis in "xyz"), "label"]
    assert preprocess("data", columns=columns).classes == ("0", "1", "2")


def test_gravity_suggests_the_unit(caplog):
    preprocess("data", columns=COLUMNS)
    assert "Give --units ankle=mg,hip=mg" in caplog.text


@pytest.mark.parametrize("units", ["mg", "acc=mg", "ankle=mg,hip=mg"])
def test_a_unit_needs_no_name(har, units):
    result = har("preprocess", "data", "--columns", ",".join(COLUMNS), "--units", units, "--json").json
    assert result["units"] == ["g"] * 6
    assert np.median(windows("data", columns=COLUMNS, units=units).x[..., 5]) == pytest.approx(1, abs=0.05)


def test_a_word_that_is_no_unit_is_refused(har):
    assert "'acc' is neither a unit" in har("inspect", "data", "--units", "acc").err


@pytest.mark.parametrize("classes", [["1", "2"], ["walk", "run"]])
def test_classes_are_chosen_by_their_old_names_or_their_new_ones(classes):
    result = preprocess("data", columns=COLUMNS, merge={"walk": ["1"], "run": ["2"]}, classes=classes)
    assert result.classes == ("run", "walk")
