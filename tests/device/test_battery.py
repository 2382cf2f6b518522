"""The estimate of a sleeping image's current."""

import re

import numpy as np
import pytest

from har_cli.device import battery, energy
from har_cli.device.bench import Workload, measure
from har_cli.device.virtual.activity import Activity
from har_cli.errors import HarError
from har_cli.program.stillness import skipping_still
from har_cli.stages.bench import bench
from har_cli.stages.export import export
from har_cli.targets import DEFAULT_BOARD, find_board
from har_cli.targets.emulator.parts import Clocks
from tests import rig
from tests.programs import imu_recipe, random_counts, random_program


def parts_of(program, firmware):
    parts = battery.estimate(firmware, program, random_counts(program)[-1], 0).parts
    return {part.name: part for part in parts}


def test_each_part_is_its_time_at_its_current():
    slow, full = Clocks(4_000_000, pll=False), Clocks(80_000_000, pll=True)
    activity = Activity(asleep=9.97, bus=0.011)
    activity.running.update({slow: 0.005, full: 0.01})
    activity.waiting[slow] = 0.015
    parts = battery.chip_parts(activity, find_board(DEFAULT_BOARD).power, 80_000_000, stall_share=0.5)
    assert [part.current_ua for part in parts] == pytest.approx([1.4 * 0.997, 748 * 0.00225, 15, 1.8])
    assert energy.battery_days(225 / 24) == pytest.approx(1000)


def test_the_times_are_those_of_the_bytes_that_the_image_moves():
    alone, both = parts_of(*rig.always_on()), parts_of(rig.small_program(), rig.built(live=True))
    assert (alone["Sensor"].current_ua, both["Sensor"].current_ua) == (9, 290)
    # Every 1.28 s: 16 samples, the FIFO's status, and three bytes to address each of the two.
    assert alone["Bus pull-ups"].time_share == pytest.approx((96 + 2 + 6) * 22.5e-6 / 1.28, rel=0.01)
    assert alone["Reading"].time_share > alone["Bus pull-ups"].time_share
    assert alone["Sending"].time_share > 66 * 10 / 921_600 / 1.28
    assert both["Computing"].current_ua > 3 * alone["Computing"].current_ua
    states = ("Asleep", "Reading", "Sending", "Computing")
    assert sum(alone[name].time_share for name in states) == pytest.approx(1)


def test_bench_shows_the_parts_and_holds_the_image_to_a_battery_life(har):
    rig.write_program(rig.always_on()[0])
    assert "12.5 Hz" in har("export", "--live").out
    figures = har("bench", "--json", "--min-battery-days", "100").json
    assert figures["current_ua"] == pytest.approx(sum(p["current_ua"] for p in figures["current_parts"]))
    assert figures["battery_days"] == pytest.approx(225_000 / 24 / figures["current_ua"])
    failed = har("bench", "--min-battery-days", "1000")
    assert failed.status == 1 and "under the limit of 1000" in " ".join(failed.err.split())
    assert re.search(r"Bus pull-ups(.|\n)*Battery.*\d+ days.*estimated", failed.out)


def test_stillness_lowers_the_current_and_the_figure_while_moving_is_given_too():
    ordinary, _ = rig.always_on()
    program = skipping_still(ordinary, np.full(3, 100))
    firmware, samples = rig.build(program, live=True), np.zeros((800, 3), np.int16)
    figures = measure(rig.linked(firmware), firmware, program, Workload(stretches=[samples])).figures
    assert figures.mismatches == 0 and figures.still_share == 46 / 49
    assert figures.current_ua < battery.estimate(rig.always_on()[1], ordinary).current_ua
    assert figures.current_ua < figures.current_moving_ua - 0.5


def test_the_end_of_a_long_recording_counts_as_much_as_its_start(monkeypatch):
    monkeypatch.setattr(battery, "_PIECES", 4)
    monkeypatch.setattr(battery, "_PIECE_S", 30)
    program = skipping_still(rig.always_on()[0], np.full(3, 100))
    firmware, still = rig.build(program, live=True), np.zeros((3000, 3), np.int16)
    moving = np.random.default_rng(0).integers(-4000, 4000, still.shape, np.int16)
    at_rest, rest_first, rest_last = (
        battery.estimate(firmware, program, np.concatenate(parts), 0).current_ua
        for parts in ([still, still], [still, moving], [moving, still])
    )
    assert at_rest + 0.2 < rest_first == pytest.approx(rest_last, abs=0.1)


def test_a_model_that_is_too_slow_for_its_sensor_fails_and_gets_no_battery_life():
    recipe = imu_recipe(128, stride=1, rate_hz=416)
    rig.write_program(random_program(recipe=recipe, convs=((32, 4, 2), (32, 3, 2))), windows=5)
    export(live=True)
    result = bench()
    assert result.figures.battery_days is None and "drops samples" in result.failures[0]


def test_an_image_that_only_idles_gets_no_battery_life(har):
    rig.write_program()
    export(board="nrf52840-dk")
    assert re.search(r"Battery.*no estimate", har("bench").out)
    with pytest.raises(HarError, match="never sleeps"):
        bench(min_battery_days=1)


def test_an_image_that_stays_awake_has_no_battery_life_to_check():
    rig.write_program()
    export(kernels="fused", live=True, awake=True)
    assert (bench().figures.current_ua, bench().figures.battery_days) == (None, None)
    with pytest.raises(HarError, match="never sleeps"):
        bench(min_battery_days=1)
