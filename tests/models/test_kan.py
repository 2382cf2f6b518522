import copy
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from scipy.interpolate import BSpline
from torch import nn

from har_cli import models
from har_cli.errors import HarError
from har_cli.models import training
from har_cli.models.encoders import pruning, splines
from har_cli.models.encoders.layers import Layer, ReluLayer
from har_cli.models.encoders.statistics import Statistics, mean_and_motion
from har_cli.models.lowering import lower
from har_cli.models.options import parse_options
from har_cli.operators import INPUT
from har_cli.operators.mean import Mean
from har_cli.operators.standardise import Standardise
from har_cli.program.scales import Units
from har_cli.recipe import Channel
from har_cli.stages.train import job_for
from tests.programs import imu_recipe, program_of
from tests.synthetic import QUICK, make_windows


def fit(windows, family="kan", seed=0, **options):
    return models.Trainer.of(family, QUICK | options).fit(job_for(windows, seed))


def untrained(family, window=32):
    return models.family(family)(imu_recipe(window), parse_options(family, {}))


def in_phase():
    """Windows that the flattened model, which has no notion of a shift in time, can learn quickly too."""
    return make_windows(phases=1)


@cache
def trained(family="kan"):
    return fit(in_phase(), family, epochs=6).model


def accuracy(scores, windows):
    return (scores.argmax(axis=1) == windows.y).mean()


def test_the_basis_is_the_cubic_b_spline():
    u = np.linspace(-3, 3, 50)
    knots = -3 + 1.2 * np.arange(-3, 9)
    expected = BSpline.design_matrix(u, knots, 3, extrapolate=True).toarray()
    np.testing.assert_allclose(splines.basis(torch.tensor(u), 8), expected, atol=1e-5)


def test_the_papers_splines_start_at_the_identity_with_no_roughness():
    for layer in untrained("kan-dense").layers:
        table = layer.splines.table().detach()
        np.testing.assert_allclose(table[0], np.linspace(-3, 3, table.shape[1]), atol=1e-5)
        assert splines.roughness(layer.splines.theta) < 1e-8
    assert splines.roughness(torch.tensor([[0.0, 0, 1, 0]])) == 1 + 4


@pytest.mark.parametrize("mode", ["plain", "train", "eval", "relu"])
@pytest.mark.parametrize(("kernel", "stride"), [(4, 4), (3, 2), (2, 3), (13, 13), (13, 2), (1, 1)])
def test_the_fast_path_has_the_plain_layers_values_and_gradients(mode, kernel, stride):
    torch.manual_seed(0)
    layer = Layer(3, 5, kernel, stride, splines.Splines(5, 8, 9, torch.relu), normalise=mode != "plain")
    layer = ReluLayer(3, 5, kernel, stride) if mode == "relu" else layer.train(mode == "train")
    for parameter in layer.parameters():
        nn.init.normal_(parameter, std=1.5)  # so that some inputs lie beyond the splines' ends
    twin, x = copy.deepcopy(layer), torch.randn(7, 13, 3, requires_grad=True)
    plain = layer(x)
    with training.fast_path():
        fast = twin(x)
    assert "_Activate" in fast.grad_fn.next_functions[0][0].name()

    torch.testing.assert_close(fast, plain, atol=1e-4, rtol=1e-4)
    direction = torch.randn_like(plain)
    gradients = [
        torch.autograd.grad(y, [x, *m.parameters()], direction) for y, m in ((fast, twin), (plain, layer))
    ]
    torch.testing.assert_close(*gradients, atol=2e-3, rtol=1e-3)
    if layer.norm:
        torch.testing.assert_close(twin.norm.running_var, layer.norm.running_var)


@pytest.mark.parametrize("family", ["kan", "kan-dense"])
def test_it_learns_and_the_integer_scores_follow_the_float_ones(family):
    model, windows = trained(family), in_phase()
    test = windows.part("test")
    program = lower(model, windows.part("train"))
    real, whole = model.scores(test.x), program.run(program.counts(test.x))
    assert accuracy(real, test) > 0.9
    assert (real.argmax(axis=1) == whole.argmax(axis=1)).mean() > 0.98
    inside = np.abs(whole) < 127
    assert np.corrcoef(real[inside], whole[inside])[0, 1] > 0.998


@pytest.mark.parametrize("family", ["kan", "kan-dense"])
def test_a_huge_input_acts_like_one_at_the_calibrated_limit(family):
    model = trained(family)
    program = lower(model, make_windows().part("train"))
    square = np.where(np.arange(32) % 4 < 2, 1, -1)[None, :, None] * np.ones(6)
    front = "compand" if family == "kan" else "standardise"
    huge, larger = (program.trace(program.counts(size * square))[front] for size in (7.0, 7.9))
    np.testing.assert_array_equal(huge, larger)
    assert np.abs(huge.astype(int)).min() > 100


def test_the_seed_alone_decides_the_weights():
    x = make_windows().x
    first, again, other = (fit(make_windows(), seed=seed, epochs=1).model.scores(x) for seed in (1, 1, 2))
    assert (first == again).all() and (first != other).any()


def test_channels_a_thousand_times_apart_train_like_equal_ones():
    windows = make_windows()
    scaled = replace(windows, x=windows.x * np.float32([1e3, 1, 1e-3, 1, 1e3, 1e-3]))
    test = scaled.part("test")
    assert accuracy(fit(scaled).model.scores(test.x), test) > 0.95


def beside(windows, values, **channel):
    """The windows with one more channel."""
    channels = (*windows.recipe.channels, Channel(name="more", **channel))
    x = np.concatenate([windows.x, np.broadcast_to(values, windows.x.shape[:2])[..., None]], axis=2)
    return replace(
        windows, x=x.astype(np.float32), recipe=windows.recipe.model_copy(update={"channels": channels})
    )


@pytest.mark.parametrize("family", ["kan", "kan-dense"])
@pytest.mark.parametrize(("value", "unit"), [(-0.001065, "rad/s"), (100.1, ""), (0, ""), (1e-4, "")])
def test_a_stuck_channel_costs_the_others_no_precision(family, value, unit):
    windows = beside(in_phase(), value, unit=unit)
    model = fit(windows, family).model
    program = lower(model, windows.part("train"))
    assert (
        program.run(program.counts(windows.x)).argmax(axis=1) == model.scores(windows.x).argmax(axis=1)
    ).mean() > 0.97
    assert all(op.multiplier[:6].min() > 200 for op in program.operators if isinstance(op, Standardise))


def test_air_pressure_tells_stairs_apart_in_integers_too():
    windows, rng = make_windows(channels=3), np.random.default_rng(0)
    windows.x[:] = rng.normal(0, 0.02, windows.x.shape)
    climb = np.array([0, 0.08, -0.08])[windows.y, None] * np.linspace(0, 1, 32)
    windows = beside(windows, 1013 + rng.normal(0, 3, (len(windows), 1)) + climb, unit="hPa")
    program, test = lower(fit(windows, epochs=6).model, windows.part("train")), windows.part("test")
    assert accuracy(program.run(program.counts(test.x)), test) > 0.95
    assert np.abs(program.counts(test.x - np.array([0, 0, 0, 40])).astype(int)).max() < 32767  # a storm


@pytest.mark.parametrize(("window", "channels"), [(2, 1), (3, 2), (9, 7)])
def test_tiny_windows_and_dead_channels_still_lower(window, channels):
    windows = make_windows(window=window, channels=channels)
    windows.x[:, :, -1] = 0
    model = fit(windows, epochs=1).model
    program = lower(model, windows.part("train"))
    assert np.isfinite(model.scores(windows.x)).all()
    assert program.run(program.counts(windows.x)).shape == (len(windows), 3)


def test_training_stops_early_and_keeps_the_best_epoch():
    windows = make_windows()
    misleading = replace(
        windows, y=np.where(windows.split == 1, (windows.y + 1) % 3, windows.y).astype(np.int32)
    )
    result = fit(misleading, epochs=15, patience=1, label_smoothing=0)
    losses, best = result.details["val_loss"], result.details["best_epoch"]
    assert len(losses) == best + 1 < 15
    val = misleading.part("val")
    kept = nn.functional.cross_entropy(torch.tensor(result.model.scores(val.x)), torch.tensor(val.y).long())
    assert kept.item() == pytest.approx(losses[best - 1])


def test_pruning_takes_first_the_neurons_that_do_nothing():
    windows = make_windows()
    model = fit(windows).model
    with torch.no_grad():
        for layer in model.encoder.layers:
            layer.splines.theta[::2] = 0.7
    before = model.scores(windows.x)
    pruning.prune(model.encoder, model.head.layer, 0.5, windows.x)
    assert model.encoder.options.widths == (4, 4, 4)
    np.testing.assert_allclose(model.scores(windows.x), before, atol=1e-4)


@pytest.mark.parametrize("family", ["kan", "kan-dense"])
def test_fine_tuning_shrinks_the_program_and_keeps_it_accurate(family):
    model, job, test = trained(family), job_for(in_phase(), 0), in_phase().part("test")
    before = model.scores(test.x)
    program = lower(model.fine_tuned(job, 0.25, True, 12), job.train)
    assert program.multiply_accumulates < 0.8 * lower(model, job.train).multiply_accumulates
    assert accuracy(program.run(program.counts(test.x)), test) > 0.9
    assert (model.scores(test.x) == before).all()


def test_quantisation_aware_training_sees_the_programs_rounding():
    encoder = trained("kan-dense").encoder
    layer, given = encoder.layers[1], encoder.input_quantisations()[1]
    q = np.random.default_rng(0).integers(-127, 128, (200, 1, len(given.scale)), dtype=np.int8)
    whole, x = layer.lower("y", "x", given).run(q), given.offset + given.scale * torch.tensor(q)
    imitated, plain = (
        np.rint(layer.output_quantisation().integers(y.detach()).numpy()) for y in (layer(x, given), layer(x))
    )
    assert (imitated != whole).mean() < 0.5 * (plain != whole).mean()


@pytest.mark.parametrize("window", [2, 9, 33, 50, 125, 128, 200, 1000])
def test_the_convolutions_reach_the_end_of_the_window(window):
    encoder = untrained("kan", window)
    layers = encoder.layers[:-1]
    time = window // layers[0].stride
    if encoder.patches:
        time = window // encoder.patches.samples - 1
    for layer in layers[1:]:
        assert (time - layer.kernel) % layer.stride == 0
        time = (time - layer.kernel) // layer.stride + 1


@pytest.mark.parametrize("window", [1, 5, 50, 128, 3000])
def test_the_integer_statistics_are_the_float_ones(window):
    """One channel drifts by less than a count a sample, as gravity does."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, window, 3)) * np.geomspace(0.003, 1.5, 60)[:, None, None] + [0, 0, 1]
    x[:, :, 2] = 1 + 1e-5 * x[:, :, 0].cumsum(axis=1) + rng.normal(0, 0.2, (60, 1))
    x, units = x.astype(np.float32), Units(np.full(3, 1 / 4096), np.array([0, 0, 1]))
    statistics = Statistics(imu_recipe(window, 3))
    statistics.calibrate(x)
    operators = [Mean("mean", (INPUT,)), *statistics.lower("mean", units)]
    program = program_of(imu_recipe(window, 3), statistics.count, operators)
    real = statistics(*mean_and_motion(torch.from_numpy(x))) / statistics.output_quantisation().scale
    assert np.abs(program.run(units.counts(x)) - real.numpy()).max() < 6  # of 127


def test_muon_takes_the_hidden_matrices_and_adamw_the_rest_with_no_decay_of_splines():
    network = trained().network
    adam, muon = training._optimisers(network, network.encoder.options, 0.99)
    names = {parameter: name for name, parameter in network.named_parameters()}
    matrices, decayed, free = ([names[p] for p in g["params"]] for g in muon.param_groups + adam.param_groups)
    assert matrices == [f"encoder.hidden.{index}.mix.weight" for index in range(3)]
    assert decayed == ["head.layer.mix.weight"] and adam.param_groups[1]["weight_decay"] == 0
    assert sorted(matrices + decayed + free) == sorted(names.values())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"l2": 1}, "--l2 does not apply"),
        ({"epochs": 0}, "--epochs"),
        ({"widths": "8,x"}, "--widths"),
        ({"table_points": 20}, "--table-points.*17"),
        ({"learning_rate": float("nan")}, "--learning-rate"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(HarError, match=message):
        models.Trainer.of("kan", options)
