"""Setting up a board's LSM6DSL for a program, and the conversion from the one to the other."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING

from har_cli.errors import HarError
from har_cli.export.boards import Board
from har_cli.program.sensor import GAIN_BITS, SensorConversion

if TYPE_CHECKING:
    from har_cli.program import Program
    from har_cli.recipe import Channel

# The codes of CTRL1_XL and CTRL2_G. Each range has its code and the millionths of a unit in a count.
RATES_HZ = {26: 2, 52: 3, 104: 4, 208: 5, 416: 6}
RANGES_G = {2: (0, 61), 4: (2, 122), 8: (3, 244), 16: (1, 488)}
RANGES_DPS = {125: (1, 4375), 250: (0, 8750), 500: (2, 17500), 1000: (4, 35000), 2000: (6, 70000)}

_FIRST_CHANNEL = {"angular_rate": 0, "acceleration": 3}
_LEAST_GRAVITY = 0.4  # g: the median length of a window's mean acceleration is near 1 with gravity
_UNITS = {"angular_rate": "rad/s", "acceleration": "g"}


@dataclass(frozen=True)
class SensorSettings:
    rate_hz: int
    range_g: int = 8
    range_dps: int = 2000

    @property
    def ctrl1_xl(self) -> int:
        return RATES_HZ[self.rate_hz] << 4 | RANGES_G[self.range_g][0] << 2

    @property
    def ctrl2_g(self) -> int:
        return RATES_HZ[self.rate_hz] << 4 | RANGES_DPS[self.range_dps][0] << 1

    @property
    def micro_g(self) -> int:
        return RANGES_G[self.range_g][1]

    @property
    def micro_dps(self) -> int:
        return RANGES_DPS[self.range_dps][1]


def capture_settings(board: Board, rate_hz: float) -> SensorSettings:
    """The slowest rate that is at least `rate_hz`. The sensor's own filter then keeps aliases out."""
    if board.sensor is None:
        raise HarError(
            f"The {board.name} has no motion sensor. Use --board b-l475e-iot01a, or --format library."
        )
    if not min(RATES_HZ) / 2 <= rate_hz <= max(RATES_HZ):
        raise HarError(
            f"The {board.name} samples for rates from {min(RATES_HZ) // 2} to {max(RATES_HZ)} Hz, "
            f"not {rate_hz:g}. Choose such a --rate when you preprocess or capture."
        )
    return SensorSettings(min(rate for rate in RATES_HZ if rate >= rate_hz))


def parse_axes(text: str) -> list[tuple[int, int]]:
    """For the model's x, y and z: the sensor's axis, and its sign."""
    items = [re.fullmatch(r"([+-]?)([xyz])", item.strip()) for item in text.lower().split(",")]
    axes = [("xyz".index(item[2]), -1 if item[1] == "-" else 1) for item in items if item]
    if len(items) != 3 or sorted(axis for axis, _ in axes) != [0, 1, 2]:
        raise HarError(f"--axes {text} does not name x, y and z once each. Write it like --axes=-y,x,z.")
    return axes


def _check_channels(channels: tuple[Channel, ...], board: Board) -> None:
    lacking = [c.name for c in channels if c.quantity not in _UNITS or not c.axis]
    slots = [(c.quantity, c.axis) for c in channels]
    if not lacking and (len(set(slots)) < len(slots) or len({c.site for c in channels}) > 1):
        lacking = [
            c.name for i, c in enumerate(channels) if slots[i] in slots[:i] or c.site != channels[0].site
        ]
    if lacking:
        raise HarError(
            f"The model needs {', '.join(lacking)}, and the {board.name} has one accelerometer and one "
            "gyroscope only. Train on those with `har preprocess --channels`, or export without --live."
        )
    if unitless := [c.name for c in channels if c.unit != _UNITS[c.quantity]]:
        raise HarError(
            f"The unit of {', '.join(unitless)} is unknown, so the sensor's values cannot be converted "
            "to it. Put units in the recordings' headers, as in `acc_x (g)`, and preprocess them again."
        )


def without_gravity(program: Program, signal: dict | None) -> str | None:
    """A sensor whose acceleration came without gravity, as phones can give it. `signal` is the model's."""
    for channel in program.recipe.channels:
        steady = (signal or {}).get(channel.sensor, {}).get("steady")
        axes = sum(other.sensor == channel.sensor for other in program.recipe.channels)
        if channel.unit == "g" and not channel.part and axes == 3 and steady and steady[2] < _LEAST_GRAVITY:
            return channel.sensor
    return None


def plan_live(program: Program, board: Board, axes: str) -> tuple[SensorSettings, SensorConversion]:
    rate_hz = capture_settings(board, program.recipe.rate_hz).rate_hz
    channels = program.recipe.sensor_channels
    _check_channels(channels, board)
    turned = parse_axes(axes)
    # A mirror reverses rotations: angular rate takes the mapping's determinant as a further sign.
    in_order = (turned[1][0] - turned[0][0]) % 3 == 1
    handedness = math.prod(sign for _, sign in turned) * (1 if in_order else -1)

    def narrowest(ranges: dict[int, tuple[int, int]], quantity: str, per_unit: float) -> int:
        scales = (
            s for c, s in zip(channels, program.units.scale.tolist(), strict=True) if c.quantity == quantity
        )
        needed = max(scales, default=0) * 32767 * per_unit
        return min((limit for limit in ranges if limit >= needed), default=max(ranges))

    settings = SensorSettings(
        rate_hz, narrowest(RANGES_G, "acceleration", 1), narrowest(RANGES_DPS, "angular_rate", 180 / math.pi)
    )
    counts = {
        "acceleration": settings.micro_g / 1e6,
        "angular_rate": handedness * math.radians(settings.micro_dps / 1e6),
    }
    sources, gains = [], []
    for channel, scale in zip(channels, program.units.scale.tolist(), strict=True):
        axis, sign = turned["xyz".index(channel.axis)]
        sources.append(_FIRST_CHANNEL[channel.quantity] + axis)
        gain = counts[channel.quantity] / scale
        if not 2**-8 <= abs(gain) <= 2**8:
            raise HarError(
                f"A count of {channel.name} is {scale:g} {channel.unit}, far from any range of the sensor. "
                "Quantize again without --input-scale."
            )
        gains.append(round(sign * gain * 2**GAIN_BITS))
    ratio = Fraction(rate_hz / program.recipe.rate_hz).limit_denominator(4096)
    return settings, SensorConversion(tuple(sources), tuple(gains), ratio.numerator, ratio.denominator)
