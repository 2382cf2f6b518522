"""The inputs of --mounting any are the same however the sensor is turned, in floats, integers and C."""

import numpy as np
import pytest
from scipy.stats import ortho_group

from har_cli.data.signal.filters import derive
from har_cli.errors import HarError
from har_cli.invariants import invariant_recipe
from har_cli.program.scales import input_units
from har_cli.recipe import Channel
from tests.host import run_on_host
from tests.programs import imu_recipe, random_program
from tests.rig import needs_gcc

RECIPE = invariant_recipe(imu_recipe(32, 6, stride=8))


def motion(length=400):
    time, rng = np.arange(length)[:, None], np.random.default_rng(0)
    waves = np.sin(time * rng.uniform(0.1, 0.6, 6) + rng.uniform(0, 6, 6))
    return (waves * [0.5, 0.5, 0.5, 2, 2, 2] + np.eye(6)[2]).astype(np.float32)


def test_the_channels_say_how_the_wearer_moves():
    samples = np.float32([[0, 0, 1, 0, 0, 0]] * 50 + [[0.3, 0, 1.2, 1, -2, -3]])
    assert RECIPE.sensor_channels == imu_recipe(32, 6).channels
    assert RECIPE.names == [
        "acc_vertical",
        "acc_horizontal",
        "acc_size",
        "gyro_yaw",
        "gyro_roll",
        "gyro_pitch",
    ]
    np.testing.assert_allclose(
        derive(samples, RECIPE)[-1], [1.2, 0.3, np.hypot(0.3, 1.2), 3, 1, -2], atol=0.01
    )


@pytest.mark.parametrize("mirror", [1, -1])
def test_no_turn_or_mirror_changes_them(mirror):
    matrix, x = ortho_group.rvs(3, random_state=1), motion()
    matrix *= mirror * np.linalg.det(matrix)
    turned = np.hstack([x[:, :3] @ matrix, mirror * x[:, 3:] @ matrix])
    np.testing.assert_allclose(derive(turned, RECIPE)[1:], derive(x, RECIPE)[1:], atol=1e-3)


def test_the_integer_form_follows_the_float_one():
    program = random_program(recipe=RECIPE, convs=((8, 4, 4),))
    units = input_units(RECIPE, derive(motion(), RECIPE)[None], {})
    rows = program.start().trace(units.counts(motion()), until="invariants")[:, 0]
    errors = np.abs(rows - units.real_counts(derive(motion(), RECIPE)))
    assert np.quantile(errors, 0.99) < 8 and errors[:, :3].max() < 4


@needs_gcc
def test_the_c_equals_the_host_from_silence_to_full_scale(tmp_path):
    program, rng = random_program(recipe=RECIPE, convs=((8, 4, 4),)), np.random.default_rng(0)
    parts = [rng.integers(-size, size, (100, 6)) for size in (1, 3, 300, 32768)]
    extremes = np.repeat(rng.choice([-32768, 0, 32767], (12, 6)), 40, axis=0)
    samples = np.concatenate([np.zeros((40, 6)), *parts, extremes]).astype(np.int16)
    expected = program.stream_counts(samples).scores
    np.testing.assert_array_equal(run_on_host(program, samples, tmp_path, stream=True), expected)
    assert len(np.unique(expected, axis=0)) > 20


def test_each_site_has_its_own_gravity_and_other_channels_pass():
    wrist = imu_recipe(32, 6).channels
    ankle = [
        c.model_copy(update={"name": f"ankle_{c.name}", "sensor": "ankle_acc", "site": "ankle"})
        for c in wrist[:3]
    ]
    channels = (*wrist[3:], Channel(name="load", unit="g"), *ankle, *wrist[:3])
    recipe = invariant_recipe(RECIPE.model_copy(update={"channels": channels, "gravity_hz": None}))
    x = motion()
    samples = np.hstack([x[:, 3:], x[:, :1], x[:, 2::-1], x[:, :3]])
    found, expected = derive(samples, recipe), derive(x, RECIPE)
    np.testing.assert_allclose(
        found, np.hstack([expected[:, 3:], x[:, :1], expected[:, :3], expected[:, :3]]), atol=1e-4
    )
    program = random_program(recipe=recipe, convs=((8, 4, 4),))
    rows = program.start().trace(np.rint(1000 * samples).astype(np.int16), until="invariants")[:, 0]
    assert np.quantile(np.abs(rows - 1000 * found), 0.99) < 20


@pytest.mark.parametrize("names", [["gyro"], ["acc_x", "acc_y"], ["acc", "gyro_z"]])
def test_it_needs_an_accelerometer_and_whole_sensors(names):
    with pytest.raises(HarError, match="needs one accelerometer"):
        invariant_recipe(imu_recipe(32, 6).select(names))
