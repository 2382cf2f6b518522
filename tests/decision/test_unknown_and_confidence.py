"""The answer `unknown`, the confidence of every answer, and a steady timeline."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d
from scipy.special import softmax

from har_cli import artifacts, metrics, models
from har_cli.data.signal.align import Stretch
from har_cli.data.windows.background import Background
from har_cli.models.decision.fitting import temperature
from har_cli.models.decision.part import steady_weight
from har_cli.models.lowering import lower
from har_cli.operators.decide import BIT, NO_STEADYING, Decide
from har_cli.stages.incremental import incremental
from har_cli.stages.quantize import quantize
from har_cli.stages.train import job_for, train
from tests import synthetic
from tests.described import FLAGS, HIDDEN, QUICK, make_windows, motion
from tests.programs import imu_recipe
from tests.synthetic import write_windows


def far_off(count=60):
    """Hard shaking on every axis, upside down."""
    x = np.random.default_rng(5).normal(0, 1, (count, 32, 6)).astype(np.float32)
    return x - np.float32([0, 0, 1, 0, 0, 0])


def unknown_share(runner, x):
    answers = runner.answers(runner.counts(x) if hasattr(runner, "counts") else x)
    return np.mean(answers.labels == len(runner.classes))


@pytest.mark.parametrize(
    ("family", "options"),
    [("kan", QUICK), ("cnn", QUICK), ("kan-dense", QUICK), ("tsetlin", {"epochs": 10, "clauses": 40})],
)
def test_far_off_motion_is_unknown_by_default_and_known_motion_is_not(kan, family, options):
    write_windows(kan.windows)
    trained, quantized = train(model=family, options=options), quantize()
    (program,) = quantized.program.tasks
    assert program.classes == kan.windows.classes and program.label_names[len(program.classes)] == "unknown"
    for result, runner in ((trained, models.load(trained.artifact)), (quantized, program)):
        assert result.test["unknown_share"] <= 0.03 and result.test["calibration_error"] < 0.15
        assert unknown_share(runner, far_off()) > 0.8


def test_rest_is_not_unknown_on_a_sensor_that_is_noisier_than_the_training_one():
    windows = synthetic.make_windows(900, window=64)
    windows = replace(windows, x=gaussian_filter1d(windows.x, 1, axis=1))
    model = models.Trainer.of("kan", QUICK).fit(job_for(windows, 0)).model
    test = windows.part("test")
    rest = test.x[test.y == 0]
    noise = np.random.default_rng(0).normal(0, 1.5 * np.diff(rest, axis=1).std(), rest.shape)
    assert unknown_share(model, (rest + noise).astype(np.float32)) <= 0.05
    assert unknown_share(model, np.tile(far_off(), (1, 2, 1))) > 0.5


def test_a_task_of_an_incremental_model_keeps_its_unknown_without_its_windows(kan):
    write_windows(kan.windows, Path("first"))
    write_windows(make_windows(), Path("second"))
    incremental(["first"], options=QUICK, out="one")
    (before,) = quantize("one").program.tasks
    Path("first").rename("gone")
    incremental(["second"], start_from="one")
    after = quantize().program.tasks[0]
    test = kan.windows.part("test").x
    assert after.hash == before.hash and unknown_share(after, far_off()) > 0.8 > 0.03 >= unknown_share(
        after, test
    )


def test_a_rate_of_zero_turns_it_off_and_keeps_the_confidence(kan, har):
    write_windows(kan.windows)
    assert har("train", *FLAGS, "--unknown", 0, "--json").json["val"]["unknown_share"] == 0
    (program,) = quantize().program.tasks
    answers = program.answers(program.counts(far_off()))
    assert np.array_equal(answers.labels, answers.scores.argmax(axis=1)) and answers.confidence.min() > 0
    assert program.multiply_accumulates < kan.program.multiply_accumulates


def test_accuracy_is_the_choice_among_the_classes_whatever_is_rejected(kan):
    write_windows(kan.windows)
    usual, strict = (train(options=QUICK, head=head).val for head in ({}, {"unknown": 0.3}))
    assert strict["unknown_share"] == pytest.approx(0.3, abs=0.02) and strict["accuracy"] == usual["accuracy"]


def test_a_class_called_unknown_takes_its_place(kan):
    write_windows(replace(kan.windows, classes=("Unknown", *kan.windows.classes[1:])))
    assert artifacts.read(train(options=QUICK).artifact.path).info.tasks[0].decision.unknown == 0


def test_a_background_makes_motion_near_the_classes_unknown(kan):
    rng, recipe = np.random.default_rng(2), kan.windows.recipe
    samples = [motion(name, 2000, rng).astype(np.float32) for name in HIDDEN]
    stretches = [Stretch(each, 0.0, np.full(2000, -1), (), "day", "w", None) for each in samples]
    about = {"name": "", "split_by": "person", "shares_people": False, "source_rate_hz": 50}
    background = Background.of(stretches, recipe, **about, estimated=(), steps={}, limits={})
    job = job_for(replace(kan.windows, background=background), 0)
    model, near = models.Trainer.of("kan", QUICK).fit(job).model, make_windows(HIDDEN).x
    assert unknown_share(model, near) > max(unknown_share(kan.model, near), 0.95)
    assert model.classes == kan.model.classes and unknown_share(model, kan.windows.part("test").x) < 0.03


def test_the_temperature_makes_overconfident_scores_calibrated():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (5000, 4))
    y = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    found = temperature(3 * logits, y, 1.0)
    right = logits.argmax(axis=1) == y
    errors = [
        metrics.calibration_error(right, softmax(3 * logits / t, axis=1).max(axis=1)) for t in (1, found)
    ]
    assert found == pytest.approx(3, rel=0.05) and errors[0] > 0.15 and errors[1] < 0.02


def test_the_integer_confidence_is_the_softmax():
    scores = np.random.default_rng(0).integers(-1000, 1000, (500, 1, 7)).astype(np.int32)
    outputs = Decide("decide", ("",), 7, 1 << 16, 1, NO_STEADYING, False).classify(scores)
    wanted = softmax(scores[:, 0] * np.log(2) / BIT, axis=1)
    assert np.array_equal(outputs["label"], wanted.argmax(axis=1))
    assert np.abs(outputs["confidence"] - 100 * wanted.max(axis=1)).max() < 0.8


def test_the_program_is_as_confident_as_its_model(kan):
    x = kan.windows.x[:90] * np.linspace(0.3, 1, 90, dtype=np.float32)[:, None, None]
    wanted, found = kan.model.answers(x), kan.program.answers(kan.program.counts(x))
    assert wanted.confidence.std() > 0.1 and np.abs(wanted.confidence - found.confidence).mean() < 0.04


@pytest.mark.parametrize("stride", [4, 16, 32])
def test_a_blip_is_ignored_and_a_change_shows_within_a_window(stride):
    recipe = imu_recipe(32).model_copy(update={"stride": stride})
    decide = Decide("decide", ("",), 2, 1 << 16, 1, steady_weight(recipe), False)
    blip = max(16 // stride, 1)
    raw = np.array([0] * 40 + [1] * blip + [0] * 40 + [1] * 40)
    scores = (4000 * np.eye(2, dtype=np.int32)[raw])[:, None]
    same, outputs = decide.decide(decide.initial_state(), scores)
    delay = np.flatnonzero(outputs["label"])[0] - (80 + blip)
    assert np.array_equal(same, scores) and 0 < delay * stride <= 32 and outputs["label"][-30:].all()


def test_steadying_changes_labels_and_no_scores_and_smooth_replaces_it(kan):
    rng = np.random.default_rng(0)
    parts = [motion(name, 32 if name != "still" else 160, rng) for name in ("still", "tilted") * 4]
    counts = kan.program.units.counts(np.concatenate(parts))
    streamed, alone = kan.program.stream_counts(counts), kan.program.answers(kan.program.windows(counts))
    assert np.array_equal(streamed.scores, alone.scores)
    assert np.count_nonzero(np.diff(streamed.labels)) < np.count_nonzero(np.diff(alone.labels))
    assert np.array_equal(
        lower(kan.model, kan.job.train, smooth=1).stream_counts(counts).labels, alone.labels
    )
