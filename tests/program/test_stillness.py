"""Skipping the network while the wearer is still."""

from dataclasses import replace

import numpy as np
import pytest

from har_cli.device.bench import Workload, measure
from har_cli.events.detect import stream_scores
from har_cli.program.stillness import skipping_still
from har_cli.stages.predict import predict
from har_cli.stages.preprocess import preprocess
from har_cli.stages.quantize import quantize
from har_cli.stages.train import train
from tests import rig
from tests.host import run_on_host
from tests.programs import imu_recipe, random_program, streaming_program

TOLERANCE = np.full(6, 100)


def rest_and_motion(length=4000):
    """Noise that fits the tolerance, with a burst, a single spike, a slow tilt, and rest at full scale."""
    rng = np.random.default_rng(0)
    samples = rng.integers(-20, 21, (length, 6)) + np.array([0, 4096, -900, 0, 0, 0])
    samples[700:900] += rng.integers(-9000, 9000, (200, 6))
    samples[1500, 5] += 400
    samples[2000:2800, 0] += np.arange(800) // 2
    samples[3400:] += np.array([-40000, 40000, 0, 0, 0, 0])
    return samples.clip(-32768, 32767).astype(np.int16)


def buffered(stride=16):
    return random_program(convs=((6, 4, 2),), recipe=imu_recipe(32, stride=stride))


def test_every_answer_is_the_ordinary_one_of_a_window_that_the_samples_have_stayed_near():
    ordinary, samples = buffered(), rest_and_motion()
    program, windows = skipping_still(ordinary, TOLERANCE), ordinary.windows(samples)
    sources = program.scored_windows(windows)
    scores = program.stream_counts(samples).scores
    np.testing.assert_array_equal(scores, ordinary.stream_counts(samples).scores[sources])
    for k, source in enumerate(sources):
        assert k == source or np.ptp(samples[16 * source : 16 * k + 32], axis=0).max() <= 100
    assert program.skipped(samples) == np.sum(sources != np.arange(len(sources))) > 0.8 * len(sources)
    np.testing.assert_array_equal(stream_scores(program, samples * program.units.scale), scores)

    stream = program.start()
    np.testing.assert_array_equal(np.concatenate([stream.push(one[None]) for one in samples]), scores)


def test_the_network_still_runs_every_thirty_seconds():
    program = skipping_still(buffered(stride=50), TOLERANCE)
    assert program.skipped(np.zeros((50 * 90, 6), np.int16)) == 90 - 3


@rig.needs_gcc
@pytest.mark.parametrize(
    "make",
    [buffered, lambda: streaming_program(100, 32), lambda: streaming_program(64, 70)],
    ids=["buffered", "shared columns", "windows apart"],
)
def test_the_c_equals_the_definition(tmp_path, make):
    program, samples = skipping_still(make(), TOLERANCE), rest_and_motion()
    program = replace(program, operators=(replace(program.still_window, longest=9), *program.operators[1:]))
    assert program.skipped(samples) > 20
    expected = program.stream_counts(samples).scores
    np.testing.assert_array_equal(run_on_host(program, samples, tmp_path, stream=True), expected)
    assert "#define HAR_STREAMING 0" in (tmp_path / "include/har_model.h").read_text()


def write_recording(path, seconds_of, seed):
    """Rest and typing have one posture, and differ only by a tremor of 0.03 g."""
    rng, parts = np.random.default_rng(seed), []
    for activity, seconds in seconds_of:
        time = np.arange(50 * seconds)[:, None] / 50
        size, hertz = {"rest": (0, 0), "typing": (0.03, 6), "running": (1.5, 2.5)}[activity]
        parts.append(size * np.sin(2 * np.pi * hertz * time + rng.uniform(0, 6, 3)))
    samples = np.concatenate(parts) + np.array([0, 0, 1])
    samples += rng.normal(0, 0.002, samples.shape)
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = np.column_stack([np.arange(len(samples)) / 50, samples])
    np.savetxt(path, rows, "%.5f", ",", header="time (s),acc_x (g),acc_y (g),acc_z (g)", comments="")


def test_a_quiet_activity_is_not_taken_for_rest_and_the_chip_agrees_in_fewer_cycles(har, tmp_path):
    for k, activity in enumerate(("rest", "typing", "running")):
        for person, name in enumerate(("ann", "bob", "cyd", "dan", "eve")):
            write_recording(tmp_path / "data" / activity / f"{name}.csv", [(activity, 60)], 10 * k + person)
    preprocess(tmp_path / "data")
    model = train(options={"size": "tiny", "epochs": 30}).artifact.path
    ordinary, skipping = quantize(model), quantize(model, skip_still=True)
    assert "skips the network while" in " ".join(har("quantize", model, "--skip-still").out.split())

    day = tmp_path / "day.csv"
    write_recording(day, [("rest", 20), ("typing", 10), ("rest", 20), ("running", 5), ("rest", 20)], 99)
    usual, held = ([p.label for p in predict(q.artifact.path, day).predictions] for q in (ordinary, skipping))
    assert held == usual and {"rest", "typing", "running"} <= set(held)

    cycles = []
    for task in (ordinary.program.tasks[0], skipping.program.tasks[0]):
        samples, firmware = (
            task.units.counts(np.loadtxt(day, delimiter=",", skiprows=1)[:, 1:]),
            rig.build(task),
        )
        figures = measure(rig.linked(firmware), firmware, task, Workload(stretches=[samples])).figures
        assert figures.mismatches == 0
        cycles.append(figures.cycles_per_second)
    assert task.skipped(samples) > len(held) / 2 and cycles[1] < 0.85 * cycles[0]
