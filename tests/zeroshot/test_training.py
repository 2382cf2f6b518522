"""`har train --unseen` and `har zsl-eval`."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from har_cli import artifacts, models
from har_cli.models.heads.objective import alignment, semantic_cross_entropy
from har_cli.stages.quantize import quantize
from har_cli.stages.train import train
from har_cli.stages.zsl_eval import zsl_eval
from har_cli.zeroshot.evaluation import Outcome, auroc
from tests.described import CLASSES, FLAGS, HIDDEN, QUICK, make_windows
from tests.synthetic import write_windows

CONTRACT = ("zsl_accuracy", "seen_accuracy", "unseen_accuracy", "harmonic_mean", "chance")


def test_the_losses_are_the_papers():
    h, s = torch.tensor([[3.0, 4.0]]), torch.eye(2)
    assert alignment(h, s[:1]).item() == 2**2 + 4**2
    loss = semantic_cross_entropy(h, s, torch.tensor([0]), temperature=5)
    assert loss.item() == pytest.approx(-np.log(np.exp(3) / (np.exp(3) + np.exp(4))))


def test_accuracies_are_averaged_over_classes_and_gamma_cannot_move_the_pure_one():
    scores = np.array([[0.9, 0.5, 0.1]] * 3 + [[0.8, 0.7, 0.1]] * 3 + [[0.9, 0.2, 0.1]])
    outcome = Outcome(scores, np.array([0, 0, 0, 1, 1, 1, 2]), np.array([False, True, True]))
    low, middle, high = (outcome.report("abc", gamma) for gamma in (0.0, 0.2, 0.5))
    assert [low[key] for key in CONTRACT] == pytest.approx([0.5, 1, 0, 0, 0.5])
    assert [middle[key] for key in CONTRACT] == pytest.approx([0.5, 1, 0.5, 2 / 3, 0.5])
    assert [high[key] for key in CONTRACT] == pytest.approx([0.5, 0, 0.5, 0, 0.5])


def test_auroc_counts_a_tie_as_half():
    assert auroc(np.array([2, 1]), np.array([1, 0])) == 3.5 / 4


def test_hidden_classes_are_recognised_from_their_descriptions(kit, har):
    scores = har("zsl-eval", kit.hiding, "--json").json
    assert scores["zsl_accuracy"] > 0.9 and scores["harmonic_mean"] > 0.7 and scores["chance"] == 0.5
    assert scores["gamma"] > 0 and scores["curve"][-1]["seen_accuracy"] < scores["seen_accuracy"]
    assert "in use" in har("zsl-eval", kit.hiding).out


def test_unseen_windows_touch_nothing(kit, tmp_path):
    windows = make_windows()
    hidden = np.isin(windows.y, [CLASSES.index(name) for name in HIDDEN])
    noise = np.random.default_rng(1).normal(0, 50, windows.x.shape).astype(np.float32)
    source = write_windows(replace(windows, x=np.where(hidden[:, None, None], noise, windows.x)))
    noisy = train(source.path, options=QUICK, head=kit.head | {"unseen": HIDDEN}).artifact
    clean = artifacts.read(kit.hiding)
    assert noisy.manifest.files == clean.manifest.files and noisy.info == clean.info
    assert noisy.manifest.metrics["val"] == clean.manifest.metrics["val"]
    assert noisy.manifest.metrics["test"] != clean.manifest.metrics["test"]
    pruned = [quantize(model.path, prune=0.25, epochs=1).program.hash for model in (noisy, clean)]
    assert pruned[0] == pruned[1]


def test_a_stored_model_scores_as_it_did(kit):
    x = make_windows().x[:20]
    assert np.array_equal(models.load(artifacts.read(kit.hiding)).scores(x), kit.trained.model.scores(x))


@pytest.mark.parametrize("kernels", ["fused", "cmsis-nn"])
def test_the_head_reaches_the_board_bit_for_bit(kit, har, kernels):
    floats = har("zsl-eval", kit.hiding, "--json").json
    integer = har("quantize", kit.hiding, "--json").json
    integers = har("zsl-eval", "--json").json
    assert [integers[key] for key in CONTRACT] == pytest.approx([floats[key] for key in CONTRACT], abs=0.06)
    assert har("export", "--kernels", kernels).status == 0
    bench = har("bench", "--json").json
    assert (bench["mismatches"], bench["accuracy"]) == (0, integer["test"]["accuracy"])


def test_the_papers_head_is_the_cosine_of_eq_31(kit):
    head = kit.head | {"unseen": HIDDEN, "prototypes": "paper", "gamma": 0.25}
    trained = train(kit.windows, options=QUICK, head=head)
    model, x = trained.model, make_windows().x[:50]
    scores = model.scores(x) + 0.25 * ~np.isin(CLASSES, HIDDEN)
    s = model.head.fitter.vectors(CLASSES)
    s /= np.linalg.norm(s, axis=1, keepdims=True)
    seen = ~np.isin(CLASSES, HIDDEN)
    h = np.linalg.lstsq(s[seen], scores[:, seen].T)[0].T  # the one vector in their span with these cosines
    np.testing.assert_allclose(np.linalg.norm(h, axis=1), 1, atol=1e-6)
    np.testing.assert_allclose(h @ s.T, scores, atol=1e-6)
    program = quantize(trained.artifact.path).program.tasks[0]
    np.testing.assert_allclose(program.run(program.counts(x)) / 2**15, model.scores(x), atol=0.1)


@pytest.mark.parametrize("family", ["kan-dense", "lstm"])
def test_any_network_with_a_latent_takes_the_head(kit, family):
    head = kit.head | {"unseen": HIDDEN, "gamma": 0.05}
    trained = train(
        kit.windows, model=family, options={"epochs": 1, "widths": (8, 8), "batch_size": 16}, head=head
    )
    assert zsl_eval(trained.artifact.path).scores["zsl_accuracy"] > 0.9


def test_folds_hide_each_class_once_and_the_controls_fall_to_chance(kit, har):
    quick = ("--folds", 3, "--epochs", 1, "--gamma", 0.05, "--threads", 1, *kit.flags)
    scores = har("zsl-eval", kit.windows, *quick, "--semantics", "attributes,text", "--json").json
    assert [fold["unseen"] for fold in scores["folds"]] == [list(CLASSES[i::3]) for i in range(3)]
    assert scores["chance"] == pytest.approx((1 / 3 + 1 / 3 + 1 / 2) / 3)
    for kind in scores["semantics"].values():
        assert kind["zsl_accuracy"] > 0.7
        assert [kind["shuffled_accuracy"], kind["random_accuracy"]] == pytest.approx(
            [kind["chance"]] * 2, abs=0.06
        )
    head = kit.head | {"unseen": CLASSES[::3], "semantics": "attributes", "gamma": 0.05}
    alone = zsl_eval(train(kit.windows, options={"epochs": 1}, head=head).artifact.path).scores
    assert [alone[key] for key in CONTRACT] == [scores["folds"][0][key] for key in CONTRACT]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--unseen", "tiltd"), "Did you mean tilted?"),
        (("--unseen", ""), "names no class"),
        (("--unseen", ",".join(CLASSES[2:])), "3 seen classes"),
        (("--unseen", "still", "--semantics", "smell"), "'attributes', 'text' or 'hybrid'"),
        (("--gamma", 0.1), "--gamma needs --unseen"),
        (("--unseen", "still", "--gamma", -1), "--gamma"),
        (("--unknown", 5), "give 0.05"),
    ],
)
def test_training_refuses_what_it_cannot_do(kit, har, arguments, message):
    ran = har("train", kit.windows, *FLAGS, *arguments)
    assert ran.status == 2 and message in ran.err


def test_evaluation_and_other_families_say_what_they_need(kit, har):
    for arguments, message in (
        (("zsl-eval", kit.plain), "has no unseen classes"),
        (("zsl-eval", kit.windows), "Give --folds"),
        (("zsl-eval", kit.windows, "--folds", 9), "Give 2 to 8"),
        (("zsl-eval", kit.hiding, "--semantics", "text"), "--semantics is for training the folds"),
        (("train", kit.windows, "--model", "knn", "--unknown", 0.05), "cannot answer `unknown`"),
    ):
        ran = har(*arguments)
        assert ran.status == 2 and message in ran.err
