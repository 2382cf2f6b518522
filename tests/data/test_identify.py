from pathlib import Path

import numpy as np
import pytest

from har_cli.data.identify import task_of_recording
from har_cli.errors import HarError
from tests.programs import imu_recipe

TASKS = {
    "phone": imu_recipe(128, 6, rate_hz=50),
    "wrist": imu_recipe(100, 6, rate_hz=50),
    "watch": imu_recipe(200, 6, rate_hz=20),
    "tag": imu_recipe(64, 3, rate_hz=25),
}


def identify(header, rate, rows=500, tasks=TASKS, mapping=None):
    values = np.random.default_rng(0).normal(0.5, 0.1, (rows, header.count(",") + 1))
    table = np.column_stack([np.arange(rows) / rate, values])
    np.savetxt("take.csv", table, "%.5f", ",", header=f"time (s),{header}", comments="")
    return task_of_recording(Path("take.csv"), tasks, None, mapping)


def test_the_only_task_whose_channels_are_there_is_chosen_at_any_rate():
    assert identify("aX,aY,aZ", 119) == "tag"


def test_the_rate_tells_tasks_with_the_same_channels_apart():
    assert identify("aX,aY,aZ,gX,gY,gZ", 20.3) == "watch"


def test_a_file_that_is_exactly_one_window_tells_tasks_at_the_same_rate_apart():
    assert identify("aX,aY,aZ,gX,gY,gZ", 50, rows=100) == "wrist"


@pytest.mark.parametrize(
    ("rate", "named"),
    [(50, "phone wrist"), (119, "phone wrist watch tag"), (25, "phone wrist watch tag")],
    ids=["two look alike", "none has the rate", "the rate says one and the channels another"],
)
def test_it_asks_and_does_not_guess(rate, named):
    with pytest.raises(HarError, match="Say which with --task") as raised:
        identify("aX,aY,aZ,gX,gY,gZ", rate)
    assert [name for name in TASKS if f"{name} (" in str(raised.value)] == named.split()


def test_channels_that_no_task_takes_are_named_and_can_be_mapped():
    with pytest.raises(HarError, match=r"has p, q, r, and no task takes those.*--map"):
        identify("p,q,r", 25)
    assert identify("p,q,r", 25, mapping={"acc_x": "p", "acc_y": "q", "acc_z": "r"}) == "tag"
