"""A sensor that is worn another way round: --axes, the checks of predict, and --mounting any."""

from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ortho_group

from har_cli.data.windows import Windows
from har_cli.errors import HarError
from har_cli.stages.bench import bench
from har_cli.stages.export import export
from har_cli.stages.predict import predict
from har_cli.stages.preprocess import preprocess
from har_cli.stages.quantize import quantize
from har_cli.stages.train import train
from tests.recordings import write_recordings
from tests.synthetic import QUICK

ACC, GYRO = (
    [f"{name}_{axis} ({unit})" for axis in "xyz"] for name, unit in (("acc", "g"), ("gyro", "rad/s"))
)
# For each --axes, what takes a vector in the model's axes to the sensor's.
WORN = {"-y,x,z": [[0, 1, 0], [-1, 0, 0], [0, 0, 1]], "z,y,x": [[0, 0, 1], [0, 1, 0], [1, 0, 0]]}


def worn_otherwise(source, path, matrix):
    """The recording as a turned sensor would have made it. In a mirror, rotations go the other way."""
    table, matrix = pd.read_csv(source), np.array(matrix)
    table[ACC] = table[ACC].to_numpy() @ matrix.T
    table[GYRO] = table[GYRO].to_numpy() @ matrix.T * np.linalg.det(matrix)
    Path(path).parent.mkdir(exist_ok=True)
    table.to_csv(path, index=False)
    return path


def windows_of(*paths, **options):
    return Windows.load(preprocess(*paths, **options).artifact).x


@pytest.mark.parametrize("axes", WORN)
def test_axes_undo_a_turn_or_a_mirror_in_preprocess(axes):
    plain = write_recordings("plain.csv")
    turned = worn_otherwise(plain, "turned.csv", WORN[axes])
    np.testing.assert_allclose(windows_of(turned, axes=axes), windows_of(plain), atol=1e-6)
    one = {"channels": ["acc_x"]}
    np.testing.assert_allclose(windows_of(turned, axes=axes, **one), windows_of(plain, **one), atol=1e-6)


def test_a_har_toml_can_hold_the_axes():
    plain = write_recordings("plain.csv")
    worn_otherwise(plain, "watch/turned.csv", WORN["-y,x,z"])
    Path("watch/har.toml").write_text('axes = "-y,x,z"')
    np.testing.assert_allclose(windows_of("watch"), windows_of(plain), atol=1e-6)


def test_axes_that_cannot_apply_are_refused():
    pd.read_csv(write_recordings("all.csv")).drop(columns=ACC[2]).to_csv("flat.csv", index=False)
    with pytest.raises(HarError, match="takes acc_x from the sensor's z axis"):
        preprocess("flat.csv", axes="z,y,x")
    with pytest.raises(HarError, match="does not name x, y and z once each"):
        preprocess("all.csv", axes="x,x,z")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """With plain.csv, and the `model` and `program` that it trained."""
    with chdir(path := tmp_path_factory.mktemp("mounting")):
        preprocess(write_recordings("plain.csv", samples=1200), out="windows")
        train("windows", options=QUICK, out="model")
        quantize("model", out="program")
    return path


def labels(*arguments, **options):
    return [prediction.label for prediction in predict(*arguments, **options).predictions]


@pytest.mark.parametrize(("kind", "axes"), [("model", "-y,x,z"), ("program", "z,y,x")])
def test_predict_stops_on_a_turned_sensor_and_gives_axes_that_work(har, folder, kind, axes):
    turned = worn_otherwise(folder / "plain.csv", "turned.csv", WORN[axes])
    ran = har("predict", folder / kind, turned)
    assert ran.status == 2 and "worn another way round" in " ".join(ran.err.split())
    advice = ran.err.split("--axes=")[1].split(".")[0]
    assert labels(folder / kind, turned, axes=advice) == labels(folder / kind, folder / "plain.csv")
    assert har("predict", folder / kind, turned, "--no-sensor-check").status == 0


def test_axes_that_the_user_gives_are_obeyed_and_better_ones_allow_for_them(folder, caplog):
    assert labels(folder / "program", folder / "plain.csv", axes="z,y,x")
    advice = caplog.text.split("--axes=")[1].split(".")[0]
    assert advice.endswith(",z")  # gravity goes back to z


def test_a_sensor_at_rest_in_a_new_posture_is_not_taken_for_a_turned_one(folder):
    table = pd.read_csv(folder / "plain.csv")
    table[ACC + GYRO] = np.random.default_rng(0).normal(np.eye(6)[0], 0.01, (len(table), 6))
    table.to_csv("lying.csv", index=False)
    assert labels(folder / "program", "lying.csv")


@pytest.mark.parametrize(
    ("rows", "columns", "fault"),
    [
        (slice(None), GYRO, "seems dead, since nothing changes in gyro_x, gyro_y, gyro_z"),
        (slice(None), ACC[1:2], "seems dead, since nothing changes in acc_y"),
        (slice(200, 900), ACC, r"seems frozen from 4\.0 to 18\.0 s"),
    ],
)
def test_predict_stops_on_a_dead_or_frozen_sensor(folder, rows, columns, fault):
    table = pd.read_csv(folder / "plain.csv")
    table.loc[rows, columns] = table.loc[200, columns].to_numpy(float)
    table.to_csv("faulty.csv", index=False)
    with pytest.raises(HarError, match=fault):
        predict(folder / "program", "faulty.csv")
    assert labels(folder / "program", "faulty.csv", check_sensor=False)


def test_a_coarse_sensor_at_rest_is_not_frozen(folder):
    table = pd.read_csv(folder / "plain.csv")
    table.loc[:1100, ACC] = [0, 0, 1]
    table.loc[[30, 100, 160, 900], ACC] = [0, 1 / 64, 1]
    table.to_csv("coarse.csv", index=False)
    assert labels(folder / "program", "coarse.csv")


@pytest.mark.parametrize("family", ["kan", "tsetlin"])
def test_a_model_for_any_mounting_gives_the_same_answers_on_the_board_however_it_is_worn(folder, family):
    options = QUICK if family == "kan" else {"epochs": 3, "clauses": 20}
    assert train(folder / "windows", model=family, options=options, mounting="any").test["accuracy"] > 0.95
    program, matrix = quantize().artifact.path, ortho_group.rvs(3, random_state=0)
    turned = worn_otherwise(folder / "plain.csv", "turned.csv", -matrix * np.linalg.det(matrix))
    assert labels(program, turned) == labels(None, folder / "plain.csv")
    assert predict(program, turned).accuracy > 0.95
    figures = bench(export(program, kernels="fused").artifact.path, stream=turned).figures
    assert figures.mismatches == 0 and figures.windows > 100


def test_any_mounting_needs_gravity():
    table = pd.read_csv(write_recordings("plain.csv"))
    table[ACC[2]] -= 1
    table.to_csv("linear.csv", index=False)
    preprocess("linear.csv")
    with pytest.raises(HarError, match="acc has none in it"):
        train(mounting="any")
    preprocess("plain.csv", gravity=0.3)
    with pytest.raises(HarError, match="without --gravity"):
        train(mounting="any")
