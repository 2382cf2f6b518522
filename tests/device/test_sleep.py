"""The image that sleeps, on the virtual board."""

import shutil
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

from har_cli.device import live
from har_cli.device.link import Link
from har_cli.device.protocol import Decoder, Frame, Kind
from har_cli.errors import HarError
from har_cli.export.sensor import plan_live
from har_cli.program.scales import Units
from har_cli.stages.export import export
from har_cli.stages.monitor import monitor
from har_cli.stages.predict import predict
from har_cli.targets import DEFAULT_BOARD, board_folder
from har_cli.targets.emulator.processor import Crashed
from har_cli.targets.folders import folder_of
from tests import rig
from tests.device.test_live import COUNT, sensor_counts, until_the_end
from tests.device.test_targets import write_motion
from tests.programs import imu_recipe, random_program


def asleep(firmware, **more):
    board = rig.virtual(firmware, **more)
    while not board.is_asleep:
        assert board.seconds < 2
        board.tick()
    board.take()
    return board


def test_no_sample_is_lost_in_five_minutes_asleep_and_every_answer_is_the_hosts():
    (program, firmware), counts = rig.always_on(), sensor_counts(3750)
    link = rig.linked(firmware, motion=lambda rate: counts * COUNT)
    hello = link.hello()
    seen = until_the_end(live.predictions(link, hello))
    samples, _ = rig.converted(plan_live(program, firmware.board, "x,y,z")[1], counts)
    assert np.array_equal([each.scores for each in seen], program.stream_counts(samples).scores)
    assert (hello.sensor_hz, len(seen), seen[-1].dropped, seen[-1].end_s) == (12.5, 233, 0, 299.52)

    activity = link.port.activity
    assert activity.seconds == pytest.approx(300, abs=0.1) and activity.asleep > 297
    assert activity.wakes == pytest.approx(len(seen), abs=3)


def test_monitor_and_predict_agree_on_every_window_of_a_recording():
    in_the_sensors_counts = Units(np.full(3, 0.000244), np.zeros(3))
    program = rig.write_program(replace(rig.always_on()[0], units=in_the_sensors_counts)).path
    assert export(kernels="fused", live=True).firmware.sleeps
    write_motion(12.5, [0.07, 0.000244])
    host = predict(program, "motion.csv", check_units=False).predictions
    board = list(monitor(port="sim", play="motion.csv", check_units=False))
    assert [each.label for each in board] == [each.label for each in host][: len(board)]
    assert len(host) - 1 <= len(board) > 20  # the last window waits for two samples that never come
    assert len({each.label for each in board}) > 1


def test_only_what_the_model_reads_is_powered_and_recording_still_gets_everything():
    link = rig.linked(rig.always_on()[1], motion=lambda rate: np.array([[100, 0, 0, 0, 0, 1]]))
    assert link.port.sensor.mode == (12.5, False, True)
    assert next(live.samples(link, link.hello())).angular_rate == pytest.approx((100, 0, 0), abs=0.1)
    assert link.port.sensor.mode == (12.5, True, True)
    assert rig.virtual(rig.built(live=True, awake=True)).sensor.mode == (52, True, False)
    assert rig.virtual(rig.built(live=True)).sensor.mode == (52, True, True)


def test_a_model_of_the_gyroscope_alone_gets_the_hosts_answers():
    recipe = imu_recipe(32)
    recipe = recipe.model_copy(update={"channels": recipe.channels[3:]})
    program = random_program(recipe=recipe, convs=((8, 4, 4),), dense=8, classes=rig.CLASSES)
    firmware, counts = rig.build(program, live=True), sensor_counts(300)
    link = rig.linked(firmware, motion=lambda rate: counts * COUNT)
    seen = until_the_end(live.predictions(link, link.hello()))
    samples, _ = rig.converted(plan_live(program, firmware.board, "x,y,z")[1], counts)
    assert firmware.sensor.blocks.channels == 3 and len(seen) > 10
    assert np.array_equal([each.scores for each in seen], program.stream_counts(samples).scores)


def test_it_wakes_for_the_serial_port_keeps_its_stream_and_sleeps_again():
    board = asleep(rig.always_on()[1])
    link = Link(board)
    predictions = live.predictions(link, link.hello())
    seen = list(islice(predictions, 3))
    assert board.is_asleep
    assert link.hello().sensor_hz == 12.5 and not board.is_asleep and link.retries == 0
    seen += islice(predictions, 3)
    assert board.is_asleep and np.diff([each.end_s for each in seen]) == pytest.approx(1.28)


def test_a_request_with_no_lead_in_only_wakes_it_and_its_repeat_is_answered():
    board, request = asleep(rig.always_on()[1]), Frame(Kind.STACK).encode()
    board.write(request)
    assert not board.take()
    board.write(request)
    assert len(Decoder().feed(board.take())) == 1


def test_a_chip_that_is_held_up_loses_nothing_until_the_fifo_is_full():
    link = rig.linked(rig.built(live=True))
    predictions = live.predictions(link, link.hello())
    next(predictions)
    link.port.processor.counter.cycles += 5 * 80_000_000
    assert list(islice(predictions, 20))[-1].dropped == 0
    link.hello()
    link.port.processor.counter.cycles += 7 * 80_000_000
    assert list(islice(predictions, 3))[-1].dropped == 2048 // 6


def test_a_sensor_that_fails_while_the_chip_sleeps_is_reported():
    link = rig.linked(rig.built(live=True))
    predictions = live.predictions(link, link.hello())
    assert len(list(islice(predictions, 6))) == 6 and link.port.is_asleep
    link.port.buses["sensor"].clear()
    with pytest.raises(HarError, match="nothing from the motion sensor"):
        next(predictions)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("SERIAL_RX_PIN, EXTI_FTSR1", "SERIAL_TX_PIN, EXTI_FTSR1", "the serial port cannot wake it"),
        ("SERIAL_ON_SYSCLK = 1", "SERIAL_ON_SYSCLK = 0", "921,600 baud"),
    ],
)
def test_set_up_that_would_fail_a_real_chip_asleep_stops_the_virtual_one(old, new, message):
    folder = shutil.copytree(board_folder(DEFAULT_BOARD), Path("mine"))
    (folder / "sleep.c").write_text((folder_of("chip", "stm32l4") / "sleep.c").read_text().replace(old, new))
    link = rig.linked(rig.build(rig.small_program(), board="mine", live=True))
    with pytest.raises(Crashed, match=message):
        list(islice(live.predictions(link, link.hello()), 10))
