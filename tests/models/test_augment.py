"""Augmented windows are ones that a real wearer could give, and they cost no class its identity."""

from dataclasses import replace

import numpy as np
import pytest

from har_cli import models
from har_cli.models.augment import Augmenter, _resampled
from har_cli.models.options import NO_VARIATION, parse_options
from har_cli.recipe import Channel
from har_cli.stages.train import job_for
from tests.synthetic import QUICK, make_windows

QUANTITIES = {"acc": "acceleration", "gyro": "angular_rate", "mag": "magnetic_field"}


def windows_of(x, sensors=("acc", "gyro", "mag"), sites=("wrist",)):
    channels = tuple(
        Channel(name=f"{site}_{name}_{axis}", quantity=QUANTITIES[name], sensor=name, axis=axis, site=site)
        for site in sites
        for name in sensors
        for axis in "xyz"
    )
    base = make_windows(len(x), x.shape[1], classes=("a", "b"))
    return replace(base, x=x.astype(np.float32), recipe=base.recipe.model_copy(update={"channels": channels}))


def varied(windows, **settings):
    return Augmenter(windows, NO_VARIATION.model_copy(update=settings))(np.random.default_rng(1))


def noise(channels, count=500):
    return np.random.default_rng(0).normal(size=(count, 8, channels))


def test_a_sites_sensors_turn_together():
    x = np.tile(noise(3), 2)
    turned = varied(windows_of(x, ("acc", "gyro")), rotation=20)
    np.testing.assert_allclose(turned[..., :3], turned[..., 3:], atol=1e-5)
    np.testing.assert_allclose(np.linalg.norm(turned, axis=2), np.linalg.norm(x, axis=2), atol=1e-5)
    assert np.abs(turned - x).mean() > 0.1


def test_axes_in_different_units_are_turned_like_axes_in_one():
    x, units = noise(3), np.float32([1e3, 1, 1e-3])
    plain, scaled = (varied(windows_of(v, ("acc",)), rotation=20) for v in (x, x * units))
    np.testing.assert_allclose(scaled / units, plain, atol=0.1)


def test_a_sensor_that_always_lies_flat_is_still_tilted():
    x = 0.01 * noise(3) + np.array([0, 0, 1])
    assert varied(windows_of(x, ("acc",)), rotation=13)[..., 0].std() > 0.2


def test_unsigned_counts_keep_their_posture():
    x = 512 + 100 * noise(3, 500)[:, :1].clip(-1, 1) + 5 * noise(3)
    turned = varied(windows_of(x, ("acc",)), rotation=13, swivel=20, flip=0.5)
    np.testing.assert_allclose(turned.mean(axis=1), x.mean(axis=1), atol=0.01)
    assert np.abs(turned - x).mean() > 1


def test_a_few_stray_labels_do_not_stop_the_flips():
    windows = windows_of(noise(3), ("acc",))
    windows.y[:2] = 2
    assert (np.abs(varied(windows, flip=0.2) - windows.x).max(axis=(1, 2)) > 1e-3).mean() > 0.12


def test_a_mirrored_gyroscope_still_turns_the_way_that_the_accelerometer_does():
    x = noise(6)
    x[:, 0, 3:] = np.cross(x[:, 0, :3], x[:, 1, :3])
    flipped = varied(windows_of(x, ("acc", "gyro")), rotation=10, flip=0.5)
    np.testing.assert_allclose(flipped[:, 0, 3:], np.cross(flipped[:, 0, :3], flipped[:, 1, :3]), atol=1e-4)
    mirrored = np.linalg.det(flipped[:, :3, :3]) * np.linalg.det(x[:, :3, :3]) < 0
    assert 0.18 < mirrored.mean() < 0.32


def test_the_share_of_flipped_windows_does_not_grow_with_the_sites():
    x = noise(12, 2000)
    flipped = varied(windows_of(x, ("acc",), "abcd"), flip=0.2)
    assert 0.13 < (np.abs(flipped - x).max(axis=(1, 2)) > 1e-3).mean() < 0.2


def test_a_swivel_keeps_gravity_and_the_magnetic_dip_and_frees_the_heading():
    x = 0.03 * noise(9) + [0, 0.6, 0.8, 0, 0, 0, 20, -24, -32]
    before, after = x.mean(axis=1), varied(windows_of(x), swivel=5).mean(axis=1)
    np.testing.assert_allclose(after[:, :3], before[:, :3], atol=1e-4)
    np.testing.assert_allclose(*((v[:, :3] * v[:, 6:]).sum(axis=1) for v in (before, after)), atol=1e-3)
    assert 0.4 < (after[:, 6] < 0).mean() < 0.6


def test_without_gravity_nothing_swivels():
    x = noise(9)
    np.testing.assert_allclose(varied(windows_of(x), swivel=20), x, atol=1e-5)


@pytest.mark.parametrize("every", [2, 40])
def test_a_class_that_is_another_upside_down_is_still_learned_however_rare(every):
    windows = windows_of(0.02 * noise(3, 2400) + [0, 0, 1], ("acc",))
    face_down = np.arange(2400) % every == 0
    windows.x[face_down] *= -1
    windows = replace(windows, y=face_down.astype(np.int32))
    test = windows.part("test")
    model = models.Trainer.of("kan", QUICK | {"epochs": 10}).fit(job_for(windows, 0)).model
    assert (model.scores(test.x).argmax(axis=1) == test.y).all()


def test_a_sensor_worn_upside_down_is_recognised():
    """Both classes sway alike, at different paces, and only the test person's sensor is turned over."""
    rng, y = np.random.default_rng(0), np.arange(600) % 2
    x = rng.normal(0, 0.02, (600, 32, 3)) + np.array([0, 0, 1])
    x[:, :, 0] += 0.4 * np.sin(np.where(y, 0.9, 0.3)[:, None] * np.arange(32) + rng.uniform(0, 7, (600, 1)))
    x[:, :, 2] -= 0.6 * y[:, None]
    windows = windows_of(x, ("acc",))
    model = models.Trainer.of("kan", QUICK | {"epochs": 6}).fit(job_for(windows, 0)).model
    test = windows.part("test")
    assert (model.scores(test.x * np.float32([1, -1, -1])).argmax(axis=1) == test.y).mean() > 0.95


def test_the_compiled_resampling_is_numpys_interpolation():
    x, chosen = np.random.default_rng(0).normal(size=(5, 20, 3)).astype(np.float32), np.array([4, 0, 2])
    start, pace = np.array([0, 2.5, -3.0]), np.array([1, 0.7, 1.4])
    for found, window, first, step in zip(
        _resampled(x, chosen, start, pace), chosen, start, pace, strict=True
    ):
        position = first + step * np.arange(20)
        position = np.where(position == 19, 19, position % 19)
        expected = [np.interp(position, np.arange(20), channel) for channel in x[window].T]
        np.testing.assert_allclose(found, expected, atol=1e-6)


def swaying(pace=1.0, strength=1.0, tilt=0.0):
    """Class 0 sways along x. Class 1 does the same but for the arguments, and class 2 is unlike both."""
    rng, y = np.random.default_rng(0), np.arange(600) % 3
    time = np.array([0.5, 0.5 * pace, 0.2])[y, None] * np.arange(64) + rng.uniform(0, 7, (600, 1))
    x = rng.normal(0, 0.02, (600, 64, 3)) + rng.normal([0, 0, 1], 0.02, (600, 1, 3))
    x[:, :, 0] += np.array([0.4, 0.4 * strength, 1.5])[y, None] * np.sin(time)
    x[y == 1, :, 1] += np.sin(np.radians(tilt))
    return replace(windows_of(x, ("acc",)), y=y, classes=("a", "b", "c"))


def shares(windows, **given):
    """Of each variation's default amount, for each class."""
    amounts, usual = Augmenter(windows, parse_options("kan", given)).amounts, parse_options("kan", {})
    return {kind: (amount / getattr(usual, kind)).tolist() for kind, amount in amounts.items()}


@pytest.mark.parametrize(
    ("difference", "kind", "harmless"),
    [
        ({"pace": 1.15}, "stretch", "rotation"),
        ({"strength": 1.3}, "gain", "flip"),
        ({"tilt": 12}, "rotation", "stretch"),
    ],
)
def test_the_variation_that_would_blur_two_classes_is_held_back_for_them_alone(difference, kind, harmless):
    found = shares(swaying(**difference))
    assert max(found[kind][:2]) <= 0.5 and found[kind][2] == 1
    assert found[harmless] == [1, 1, 1]


def test_nothing_is_held_back_for_classes_that_are_far_apart_or_the_same():
    for windows in (swaying(pace=3), swaying()):
        assert all(each == [1, 1, 1] for each in shares(windows).values())


def test_an_amount_that_the_user_gives_is_kept():
    assert shares(swaying(pace=1.15), stretch=0.15)["stretch"] == [1, 1, 1]


def test_gestures_that_differ_only_in_direction_are_not_mirrored():
    rng, y = np.random.default_rng(0), np.arange(600) % 3
    time = (np.arange(64) - rng.uniform(20, 44, (600, 1))) / 5
    x = rng.normal(0, 0.03, (600, 64, 3)) + np.array([0, 0, 1])
    x[:, :, 0] += np.array([1, -1, 0])[y, None] * time * np.exp(-time * time / 2)  # to the left, to the right
    windows = replace(windows_of(x, ("acc",)), y=y, classes=("left", "right", "rest"))
    assert shares(windows)["flip"] == [0, 0, 1]
