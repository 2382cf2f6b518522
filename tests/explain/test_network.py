import json
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
import torch

from har_cli.explain.network import attribution, checks, shapley
from har_cli.explain.network.attribution import ClassScore
from har_cli.explain.network.cases import quantity
from har_cli.stages.explain import explain
from har_cli.stages.incremental import incremental
from har_cli.stages.quantize import quantize
from har_cli.stages.train import train
from tests.synthetic import QUICK, make_windows, write_windows

CLASSES = ("nothing", "early $x$", "late <b>", "tilted")
RATE, WINDOW = 50, 64
PLANTED = {"early $x$": ("gyro_y", 16), "late <b>": ("acc_x", 40)}  # a burst of eight samples from here
MISLABELLED = 3  # this test window holds a tilt, and is labelled as nothing


def planted_windows():
    """Noise on every channel. Two classes add a burst at a fixed place, and one shifts a level."""
    windows = make_windows(480, WINDOW, classes=CLASSES)
    x = np.random.default_rng(1).normal(0, 0.1, windows.x.shape)
    for name, (channel, start) in PLANTED.items():
        burst = np.array([1, -1, 1, -1, -1, 1, -1, 1])
        x[windows.y == CLASSES.index(name), start : start + 8, windows.recipe.names.index(channel)] += burst
    x[windows.y == 3, :, 1] += 0.5
    y = windows.y.copy()
    y[np.flatnonzero(windows.split == 2)[MISLABELLED]] = 0
    return replace(windows, x=x.astype(np.float32), y=y)


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """The model, and its explanation of a window with the early burst."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("planted"))
        assert write_windows(planted_windows()).info.recipe.rate_hz == RATE
        train(options={**QUICK, "epochs": 10, "rotation": 0, "stretch": 0}, out=folder / "model")
        result = explain(window=1, out=folder / "explanation")
    return folder, result


def largest(values):
    return max(values, key=values.get)


@pytest.mark.parametrize("name", PLANTED)
@pytest.mark.parametrize("kind", ["relevance", "shapley"])
def test_a_planted_cause_is_found_in_its_channel_and_time(planted, kind, name):
    found, (channel, start) = planted[1].findings["classes"][name][kind], PLANTED[name]
    assert largest(found["channel"]) == channel
    assert np.argmax(list(found["time"].values())) == start // 8
    assert largest(found["sensor"]) == channel.split("_")[0]


def test_the_papers_single_gradient_finds_it_less_sharply(planted):
    name = "early $x$"
    result = explain(planted[0] / "model", classes=[name], method="gradient", top=1)
    plain, sharp = (each.findings["classes"][name]["relevance"] for each in (result, planted[1]))
    assert largest(plain["channel"]) == "gyro_y" and largest(plain["time"]) == largest(sharp["time"])
    assert sharp["channel"]["gyro_y"] > max(plain["channel"]["gyro_y"], 0.6)


def test_a_planted_level_is_not_taken_for_motion(planted):
    found = planted[1].findings["classes"]["tilted"]["shapley"]
    assert largest(found["level"]) == "acc_y"
    assert found["level"]["acc_y"] > 3 * abs(found["motion"]["acc_y"])
    assert found["channel"]["acc_y"] > 5 * found["channel_error"]["acc_y"] > 0


def test_the_sentence_gives_the_cause_in_the_signals_own_units(planted):
    folder, result = planted
    cause, signal = result.findings["cause"], np.load(folder / "explanation/signal.npy")
    np.testing.assert_array_equal(signal, planted_windows().part("test").x[1])
    assert (cause["channel"], cause["part"]) == ("gyro_y", "motion")
    assert cause["from_s"] <= 18 / RATE and cause["to_s"] >= 22 / RATE
    assert "early $x$" in result.summary and "rightly" in result.summary
    span = f"{signal[:, 4].min():.1f} to {signal[:, 4].max():.1f} rad/s"
    assert result.summary.endswith(f"spans {span}, which is more than in a typical training window.")
    time, channel = np.unravel_index(np.load(folder / "explanation/attribution.npy").argmax(), signal.shape)
    assert channel == 4 and 16 <= time < 24


def test_a_mislabelled_window_is_the_worst_mistake_and_its_cause_is_named(planted):
    worst = planted[1].findings["mistakes"][0]
    assert (worst["index"], worst["label"], worst["predicted"]) == (MISLABELLED, "nothing", "tilted")
    level = planted_windows().part("test").x[MISLABELLED, :, 1].mean()
    assert f"wrongly (it is nothing), chiefly because acc_y averages {level:.2f} g" in worst["summary"]


def test_the_maps_are_faithful_and_stable_and_depend_on_what_was_learned(planted):
    faithfulness, stability = (planted[1].findings[key] for key in ("faithfulness", "stability"))
    assert faithfulness["tenth"]["relevance"] > 2 * abs(faithfulness["tenth"]["random"])
    assert stability["correlation"] > 0.8 > 0.5 > abs(stability["correlation_scrambled"])


def test_a_meaningless_map_fails_the_test_of_faithfulness():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 20, 2)).astype(np.float32)
    score = ClassScore(lambda x: x[:, :2, 0].square().sum(dim=1, keepdim=True), np.ones(1, np.float32))
    true, false = (
        checks.faithfulness(score, x, maps, np.zeros(2, np.float32), rng)["tenth"]
        for maps in (attribution.attribute(score, x, "gradient"), rng.random(x.shape))
    )
    assert true["relevance"] > 5 * true["random"] and false["relevance"] < 2 * false["random"]


def test_the_splines_shown_are_the_devices_tables(planted):
    folder, result = planted
    shown = json.loads((folder / "explanation/splines.json").read_text())
    operators = quantize(folder / "model").program.tasks[0].operators
    tables = [op.table for op in operators if op.name.startswith(("conv", "dense"))]
    assert [[neuron["table"] for neuron in layer] for layer in shown["layers"]] == [
        t.tolist() for t in tables
    ]
    u = np.array(shown["inputs"])
    for neuron in shown["layers"][-1]:
        real = neuron["table_zero"] + neuron["table_step"] * np.array(neuron["table"])
        np.testing.assert_allclose(real[::4], neuron["curve"][::15], atol=neuron["table_step"] + 1e-4)
        slope = np.gradient(neuron["curve"], u)
        np.testing.assert_allclose(neuron["derivative"][1:-1], slope[1:-1], atol=0.02)
        low, middle, high = np.interp(neuron["input_quantiles"]["tilted"], u, neuron["curve"])
        assert neuron["mean_output"]["tilted"] == pytest.approx(middle, abs=abs(high - low) / 2 + 0.05)
    assert max(neuron["selectivity"] for neuron in result.findings["neurons"]) > 0.8


def test_sampled_shapley_values_approach_the_exact_ones():
    def value(present):
        a, b, c, _ = present.T
        return 2.0 * a + 3.0 * (a & b & c) - 1.0 * (b | c)

    exact = np.zeros(4)
    for order in permutations(range(4)):
        gains = np.diff(value(np.argsort(order) < np.arange(5)[:, None]))
        exact[list(order)] += gains / 24
    found = shapley.sample(value, 2000, 4, np.random.default_rng(0))
    error = found.std(axis=0) / np.sqrt(len(found))
    assert (np.abs(found.mean(axis=0) - exact) <= 4 * error).all() and error.max() < 0.05
    np.testing.assert_allclose(found.sum(axis=1), 4)


def test_integrated_gradients_add_up_to_what_the_motion_gives():
    x = np.random.default_rng(0).normal(size=(5, 8, 2)).astype(np.float32)
    score = ClassScore(lambda x: torch.tanh(x).square().sum(dim=1), np.array([1, -1], np.float32))
    gain = score(x) - score(attribution.level(x).repeat(8, axis=1))
    maps = attribution.attribute(score, x, "integrated")
    np.testing.assert_allclose(maps.sum(axis=(1, 2)), gain, rtol=0.03, atol=0.02)


def test_figures_keep_the_digits_that_tell_them_apart():
    assert quantity([0.9961, 1.0072], "g", 0.0111) == "0.996 to 1.007 g"
    assert quantity([-0.2, 1234.0], "", 1234.2) == "0 to 1234"
    assert quantity([1.0], "g", 0) == "1.00 g"


@pytest.mark.parametrize("model", ["kan-dense", "cnn", "lstm"])
def test_other_networks_and_a_dead_channel_are_explained(har, model):
    windows = make_windows(90, window=6, channels=2)
    windows.x[:, :, 1] = 0
    write_windows(windows)
    train(model=model, options={"epochs": 1} if model == "lstm" else {"epochs": 1, "widths": (4, 4)})
    ran = har("explain", "--classes", "STILL", "--method", "Gradient", "--split", "val", "--top", 1)
    assert ran.status == 0 and "Faithfulness" in ran.out and "Val window 0: The model says" in ran.out
    assert Path("artifacts/explanation/v1/splines-2.png").exists() == (model == "kan-dense")


def test_a_cosine_head_gives_the_planted_cause_too(planted):
    write_windows(planted_windows())
    train(options={**QUICK, "epochs": 10, "rotation": 0, "stretch": 0}, head={"head": "cosine"})
    result = explain(classes=["early $x$"], top=1)
    found = result.findings["classes"]["early $x$"]
    assert largest(found["relevance"]["channel"]) == largest(found["shapley"]["channel"]) == "gyro_y"
    assert result.findings["probability"] > 0.6 and "rightly" in result.summary


def test_an_unseen_class_is_explained_from_the_test_split_alone():
    windows = make_windows(180, classes=("standing", "walking", "jogging", "running"))
    hidden = (windows.y == 3) & (windows.split < 2)
    results = []
    for x in (windows.x, np.where(hidden[:, None, None], 5 * windows.x, windows.x)):
        write_windows(replace(windows, x=x))
        train(options=QUICK, head={"unseen": ["running"]})
        results.append(explain(classes=["running"], top=1))
    assert results[0].window["label"] == "running" and list(results[0].findings["classes"]) == ["running"]
    assert results[0].findings["faithfulness"]["tenth"]["relevance"] > 0
    assert abs(results[0].findings["stability"]["correlation_scrambled"]) < 0.5
    assert results[0].findings == results[1].findings


def test_each_task_of_an_incremental_model_is_explained_by_its_name(har):
    sources = [write_windows(make_windows(120, channels=n)).path for n in (3, 6)]
    incremental(sources, names=["wrist", "ankle"], options={"epochs": 2})
    ran = har("explain")
    assert ran.status == 2 and "--task" in ran.err and "wrist, ankle" in ran.err
    found = har("explain", "--task", "WRIST", "--classes", "still", "--json").json
    assert list(found["relevance"]["channel"]) == ["acc_x", "acc_y", "acc_z"]
    assert sum(found["relevance"]["channel"].values()) == pytest.approx(1)


def test_a_model_with_neither_gradients_nor_rules_is_refused(har):
    write_windows()
    train(model="knn")
    ran = har("explain")
    assert ran.status == 2 and "neither gradients nor rules" in ran.err


def test_the_same_seed_gives_the_same_artifact(planted, har):
    folder, result = planted
    found = har("explain", folder / "model", "--window", 1, "--json").json
    assert json.loads(Path(found["artifact"], "manifest.json").read_text())["hash"] == result.artifact.hash
    assert {"window.png", "mistakes.png", "shapley.png", "splines-3.png"} <= set(found["files"])


def test_an_unknown_method_is_named(planted, har):
    ran = har("explain", planted[0] / "model", "--method", "magic")
    assert ran.status == 2 and "'integrated' or 'gradient'" in ran.err
