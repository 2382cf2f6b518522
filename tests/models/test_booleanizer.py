import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from sklearn.cluster import KMeans

from har_cli import artifacts
from har_cli.models.options import parse_options
from har_cli.models.tsetlin.booleanizer import Booleanizer, fit_thresholds
from har_cli.operators.threshold import unpack, with_negations
from har_cli.program.scales import Units
from har_cli.stages.booleanize import booleanize
from tests.programs import imu_recipe
from tests.synthetic import make_windows, write_windows

SKEWED = np.array([0.0, 1, 2, 3, 4, 5, 6, 7, 80])


def fitted(x, **options):
    return Booleanizer.fit(x, imu_recipe(*x.shape[1:]), parse_options("tsetlin", options))


@pytest.mark.parametrize(
    ("binning", "bins", "expected"),
    [("mean", 2, [12]), ("median", 2, [4]), ("quantile", 4, [2, 4, 6]), ("uniform", 4, [20, 40, 60])],
)
def test_each_binning_places_its_thresholds(binning, bins, expected):
    np.testing.assert_allclose(fit_thresholds(SKEWED[::-1], bins, binning), expected)


def test_kmeans_thresholds_lie_between_scikit_learns_centres():
    rng = np.random.default_rng(0)
    values = rng.normal(rng.choice([-3, 0, 1, 5], 4000), 0.2)
    centres = np.sort(KMeans(4, n_init=3, random_state=0).fit(values[:, None]).cluster_centers_[:, 0])
    np.testing.assert_allclose(
        fit_thresholds(values, 4, "kmeans"), (centres[1:] + centres[:-1]) / 2, atol=0.01
    )


@pytest.mark.parametrize("binning", ["quantile", "uniform", "kmeans"])
def test_a_channel_that_never_changes_gives_finite_thresholds(binning):
    np.testing.assert_array_equal(fit_thresholds(np.ones(50), 5, binning), np.ones(4))


@pytest.mark.parametrize(
    ("encoding", "expected"), [("thermometer", [1, 1, 1, 0]), ("one-hot", [0, 0, 0, 1, 0])]
)
def test_the_papers_worked_example(encoding, expected):
    x = np.full((1, 1, 1), 0.42, np.float32)
    booleanizer = fitted(x, bins=5, signals="raw", encoding=encoding)
    booleanizer = replace(booleanizer, thresholds=np.array([[-0.20, 0.05, 0.30, 0.65]]))
    assert unpack(booleanizer.encode(x), 1).ravel().tolist() == expected


@pytest.mark.parametrize(("window", "pool"), [(37, 1), (64, 2), (101, 3)])
def test_every_signal_is_compared_in_physical_units(window, pool):
    x = np.random.default_rng(window).normal(size=(300, window, 4)).astype(np.float32)
    booleanizer = fitted(x[:100], bins=5, signals="raw,motion,change,mean", pool=pool)
    steps = x[:, : window // pool * pool].reshape(300, -1, pool, 4).mean(axis=2, dtype=np.float64)
    mean = np.broadcast_to(steps.mean(axis=1, keepdims=True), steps.shape)
    change = np.diff(steps, axis=1, prepend=steps[:, :1])
    signals = np.concatenate([steps, steps - mean, change, mean[..., :3]], axis=2)  # not the gyroscope's mean
    distance = signals.swapaxes(1, 2)[:, :, None] - booleanizer.thresholds[:, :, None]
    bits = unpack(booleanizer.encode(x), window // pool).reshape(distance.shape)
    assert (bits == (distance > 0))[np.abs(distance) > 1e-5].all()


@pytest.mark.parametrize("encoding", ["thermometer", "one-hot"])
def test_the_integer_operator_gives_the_same_bits(encoding):
    counts = np.random.default_rng(0).integers(-40, 40, (50, 64, 6)).astype(np.int16)
    scales = 2.0 ** -np.arange(6, 12)  # exact in float32, so that even ties must agree
    units = Units(scales, np.array([0, 0, 0, 0, 2, -1]))
    x = (units.zero + counts * scales).astype(np.float32)
    booleanizer = fitted(x, signals="raw,motion,change,mean", encoding=encoding)
    np.testing.assert_array_equal(
        booleanizer.lower("b", units).run(counts), with_negations(booleanizer.encode(x))
    )


def test_very_many_channels_get_fewer_bins_unless_asked():
    x = np.random.default_rng(0).normal(size=(9, 8, 45)).astype(np.float32)
    assert [fitted(x[..., :6]).options.bins, fitted(x).options.bins, fitted(x, bins=16).options.bins] == [
        16,
        6,
        16,
    ]


def test_only_training_people_place_the_thresholds():
    windows = make_windows()
    louder = replace(windows, x=np.where(windows.split[:, None, None] > 0, 9 * windows.x, windows.x))
    first, second = (booleanize(write_windows(each).path) for each in (windows, louder))
    np.testing.assert_array_equal(first.booleanizer.thresholds, second.booleanizer.thresholds)
    assert (first.bits != second.bits).any()


def test_the_artifact_holds_packed_bits_and_all_that_makes_more(har):
    windows = make_windows()
    write_windows(windows)
    found = har(
        "booleanize", "--channels", "GYRO,acc_z", "--binning", "Median", "--signals", "raw", "--json"
    ).json
    assert found["channels"] == ["gyro_x", "gyro_y", "gyro_z", "acc_z"]
    assert (found["bins"], found["bits_per_window"]) == (2, 4 * 32)
    artifact = artifacts.find(None, "bits")
    assert artifact.array("bits").nbytes == len(windows) * 4 * 32 // 8
    again = Booleanizer.load(artifact).encode(windows.select(found["channels"]).x)
    np.testing.assert_array_equal(artifact.array("bits"), again)


def test_the_paper_preset_takes_every_stored_channel(har):
    write_windows(replace(make_windows(channels=9), inputs=("acc", "gyro")))
    paper, usual = (har("booleanize", *more, "--json").json for more in (["--preset", "paper"], []))
    assert (len(paper["channels"]), paper["bits_per_step"], paper["steps"]) == (9, 36, 32)
    assert len(usual["channels"]) == 6
    assert har("booleanize", "--preset", "paper", "--binning", "mean", "--json").json["bits_per_step"] == 9


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--bins", 1], "--bins"),
        (["--bins", 65], "64"),
        (["--binning", "mean", "--bins", 5], "one threshold"),
        (["--binning", "cubic"], "kmeans"),
        (["--encoding", "gray"], "one-hot"),
        (["--signals", "mean"], "raw, motion and change"),
        (["--pool", 33], "longer than the window"),
        (["--channels", "tail"], "acc_x"),
        (["--preset", "best"], "no preset"),
    ],
)
def test_bad_options_are_named(har, arguments, message):
    write_windows()
    ran = har("booleanize", *arguments)
    assert ran.status == 2 and message in ran.err


def test_booleanize_imports_neither_torch_nor_numba():
    write_windows()
    code = (
        "import sys; from har_cli.stages.booleanize import booleanize; booleanize();"
        "print(*{'torch', 'numba', 'scipy', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip() == b""
