import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from har_cli import artifacts, models
from har_cli.errors import HarError
from har_cli.models.incremental import plots
from har_cli.models.incremental.model import IncrementalModel
from har_cli.program import TaskProgram
from har_cli.stages.fetch import fetch
from har_cli.stages.incremental import incremental
from har_cli.stages.preprocess import preprocess
from har_cli.stages.quantize import quantize
from har_cli.stages.train import train
from tests.data import forms
from tests.synthetic import make_windows, write_windows

QUICK = {"epochs": 2, "widths": (6, 8)}
FLAGS = ("--epochs", 2, "--widths", "6,8")


def write_task(name, window=32, channels=6, classes="abc", rate_hz=50.0):
    made = make_windows(240, window, channels, tuple(classes), seed=sum(name.encode()))
    made = replace(made, recipe=made.recipe.model_copy(update={"rate_hz": rate_hz}))
    write_windows(made, Path("data", name))
    return made


def write_recording(path, windows, label):
    x = np.concatenate(windows.x[windows.y == label][:6])
    header = ",".join(["time (s)", *(f"{c.name} ({c.unit})" for c in windows.recipe.channels)])
    table = np.column_stack([np.arange(len(x)) / windows.recipe.rate_hz, x])
    np.savetxt(path, table, "%.5f", ",", header=header, comments="")


def task(artifact, name):
    return artifacts.one_task(artifacts.read(Path(artifact)), name)


@pytest.fixture
def without_plots(monkeypatch):
    monkeypatch.setattr(plots, "curves", lambda *_: None)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("incremental")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        data = {
            "gym": write_task("gym"),
            "walk": write_task("walk", 41, 3, "pqrs", 20.0),
            "$home^": write_task("$home^", classes="xy"),
        }
        incremental([Path("data", name) for name in data], options=QUICK, out=Path("model"))
    return folder, data


@pytest.fixture
def data(made):
    """The working folder holds three tasks' windows in `data`, and their `model`."""
    shutil.copytree(made[0], ".", dirs_exist_ok=True)
    return made[1]


def test_twenty_tasks_added_one_at_a_time_leave_the_first_unchanged(har, without_plots):
    def first_answers(model):
        program = quantize(Path(model), tasks=["t0"]).program.tasks[0]
        scores = models.load(task(model, "t0")).scores(first.x)
        return scores.tobytes(), program.run(program.counts(first.x)).tobytes(), program.hash

    first = write_task("t0")
    assert har("incremental", "data/t0", *FLAGS, "-o", "m0", "--json").json
    expected = first_answers("m0")
    for number in range(1, 21):
        shutil.rmtree("data")
        write_task(f"t{number}", 16 + 3 * number, 1 + number % 7, "abcdef"[: 2 + number % 5])
        widths = f"4,{4 + number}"
        flags = "--from", f"m{number - 1}", "--epochs", 1, "--widths", widths, "-o", f"m{number}"
        result = har("incremental", f"data/t{number}", *flags)
        assert result.status == 0, result.err
        shutil.rmtree(f"m{number - 1}")
    model = artifacts.read(Path("m20"))
    assert first_answers("m20") == expected
    assert model.manifest.metrics["forgetting"] == 0
    assert len(model.info.tasks) == 21 and task("m20", "t1").info.first_label == 3
    assert "When learned" in result.out and "is carried over" in result.out


def test_a_task_added_in_another_process_without_the_earlier_data_gives_the_same_model(data):
    incremental([Path("data/gym"), Path("data/walk")], options=QUICK, out=Path("two"))
    for name in ("gym", "walk"):
        shutil.rmtree(f"data/{name}")
    command = [sys.executable, "-m", "har_cli", "incremental", "data/$home^", "--from", "two", "--json"]
    added = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    whole, stepwise = (artifacts.read(Path(path)).manifest for path in ("model", added["artifact"]))
    assert {**whole.files, "curves.png": ""} == {**stepwise.files, "curves.png": ""}
    assert added["matrix"] == whole.metrics["matrix"]
    assert added["carried"] == [[False], [False, False], [True, True, False]]
    assert added["forgetting"] == 0
    assert added["last_performance"] == whole.metrics["last_performance"]


def test_the_same_inputs_and_seed_give_the_same_hash(data):
    again = incremental([Path("data", name) for name in data], options=QUICK)
    assert again.artifact.hash == artifacts.read(Path("model")).hash


def test_the_reference_is_the_model_that_har_train_gives(data):
    alone, walk = train(Path("data/walk"), options=QUICK), task("model", "walk")
    assert (
        alone.artifact.file("weights.safetensors").read_bytes()
        == walk.file("weights.safetensors").read_bytes()
    )
    assert walk.manifest.metrics["reference_weighted_f1"] == alone.test["weighted_f1"]


@pytest.mark.parametrize(
    "method", [("--method", "replay", "--memory", 9), ("--method", "ewc", "--ewc-lambda", 9)]
)
def test_a_baseline_goes_on_from_a_saved_model_and_scores_again_what_it_is_given(
    har, data, method, without_plots
):
    together = har("incremental", "data/gym", "data/walk", *FLAGS, *method, "--json").json
    assert har("incremental", "data/gym", *FLAGS, *method, "-o", "one", "--json").json
    given = har("incremental", "data/gym", "data/walk", "--from", "one", "--json").json
    assert (given["matrix"], given["carried"]) == (together["matrix"], [[False], [False, False]])
    blind = har("incremental", "data/walk", "--from", "one", "--json")
    assert blind.json["forgetting"] is None and "forgetting is unknown" in blind.err


def test_the_paper_preset_needs_room_planned_and_says_when_it_renumbers(har, data, without_plots):
    assert har(
        "incremental", "data/gym", "--preset", "paper", "--epochs", 2, "--tasks", 2, "-o", "one", "--json"
    ).json
    added = har("incremental", "data/walk", "--from", "one", "-o", "two")
    assert "iKAN, grid 30" in added.out and "4 to 7" in added.out and "renumbers" not in added.err
    assert "Start again with --tasks 3" in har("incremental", "data/$home^", "--from", "two").err
    assert har(
        "incremental", "data/$home^", "data/gym", "--grid", 30, "--tasks", 3, *FLAGS, "-o", "small", "--json"
    ).json
    assert "renumbers" in har("incremental", "data/walk", "--from", "small").err
    assert har("quantize", "two", "--json").json["tasks"].keys() == {"gym", "walk"}


def test_the_papers_six_data_sets_run_at_the_shapes_of_its_table_1(monkeypatch, without_plots):
    monkeypatch.setenv("HAR_CACHE", str(Path("cache").resolve()))
    shapes = {
        "opportunity": (113, 30, 90),
        "pamap2": (28, 100, 200),  # the paper has 39; the catalogue has no ±6 g or temperature channels
        "mhealth": (21, 50, 100),
        "wisdm-2011": (3, 20, 80),
        "motionsense": (12, 50, 200),
        "mm-fit": (24, 50, 200),
    }
    for name in shapes:
        getattr(forms, name.replace("-", "_"))(Path("copies", name))
        fetch(name, Path("copies", name))
        preprocess(name, preset="ikan", out=Path(name))
    model = incremental(list(map(Path, shapes)), preset="paper", options={"epochs": 1}).model
    recipes = {name: model[name].recipe for name in model.names}
    assert {name: (len(r.channels), r.rate_hz, r.window) for name, r in recipes.items()} == shapes


def test_the_studies_compare_every_method_and_draw_both_figures(har, data):
    ran = har(
        "incremental",
        "data/gym",
        "data/$home^",
        *FLAGS,
        "--method",
        "ewc",
        "--compare",
        "--grid-study",
        "-o",
        "m",
    )
    for words in ("Settings, on validation", "Fixed grids", "growing grid", "grid 30", "Replay, ", "EWC, λ"):
        assert words in ran.out
    for name in ("curves.png", "grid-study.png"):
        assert Path("m", name).read_bytes().startswith(b"\x89PNG")


def test_predict_identifies_the_task_or_asks(har, data):
    write_recording("walk.csv", data["walk"], 0)
    write_recording("home.csv", data["$home^"], 0)
    assert har("quantize", "model", "-o", "program", "--json").json
    for artifact in ("model", "program"):
        found = har("predict", artifact, "walk.csv", "--json").json
        assert found["task"] == "walk"
        assert {(p["label"], p["global_label"]) for p in found["predictions"]} == {("p", 3)}
        asked = har("predict", artifact, "home.csv")
        assert asked.status == 2 and "gym (" in asked.err and "--task" in asked.err
        named = har("predict", artifact, "home.csv", "--task", "$HOME^", "--json").json
        assert {(p["label"], p["global_label"]) for p in named["predictions"]} == {("x", 7)}


def test_one_image_serves_all_tasks_or_a_chosen_few(har, data):
    program = har("quantize", "model", "--json").json
    assert program["test"]["accuracy"] == pytest.approx(program["float"]["test"]["accuracy"], abs=0.03)
    whole = har("export", "--kernels", "fused", "--json").json
    benched = har("bench", "--json").json
    assert (benched["windows"], benched["mismatches"]) == (120, 0)
    for name, scores in benched["tasks"].items():
        assert scores["accuracy"] == program["tasks"][name]["test"]["accuracy"]
    assert "Figures by task" in har("bench", "--limit", 2).out
    failed = har("bench", "--limit", 2, "--task", "walk,gym", "--max-latency-ms", 0.001)
    assert failed.status == 1 and "gym: The slowest" in failed.err

    write_recording("walk.csv", data["walk"], 1)
    streamed = har("bench", "--stream", "walk.csv", "--json")
    assert streamed.json["mismatches"] == 0 and "the task walk" in streamed.err
    few = har("export", "--kernels", "fused", "--task", "$home^", "--task", "walk", "--json").json
    assert (
        har("bench", "--task", "$home^", "--json").json["accuracy"] == benched["tasks"]["$home^"]["accuracy"]
    )
    assert har("predict", few["artifact"], "walk.csv", "--json").json["first_label"] == 3
    one = har("export", "--kernels", "fused", "--task", "walk", "--json").json
    assert har("bench", "--task", "walk", "--json").json["accuracy"] == benched["tasks"]["walk"]["accuracy"]
    assert one["flash_bytes"] < few["flash_bytes"] < whole["flash_bytes"]


def test_tasks_deploy_the_same_when_their_windows_have_gone_or_moved(har, data):
    with_data = har("quantize", "model", "--json").json
    Path("data").rename("moved")
    without = har("quantize", "model", "--json").json
    assert without["test"]["accuracy"] is None
    for name in data:
        assert len({TaskProgram.load(task(run["artifact"], name)).hash for run in (with_data, without)}) == 1
    assert "no data" in har("quantize", "model", "--task", "gym").out
    assert har("quantize", "model", "--data", "moved", "--json").json["test"] == with_data["test"]

    assert har("export", without["artifact"], "--kernels", "fused", "--json").json
    partly = har("bench", "--data", "moved/walk", "--json")
    assert partly.json["mismatches"] == 0 and "synthetic motion" in partly.err
    assert [scores["accuracy"] is None for scores in partly.json["tasks"].values()] == [True, False, True]
    assert har("bench", "--min-accuracy", 0.5).status == 2
    assert har("list").status == har("show", "model").status == 0


def test_compare_and_list_give_a_continued_models_own_scores(har, data, without_plots):
    write_task("new")
    added = har("incremental", "data/new", "--from", "model", "-o", "more", "--json").json
    (row,) = har("compare", "more", "--task", "new", "--json").json["rows"]
    assert row["test"]["accuracy"] == added["tasks"]["new"]["test"]["accuracy"]
    assert f"{added['last_performance']:.2%} last performance" in har("list").out


def test_an_input_scale_goes_to_the_tasks_that_have_the_channel(data):
    gym, walk, _ = quantize(Path("model"), input_scale={"gyro": "35mdps"}).program.tasks
    assert gym.units.scale[3:] == pytest.approx([np.radians(0.035)] * 3)
    assert gym.units.scale[3] not in walk.units.scale


def test_tasks_are_named_after_their_data_set_or_folder(without_plots):
    for folder, seed in (("one", 1), ("two", 2)):
        write_windows(replace(make_windows(60, seed=seed), name="set"), Path(folder))
    unnamed = write_windows(make_windows(60)).path
    quick = {"epochs": 1, "widths": (2, 2)}
    assert incremental([Path("one"), Path("two"), unnamed], options=quick).model.names == [
        "set",
        "set-2",
        "task3",
    ]
    named = incremental(names=["é/.. *"], options=quick)
    assert IncrementalModel.load(named.artifact).names == ["é/.. *"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("incremental data/gym data/gym", "Name each data set once"),
        ("incremental data/gym --from model", "already learned"),
        ("incremental data/new --from model --method ewc", "was made with --method ikan"),
        ("incremental data/new --from model --preset paper", "Leave out --preset"),
        ("incremental data/new --from model -o model", "would replace model"),
        ("incremental data/new --from model --names GYM", "already a task"),
        ("incremental data/new --from model --compare", "leave out --from"),
        ("incremental data/new --from data/gym", "this command needs model"),
        ("incremental data/new --names a,b", "2 names for 1"),
        ("incremental data/new --method lwf", "--method"),
        ("incremental data/new --preset best", "no preset 'best'"),
        ("incremental data/new --memory 5", "only to --method replay"),
        ("incremental data/new --beta 2", "with --grid"),
        ("incremental data/new --epochs 0", "--epochs"),
        ("incremental data/new --preset paper --widths 4,4", "paper's encoder"),
        ("incremental data/gym data/new --grid 30 --tasks 1", "--tasks 2"),
        ("incremental data/gym data/flat", "flat: The training windows hold fewer than two classes"),
        ("quantize model --task run", "Choose from: gym, walk, $home^"),
        ("quantize model --prune 0.5", "Leave them out"),
        ("quantize model --data data/new", "none of the windows"),
        ("quantize model --input-scale mag=1", "no task has a channel 'mag'"),
        ("train data/gym --model ikan", "comes from `har incremental"),
    ],
)
def test_bad_input_is_refused_before_any_training(har, data, arguments, message):
    write_task("new")
    write_task("flat", classes="a")
    ran = har(*arguments.split())
    assert (ran.status, "Learning" in ran.err) == (2, False)
    assert message in ran.err


def test_an_ordinary_model_has_no_tasks_and_cannot_be_added_to(data):
    alone = train(Path("data/gym"), options=QUICK).artifact.path
    with pytest.raises(HarError, match="Leave --task out"):
        quantize(alone, tasks=["gym"])
    with pytest.raises(HarError, match="is a kan model"):
        incremental([Path("data/walk")], start_from=alone)
