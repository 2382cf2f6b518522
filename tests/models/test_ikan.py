from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from scipy.interpolate import BSpline

from har_cli.errors import HarError
from har_cli.models.encoders.attention import _ColumnLayer
from har_cli.models.heads import perceptron
from har_cli.models.heads.edges import redistribution, separate_band
from har_cli.models.incremental import measures
from har_cli.models.incremental.model import IncrementalModel
from har_cli.models.incremental.options import IncrementalOptions
from har_cli.models.incremental.run import PreparedTask, Run, at_best_setting, study_grids
from har_cli.models.lowering import lower
from har_cli.stages.train import job_for
from tests.synthetic import make_windows

SHAPES = {"first": (32, 6, "abc"), "second": (40, 3, "abcde"), "third": (32, 6, "abcd")}


@cache
def windows(name):
    window, channels, classes = SHAPES[name]
    made = make_windows(300, window, channels, tuple(classes), seed=len(name) + len(classes))
    return replace(made, y=(made.y + len(classes) - 3) % len(classes))  # the same motion gets another label


@cache
def prepared(encoder="temporal"):
    quick = (
        {"epochs": 3, "widths": (6, 8)} if encoder == "temporal" else {"epochs": 30, "learning_rate": 0.03}
    )
    options = IncrementalOptions(encoder=encoder, training=quick)
    names = list(SHAPES)[: 3 if encoder == "temporal" else 1]
    return [PreparedTask.of(name, job_for(windows(name), 0), windows(name), options) for name in names]


def start(**options):
    return Run(IncrementalModel.start(IncrementalOptions(**options)))


def learned(count=3, encoder="temporal", **options):
    return start(**options).learned(prepared(encoder)[:count])


def test_the_measures_are_those_of_the_paper():
    matrix = [[0.8], [0.9, 0.6], [0.7, 0.5, 0.3]]
    assert measures.last_performance(matrix) == pytest.approx(0.5)
    assert measures.average_incremental_performance(matrix) == pytest.approx((0.8 + 0.75 + 0.5) / 3)
    assert measures.forgetting(matrix) == pytest.approx((0.2 + 0.1) / 2)
    assert measures.forgetting([[0.5], [0.6, 0.9]]) == pytest.approx(-0.1)
    assert measures.forgetting([[0.5]]) == 0
    assert measures.intransigence(matrix, [0.9, 0.6, 0.5]) == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("task", "tasks", "beta", "grid"), [(0, 6, 4, 30), (5, 6, 4, 30), (2, 3, 0, 7), (3, 5, 4, 5)]
)
def test_a_band_is_equation_2_on_one_cubic_spline_over_the_whole_grid(task, tasks, beta, grid):
    coefficients, f_norm = np.random.default_rng(0).normal(size=grid + 3), np.linspace(0, 1, 50)
    whole = BSpline(np.arange(-3, grid + 4) / grid, coefficients, 3)
    band = redistribution(task, tasks, beta, grid)
    found = band.basis(torch.tensor(f_norm)).numpy() @ coefficients[band.coefficients]
    assert found == pytest.approx(whole(task / tasks + f_norm / (tasks + beta)), abs=1e-5)


def test_the_papers_neighbouring_bands_share_one_coefficient_and_ours_none():
    for task in range(5):
        this, following = (redistribution(t, 6, 4, 30).coefficients for t in (task, task + 1))
        assert this.stop - following.start == 1
        for cells in (1, 3, 16):
            assert (
                separate_band(task, cells).coefficients.stop
                == separate_band(task + 1, cells).coefficients.start
            )


def test_the_growing_grid_learns_each_task_as_well_as_a_model_of_its_own_and_forgets_nothing():
    before, after = learned(1), learned()
    x = windows("first").x
    assert before.model["first"].scores(x).tobytes() == after.model["first"].scores(x).tobytes()
    assert after.measures()["forgetting"] == 0
    assert after.measures()["intransigence"] <= 0.005
    assert after.measures()["last_performance"] > 0.9


def test_straight_edges_are_the_encoders_own_head():
    task, classifier = prepared()[0], learned(0).model.classifier
    slot, examples = task.encoded.slot(0), task.examples
    scores = classifier._design(slot, examples.z) @ classifier._straight(slot, examples)
    assert torch.allclose(scores, task.encoded.alone.head(examples.z), atol=1e-3)


def test_bending_the_edges_lowers_the_training_loss():
    (z, y, straight, _), loss = prepared()[0].examples, torch.nn.functional.cross_entropy
    assert loss(learned(1).model["first"].head(z), y) < loss(straight, y)


def test_a_coarse_fixed_grid_forgets_and_a_fine_one_does_not():
    study = {row["grid"]: row for row in study_grids(IncrementalOptions(tasks=6), prepared())}
    assert list(study) == list(range(5, 31))
    assert study[5]["forgetting"] > 0.1
    assert abs(study[30]["forgetting"]) < 0.02


def test_a_new_task_renumbers_old_classes_only_under_equation_1():
    assert learned(2).model.first_labels == [0, 3]
    assert learned(3).model.first_labels == [0, 3, 8]
    assert learned(3, grid=30, tasks=3).model.first_labels == [0, 5, 10]


def test_windows_are_identified_by_their_shape_unless_two_tasks_look_alike():
    model, second = learned().model, windows("second")
    assert np.mean(model.labels(second) == 3 + second.y) > 0.9
    with pytest.raises(HarError, match=r"several tasks: first .*; third .*--task"):
        model.labels(windows("third"))
    assert np.mean(model.labels(windows("third"), "third") == 8 + windows("third").y) > 0.9
    with pytest.raises(HarError, match="No task takes"):
        model.labels(make_windows(window=33))


def test_the_closed_form_fisher_information_is_the_expected_squared_gradient():
    torch.manual_seed(0)
    shapes = {"hidden": (3, 5), "hidden_bias": (5,), "output": (5, 6), "output_bias": (6,)}
    weights, z = (
        {name: torch.randn(shape, requires_grad=True) for name, shape in shapes.items()},
        torch.randn(7, 3),
    )
    expected = dict.fromkeys(shapes, 0)
    for log_p in perceptron._scores(weights, z, 4).log_softmax(dim=1).flatten():
        gradients = torch.autograd.grad(log_p, list(weights.values()), retain_graph=True)
        for name, gradient in zip(shapes, gradients, strict=True):
            expected[name] += log_p.detach().exp() * gradient.square() / len(z)
    for name, found in perceptron.fisher(weights, z, 4).items():
        assert torch.allclose(found, expected[name], atol=1e-5)


def test_ewc_and_replay_forget_less_than_no_protection():
    first = prepared()[0]
    rival = replace(  # nearly the same features, under other labels
        first,
        encoded=replace(first.encoded, name="rival"),
        examples=first.examples._replace(z=first.examples.z + 1.5, y=(first.examples.y + 1) % 3),
    )

    def forgetting(**options):
        return start(**options).learned([first, rival]).measures()["forgetting"]

    assert forgetting(method="ewc", ewc_lambda=0) > 0.5
    assert forgetting(method="ewc", ewc_lambda=1e6) < 0.1
    assert forgetting(method="replay", memory=50) < 0.1
    assert forgetting() == 0


def test_replay_keeps_as_many_of_each_class_as_asked():
    arrays = learned(method="replay", memory=7).model.classifier.arrays
    assert (arrays["memory.task"] * 10 + arrays["memory.y"]).unique(return_counts=True)[1].tolist() == [
        7
    ] * 12


def test_a_baselines_setting_is_chosen_on_validation_people_alone():
    def with_test_labels_reversed(task):
        splits = task.held_out
        wrong = replace(splits["test"], y=splits["test"].y[::-1])
        return replace(task, held_out={**splits, "test": wrong})

    def noisy(name):
        """Hard enough that the settings cannot all be perfect."""
        made = windows(name)
        made = replace(
            made, x=made.x + np.random.default_rng(0).normal(0, 0.8, made.x.shape).astype(np.float32)
        )
        return PreparedTask.of(
            name, job_for(made, 0), made, IncrementalOptions(training={"epochs": 3, "widths": (6, 8)})
        )

    options, hard = IncrementalOptions(method="ewc"), list(map(noisy, SHAPES))
    best, tried = at_best_setting(options, hard)
    other, tried_again = at_best_setting(options, list(map(with_test_labels_reversed, hard)))
    assert len(set(tried.values())) > 1
    assert tried[best.model.options.method_label] == max(tried.values())
    assert (tried, best.model.options) == (tried_again, other.model.options)
    assert best.matrix != other.matrix


def test_carried_scores_give_no_forgetting_figure_where_they_may_have_changed():
    for options, forgetting in (
        ({}, 0),
        ({"method": "replay", "memory": 5}, None),
        ({"grid": 9, "tasks": 3}, None),
    ):
        later = learned(1, **options).learned(prepared()[1:])
        assert later.carried[-1] == [True, False, False]
        assert later.measures()["forgetting"] == forgetting


@pytest.mark.parametrize(("kernel", "stride", "length"), [(3, 2, 9), (3, 2, 10), (1, 1, 4), (2, 2, 2)])
def test_the_papers_convolution_is_torchs(kernel, stride, length):
    layer, x = _ColumnLayer(2, 3, kernel, stride).eval(), torch.randn(length, 2, 5)
    expected = layer.pre_activation(x.permute(2, 0, 1)).relu()
    assert torch.allclose(layer(x), expected.permute(1, 2, 0), atol=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"cells": 9},
        {"grid": 30, "tasks": 4},
        {"method": "replay", "memory": 50},
        {"encoder": "paper", "grid": 30, "tasks": 5},
        {"encoder": "paper"},
    ],
)
def test_the_integer_scores_follow_the_float_ones(options):
    model = learned(**options).model
    task, data = model[model.names[-1]], windows(model.names[-1])
    program = lower(task, data.part("train"))
    integer, exact = (
        s - s.mean(axis=1, keepdims=True) for s in (program.run(program.counts(data.x)), task.scores(data.x))
    )
    assert np.mean(integer.argmax(axis=1) == data.y) > 0.9
    assert np.corrcoef(integer.ravel(), exact.ravel())[0, 1] > 0.995
