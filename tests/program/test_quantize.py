"""What `quantize` makes of --input-scale, and what it says of its scores."""

import math
import re
from dataclasses import replace

import pytest

from har_cli.errors import HarError
from har_cli.program.input_scale import read_scale
from har_cli.recipe import Channel
from har_cli.stages.quantize import quantize
from har_cli.stages.train import train
from tests.programs import imu_recipe
from tests.synthetic import QUICK, make_windows, write_windows

CHANNELS = {
    "acc": imu_recipe().channels[0],
    "gyro": imu_recipe().channels[3],
    "mag": Channel(name="mag_x", unit="uT", quantity="magnetic_field"),
    "air": Channel(name="air", unit="hPa"),
    "raw": Channel(name="raw", quantity="acceleration"),
}


def read(option):
    name, value = option.split("=")
    return read_scale(name, value, CHANNELS[name])


@pytest.mark.parametrize(
    ("option", "scale"),
    [
        ("acc=4/32768", 4 / 32768),
        ("acc=0.061mg", 0.061e-3),
        ("acc=1/256g", 1 / 256),
        ("acc=0.01 m/s²", 0.01 / 9.80665),
        ("acc=49mg", 0.049),
        ("gyro=0.001", 0.001),
        ("gyro=70mdps", math.radians(0.07)),
        ("gyro=2000/32768dps", math.radians(2000 / 32768)),
        ("mag=1.5mgauss", 0.15),
        ("air=1/40hPa", 0.025),
        ("raw=1000", 1000),
    ],
)
def test_a_scale_may_have_a_unit(option, scale):
    assert read(option) == pytest.approx(scale, rel=1e-12)


@pytest.mark.parametrize(
    ("option", "meant"),
    [
        ("gyro=2000/32768", "gyro=2000/32768dps"),
        ("gyro=125/32768", "gyro=125/32768dps"),
        ("gyro=70", "gyro=70mdps"),
        ("gyro=2000dps", "gyro=2000/32768dps"),
        ("acc=0.061", "acc=0.061mg"),
        ("acc=8g", "acc=8/32768g"),
        ("acc=1e-9", "acc=0.122mg"),
        ("acc=70mdps", "acc=0.122mg"),
        *((f"acc={text}", "acc=0.122mg") for text in ("0", "-1mg", "g", "1/0", "nan", "1e999")),
    ],
)
def test_a_scale_that_no_sensor_has_is_refused_with_spellings_that_work(option, meant):
    with pytest.raises(HarError) as refused:
        read(option)
    _, *offered = re.findall(r"\w+=[^ :]*[^ :.]", str(refused.value))
    assert offered[0] == meant and all(read(spelling) > 0 for spelling in offered)


def test_a_unit_cannot_be_converted_to_one_that_is_unknown():
    with pytest.raises(HarError, match="bare number"):
        read("raw=1mg")


def test_the_command_stores_a_scale_in_the_channels_unit_or_writes_nothing(har):
    write_windows()
    train(options=QUICK)
    refused = har("quantize", "--input-scale", "gyro=2000/32768")
    assert refused.status == 2 and "gyro=2000/32768dps" in refused.err
    result = quantize(input_scale={"gyro": "70mdps", "acc": 1 / 8192})
    assert result.artifact.path.name == "v1"
    assert result.program.tasks[0].units.scale == pytest.approx([1 / 8192] * 3 + [math.radians(0.07)] * 3)


@pytest.mark.parametrize("split_by", ["person", "recording"])
def test_a_split_that_is_not_by_person_is_named_beside_the_score(har, split_by):
    write_windows(replace(make_windows(), split_by=split_by))
    train(options=QUICK)
    assert ("not by person" in har("quantize").out) == (split_by == "recording")
    assert (har("quantize", "--json").json["score_note"] is None) == (split_by == "person")


def test_a_model_that_saw_everyone_keeps_its_folds_scores_less_what_quantizing_lost(har):
    write_windows()
    folds = train(options=QUICK, folds=2, threads=1).test["accuracy"]
    assert "only the folds' scores are test scores" in har("quantize").out
    coarse = har(
        "quantize", "--input-scale", "acc=250mg,gyro=0.3mdps", "--prune", 0.9, "--epochs", 1, "--json"
    ).json
    lost = coarse["training_windows"]["float_accuracy"] - coarse["training_windows"]["integer_accuracy"]
    assert lost > 0.02 and coarse["float"]["test"]["accuracy"] == folds
    assert coarse["test"]["accuracy"] == pytest.approx(folds - lost)
