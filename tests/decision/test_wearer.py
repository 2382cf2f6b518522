"""Learning on the chip, and `har enroll` doing the same."""

from pathlib import Path

import numpy as np
import pytest

from har_cli import artifacts, models
from har_cli.data.conform import read_for
from har_cli.models.lowering import lower
from har_cli.operators.adapt import Lesson
from har_cli.program import TaskProgram
from har_cli.stages.quantize import quantize
from har_cli.stages.train import train
from tests.decision.device import FORGET, NO_LESSON, build, in_c, in_python
from tests.described import HIDDEN, QUICK, motion, write_recording
from tests.synthetic import write_windows

NEW, OTHER = HIDDEN


def take(program, name, seed=0, seconds=4):
    return program.units.counts(motion(name, 50 * seconds, np.random.default_rng(seed)))


def teach(program, wearer, counts, label):
    stream, stride = program.start(wearer), program.recipe.stride
    blocks = np.split(counts, range(stride, len(counts), stride))
    return [stream.teach(label) for block in blocks if len(stream.answers(block).labels)]


def said(program, wearer, counts):
    return np.array(program.label_names)[program.start(wearer).answers(counts).labels]


@pytest.mark.parametrize("kind", ["kan", "off", "tsetlin", "smooth"])
def test_the_c_answers_and_learns_as_the_desktop_does(kan, tmp_path, kind):
    fits = {"off": ("kan", QUICK, {"unknown": 0}), "tsetlin": ("tsetlin", {"epochs": 3, "clauses": 20})}
    model = models.Trainer.of(*fits[kind]).fit(kan.job).model if kind in fits else kan.model
    program, rng = (
        lower(model, kan.job.train, smooth=3 if kind == "smooth" else None),
        np.random.default_rng(0),
    )
    classes, counts, lessons = len(program.classes), [], []
    script = [(name, label) for label, name in enumerate(program.classes)]
    script = [(NEW, classes + 1), *script, (OTHER, classes + 2), ("still", 1), ("still", classes + 1)]
    script += [
        (NEW, NO_LESSON),
        (NEW, FORGET + classes + 1),
        ("still", classes),
        ("still", -1),
        ("still", 99),
    ]
    for seed, (name, label) in enumerate(script):
        counts.append(take(program, name, seed, seconds=8))
        lessons += [label] * len(counts[-1])
    counts.append(rng.integers(-32768, 32768, (400, 6), np.int16))
    lessons += [*rng.integers(program.learner.labels, size=400)]
    counts, new = np.concatenate(counts), program.new_wearer()
    wanted, taught = in_python(program, counts, lessons)
    found, in_memory = in_c(build(program, tmp_path), counts, lessons, bytes(new.nbytes))
    assert np.array_equal(found, wanted) and in_memory == taught
    assert {*wanted[:, 4]} == {-1, *Lesson} and classes + 1 in wanted[:, 2]


def test_a_stored_wearer_is_restored_unless_it_is_damaged_or_another_models(kan, tmp_path):
    program, executable = kan.program, build(kan.program, tmp_path)
    spare, wearer, counts = len(program.classes) + 1, program.new_wearer(), take(program, NEW, 1)
    teach(program, wearer, take(program, NEW), spare)
    stored, quiet = wearer.tobytes(), [NO_LESSON] * len(counts)
    rows, after = in_c(executable, counts, quiet, stored)
    assert after == stored and np.mean(rows[:, 2] == spare) > 0.9 and spare not in rows[:, 0]
    foreign = lower(kan.model, kan.job.train, spares=3).new_wearer().tobytes()[: len(stored)]
    for bad in (stored[:-1] + b"\x01", foreign, b"\xff" * len(stored)):
        assert in_c(executable, counts, quiet, bad)[1] == program.new_wearer().tobytes()


def test_lessons_fit_a_known_class_to_a_wearer_who_does_it_gently(kan):
    program, wearer = kan.program, kan.program.new_wearer()

    def gently(seed):
        x = motion("swaying", 400, np.random.default_rng(seed))
        return program.units.counts(x.mean(axis=0) + 0.25 * (x - x.mean(axis=0)) + [0, 0.3, 0, 0, 0, 0])

    before = np.mean(said(program, wearer, gently(1)) == "swaying")
    teach(program, wearer, gently(0), program.classes.index("swaying"))
    assert before < 0.5 and np.mean(said(program, wearer, gently(1)) == "swaying") > 0.9


def test_a_bad_lesson_leaves_the_other_classes_alone(kan):
    program, wearer = kan.program, kan.program.new_wearer()
    wrong = program.classes.index("swaying")
    assert {*teach(program, wearer, take(program, "still"), wrong)} == {Lesson.CONFLICTS}
    nonsense = np.random.default_rng(0).integers(-9000, 9000, (2000, 6), np.int16)
    for label in (0, len(program.classes) + 1):
        assert Lesson.TAUGHT in teach(program, wearer, nonsense, label)
    for name in program.classes[1:]:
        assert np.mean(said(program, wearer, take(program, name, 1)) == name) > 0.9
    for label in (0, len(program.classes) + 1):
        program.learner.forget(wearer, label)
    assert wearer.tobytes() == program.new_wearer().tobytes()


def test_enroll_gives_a_program_the_bytes_that_the_chip_would_learn(kan, har, tmp_path):
    write_windows(kan.windows)
    train(options=QUICK)
    program = quantize(out=Path("plain")).program.tasks[0]
    recording, label = write_recording(Path("take.csv"), [(NEW, 4)]), 'tremor "*/'
    result = har("enroll", "plain", recording, "--label", label, "-o", "taught", "--json").json
    taught, spare = TaskProgram.load(artifacts.read(Path("taught"))), len(program.classes) + 1
    assert (
        result["labels"][spare] == label and result["classes"] == [*program.classes] and not result["refused"]
    )

    counts = program.units.counts(read_for(recording, program.recipe)[0].samples)
    blank = bytes(program.new_wearer().nbytes)
    learned = in_c(build(program, tmp_path / "a"), counts, [spare] * len(counts), blank)[1]
    later = take(program, NEW, 3)
    rows, born_with = in_c(build(taught, tmp_path / "b"), later, [NO_LESSON] * len(later), blank)
    assert learned == born_with == taught.new_wearer().tobytes()
    assert (
        np.array_equal(rows[:, 0], taught.stream_counts(later).labels) and np.mean(rows[:, 0] == spare) > 0.8
    )

    assert (
        "Learned" in har("enroll", "taught", write_recording(Path("b.csv"), [(OTHER, 4)]), "--label", "b").out
    )
    for arguments, message in (
        ((artifacts.find(None, "program").path, recording, "--label", "c"), "more --spares"),
        (("plain", recording), "Name its class with --label"),
        (("plain", recording, "--label", "unknown"), "cannot be taught"),
        (("plain", "--unknown", 0.1), "recordings alone"),
        (("plain", write_recording(Path("c.csv"), [("still", 4)]), "--label", "swaying"), "plainly still"),
    ):
        ran = har("enroll", *arguments)
        assert ran.status == 2 and message in ran.err, ran.err


def test_labelled_recordings_fit_a_model_and_its_program_keeps_the_lessons(kan, har):
    write_windows(kan.windows)
    plain = train(options=QUICK)
    recording = write_recording(Path("me.csv"), [("still", 4), ("swaying", 4), (NEW, 4)], labelled=True)
    ran = har("enroll", recording, "--json")
    assert [*ran.json["taught"]] == ["still", "swaying"] and f"no class {NEW}" in ran.err
    assert ran.json["test"]["accuracy"] == plain.test["accuracy"]
    assert quantize().program.tasks[0].learner.counts.sum() == sum(ran.json["taught"].values())
    assert "would lose what the model has learned" in har("quantize", "--prune", 0.2).err


def test_a_taught_program_goes_on_to_a_board_that_agrees_with_it(kan, har):
    write_windows(kan.windows)
    train(options=QUICK)
    recording = write_recording(Path("take.csv"), [(NEW, 4)])
    assert har("enroll", quantize().artifact.path, recording, "--label", "new").status == 0
    assert har("export", "--kernels", "fused").status == 0
    assert har("bench", "--json").json["mismatches"] == 0
    assert har("bench", "--stream", recording, "--json").json["mismatches"] == 0
    assert {each["label"] for each in har("predict", recording, "--json").json["predictions"]} == {"new"}
    assert har("report", "--no-explain").status == 0
