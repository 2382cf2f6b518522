"""A sensor that is worn another way round: --axes, the checks of predict, and --mounting any."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from har_cli.data.windows import Windows
from har_cli.errors import HarError
from har_cli.stages.preprocess import preprocess
from tests.recordings import write_recordings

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
