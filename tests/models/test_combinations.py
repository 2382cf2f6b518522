"""Any encoder goes with any head, and every combination is stored, differentiated and lowered alike."""

from pathlib import Path

import numpy as np
import pytest
import torch

from har_cli import artifacts, models
from har_cli.errors import HarError
from har_cli.models.lowering import lower
from har_cli.stages.incremental import incremental
from har_cli.stages.train import job_for, train
from tests.synthetic import QUICK, make_windows, write_windows

ENCODERS = {
    "kan": QUICK,
    "kan-dense": QUICK | {"epochs": 6, "widths": (16, 16)},
    "cnn": QUICK,
    "attention": {"epochs": 4, "batch_size": 16, "learning_rate": 0.02},
    "lstm": QUICK | {"widths": (8, 8)},
    "cnn-lstm": QUICK,
    "transformer": QUICK | {"widths": (8, 8), "depth": 1},
}
HEADS = {"linear": {}, "cosine": {"head": "cosine"}, "edges": {"head": "edges"}}


def accuracy(scores, windows):
    return np.mean(scores.argmax(axis=1) == windows.y)


def test_every_network_is_listed():
    assert ENCODERS.keys() == models.NETWORKS.keys()


@pytest.mark.parametrize("head", HEADS)
@pytest.mark.parametrize("encoder", ENCODERS)
def test_it_learns_is_stored_and_is_one_plain_module(encoder, head):
    windows = make_windows(phases=1)
    write_windows(windows)
    result = train(model=encoder, options=ENCODERS[encoder], head=HEADS[head])
    model, test = models.load(artifacts.read(result.artifact.path)), windows.part("test")
    scores = model.scores(test.x)
    assert (model.encoder.name, model.head.name) == (encoder, head)
    assert np.array_equal(scores, result.model.scores(test.x)) and accuracy(scores, test) > 0.8

    x = torch.tensor(test.x, requires_grad=True)
    plain = model.network(x)
    np.testing.assert_allclose(plain.detach(), scores, atol=1e-4)
    assert torch.autograd.grad(plain[:, 1].sum(), x)[0].abs().sum() > 0

    if model.deploys:
        program = lower(model, windows.part("train"))
        assert np.mean(program.run(program.counts(test.x)).argmax(axis=1) == scores.argmax(axis=1)) > 0.9
    else:
        with pytest.raises(HarError, match="no integer form"):
            lower(model, windows.part("train"))


@pytest.mark.parametrize("head", ["cosine", "edges"])
def test_a_head_is_fitted_again_after_pruning_and_rounding(head):
    job, test = job_for(make_windows(), 0), make_windows().part("test")
    model = models.Trainer.of("kan", QUICK, HEADS[head]).fit(job).model.fine_tuned(job, 0.25, True, 2)
    program = lower(model, job.train)
    assert (model.head.name, model.encoder.features) == (head, 6)
    assert accuracy(program.run(program.counts(test.x)), test) > 0.9


def test_with_no_validation_people_the_folds_choices_are_taken():
    everyone = models.Job(make_windows(), None)
    folds = [
        {
            "best_epoch": e,
            "unknown_threshold": 100.0 * e,
            "confidence_temperature": 1 / e,
            "neighbours": 5 * e,
        }
        for e in (1, 2, 3)
    ]
    fit = models.Trainer.of("kan", QUICK, {"unknown": 0.05}).fit_on_everyone(everyone, folds)
    assert (fit.details["best_epoch"], fit.details["val_loss"]) == (2, [])
    assert (fit.model.decision.threshold, fit.model.decision.temperature) == (200, 0.5)
    assert models.Trainer.of("knn").fit_on_everyone(everyone, folds).details["neighbours"] == 10
    assert models.Trainer.of("kan", QUICK).fit(everyone).details["best_epoch"] == QUICK["epochs"]


def test_incremental_takes_the_encoders_and_options_of_train(har):
    for seed, name in enumerate("ab"):
        write_windows(make_windows(seed=seed), Path(name))
    flags = "--epochs", 2, "--widths", "6,8", "--batch-size", 16, "--flip", 0, "--channels", "acc"
    alone = har("train", "a", "--model", "cnn", *flags, "--json").json["artifact"]
    assert har("incremental", "a", "--encoder", "cnn", *flags, "-o", "one").status == 0
    assert Path(alone, "weights.safetensors").read_bytes() == Path("one/weights.safetensors").read_bytes()

    both = incremental(["a", "b"], start_from="one", options={"dropout": 0.1})
    first, second = (both.model[name].encoder for name in "ab")
    assert second.options == first.options.model_copy(update={"dropout": 0.1})
    assert both.artifact.metrics["forgetting"] == 0 and not np.any(both.artifact.metrics["carried"][-1])
    assert (
        "--coefficients does not apply" in har("incremental", "b", "--from", "one", "--coefficients", 5).err
    )


def test_a_head_that_cannot_do_what_is_asked_is_refused():
    with pytest.raises(HarError, match="need the cosine head"):
        models.Trainer.of("kan", head={"head": "edges", "semantics": "text"})
    with pytest.raises(HarError, match="is not a network"):
        models.Trainer.of("forest", head={"head": "edges"})
