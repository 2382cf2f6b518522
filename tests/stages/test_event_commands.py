"""An event model in the commands after `train`."""

import csv
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from har_cli import artifacts, models
from har_cli.data.conform import stream_for
from har_cli.data.windows import Windows
from har_cli.events.scoring import score
from har_cli.report import mistakes
from har_cli.stages.compare import compare
from har_cli.stages.export import export
from har_cli.stages.predict import predict
from har_cli.stages.preprocess import preprocess
from har_cli.stages.quantize import quantize
from har_cli.stages.report import report
from har_cli.stages.sweep import sweep
from har_cli.stages.train import train

RATE = 25
AXES = {"tap": 0, "=lift": 1}  # each event is a swing along its own axis
EVENTS = [(8, "tap"), (20, "=lift"), (31, "tap")]


def write(path, seconds, events=(), seed=0, labels=None, subject=None, sway=0.0):
    """`events` are (middle in seconds, name). `labels` is one for every row, or the events to label."""
    rng, t = np.random.default_rng(seed), np.arange(round(seconds * RATE)) / RATE
    values = [0, 0, 1] + rng.normal(0, 0.02, (len(t), 3)) + sway * np.sin(t[:, None] * rng.uniform(1, 4, 3))
    for middle, name in events:
        swing = np.sin(8 * (t - middle)) * np.exp(-np.square(3 * (t - middle)))
        values[:, AXES[name]] += rng.uniform(1.2, 1.6) * swing
    columns = {
        "time (s)": t,
        **{f"acc_{axis} (g)": v.round(4) for axis, v in zip("xyz", values.T, strict=True)},
    }
    if isinstance(labels, str):
        columns["label"] = [labels] * len(t)
    elif labels:
        columns["label"] = [next((name for at, name in labels if abs(now - at) < 0.5), "none") for now in t]
    if subject:
        columns["subject"] = [subject] * len(t)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with Path(path).open("w", newline="") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
    return path


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("events")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for seed in range(60):
            name, person = list(AXES)[seed % 2], f"p{seed % 5}"
            write(f"takes/{seed}.csv", 3, [(1.2 + seed % 7 / 10, name)], seed, name, person)
        for seed in range(5):
            write(f"days/{seed}.csv", 120, seed=100 + seed, subject=f"b{seed}", sway=0.2)
        preprocess("takes", events=["all"], background="days", out="windows")
        train("windows", options={"epochs": 8}, threads=1, out="model")
        quantize("model", out="program")
    return folder


@pytest.mark.parametrize("kind", ["model", "program"])
def test_predict_gives_each_event_once_whole_or_in_pieces(made, kind, har, monkeypatch):
    events = [(5 + 9.3 * n, list(AXES)[n % 2]) for n in range(40)]
    found = har("predict", made / kind, write("long.csv", 400, events), "--json").json
    assert [event["label"] for event in found["events"]] == [name for _, name in events]
    assert [event["time_s"] for event in found["events"]] == pytest.approx([t for t, _ in events], abs=0.4)
    assert set(found["events"][0]) == {"time_s", "label", "confidence"} and found["event_scores"] is None
    monkeypatch.setattr("har_cli.data.formats.decoding._BLOCK", 30_000)
    monkeypatch.setattr("har_cli.events.recordings.stream_for", partial(stream_for, most_rows=1000))
    assert har("predict", made / kind, "long.csv", "--json").json == found


def test_a_take_with_no_room_around_its_event_still_fires(made, har):
    for number, name in enumerate(AXES):
        write(f"new/{number}.csv", 1, [(0.5, name)], 200, name)
    found = har("predict", made / "program", "new", "--json").json
    assert [(e["recording"], e["label"]) for e in found["events"]] == [
        ("new/0.csv", "tap"),
        ("new/1.csv", "=lift"),
    ]
    assert [event["time_s"] for event in found["events"]] == pytest.approx([0.5, 0.5], abs=0.4)
    assert (found["event_scores"]["recall"], found["event_scores"]["false_per_hour"]) == (1, None)


def test_events_are_scored_against_labels_and_shown_in_every_output(made, har):
    write("day.csv", 60, EVENTS, labels=[*EVENTS[:2], (45, "tap")])
    done = har("predict", made / "program", "day.csv", "--csv", "out.csv", "--plot", "out.svg")
    assert "66.67%" in done.out and done.out.count("day.csv") == 1
    with Path("out.csv").open() as file:
        assert [row["event"] for row in csv.DictReader(file) if row["event"]] == ["tap", "'=lift", "tap"]
    assert "=lift" in Path("out.svg").read_text(encoding="utf-8")
    scores = predict(made / "program", "day.csv").event_scores
    assert [(case["kind"], round(case["time_s"])) for case in scores["mistakes"]] == [
        ("false", 31),
        ("missed", 45),
    ]
    assert scores["false_per_hour"] == pytest.approx(3600 / 57, rel=0.01)


def test_sweep_and_compare_judge_an_event_model_by_its_events(made, har):
    swept = sweep(made / "windows", grid={"epochs": [8]}, threads=1)
    compared = compare([made / "model", made / "program"], split="val")
    assert swept.artifact.manifest.options["metric"] == compared.metric == "event_f1"
    assert swept.rows[0].val["event_recall"] == compared.rows[0].val["event_recall"] > 0.9
    assert swept.rows[0].val["false_per_hour"] == compared.rows[0].val["false_per_hour"]
    assert "False per hour" in har("compare", made / "model").out


def test_the_report_has_the_trade_off_and_leads_with_the_events(made):
    reported = report(made / "program", explain=False)
    page = reported.page.read_text(encoding="utf-8")
    assert reported.sections[0] == "Events" and "Recall against false triggers" in page
    assert "Event recall" in page and "Test accuracy" not in page
    test = reported.subject.metrics["test"]["events"]
    assert f"finds {test['recall']:.1%} of the {test['count']} events" in reported.summary[0]


def test_the_report_lists_and_draws_misses_and_false_triggers_where_they_happened(made):
    model = models.load(artifacts.one_task(artifacts.read(made / "model")))
    test = Windows.load(artifacts.read(made / "windows")).part("test")
    first, _, person, _ = test.background.spans[-1]
    tap = np.flatnonzero(test.y == test.classes.index("tap"))[0]
    test.background.samples[first + 40 * RATE :][: test.recipe.window] = test.x[tap]
    begin, end = test.continuous.edges[test.recording[tap] :][:2]
    test.continuous.samples[begin:end, :2] = 0
    test.continuous.samples[begin:end, 2] = 1
    [middle] = [middle for middle in test.continuous.events[:, 1] if begin <= middle < end]
    test.continuous.samples[middle, 2] = 1.1  # all that is left of the tap

    scores = score(model, test)
    (missed, false), (around_miss, around_false) = mistakes.lists(scores), mistakes.pictures(scores, test)
    who = test.subjects[test.subject[tap]]
    assert (test.origin(tap)[0], who, "tap", "no trigger") in [(*r[:2], *r[3:5]) for r in missed.rows]
    [(_, subject, time, said, _)] = false.rows
    assert (subject, said) == (test.background.info.subjects[person], "tap") and "0:40" < time < "0:43"
    [bump] = [x for caption, x in around_miss.panels.items() if f"{test.origin(tap)[0]} at" in caption]
    assert bump[:, 2].argmax() == len(bump) // 2
    [swing] = around_false.panels.values()
    assert abs(np.abs(swing[:, 0]).argmax() - len(swing) // 2) < RATE / 2


def test_the_firmware_fires_the_hosts_events_and_false_ones_fail_a_gate(made, har):
    export(made / "program", kernels="fused", live=True)
    write("day.csv", 60, EVENTS, labels=EVENTS[:2])
    result = har("bench", "--stream", "day.csv", "--json", "--max-false-per-hour", 70).json
    assert (result["mismatches"], result["events"]["triggers"], result["events"]["recall"]) == (0, 3, 1)
    low, high = result["events"]["false_per_hour_interval"]
    assert low < result["false_per_hour"] == pytest.approx(3600 / 58, rel=0.01) and high > 70
    gated = har("bench", "--stream", "day.csv", "--max-false-per-hour", 0.5)
    page = report(explain=False).page.read_text(encoding="utf-8")
    assert "False triggers in day.csv (1)" in page and "Cycles per second" in page
    assert gated.status == 1 and "over the limit of 0.5" in gated.err and "95% interval" in gated.out
    quiet = har("bench", "--stream", write("rest.csv", 20), "--max-false-per-hour", 0.5)
    assert quiet.status == 0 and "only shows a rate under" in quiet.err
    assert har("bench", "--max-false-per-hour", 1).status == 2

    live = har("monitor", "--port", "sim", "--play", "day.csv", "--json").json["events"]
    assert [event["label"] for event in live] == [name for _, name in EVENTS]
    assert [event["time_s"] for event in live] == pytest.approx([t for t, _ in EVENTS], abs=0.4)
    _, *lines = har("monitor", "--port", "sim", "--play", "day.csv").out.splitlines()
    assert [line.split()[-1] for line in lines] == [name for _, name in EVENTS]
    take = har("monitor", "--port", "sim", "--play", write("take.csv", 1.2, [(0.6, "tap")]), "--json").json
    assert [event["label"] for event in take["events"]] == ["tap"]


def test_a_search_ranks_programs_by_their_events(made, har):
    options = ["--max-flash", "32kB", "--trials", 1, "-g", "epochs=8", "--threads", 1]
    done = har("sweep", made / "windows", *options, "--winner", "won")
    assert done.status == 0 and "trade-offs of event F1" in done.out and "False per hour" in done.out
    searched, program = (
        har("show", path, "--json").json["metrics"] for path in ("artifacts/sweep/v1", "won/program")
    )
    for split in ("val", "test"):
        assert searched[split]["event_f1"] == pytest.approx(program[split]["events"]["f1"])


def test_what_quantizing_loses_is_taken_off_the_folds_event_scores(made):
    folded = train(made / "windows", options={"epochs": 8}, folds=2, threads=1)
    scores = [
        quantize(folded.artifact.path, input_scale=scale).artifact.metrics["test"]["events"]["recall"]
        for scale in ({"acc": "0.244mg"}, {"acc": "0.01mg"})
    ]
    assert scores[0] == pytest.approx(folded.test["events"]["recall"], abs=0.1) and scores[0] > 0.8
    assert scores[1] < 0.6


def test_incremental_learning_does_not_drop_events_in_silence(made, har):
    assert "has no trigger" in har("incremental", made / "windows").err


def test_an_image_that_turns_its_axes_asks_whose_a_recording_has(made, har):
    export(made / "program", live=True, axes="y,-x,z", out="image")
    write("day.csv", 40, EVENTS)
    for command in (["predict", "image"], ["bench", "--stream"]):
        assert "give --axes=y,-x,z" in " ".join(har(*command, "day.csv").err.split())
    assert [event.label for event in predict("image", "day.csv", axes="x,y,z").events] == [
        "tap",
        "=lift",
        "tap",
    ]
