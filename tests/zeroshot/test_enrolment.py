"""`har enroll`, and the answer `unknown`."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from har_cli import artifacts, models
from har_cli.models.base import only
from har_cli.stages.enroll import enroll
from har_cli.stages.incremental import incremental
from har_cli.stages.quantize import quantize
from har_cli.stages.train import train
from tests.described import (
    CLASSES,
    FLAGS,
    HIDDEN,
    QUICK,
    make_windows,
    write_descriptions,
    write_recording,
    write_text_model,
)
from tests.synthetic import write_windows

NEW, OTHER = HIDDEN


def said(model, names):
    """What the model calls these classes' windows."""
    x = only(make_windows(), names).x
    return np.array(model.label_names)[model.answers(x).labels]


def test_a_few_seconds_add_a_class_that_the_board_recognises(kit, har):
    take = write_recording(Path("take.csv"), [(NEW, 3)])
    label = 'tremor "*/'
    result = har("enroll", kit.plain, take, "--label", label, "--unknown", 0.05, "--json").json
    assert result["labels"][-2:] == [label, "unknown"] and label not in result["taken_for"]
    assert har("quantize").status == 0
    assert har("export", "--kernels", "fused", "--json").status == 0
    stream = write_recording(Path("later.csv"), [("still", 10), (NEW, 10), (OTHER, 10)])
    assert har("bench", "--stream", stream, "--json").json["mismatches"] == 0
    predictions = har("predict", stream, "--json").json["predictions"]
    commonest = [
        Counter(p["label"] for p in predictions if p["start_s"] // 10 == part).most_common(1)[0][0]
        for part in range(3)
    ]
    assert commonest == ["still", label, "unknown"]


def test_enrolling_leaves_the_network_and_its_choice_among_old_classes_alone(kit):
    result = enroll(kit.plain, [write_recording(Path("take.csv"), [(NEW, 3)])], label="new")
    plain = artifacts.read(kit.plain)
    assert (
        result.artifact.manifest.files["weights.safetensors"] == plain.manifest.files["weights.safetensors"]
    )
    x, old = make_windows().x, models.load(plain)
    assert np.array_equal(result.model.scores(x)[:, :-1].argmax(axis=1), old.scores(x).argmax(axis=1))
    assert np.mean(said(result.model, [NEW]) == "new") > 0.9
    assert result.test["accuracy"] >= result.before["test"]["accuracy"] - 0.02


def test_classes_pile_up_and_a_label_given_again_gains_examples(kit, har):
    first, second = (write_recording(Path(f"{i}.csv"), [(name, 3)]) for i, name in enumerate(HIDDEN))
    assert har("enroll", kit.plain, first, "--label", "one").status == 0
    assert har("enroll", second, "--label", "two").status == 0
    ran = har("enroll", first, "--label", "ONE")
    model = models.load(artifacts.find(None, "model"))
    assert {name: len(x) for name, x in model.head.fitter.examples.items()} == {"one": 16, "two": 8}
    assert "16 windows" in ran.out and np.mean(said(model, [OTHER]) == "two") > 0.9


def test_an_enrolled_class_and_unknown_survive_pruning(kit):
    result = enroll(kit.plain, [write_recording(Path("take.csv"), [(NEW, 3)])], label="new", unknown=0.01)
    program = quantize(result.artifact.path, prune=0.25, qat=True, epochs=1).program.tasks[0]
    for name, wanted in ((NEW, "new"), (OTHER, "unknown")):
        labels = program.answers(program.counts(only(make_windows(), [name]).x)).labels
        assert np.mean(labels == program.label_names.index(wanted)) > 0.8


def test_only_the_labelled_or_the_chosen_part_of_a_recording_is_enrolled(kit):
    parts = [("still", 4), (NEW, 3.2), ("tilted", 4)]
    by_label = enroll(kit.plain, [write_recording(Path("a.csv"), parts, labelled=True)], label=NEW.upper())
    by_time = enroll(kit.plain, [write_recording(Path("b.csv"), parts)], label=NEW.upper(), start=4, end=7.2)
    assert np.array_equal(*(each.model.head.fitter.examples[NEW.upper()] for each in (by_label, by_time)))
    assert "still" not in by_label.taken_for


def test_stillness_before_and_after_a_take_does_not_join_the_new_class(kit):
    take = write_recording(Path("take.csv"), [("still", 2), (NEW, 6), ("still", 2)])
    model = enroll(kit.plain, [take], label="new").model
    assert np.mean(said(model, ["still"]) == "still") > 0.95 and np.mean(said(model, [NEW]) == "new") > 0.9


def test_strictness_trades_the_new_class_against_the_old(kit):
    take = write_recording(Path("take.csv"), [("swaying", 3)])
    taken = [
        np.mean(said(enroll(kit.plain, [take], label="new", strictness=each).model, ["swaying"]) == "new")
        for each in (0.5, 3)
    ]
    assert taken[0] > taken[1] + 0.2


def test_a_take_of_little_more_than_a_window_still_gives_five(kit):
    result = enroll(kit.plain, [write_recording(Path("take.csv"), [(NEW, 1)])], label="new")
    assert len(result.model.head.fitter.examples["new"]) == 5


def test_a_described_class_is_what_it_would_have_been_as_an_unseen_one(kit):
    windows = make_windows()
    source = write_windows(only(windows, [name for name in CLASSES if name != NEW]))
    model = train(source.path, options=QUICK, head=kit.head | {"unseen": [OTHER]}).artifact
    later = enroll(model.path, label=NEW, **kit.head).model
    order = [later.classes.index(name) for name in CLASSES]
    np.testing.assert_allclose(
        later.scores(windows.x)[:, order], kit.trained.model.scores(windows.x), atol=1e-9
    )


def test_a_sentence_adds_a_class(kit, har):
    write_windows(only(make_windows(), [name for name in CLASSES if name != NEW]))
    assert har("train", *FLAGS, "--semantics", "text", "--gamma", 0.03, "--text-model", kit.text).status == 0
    words = ("--label", "new", "--describe", "Shaking, swaying")
    ran = har("enroll", *words, "--text-model", write_text_model(Path("another"), seed=1))
    assert ran.status == 2 and "not the text model" in ran.err
    assert "a description" in har("enroll", *words, "--text-model", kit.text).out
    assert np.mean(said(models.load(artifacts.find(None, "model")), [NEW]) == "new") > 0.5


def test_recordings_take_the_place_of_a_description(kit, har):
    assert (
        har("enroll", kit.hiding, write_recording(Path("take.csv"), [(NEW, 3)]), "--label", NEW).status == 0
    )
    assert har("zsl-eval", "--json").json["unseen"] == [OTHER]


@pytest.mark.parametrize("rate", [0.02, 0.2])
def test_unknown_rejects_the_asked_share_of_the_validation_people(kit, rate):
    result = enroll(kit.plain, unknown=rate)
    assert result.val["unknown_share"] == pytest.approx(rate, abs=0.005)
    assert np.mean(said(result.model, HIDDEN) == "unknown") > 0.75


def test_unknown_at_training_is_unknown_added_afterwards(kit):
    at_once = train(kit.fewer, options=QUICK, head={"unknown": 0.05}).artifact
    assert at_once.manifest.files == enroll(kit.plain, unknown=0.05).artifact.manifest.files


def test_a_copy_of_an_old_class_is_pointed_out(kit, har):
    ran = har("enroll", kit.plain, write_recording(Path("take.csv"), [("swaying", 20)]), "--label", "again")
    assert ran.status == 0 and "again is much like swaying" in ran.err


def test_enrolment_refuses_what_it_cannot_do(kit, har):
    take = write_recording(Path("take.csv"), [(NEW, 3)])
    mixed = write_recording(Path("mixed.csv"), [("still", 2), (NEW, 2)], labelled=True)
    for arguments, message in (
        ((), "nothing to add"),
        ((take,), "--label"),
        (("--label", "new"), "Give a recording of new"),
        ((take, "--label", " "), "--label is empty"),
        (("--label", "Still", "--describe", "x"), "was trained on still"),
        ((take, "--label", "new", "--describe", "x"), "not both"),
        (("--label", "new", "--describe", "x"), "trained without semantics"),
        ((take, "--label", "new", "--start", 2.9), "no whole window"),
        ((take, "--label", "new", "--strictness", 9), "--strictness 9"),
        ((mixed, "--label", "new"), "none of those is new"),
        ((take, "--label", "Unknown", "--unknown", 0.05), "already called Unknown"),
        ((write_recording(Path("short.csv"), [(NEW, 0.3)]), "--label", "new"), "Record for longer"),
    ):
        ran = har("enroll", kit.plain, *arguments)
        assert ran.status == 2 and message in ran.err, ran.err
    assert not Path("artifacts/model").exists()


def test_a_take_is_read_with_the_options_of_predict(kit, har):
    take = write_recording(Path("take.csv"), [(NEW, 3)])
    Path("other.csv").write_text(take.read_text().replace("gyro", "spin"), encoding="utf-16")
    how = ("--encoding", "utf-16", "--map", "gyro=spin")
    plain = har("enroll", kit.plain, take, "--label", "new", "--json").json
    other = har("enroll", kit.plain, "other.csv", "--label", "new", *how, "--json").json
    assert len({artifacts.read(Path(each["artifact"])).hash for each in (plain, other)}) == 1


def test_compare_groups_enrolled_models_by_how_they_were_trained_and_names_their_heads(kit, har):
    take, other = (write_recording(Path(f"{i}.csv"), [(name, 3)]) for i, name in enumerate(HIDDEN))
    train(kit.fewer, options=QUICK, seed=1, out=Path("second"))
    for name, model, recording in (("a", kit.plain, take), ("b", "second", take), ("c", kit.plain, other)):
        enroll(Path(model), [recording], label="new", start=0, out=Path(name))  # so that none is trimmed
    enroll(Path("a"), unknown=0.05, out=Path("d"))
    ran = har("compare", kit.plain, "a", "b", "c", "d", "--json")
    assert [(row["label"], row["seeds"]) for row in ran.json["rows"]] == [
        ("kan", [0]),
        ("kan enrolled=new", [0, 1]),
        (f"kan enrolled=new hash={artifacts.read(Path('c')).hash[:8]}", [0]),
        ("kan enrolled=new unknown=0.05", [0]),
    ]
    assert "left out" not in ran.err
    scores = artifacts.read(Path("d")).manifest.metrics
    assert ran.json["rows"][-1]["val"]["accuracy"] == scores["val"]["accuracy"]


def test_compare_keeps_models_with_other_descriptions_apart(kit, har):
    Path("other.toml").write_text(kit.head["descriptions"].read_text().replace("tilted = 1", "tilted = 0.5"))
    head = kit.head | {"unseen": HIDDEN, "descriptions": Path("other.toml")}
    train(kit.windows, options=QUICK, head=head, seed=1, out=Path("other"))
    first, second = (row["label"] for row in har("compare", kit.hiding, "other", "--json").json["rows"])
    assert first != second and f"unseen={OTHER},{NEW} semantics=hybrid descriptions=" in first


def test_not_even_force_replaces_the_recordings_or_descriptions_that_are_read(kit, har):
    Path("mine").mkdir()
    take = write_recording(Path("mine/take.csv"), [(NEW, 3)])
    described = ("--descriptions", write_descriptions(Path("mine/classes.toml")), "--semantics", "attributes")
    for command in (
        ("enroll", kit.plain, take, "--label", "new"),
        ("train", kit.windows, *FLAGS, *described),
        ("zsl-eval", kit.windows, "--folds", 4, "--epochs", 1, *described),
    ):
        ran = har(*command, "-o", "mine", "--force")
        assert ran.status == 2 and "would replace" in ran.err
    assert sorted(path.name for path in Path("mine").iterdir()) == ["classes.toml", "take.csv"]


def test_a_task_of_an_incremental_model_is_enrolled_as_a_model_alone(kit, har):
    incremental([kit.fewer, kit.windows], options=QUICK, out="both")
    take = write_recording(Path("take.csv"), [(NEW, 3)])
    assert "Choose it with --task" in har("enroll", "both", take, "--label", "new").err
    model = enroll("both", [take], label="new", task="fewer").model
    assert np.mean(said(model, [NEW]) == "new") > 0.9 and np.mean(said(model, ["still"]) == "still") > 0.9
    assert har("quantize").status == 0


def test_a_model_trained_on_everyone_keeps_its_folds_scores_when_enrolled(kit, har):
    folded = train(kit.fewer, options=QUICK, head={"unknown": 0.05}, folds=2, threads=1)
    ran = har("enroll", write_recording(Path("take.csv"), [(NEW, 3)]), "--label", "new")
    enrolled = artifacts.find(None, "model")
    (task,) = enrolled.info.tasks
    assert "only the folds' scores" in " ".join(ran.out.split())
    assert task.fold_accuracy == enrolled.metrics["test"]["accuracy"] <= folded.test["accuracy"]
    assert task.decision.threshold == folded.model.decision.threshold
    assert har("quantize", "--json").json["test"]["accuracy"] <= task.fold_accuracy
    assert har("report", "--no-explain").status == 0
    assert "trained on everyone" in har("enroll", enrolled.path, "--unknown", 0.3).err
    assert artifacts.find(None, "model").metrics["test"]["unknown_share"] > 0.2 > folded.test["unknown_share"]
