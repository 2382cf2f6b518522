"""A background is read and checked as the labelled recordings are."""

import numpy as np
import pytest

from har_cli.data.signal.units import STANDARD_GRAVITY as G
from har_cli.errors import HarError
from har_cli.stages.preprocess import preprocess
from tests.data.samples import NAMES, folder, noisy, save, text, windows

IN_G, BARE = ("time", "ax (g)", "ay (g)", "az (g)"), ("time", "ax", "ay", "az")


def days(header=IN_G, scale=1, pause_s=0, change=lambda values: None):
    """There is a pause after every two seconds."""
    for seed, name in enumerate(NAMES):
        change(values := scale * noisy("walk", 20 + seed, 1000))
        table = [[f"{n / 50 + pause_s * (n // 100):.2f}", *map(str, row)] for n, row in enumerate(values)]
        save(f"days/{name}/monday.csv", text([row[-len(header) :] for row in table], header))
    return "days"


def gravity(cut):
    return cut.background.samples[:, 2].mean()


@pytest.mark.parametrize("header", [IN_G, BARE])
@pytest.mark.parametrize("vigour", [1, 8])
def test_a_background_in_another_unit_than_it_seems_is_refused_until_its_own_is_saved(header, vigour):
    labelled = folder("{label}/{name}.csv", scale=1000)
    with pytest.raises(HarError, match=r"monday\.csv seems to have acc in another unit"):
        preprocess(labelled, units="mg", background=days(header, G * np.array([vigour, vigour, 1])))
    save("days/har.toml", 'units = { acc = "m/s2" }')
    assert gravity(windows(labelled, units="mg", background="days")) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(("header", "scale"), [(BARE[1:], 1000), (IN_G[1:], 1)])
def test_a_background_borrows_only_what_it_lacks_and_says_so(har, header, scale):
    labelled = folder("{label}/{name}.csv", scale=1000)
    options = {"units": "mg", "source_rate": 50, "background": days(header, scale)}
    assert gravity(windows(labelled, **options)) == pytest.approx(1, abs=0.02)
    said = har("preprocess", labelled, "--units", "mg", "--source-rate", "50", "--background", "days").err
    assert "labelled recordings' --source-rate" in " ".join(said.split())


def test_the_longest_gap_holds_for_the_background_too():
    labelled = folder("{label}/{name}.csv", header=IN_G)
    with pytest.raises(HarError, match="raise --max-gap"):
        preprocess(labelled, background=days(pause_s=0.4))
    assert windows(labelled, background="days", max_gap=1).background.hours > 80 / 3600


def test_an_error_code_in_a_background_is_no_motion():
    background = days(change=lambda values: values[500].fill(-9999))
    cut = windows(folder("{label}/{name}.csv", header=IN_G), background=background)
    assert np.abs(cut.background.samples).max() < 2


def test_a_background_with_no_units_is_from_the_same_device_and_takes_its_options():
    options = {"units": "g", "time_column": "none", "source_rate": 100}
    cut = windows(folder("{label}/{name}.csv", length=600), background=days(BARE), **options)
    assert cut.background.info.source_rate_hz == 100


def test_an_arduino_header_does_not_outrank_the_units_of_the_labelled_recordings():
    def log(label, seed):
        values = np.hstack([noisy(label, seed, 1000), noisy(label, seed + 50, 1000)])
        return text([list(map(str, row)) for row in values], ["aX", "aY", "aZ", "gX", "gY", "gZ"])

    for seed, name in enumerate(NAMES):
        save(f"days/{name}/monday.csv", log("walk", 20 + seed))
    options = {"source_rate": 50, "units": "gyro=rad/s", "background": "days"}
    with pytest.raises(HarError, match="Save the background's own --units"):
        preprocess(labelled := folder("{label}/{name}.csv", log), **options)
    save("days/har.toml", 'units = { gyro = "rad/s" }')
    assert windows(labelled, **options).background.samples[:, 5].mean() == pytest.approx(1, abs=0.02)
