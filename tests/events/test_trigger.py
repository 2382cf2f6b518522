import subprocess
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import poisson

from har_cli.artifacts.kinds.task import EventInfo
from har_cli.data.recording import UNLABELLED
from har_cli.events.detect import Detector, Event, trigger_for
from har_cli.events.scoring import Case, match, rate_interval, summary
from har_cli.export.model import write_model
from har_cli.program import Program
from tests.programs import imu_recipe, random_counts
from tests.rig import needs_gcc, small_program

RECIPE = imu_recipe(32, 3).model_copy(update={"stride": 4})
INFO = EventInfo(classes=("a", "b"), lead=10, false_per_hour=1, threshold=1)
TRIGGER = trigger_for(INFO, ("a", "rest", "b"), RECIPE, "scores", counts=10)


def scores_with(leads, label):
    scores = np.zeros((len(leads), 3), np.int32)
    scores[:, label], scores[:, 2 - label] = leads, -50
    return scores


def test_a_peak_fires_once_with_its_class_time_and_confidence():
    leads = [-20, -20, 10, 30, 40, 30, 20, 20, 20, -20, -20, -20]
    [event] = Detector(TRIGGER, RECIPE).push(scores_with(leads, 2))
    # The fifth window is the best. Smoothing and the hold make the trigger two answers later.
    assert (event.label, event.sample, event.fired) == (2, 4 * 4 + 32 - 10, 6 * 4 + 32)
    assert event.confidence == pytest.approx(1 / (1 + np.exp(-100 / 30)), abs=0.01)


def test_one_high_answer_is_smoothed_away():
    assert not Detector(TRIGGER, RECIPE).push(scores_with([-20, -20, 60, -20, -20, -20], 0))


@pytest.mark.parametrize(("pause", "count"), [(1, 1), (8, 2)])
def test_a_second_peak_counts_only_after_the_refractory_time(pause, count):
    leads = [-20] * 3 + [20, 30, 20] + [-20] * pause + [20, 30, 20] + [-20] * 3
    assert len(Detector(TRIGGER, RECIPE).push(scores_with(leads, 0))) == count


def test_an_event_that_goes_on_fires_once():
    assert len(Detector(TRIGGER, RECIPE).push(scores_with([-20] * 3 + [30] * 50 + [-20] * 3, 0))) == 1


@pytest.mark.parametrize("hold", [1, 3])
def test_blocks_of_any_size_give_the_same_events(hold):
    trigger, rng = replace(TRIGGER, hold=hold), np.random.default_rng(0)
    scores = rng.integers(-40, 40, (2000, 3))
    whole = Detector(trigger, RECIPE).push(scores)
    for cuts in (range(2000), np.sort(rng.integers(2000, size=300))):
        detector = Detector(trigger, RECIPE)
        assert [event for block in np.split(scores, cuts) for event in detector.push(block)] == whole
    assert len(whole) > 50


MAIN = """
#include <stdio.h>
#include "har_model.h"
int main(void) {
    static har_stream_t stream;
    int16_t sample[HAR_SENSOR_CHANNELS];
    int32_t scores[HAR_CLASSES];
    har_event_t event;
    har_stream_init(&stream);
    for (int pushed = 1; fread(sample, sizeof sample, 1, stdin); pushed++) {
        if (har_stream_push(&stream, sample, scores) != HAR_PENDING && har_stream_event(&stream, &event)) {
            printf("%d %d %d %d\\n", pushed - event.age, event.label, event.confidence, pushed);
        }
    }
    return HAR_EVENTS != 2;
}
"""


@needs_gcc
@pytest.mark.parametrize("hold", [1, 3])
def test_the_c_gives_the_same_events(hold, tmp_path):
    plain = small_program()
    counts = random_counts(plain, 600).reshape(-1, len(plain.units.scale))
    scores = plain.stream_counts(counts).scores
    trigger = trigger_for(INFO, ("a", "rest", "b"), plain.recipe, plain.operators[-1].name, counts=10)
    leads, _ = Detector(trigger, plain.recipe).leads(scores)
    trigger = replace(trigger, hold=hold, threshold=max(int(np.median(leads)), 1))
    program = replace(plain, operators=(*plain.operators, trigger))

    write_model(Program((program,)), tmp_path, "fused")
    (tmp_path / "main.c").write_text(MAIN)
    flags = "-std=c99 -Wall -Wextra -Wconversion -Werror -fsanitize=address,undefined -Iinclude -Iruntime"
    subprocess.run(["gcc", *flags.split(), *tmp_path.glob("*.c"), "-o", "run"], check=True)
    lines = subprocess.run("./run", input=counts.tobytes(), capture_output=True, check=True).stdout
    events = Detector.of(program).push(scores)
    expected = [[event.sample, event.label, round(100 * event.confidence), event.fired] for event in events]
    assert [list(map(int, line.split())) for line in lines.splitlines()] == expected
    assert len(events) > 20


def test_triggers_belong_to_the_nearest_event_and_unlabelled_time_is_not_scored():
    labels = np.zeros(1000, int)
    labels[800:] = UNLABELLED
    triggers = [Event(sample, 0, 0.9, sample) for sample in (90, 130, 300, 400, 900)]
    theirs, false = match(triggers, np.array([[100, 120], [290, 310], [600, 620]]), labels, window=32)
    assert theirs == [triggers[:2], [triggers[2]], []] and false == [triggers[3]]


def test_a_hit_is_exactly_one_trigger_of_the_right_class():
    outcomes = [("a", ("a",)), ("a", ("a", "a")), ("a", ("b",)), ("a", ()), (None, ("a",))]
    cases = [Case("ann", "file", 0, label, said, 0.9) for label, said in outcomes]
    assert [case.kind for case in cases] == ["hit", "repeat", "wrong", "missed", "false"]
    scores = summary(cases, ["a", "b"])
    assert (scores["recall"], scores["precision"], scores["repeats"], scores["count"]) == (1 / 4, 2 / 5, 1, 4)


def test_the_interval_leaves_two_and_a_half_percent_at_each_end():
    low, high = rate_interval(7, hours=20)
    assert [poisson.sf(6, 20 * low), poisson.cdf(7, 20 * high)] == pytest.approx([0.025, 0.025])
    assert rate_interval(0, 10) == pytest.approx([0, 0.3689], abs=1e-4)
