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
from har_cli.export.sensor import plan_filter, plan_live
from har_cli.operators import Tensor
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


def test_no_sample_is_lost_in_an_hour_asleep_and_every_answer_is_the_hosts():
    (program, firmware), counts = rig.always_on(), sensor_counts(45_000)
    link = rig.linked(firmware, motion=lambda rate: counts * COUNT)
    hello = link.hello()
    seen = until_the_end(live.predictions(link, hello))
    samples, _ = rig.converted(plan_live(program, firmware.board, "x,y,z")[1], counts)
    assert np.array_equal([each.scores for each in seen], program.stream_counts(samples).scores)
    assert (hello.sensor_hz, len(seen), seen[-1].dropped, seen[-1].end_s) == (12.5, 2811, 0, 3599.36)

    activity = link.port.activity
    assert activity.seconds == pytest.approx(3600, abs=0.1) and activity.asleep > 3580
    assert activity.wakes == pytest.approx(len(seen) + 3599 / 2.42, rel=0.01)  # the blocks, and the timer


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


def test_an_answer_leaves_as_soon_as_its_window_has_been_converted():
    link = rig.linked(rig.always_on()[1])
    hello, began = link.hello(), link.port.seconds
    for answer in islice(live.predictions(link, hello), 5):
        assert link.port.seconds - began == pytest.approx(answer.end_s + 2 / 12.5, abs=0.02)


def slow_program(**recipe):
    return replace(program := rig.always_on()[0], recipe=program.recipe.model_copy(update=recipe))


@pytest.mark.parametrize(
    ("unfiltered", "awake", "sensor_hz", "passes"),
    [(False, False, 52, False), (True, True, 52, True), (True, False, 12.5, True), (False, True, 12.5, None)],
)
def test_fast_motion_reaches_a_slow_model_only_if_it_was_trained_unfiltered(
    unfiltered, awake, sensor_hz, passes
):
    program = slow_program(unfiltered=unfiltered)
    settings, conversion = plan_live(program, rig.built().board, "x,y,z", awake)
    assert settings.rate_hz == sensor_hz
    if passes is not None:  # at full performance the sensor itself filters
        time = np.arange(20 * sensor_hz)[:, None] / sensor_hz
        for hertz, kept in ((2, True), (10, passes)):
            counts = np.rint(4096 * np.sin(2 * np.pi * hertz * time + np.zeros(6)))
            samples, _ = rig.converted(conversion, filtered(plan_filter(program.recipe, settings), counts))
            expected = kept * np.sin(2 * np.pi * hertz * np.arange(len(samples)) / 12.5)
            assert samples[3:, 0] * program.units.scale[0] == pytest.approx(expected[3:], abs=0.05)


def filtered(low_pass, counts):
    if low_pass is None:
        return counts
    state, blocks = low_pass.initial_state(Tensor(np.dtype(np.int16), 1, 6)), np.split(counts, [1, 2, 40])
    return np.concatenate([low_pass.push(state, block[:, None].astype(np.int16))[:, 0] for block in blocks])


def test_an_image_that_filters_gives_the_hosts_answers_at_the_right_times():
    program, counts = slow_program(unfiltered=False), sensor_counts(1200) // 2
    counts[500, 4] = 32767
    firmware = rig.build(program, live=True)
    link = rig.linked(firmware, motion=lambda rate: counts * COUNT)
    seen = until_the_end(live.predictions(link, link.hello()))
    smoothed = filtered(plan_filter(program.recipe, firmware.sensor), counts)
    samples, _ = rig.converted(plan_live(program, firmware.board, "x,y,z")[1], smoothed)
    assert np.array_equal([each.scores for each in seen], program.stream_counts(samples).scores)
    assert [each.start_s for each in seen] == pytest.approx(1.28 * np.arange(16))
    assert seen[-1].clipped == 1


def test_the_timer_ends_a_sleep_that_the_sensor_does_not_and_the_image_recovers():
    link = rig.linked(rig.always_on()[1])
    board, predictions = link.port, live.predictions(link, link.hello())
    assert len(list(islice(predictions, 3))) == 3 and board.is_asleep
    began = board.seconds
    board.sensor.reset()  # as after a dip in its supply: it answers, but samples nothing
    frames = []
    while Kind.PREDICTION not in frames:
        assert board.seconds < began + 12
        board.tick()
        frames += [frame.kind for frame in Decoder().feed(board.take())]
    assert frames == [Kind.NO_SENSOR, Kind.PREDICTION] and board.is_asleep


def test_the_nrf52840_idles_between_requests_and_loses_no_byte():
    board = asleep(rig.built(board="nrf52840-dk"))
    for byte in Frame(Kind.STACK).encode():
        assert board.is_asleep
        board.write(bytes([byte]))
    assert len(Decoder().feed(board.take())) == 1 and not board.is_asleep


def test_a_sketch_idles_between_samples_loses_none_and_still_misses_a_silent_sensor():
    program, counts = rig.small_program(), sensor_counts(600)
    firmware = rig.built(board="xiao-nrf52840-sense", kernels="cmsis-nn", live=True)
    link = rig.linked(firmware, motion=lambda rate: counts * COUNT, loop=True)
    board, predictions = link.port, live.predictions(link, link.hello())
    seen = list(islice(predictions, 30))
    samples, _ = rig.converted(plan_live(program, firmware.board, "x,y,z")[1], counts)
    assert np.array_equal([each.scores for each in seen], program.stream_counts(samples).scores[:30])
    assert seen[-1].dropped == 0 and board.processor.rested_cycles > 3 * firmware.board.clock_hz

    began = board.seconds
    board.sensor.reset()
    while not board.take():  # nothing but the sketch's own delays moves the clock
        assert board.seconds < began + 1.1
        board.write(b"")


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
        ("SCB_SCR = SCR_SLEEPDEEP", "SCB_SCR = 0", "another mode than Stop 2"),
        ("SERIAL_ON_SYSCLK = 1", "SERIAL_ON_SYSCLK = 0", "921,600 baud"),
    ],
)
def test_set_up_that_would_fail_a_real_chip_asleep_stops_the_virtual_one(old, new, message):
    folder = shutil.copytree(board_folder(DEFAULT_BOARD), Path("mine"))
    (folder / "sleep.c").write_text((folder_of("chip", "stm32l4") / "sleep.c").read_text().replace(old, new))
    link = rig.linked(rig.build(rig.small_program(), board="mine", live=True))
    with pytest.raises(Crashed, match=message):
        list(islice(live.predictions(link, link.hello()), 10))
