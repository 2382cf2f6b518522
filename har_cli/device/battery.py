"""The mean current of an image that sleeps, estimated from what it does on the virtual board.

The time in each state is multiplied by that state's current, from `board.toml` and `sensor.toml`. No current
has been measured. The estimate leaves out a radio, a regulator, self-discharge and the rest of a kit.
"""

from typing import NamedTuple

import numpy as np

from har_cli.device import live
from har_cli.device.energy import BATTERY_VOLTS, battery_days
from har_cli.device.link import Link
from har_cli.device.virtual.activity import Activity
from har_cli.device.virtual.board import VirtualBoard
from har_cli.device.virtual.stalls import stall_shares
from har_cli.errors import HarError
from har_cli.export.firmware import Firmware
from har_cli.export.library import synthetic_motion
from har_cli.export.sensor import plan_live, sensor_of
from har_cli.operators.convert import GAIN_BITS
from har_cli.program import TaskProgram
from har_cli.targets.descriptions import Power, Sensor
from har_cli.targets.emulator.parts import Clocks, SensorMode

_FEWEST_ANSWERS, _FEWEST_WAKES = 16, 16
_PIECES, _PIECE_S = 20, 180  # of a long recording
_LINES_LOW = 1.2  # of the bus's two, on average during a transfer


class Part(NamedTuple):
    name: str
    time_share: float
    current_ua: float  # averaged over all the time
    basis: str


class Estimate(NamedTuple):
    parts: list[Part]
    dropped: int  # sensor samples that were lost, because the model is too slow for them

    @property
    def current_ua(self) -> float:
        return sum(part.current_ua for part in self.parts)

    @property
    def days(self) -> float:
        return battery_days(self.current_ua)


def _sensor_part(sensor: Sensor, mode: SensorMode | None) -> Part:
    if not (sensor.fifo and mode and mode.saves_power):
        raise HarError(
            f"The virtual {sensor.title} is not in a mode whose current is known, so the battery life "
            "cannot be estimated. Export with --awake."
        )
    currents = sensor.fifo.with_gyroscope_ua if mode.gyroscope else sensor.fifo.accelerometer_ua
    listed = min((rate for rate in currents if rate >= mode.rate_hz), default=None)
    if listed is None:
        raise HarError(f"The {sensor.title} has no current for {mode.rate_hz} Hz. Add it to sensor.toml.")
    powered = "both sensors" if mode.gyroscope else "the accelerometer"
    taken = "" if listed == mode.rate_hz else f", taken to draw as much as at {listed} Hz"
    return Part("Sensor", 1, currents[listed], f"{powered} at {mode.rate_hz} Hz{taken}; {sensor.fifo.basis}")


def chip_parts(activity: Activity, power: Power, clock_hz: int, stall_share: float) -> list[Part]:
    """Instructions and bytes on a wire are taken never to overlap, which errs on the high side.

    So does giving all instructions the model's share of flash stalls.
    """
    sleep, seconds = power.sleep, activity.seconds
    assert sleep

    def slow_ua(clocks: Clocks) -> float:
        core_ua = sleep.slow_ua_per_mhz * clocks.core_hz / 1e6
        return core_ua + sleep.oscillator_ua + (sleep.pll_ua if clocks.pll else 0)

    def part(name: str, spells: list[tuple[float, float]], basis: str) -> Part:
        """Each spell is a time and its current."""
        time, charge = sum(time for time, _ in spells), sum(time * ua for time, ua in spells)
        return Part(name, time / seconds, charge / seconds, f"{charge / time:,.1f} µA; {basis}")

    reading, sending, computing = [], [], []
    for clocks, running in activity.running.items():
        awake = running * (1 + stall_share) + activity.waiting[clocks]
        if clocks.core_hz == clock_hz:
            computing.append((awake, 1000 * power.active_mw / BATTERY_VOLTS))
        elif clocks.pll:
            sending.append((awake, slow_ua(clocks)))
        else:
            reading.append((awake, slow_ua(clocks)))
    pull_ups_ua = 1e6 * _LINES_LOW * BATTERY_VOLTS / sleep.pull_up_ohms
    parts = [
        ("Asleep", [(activity.asleep, 1000 * power.sleep_mw / BATTERY_VOLTS)], sleep.basis),
        ("Reading", reading, sleep.slow_basis),
        ("Computing", computing, power.basis),
        ("Sending", sending, f"har's serial output; {sleep.slow_basis}"),
        ("Bus pull-ups", [(activity.bus, pull_ups_ua)], f"assumed to be {sleep.pull_up_ohms:g} ohm"),
    ]
    return [part(name, spells, basis) for name, spells, basis in parts if any(time for time, _ in spells)]


def _motion(firmware: Firmware, program: TaskProgram, samples: np.ndarray) -> np.ndarray:
    """What the sensor must feel for the model to get about these samples."""
    options = firmware.options
    settings, conversion = plan_live(program, firmware.board, options.axes, arduino_axes=options.arduino_axes)
    sensor = sensor_of(firmware.board)
    ranges = sensor.ranges_dps.get(settings.range_dps), sensor.ranges_g[settings.range_g]
    counts = np.zeros((len(samples), 6))
    counts[:, conversion.sources] = samples / (np.array(conversion.gains) / 2**GAIN_BITS)
    counts = counts[np.arange(0, len(counts) - 1, program.recipe.rate_hz / settings.rate_hz).astype(int)]
    return counts * np.repeat([each.micro_per_count / 1e6 if each else 0 for each in ranges], 3)


def _an_hour_of(samples: np.ndarray, rate_hz: float) -> np.ndarray:
    """Pieces from all over the samples, so that a day counts as much as its night."""
    length = int(_PIECE_S * rate_hz)
    if len(samples) <= _PIECES * length:
        return samples
    firsts = np.linspace(0, len(samples) - length, _PIECES).astype(int)
    return np.concatenate([samples[first : first + length] for first in firsts])


def estimate(
    firmware: Firmware,
    program: TaskProgram,
    samples: np.ndarray | None = None,
    stall_share: float | None = None,
) -> Estimate:
    """Leave the image alone with int16 [time, sensor channel], or else with synthetic motion.

    A few answers show what a program draws, unless it skips still windows. Then up to an hour of them runs.
    `stall_share` is the flash stalls' share of the model's cycles, if it is already known.
    """
    recipe, moving = program.recipe, synthetic_motion(program)
    samples = moving if samples is None else _an_hour_of(samples, recipe.rate_hz)
    if stall_share is None:
        stall_share = sum(stall_shares(firmware, program.windows(moving)[-1:]).values())
    wanted = _FEWEST_ANSWERS
    if program.still_window:
        wanted = max(wanted, (len(samples) - recipe.window) // recipe.stride)
    motion = _motion(firmware, program, samples)
    board = VirtualBoard(firmware, lambda rate_hz: motion, loop=True)
    link = Link(board)
    answers = live.predictions(link, link.hello())
    next(answer for answer in answers if board.is_asleep or answer.dropped)
    board.activity = Activity()  # from one answer to another, so that it holds whole strides
    last = next(
        answer
        for count, answer in enumerate(answers, 1)
        if answer.dropped or (count >= wanted and board.activity.wakes >= _FEWEST_WAKES)
    )
    assert board.sensor and firmware.board.power
    sensor = _sensor_part(sensor_of(firmware.board), board.sensor.mode)
    chip = chip_parts(board.activity, firmware.board.power, firmware.board.clock_hz, stall_share)
    return Estimate([sensor, *chip], last.dropped)
