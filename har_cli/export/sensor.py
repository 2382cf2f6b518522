"""Setting up a board's sensor for a program, and the conversion from any sensor to a program.

A model must get samples like those that it was trained on, and below 50 Hz that depends on the filtering.
At full performance a sensor filters out what would alias, as `har preprocess` does. In the low-power modes of
an image that sleeps it does not: ST's AN5130 says so of the LSM6DS3TR-C, whose modes the LSM6DSL shares.
Where the sensor and the model differ in this, the sensor runs at 50 Hz or more, and the image lowers the rate
in the model's way.

The conversion takes the sensor's nominal rate as true. Recordings from the same board share any error in that
rate, so a model that was trained on them does not notice it.
"""

import math
from collections.abc import Collection
from dataclasses import replace
from fractions import Fraction
from typing import TypeVar

import numpy as np

from har_cli.axes import AS_TRAINED, matrix_of, rearrangement, source_axis, undoing
from har_cli.errors import HarError
from har_cli.operators import SAMPLE, Operator
from har_cli.operators.average import Average
from har_cli.operators.convert import GAIN_BITS, Convert
from har_cli.operators.low_pass import LowPass
from har_cli.operators.turn import Turn
from har_cli.program import TaskProgram
from har_cli.recipe import Channel, Recipe, Signal
from har_cli.targets import Board, SensorSettings, shipped_boards
from har_cli.targets.descriptions import Fifo, Sensor
from har_cli.targets.image_options import Blocks

_FIRST_CHANNEL = {"angular_rate": 0, "acceleration": 3}  # of a sample, as motion_sensor.h orders them
_LEAST_GRAVITY = 0.4  # g: the median length of a window's mean acceleration is near 1 with gravity
_MOST_PHASES = 4096  # a ratio of rates is rounded to a fraction with at most this denominator
_MOST_AVERAGED = 256  # samples
_LEAST_FILTERED_RATIO, _LEFT_TO_FILTER = 1.1, 4  # of a sensor's rate to the model's
_LONGEST_BLOCK_SECONDS = 6
_USUAL_SLOWEST_HZ = 12.5  # every board serves a model of this rate
_UNITS = {"angular_rate": "rad/s", "acceleration": "g"}
ALIASED_BELOW_HZ = 50  # footfalls reach beyond half of a lower rate

Number = TypeVar("Number", bound=float)


def sensor_of(board: Board) -> Sensor:
    if board.sensor is None:
        others = ", ".join(other.name for other in shipped_boards() if other.sensor)
        raise HarError(
            f"The {board.name} has no motion sensor. These boards have one: {others}. With a sensor of your "
            "own, print its samples as comma-separated lines, which `har record` reads, and add the model "
            "to that firmware with `har export --format library`."
        )
    return Sensor.named(board.sensor)


def _least_that_covers(offered: Collection[Number], needed: float) -> Number | int:
    return min((value for value in offered if value >= needed), default=max(offered, default=0))


def sensor_settings(board: Board, rate_hz: float, g: float = 8, dps: float = 2000) -> SensorSettings:
    """The slowest rate and the narrowest ranges that serve."""
    sensor = sensor_of(board)
    slowest, fastest = min(min(sensor.rates_hz) / 2, _USUAL_SLOWEST_HZ), max(sensor.rates_hz)
    if not slowest <= rate_hz <= fastest:
        raise HarError(
            f"The {board.name} samples for rates from {slowest:g} to {fastest} Hz, not {rate_hz:g}. "
            "Choose such a --rate when you preprocess or capture."
        )
    return SensorSettings(
        rate_hz=_least_that_covers(sensor.rates_hz, rate_hz),
        range_g=_least_that_covers(sensor.ranges_g, g),
        range_dps=_least_that_covers(sensor.ranges_dps, dps),
    )


def _check_channels(channels: tuple[Channel, ...], board: Board) -> None:
    has_gyroscope = bool(sensor_of(board).ranges_dps)
    quantities = list(_UNITS) if has_gyroscope else ["acceleration"]
    lacking = [c.name for c in channels if c.quantity not in quantities or not c.axis]
    slots = [(c.quantity, c.axis) for c in channels]
    repeated = [c.name for i, c in enumerate(channels) if slots[i] in slots[:i] or c.site != channels[0].site]
    if lacking or repeated:
        sensors = "one accelerometer and one gyroscope" if has_gyroscope else "one accelerometer"
        raise HarError(
            f"The model needs {', '.join(lacking or repeated)}, and the {board.name} has only {sensors}. "
            "Train on its channels with `har preprocess --channels`, or export without --live."
        )
    if unitless := [c.name for c in channels if c.unit != _UNITS[c.quantity]]:
        raise HarError(
            f"The unit of {', '.join(unitless)} is unknown, so the sensor's values cannot be converted "
            "to it. Put units in the recordings' headers, as in `acc_x (g)`, and preprocess them again."
        )


def without_gravity(program: TaskProgram, signal: Signal | None) -> str | None:
    """A sensor whose acceleration came without gravity, as phones can give it. `signal` is the model's."""
    for channel in program.recipe.channels:
        steady = (signal or {}).get(channel.sensor, {}).get("steady")
        axes = sum(other.sensor == channel.sensor for other in program.recipe.channels)
        if channel.unit == "g" and not channel.part and axes == 3 and steady and steady[2] < _LEAST_GRAVITY:
            return channel.sensor
    return None


def check_has_gravity(program: TaskProgram, signal: Signal | None) -> None:
    if sensor := without_gravity(program, signal):
        raise HarError(
            f"The model's {sensor} has no gravity in it, and a board's accelerometer always has. "
            "For a --live image, train on total acceleration, such as `har record` saves."
        )


def can_sleep(board: Board) -> bool:
    return bool(board.sensor and sensor_of(board).fifo and board.power and board.power.sleep)


def _plan_blocks(recipe: Recipe, fifo: Fifo, rate_hz: float) -> Blocks:
    """A block lasts at most a stride, which bounds an answer's delay. If it can, it divides the stride."""
    firsts = {_FIRST_CHANNEL[channel.quantity] for channel in recipe.sensor_channels}
    channels, stride = 3 * len(firsts), round(recipe.stride * rate_hz / recipe.rate_hz, 6)
    most = max(int(min(stride, _LONGEST_BLOCK_SECONDS * rate_hz, fifo.block_words // channels)), 1)
    samples = next((count for count in range(most, most // 2, -1) if stride % count == 0), most)
    return Blocks(samples=samples, first_channel=min(firsts), channels=channels)


def plan_filter(recipe: Recipe, settings: SensorSettings) -> LowPass | None:
    """The filter that comes before the conversion of `plan_live`, if the image needs one."""
    if settings.blocks and not recipe.unfiltered and recipe.rate_hz < ALIASED_BELOW_HZ <= settings.rate_hz:
        return LowPass.before(settings.rate_hz / recipe.rate_hz)
    return None


def nano_axes() -> str:
    """What the Nano 33 BLE's libraries make of right-handed axes. They treat both sensors alike."""
    return Sensor.named("nano_imu").arduino_axes or AS_TRAINED


def plan_live(
    program: TaskProgram, board: Board, axes: str, awake: bool = False, arduino_axes: bool = False
) -> tuple[SensorSettings, Convert]:
    """With `arduino_axes`, the model gets the Nano's mirrored axes, which that board's own driver keeps."""
    channels = program.recipe.sensor_channels
    _check_channels(channels, board)
    scales = list(zip(channels, program.units.scale.tolist(), strict=True))
    limits = {q: max((s * 32767 for c, s in scales if c.quantity == q), default=0) for q in _UNITS}
    rate_hz, sensor = program.recipe.rate_hz, sensor_of(board)
    settings = sensor_settings(board, rate_hz, limits["acceleration"], math.degrees(limits["angular_rate"]))
    sleeps = can_sleep(board) and not awake
    if sleeps != program.recipe.unfiltered:
        faster_hz = _least_that_covers(sensor.rates_hz, max(rate_hz, ALIASED_BELOW_HZ))
        settings = settings.model_copy(update={"rate_hz": faster_hz})
    if sleeps and sensor.fifo:
        blocks = _plan_blocks(program.recipe, sensor.fifo, settings.rate_hz)
        settings = settings.model_copy(update={"blocks": blocks})

    counts = {"acceleration": sensor.ranges_g[settings.range_g].micro_per_count / 1e6}
    if gyroscope := sensor.ranges_dps.get(settings.range_dps):
        counts["angular_rate"] = math.radians(gyroscope.micro_per_count / 1e6)
    mirror = matrix_of(nano_axes() if arduino_axes and not sensor.arduino_axes else AS_TRAINED)
    sources, gains = [], []
    for channel, scale in scales:
        axis, sign = source_axis(axes, channel)
        row = sign * mirror["xyz".index(axis)]
        sources.append(_FIRST_CHANNEL[channel.quantity] + int(abs(row).argmax()))
        gain = counts[channel.quantity] / scale
        if not 2**-8 <= abs(gain) <= 2**8:
            raise HarError(
                f"One count of {channel.name} is {scale:g} {channel.unit}, which is far from any range of "
                "the sensor. Quantize again without --input-scale."
            )
        gains.append(round(int(row.sum()) * gain * 2**GAIN_BITS))
    factor = low_pass.factor if (low_pass := plan_filter(program.recipe, settings)) else 1
    ratio = Fraction(settings.rate_hz / factor / rate_hz).limit_denominator(_MOST_PHASES)
    return settings, Convert("convert", (SAMPLE,), sources, gains, ratio.numerator, ratio.denominator)


def _rate_operators(task: TaskProgram, sensor_hz: float, source: str) -> list[Operator]:
    model_hz, channels = task.recipe.rate_hz, len(task.units.scale)
    ratio = Fraction(sensor_hz / model_hz).limit_denominator(_MOST_PHASES)
    if not 1 <= ratio <= _MOST_AVERAGED:
        raise HarError(
            f"--sensor-rate {sensor_hz:g} must be from 1 to {_MOST_AVERAGED} times the model's "
            f"{model_hz:g} Hz. Set the sensor to such a rate, or preprocess with another --rate."
        )
    operators: list[Operator] = []
    # A mean alone lets too much alias for a slow model, so it only does the part that keeps the filter short.
    filters = model_hz < ALIASED_BELOW_HZ and ratio > _LEAST_FILTERED_RATIO and not task.recipe.unfiltered
    factor = int(ratio / _LEFT_TO_FILTER if filters else ratio)
    if factor > 1 and not task.recipe.unfiltered:
        operators.append(Average("average", (source,), factor))
        source, ratio = "average", (ratio / factor).limit_denominator(_MOST_PHASES)
    if filters:
        operators.append(low_pass := LowPass.before(float(ratio), source))
        source, ratio = low_pass.name, (ratio / low_pass.factor).limit_denominator(_MOST_PHASES)
    if ratio > 1:
        unchanged = list(range(channels)), [2**GAIN_BITS] * channels
        operators.append(Convert("resample", (source,), *unchanged, ratio.numerator, ratio.denominator))
    return operators


def for_sensor(task: TaskProgram, axes: str, rate_hz: float | None) -> TaskProgram:
    """The task, for samples in a sensor's `axes` and at its rate. As the same model, it keeps its hash."""
    recipe, units = task.recipe, task.units
    first: list[Operator] = []
    if axes != AS_TRAINED and not recipe.any_mounting:
        of_samples, of_rows = (
            rearrangement(axes, each) for each in (recipe.sensor_channels, recipe.channels)
        )
        first.append(Turn("turn", (SAMPLE,), axes, *of_samples, *of_rows))
        units = units.turned(undoing(axes), recipe.sensor_channels)
    if rate_hz:
        first += _rate_operators(task, rate_hz, first[-1].name if first else SAMPLE)
    if not first:
        return task
    later = [
        replace(
            operator, inputs=tuple(first[-1].name if name == SAMPLE else name for name in operator.inputs)
        )
        for operator in task.operators
    ]
    converted = replace(task, units=units, operators=(*first, *later), sensor_rate_hz=rate_hz)
    vars(converted)["hash"] = task.hash
    return converted


def sensor_samples(task: TaskProgram, counts: np.ndarray) -> np.ndarray:
    """How many samples must be pushed to give so many at the model's rate."""
    for operator in reversed(task.operators):
        if isinstance(operator, Average | LowPass | Convert):
            counts = operator.samples_for(counts)
    return counts
