"""Confidence, `unknown` and lessons on a live image."""

from pathlib import Path

import numpy as np
import pytest

from har_cli import artifacts
from har_cli.device import live
from har_cli.device.teaching import Learner
from har_cli.export.firmware import Firmware
from har_cli.export.sensor import plan_live
from har_cli.program import TaskProgram
from har_cli.stages.bench import bench
from har_cli.stages.enroll import enroll
from har_cli.stages.export import export
from har_cli.stages.quantize import quantize
from har_cli.stages.train import train
from tests import rig
from tests.device.test_live import COUNT, until_the_end
from tests.synthetic import QUICK, write_windows


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("teaching"))
        write_windows()
        train(options=QUICK | {"epochs": 10}, threads=1)
        quantize()
        return artifacts.read(export(kernels="fused", live=True).artifact.path.absolute())


def rowing(seconds=12):
    """Unlike every class, in degrees a second and g, at the sensor's 52 Hz."""
    rng, t = np.random.default_rng(0), np.arange(52 * seconds)[:, None] / 52
    return (
        np.sin(9 * t + np.arange(6)) * [90, 0, 60, 0, 0.8, 0.8]
        + [0, 0, 0, 1, 0, 0]
        + rng.normal(0, 0.02, (len(t), 6))
    )


def write_rowing():
    header = ",".join([*(f"gyro_{a} (deg/s)" for a in "xyz"), *(f"acc_{a} (g)" for a in "xyz")])
    np.savetxt("row.csv", rowing(), "%.4f", ",", header=header, comments="")
    return ["--play", "row.csv", "--source-rate", 52]


def test_a_lesson_on_the_board_is_the_hosts_bit_for_bit(image):
    firmware, program, counts = Firmware.load(image), TaskProgram.load(image), np.rint(rowing() / COUNT)
    link = rig.linked(firmware, motion=lambda rate: counts * COUNT)
    learner = Learner(link, hello := link.hello())
    lesson = learner.lesson("rowing", 4, None)
    seen = until_the_end(live.predictions(link, hello, lesson))
    assert [each.learned for each in seen] == [True] * 12 + [None] * (len(seen) - 12)
    assert (seen[0].label, seen[-1].label) == ("unknown", "rowing")

    samples, _ = rig.converted(plan_live(program, firmware.board, "x,y,z")[1], counts)
    stream, expected = program.start(wearer := program.new_wearer()), []
    for block in np.split(samples, range(32, len(samples), 16)):
        answers = stream.answers(block)
        expected += zip(answers.labels == lesson.label, answers.confidence, strict=True)
        if len(expected) <= lesson.windows:
            stream.teach(lesson.label)
    assert [(each.label == "rowing", each.confidence) for each in seen] == expected
    assert learner.learned().startswith(wearer.tobytes())


def test_what_was_learned_outlasts_a_command_and_can_be_stored_forgotten_and_restored(image, har):
    write_rowing()
    with rig.emulating(image.path, play=Path("row.csv"), source_rate=52) as port:

        def last_label(*options):
            return har("monitor", "--port", port, "--count", 6, "--json", *options).json["predictions"][-1][
                "label"
            ]

        taught = har("monitor", "--port", port, "--teach", "rów", "--seconds", 3, "--store", "me.wearer")
        assert taught.status == 0 and "learned 9 of 9 windows" in taught.err
        assert last_label() == "rów"
        assert bench(image.path, port=port, limit=6).figures.mismatches == 0
        assert last_label("--forget") == "unknown"
        assert last_label("--restore", "me.wearer") == "rów"

        stored = Path("me.wearer").read_bytes()
        for damaged in (stored[:20] + b"x" + stored[21:], stored[:-1]):
            Path("bad.wearer").write_bytes(damaged)
            refused = har("monitor", "--port", port, "--restore", "bad.wearer", "--count", 1)
            assert refused.status == 2 and "bad.wearer is damaged" in refused.err
        assert last_label() == "rów"


def test_stored_lessons_keep_the_name_of_an_enrolled_class_on_another_image(image, har):
    play = ["--port", "sim", *write_rowing(), "--count", 6]
    enroll(image.parent("program").path, ["row.csv"], label="rowing", source_rate=52, check_units=False)
    export(live=True)
    assert har("monitor", *play, "--store", "me.wearer").status == 0
    answers = har("monitor", image.path, *play, "--restore", "me.wearer", "--json").json["predictions"]
    assert answers[-1]["label"] == "rowing"


def test_what_cannot_be_taught_or_stored_is_refused(image, har):
    command = ["monitor", image.path, "--port", "sim", *write_rowing()]
    for options, message in (
        (["--teach", "unknown"], "cannot be taught"),
        (["--teach", "x" * 40], "longer than"),
        (["--store", "row.csv"], "was not written by har"),
        (["--restore", "missing"], "no file missing"),
    ):
        refused = har(*command, *options)
        assert refused.status == 2 and message in refused.err
    rig.write_program()
    export(kernels="fused", live=True)
    assert "cannot learn" in har("monitor", "--port", "sim", *write_rowing(), "--teach", "walk").err


def test_bench_compares_labels_and_confidences_and_scores_the_choice_among_classes(image, monkeypatch):
    write_rowing()
    streamed = bench(image.path, stream="row.csv", source_rate=52, check_units=False).figures
    assert (streamed.mismatches, streamed.unknown_share) == (0, 1)
    assert bench(image.path).figures.accuracy == image.parent("program").metrics["test"]["accuracy"]

    def less_sure(self, counts, answers=TaskProgram.answers):
        found = answers(self, counts)
        return found._replace(confidence=found.confidence - 0.01)

    monkeypatch.setattr(TaskProgram, "answers", less_sure)
    assert bench(image.path, limit=6).figures.mismatches == 6
