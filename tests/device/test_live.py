"""The sensor's path: settings, conversion, and the firmware against the NumPy definitions."""

import math
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from har_cli.device import live
from har_cli.device.link import RecordingEnded
from har_cli.errors import HarError
from har_cli.export.sensor import plan_live, without_gravity
from har_cli.program.scales import Units
from har_cli.recipe import Channel
from har_cli.targets import ImageOptions
from har_cli.targets.descriptions import Sensor
from tests import rig
from tests.programs import imu_recipe, random_program

COUNT = np.repeat([0.07, 0.000244], 3)  # degrees a second, then g


def sensor_counts(length, seed=0):
    counts = np.random.default_rng(seed).normal(0, 3000, (length, 6))
    counts[50:60] = np.random.default_rng(seed).choice([-32768, 32767], (10, 6))
    return counts.astype(np.int16)


def until_the_end(events):
    seen = []
    with pytest.raises(RecordingEnded):
        seen.extend(events)
    return seen


def program_with(channels=None, **recipe):
    base = imu_recipe(32, **recipe)
    return replace(
        rig.small_program(), recipe=base.model_copy(update={"channels": channels or base.channels})
    )


@pytest.mark.parametrize(
    ("rate_hz", "axes", "channels"),
    [(50, "x,y,z", 6), (20, "-y,x,z", 3), (119, "z,y,x", 5), (52, "x,y,z", 1)],
)
def test_live_predictions_equal_the_hosts_bit_for_bit(tmp_path, rate_hz, axes, channels):
    recipe = imu_recipe(32, channels, stride=5, rate_hz=rate_hz).model_copy(update={"unfiltered": True})
    program = random_program(recipe=recipe, convs=((8, 4, 4),), dense=8, classes=rig.CLASSES, smoothing=2)
    firmware = rig.build(program, tmp_path, live=True, axes=axes)
    counts, sensor = sensor_counts(400), firmware.sensor
    lsm6dsl = Sensor.named("lsm6dsl")
    ranges = lsm6dsl.ranges_dps[sensor.range_dps], lsm6dsl.ranges_g[sensor.range_g]
    units = np.repeat([each.micro_per_count for each in ranges], 3) / 1e6
    link = rig.linked(firmware, motion=lambda rate: counts * units)
    seen = until_the_end(live.predictions(link, link.hello()))

    samples, clipped = rig.converted(plan_live(program, firmware.board, axes)[1], counts)
    expected = program.stream_counts(samples)
    assert np.array_equal([each.scores for each in seen], expected.scores) and len(seen) > 30
    assert [each.label for each in seen] == [rig.CLASSES[label] for label in expected.labels]
    assert [each.start_s for each in seen] == pytest.approx(expected.starts / rate_hz, abs=1e-5)
    assert (seen[-1].clipped, seen[-1].dropped) == (clipped, 0) and seen[-1].clipped >= 10


def test_52_hz_in_the_sensors_units_becomes_50_hz_in_the_models():
    program = rig.small_program()
    settings, conversion = plan_live(program, rig.built().board, "x,y,z")
    assert (settings.rate_hz, settings.range_g, settings.range_dps) == (52, 8, 2000)

    def movement(times):  # 3 Hz, for long enough that a wrong rate would drift whole periods
        return np.sin(2 * np.pi * 3 * times[:, None] + np.arange(3))

    sampled = movement(np.arange(52 * 60) / 52)
    samples, _ = rig.converted(conversion, np.rint(np.hstack([200 * sampled, sampled]) / COUNT))
    exact = movement(np.arange(len(samples)) / 50)
    assert len(samples) == 50 * 60 - 1
    assert samples * program.units.scale == pytest.approx(
        np.hstack([exact, math.radians(200) * exact]), abs=0.01
    )


@pytest.mark.parametrize("axes", ["-y,x,z", "z,x,y", "y,x,z", "-x,-y,-z", "X, -Z, +y"])
def test_angular_rate_turns_with_the_axes_as_a_cross_product_does(axes):
    conversion = plan_live(rig.small_program(), rig.built().board, ImageOptions(axes=axes).axes)[1]
    matrix = np.zeros((6, 6))
    matrix[np.arange(6), conversion.sources] = np.sign(conversion.gains)
    for_acceleration, for_rotation = matrix[:3, 3:], matrix[3:, :3]
    a, b = np.random.default_rng(0).normal(size=(2, 3))
    assert for_rotation @ np.cross(a, b) == pytest.approx(
        np.cross(for_acceleration @ a, for_acceleration @ b)
    )
    if axes == "-y,x,z":
        assert for_acceleration @ [1, 2, 3] == pytest.approx([-2, 1, 3])


def test_the_sensors_range_follows_the_programs_and_the_virtual_sensor_agrees(tmp_path):
    for g, dps in ((2, 125), (4, 500), (16, 1000)):
        units = Units(np.repeat([g, math.radians(dps)], 3) / 32768, np.zeros(6))
        program = replace(rig.small_program(), units=units)
        firmware = rig.build(program, tmp_path / str(g), live=True)
        assert (firmware.sensor.range_g, firmware.sensor.range_dps) == (g, dps)
        link = rig.linked(firmware, motion=lambda rate: np.array([[100, 0, -50, 0.5, -1, 1.5]]))
        sample = next(live.samples(link, link.hello()))
        assert (*sample.angular_rate, *sample.acceleration) == pytest.approx(
            [100, 0, -50, 0.5, -1, 1.5], rel=1e-3
        )


def test_a_model_that_needs_what_the_board_lacks_is_refused():
    board, six = rig.built().board, imu_recipe().channels
    compass = Channel(name="mag_x", unit="uT", quantity="magnetic_field", axis="x")
    for program, message in (
        (program_with((*six[:5], compass)), "needs mag_x"),
        (program_with(channels=imu_recipe(32, 9).channels), "needs acc2_x, acc2_y, acc2_z"),
        (program_with(tuple(c.model_copy(update={"unit": ""}) for c in six)), "unit of acc_x, .* is unknown"),
        (program_with(rate_hz=5), "from 6.25 to 416 Hz"),
    ):
        with pytest.raises(HarError, match=message):
            plan_live(program, board, "x,y,z")
    assert without_gravity(rig.small_program(), {"acc": {"steady": [0.9] * 6}}) is None
    assert without_gravity(rig.small_program(), {"acc": {"steady": [0.05] * 6}}) == "acc"


def test_samples_that_come_while_the_chip_is_busy_are_counted_and_time_is_kept():
    counts = sensor_counts(300)
    link = rig.linked(rig.built(live=True, awake=True), motion=lambda rate: counts * COUNT)
    predictions = live.predictions(link, link.hello())
    next(predictions)
    link.port.processor.counter.cycles += int(4.5 * 80e6 / 52)  # four samples come, and the last survives
    seen = until_the_end(predictions)
    assert seen[-1].dropped == 3 and len(seen) + 1 == (300 * 50 // 52 - 2 - 32) // 16 + 1


def test_captured_samples_are_the_sensors_own_and_a_loss_leaves_a_gap():
    counts = sensor_counts(100)
    link = rig.linked(rig.built(capture=True), motion=lambda rate: counts * COUNT)
    samples = live.samples(link, link.hello())
    seen = list(islice(samples, 10))
    link.port.processor.counter.cycles += int(3.5 * 80e6 / 52)
    seen += until_the_end(samples)
    numbers = [sample.number for sample in seen]
    assert numbers == [*range(10), *range(12, 100)]
    assert np.array([s.angular_rate + s.acceleration for s in seen]) == pytest.approx(counts[numbers] * COUNT)


@pytest.mark.parametrize("after", [0, 2])
def test_a_sensor_that_does_not_answer_is_reported(after):
    link = rig.linked(rig.built(live=True))
    predictions = live.predictions(link, link.hello())
    assert len(list(islice(predictions, after))) == after
    link.port.buses["sensor"].clear()
    with pytest.raises(HarError, match="nothing from the motion sensor"):
        next(predictions)


def test_an_image_without_the_sensor_or_a_model_says_what_to_export():
    for firmware, follow, remedy in (
        (rig.built(), live.predictions, "--live"),
        (rig.built(capture=True), live.predictions, "--live"),
        (rig.built(), live.samples, "--capture"),
    ):
        link = rig.linked(firmware)
        with pytest.raises(HarError, match=f"har export {remedy}"):
            next(follow(link, link.hello()))
