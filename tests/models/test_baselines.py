"""The baselines learn, survive storage, and decide as scikit-learn's own models do."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from har_cli import artifacts, models
from har_cli.device.simulate import time_program
from har_cli.errors import HarError
from har_cli.models.baselines.features import features
from har_cli.models.lowering import lower
from har_cli.models.options import parse_options
from har_cli.operators.conv import Conv
from har_cli.stages.quantize import quantize
from har_cli.stages.train import job_for, train
from har_cli.targets import ImageOptions
from tests.programs import imu_recipe
from tests.synthetic import QUICK, make_windows, write_windows

OPTIONS = {
    "knn": {},
    "svm": {},
    "forest": {"trees": 10},
    "cnn": QUICK,
    "lstm": {**QUICK, "widths": (8, 8)},
    "cnn-lstm": QUICK,
    "transformer": {**QUICK, "widths": (8, 8), "depth": 1, "epochs": 8},
}


def fitted(name, windows, seed=0, threads=1, **options):
    return models.Trainer.of(name, OPTIONS[name] | options).fit(job_for(windows, seed, threads))


@pytest.mark.parametrize("name", OPTIONS)
def test_a_baseline_learns_and_is_stored_without_pickle(name):
    write_windows()
    result = train(model=name, options=OPTIONS[name])
    assert result.test["accuracy"] > 0.95
    assert set(result.artifact.manifest.files) == {"weights.safetensors", "decision.safetensors"}
    x = make_windows(20, seed=1).x
    stored = models.load(artifacts.read(result.artifact.path))
    np.testing.assert_array_equal(stored.scores(x), result.model.scores(x))


@pytest.mark.parametrize("name", OPTIONS)
def test_two_samples_of_one_dead_channel_still_give_finite_scores(name):
    windows = make_windows(48, window=2, channels=1)
    windows = replace(windows, x=np.ones_like(windows.x))
    model = fitted(name, windows, **({"epochs": 1} if "epochs" in OPTIONS[name] else {})).model
    assert np.isfinite(model.scores(np.concatenate([windows.x, 1e4 * make_windows(6, 2, 1).x]))).all()


@pytest.mark.parametrize("name", ["cnn", "lstm", "cnn-lstm", "transformer"])
def test_a_neural_baseline_takes_the_cosine_head(name):
    write_windows()
    result = train(model=name, options=OPTIONS[name], head={"head": "cosine", "unknown": 0.05})
    assert result.val["unknown_share"] == pytest.approx(0.05, abs=0.03)
    assert models.load(result.artifact).head.name == "cosine" and result.test["accuracy"] > 0.8


@pytest.mark.parametrize("present", [(0, 1, 2, 3), (0, 2, 3), (1, 3)])
def test_the_plain_arrays_decide_as_scikit_learn_does(present):
    rng = np.random.default_rng(0)
    y = rng.choice(present, 300).astype(np.int32)
    z = (rng.normal(0, 1, (300, 5)) + rng.normal(0, 0.6, (4, 5))[y]).astype(np.float32)
    fresh = rng.normal(0, 1, (200, 5)).astype(np.float32)
    windows = make_windows(6, classes=tuple("abcd"))
    job = models.Job(windows, windows, seed=7, threads=1)
    peers = {
        "knn": ({"neighbours": 7}, KNeighborsClassifier(7)),
        "svm": ({"cost": 3.0}, SVC(C=3, gamma=1 / 5, break_ties=True)),
        "forest": ({"trees": 9}, RandomForestClassifier(9, random_state=7)),
    }
    for name, (options, peer) in peers.items():
        family = models.family(name)
        model = family(windows.recipe, windows.classes, family.learn(z, y, job, parse_options(name, options)))
        np.testing.assert_array_equal(model.decide(fresh).argmax(axis=1), peer.fit(z, y).predict(fresh), name)


def test_open_options_are_chosen_on_the_validation_people():
    windows = make_windows()
    noisy = (windows.split == 0) & (np.random.default_rng(0).random(len(windows)) < 0.3)
    windows = replace(windows, y=np.where(noisy, (windows.y + 1) % 3, windows.y))
    assert fitted("knn", windows).details["neighbours"] > 5
    assert fitted("knn", windows, neighbours=1).details["neighbours"] == 1


def test_augmented_copies_are_added_with_their_labels():
    windows = make_windows()
    model, train_y = fitted("knn", windows, augment=2).model, windows.part("train").y
    assert len(np.unique(model.arrays["examples"], axis=0)) == 3 * len(train_y)
    assert np.mean(model.scores(windows.x).argmax(axis=1) == windows.y) > 0.95


def test_a_forest_depends_on_its_seed_and_not_on_its_threads():
    one, two, other = (fitted("forest", make_windows(), *run).model for run in ((0, 1), (0, 2), (1, 1)))
    assert all(np.array_equal(one.arrays[name], two.arrays[name]) for name in one.arrays)
    assert not np.array_equal(one.arrays["threshold"], other.arrays["threshold"])


def test_a_sine_has_its_textbook_features():
    x = (1 + 2 * np.sin(2 * np.pi * 8 * np.arange(64) / 64))[None, :, None]
    (found,) = features(x, imu_recipe(64, 1))
    mean, low, _, high, log_rms, log_spread = found[:6]
    log_frequency, peak_share, centroid, entropy = found[12:16]
    np.testing.assert_allclose([mean, low, high], [1, -1, 3], atol=1e-5)
    np.testing.assert_allclose(np.exp([log_rms, log_spread, log_frequency]), [3**0.5, 2**0.5, 0.25], 1e-5)
    np.testing.assert_allclose([peak_share, centroid, entropy], [1, 0.25, 0], atol=1e-5)


@pytest.mark.parametrize("kernels", ["cmsis-nn", "fused"])
def test_the_cnn_deploys_and_its_relu_costs_no_pass(kernels):
    windows = make_windows()
    model = fitted("cnn", windows).model
    program = lower(model, windows.part("train"))
    assert all(op.table is None for op in program.operators if isinstance(op, Conv))
    counts = program.counts(windows.x[:30])
    np.testing.assert_array_equal(
        program.run(counts).argmax(axis=1), model.scores(windows.x[:30]).argmax(axis=1)
    )
    trial = time_program(program, counts, ImageOptions(kernels=kernels))
    np.testing.assert_array_equal(trial.answers.scores, program.run(counts))
    assert not [name for name in trial.firmware.tasks[0].steps if "spline" in name]


def test_the_cnn_can_be_pruned_and_trained_with_rounding():
    write_windows()
    train(model="cnn", options=QUICK)
    whole, pruned = quantize(), quantize(prune=0.25, qat=True, epochs=2)
    assert pruned.program.tasks[0].multiply_accumulates < whole.program.tasks[0].multiply_accumulates
    assert pruned.test["accuracy"] > 0.95


def test_what_does_not_apply_is_refused(har):
    write_windows()
    refusals = {
        ("cnn", "--coefficients", 8): "--coefficients does not apply to --model cnn",
        ("forest", "--epochs", 3): "--epochs does not apply to --model forest",
        ("kan", "--trees", 3): "--trees does not apply",
        ("transformer", "--widths", "7,8"): "multiple of 2",
        ("svm", "--cost", 0): "--cost",
    }
    for arguments, reason in refusals.items():
        ran = har("train", "--model", *arguments)
        assert ran.status == 2 and reason in ran.err
    assert har("train", "--model", "forest", "--trees", 2, "--depth", 3, "-o", "forest").status == 0
    with pytest.raises(HarError, match="no integer form"):
        quantize(Path("forest"))
