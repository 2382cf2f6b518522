"""Exports for a sensor with other axes, or another rate, than the model's."""

import subprocess

import numpy as np
import pytest

from har_cli.errors import HarError
from har_cli.export.interchange.onnx import run_onnx
from har_cli.export.sensor import for_sensor, plan_live, sensor_samples
from har_cli.operators import INPUT
from har_cli.stages.export import export
from har_cli.targets import DEFAULT_BOARD, find_board
from tests import rig
from tests.host import run_on_host
from tests.programs import imu_recipe, random_counts, random_program, streaming_program

MIRROR = "y,x,z"


def program(recipe=None):
    return random_program(recipe=recipe or imu_recipe(32, 6, stride=8), convs=((8, 4, 4),))


def mirrored(counts):
    """With x and y swapped, which also reverses every rotation. Doing it twice undoes it."""
    return (counts[..., [1, 0, 2, 4, 3, 5]] * np.array([1, 1, 1, -1, -1, -1])).astype(np.int16)


def noise(count):
    return np.random.default_rng(0).integers(-3000, 3000, (count, 6), np.int16)


@rig.needs_gcc
@pytest.mark.parametrize("make", [program, streaming_program])
def test_a_library_takes_samples_and_windows_in_the_sensors_axes(tmp_path, make):
    task, samples = make(), noise(300)
    turned, windows = for_sensor(task, MIRROR, None), task.windows(samples)
    expected = task.stream_counts(samples).scores
    np.testing.assert_array_equal(
        run_on_host(turned, mirrored(samples), tmp_path / "a", stream=True), expected
    )
    np.testing.assert_array_equal(run_on_host(turned, mirrored(windows), tmp_path / "b"), task.run(windows))
    assert turned.hash == task.hash


@pytest.mark.parametrize("axes", [MIRROR, "-y,x,z", "z,-x,y"])
def test_a_library_and_a_live_image_mean_the_same_by_axes(axes):
    turn, live = (
        for_sensor(program(), axes, None).operators[0],
        plan_live(program(), find_board(DEFAULT_BOARD), axes)[1],
    )
    assert [(source + 3) % 6 for source in live.sources] == turn.sources.tolist()  # its gyroscope comes first
    assert np.sign(live.gains).tolist() == turn.signs.tolist()


def test_a_graph_takes_windows_in_the_sensors_axes():
    task = rig.small_program()
    folder = export(rig.write_program(task).path, format="onnx", axes=MIRROR).artifact.path
    counts = random_counts(task).clip(min=-32767)
    np.testing.assert_array_equal(run_onnx(folder / "model.onnx", mirrored(counts), 4096), task.run(counts))


@pytest.mark.parametrize("rate_hz", [52, 100, 104, 119, 416])
def test_a_sensors_rate_is_converted_to_the_models(rate_hz):
    task = for_sensor(program(), "x,y,z", rate_hz)
    time = np.arange(10 * rate_hz)[:, None] / rate_hz
    samples = np.rint(8000 * np.sin(2 * np.pi * 3 * time + np.arange(6))).astype(np.int16)
    windows = task.windows(samples)
    delay = (rate_hz // 50 - 1) / 2 / rate_hz  # to the middle of the samples that are averaged
    last = (8 * (len(windows) - 1) + np.arange(32)[:, None]) / 50 + delay
    assert len(windows) == 59
    np.testing.assert_allclose(windows[-1], 8000 * np.sin(2 * np.pi * 3 * last + np.arange(6)), atol=80)
    needed = int(sensor_samples(task, np.array(40)))
    assert [len(task.windows(samples[:count])) for count in (needed - 1, needed)] == [1, 2]


def test_vibration_at_the_models_rate_does_not_become_a_tilt():
    samples = np.tile(np.rint(8000 * np.cos(2 * np.pi * np.arange(800) / 8)), (6, 1)).T.astype(np.int16)
    assert np.abs(for_sensor(program(), "x,y,z", 400).windows(samples)).max() <= 1


@pytest.mark.parametrize(("rate_hz", "unfiltered"), [(52, False), (208, False), (50, True)])
def test_a_slow_model_gets_fast_motion_only_if_it_was_trained_unfiltered(rate_hz, unfiltered):
    recipe = imu_recipe(32, stride=8, rate_hz=12.5).model_copy(update={"unfiltered": unfiltered})
    task, time = for_sensor(program(recipe), "x,y,z", rate_hz), np.arange(10 * rate_hz)[:, None] / rate_hz
    samples = np.rint(8000 * np.sin(2 * np.pi * time * [2, 2, 2, 10, 10, 10])).astype(np.int16)
    assert task.windows(samples)[-1].std(axis=0) / 5657 == pytest.approx(
        [1] * 3 + [int(unfiltered)] * 3, abs=0.05
    )
    needed = int(sensor_samples(task, np.array(40)))
    assert [len(task.windows(samples[:count])) for count in (needed - 1, needed)] == [1, 2]


@rig.needs_gcc
@pytest.mark.parametrize("model_hz", [50, 20])
def test_the_c_converts_as_the_host_does_in_any_blocks(tmp_path, model_hz):
    task = for_sensor(streaming_program(64, 8, rate_hz=model_hz), MIRROR, 170)
    samples = np.concatenate(
        [noise(300), np.full((30, 6), -32768), np.full((30, 6), 32767), noise(300)]
    ).astype(np.int16)
    stream, expected = task.start(), task.stream_counts(samples).scores
    in_blocks = [stream.trace(block, until=INPUT) for block in np.array_split(samples, 301)]
    np.testing.assert_array_equal(np.concatenate(in_blocks), task.windows(samples))
    np.testing.assert_array_equal(run_on_host(task, samples, tmp_path, stream=True), expected)


@rig.needs_gcc
def test_the_library_says_what_it_takes_and_passes_its_self_test():
    source = rig.write_program().path
    folder = export(source, format="library", axes="-y,x,z", sensor_rate=104).artifact.path
    header = (folder / "include/har_model.h").read_text()
    assert "#define HAR_SENSOR_RATE_HZ 104" in header and '#define HAR_AXES "-y,x,z"' in header
    sources = [path.name for path in folder.glob("*.c")]
    subprocess.run(
        ["gcc", "-Iinclude", "-Iruntime", "-Wconversion", "-Werror", *sources], cwd=folder, check=True
    )
    subprocess.run([folder.absolute() / "a.out"], check=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "library", "sensor_rate": 26}, "from 1 to 256 times the model's 50 Hz"),
        ({"format": "onnx", "sensor_rate": 104}, "--sensor-rate cannot be used with --format onnx"),
        ({"live": True, "sensor_rate": 104}, "--sensor-rate cannot be used without --format library"),
    ],
)
def test_a_rate_that_cannot_be_converted_is_refused(options, message):
    with pytest.raises(HarError, match=message):
        export(rig.write_program().path, **options)
