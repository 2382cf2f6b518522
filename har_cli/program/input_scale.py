"""Reading a value of --input-scale: what one count of a sensor is worth."""

import math
from typing import NamedTuple

from har_cli.data.signal.units import find_unit, split_scale
from har_cli.errors import HarError
from har_cli.recipe import Channel


class _Sensors(NamedTuple):
    """What one count is worth across real sensors, in the unit that windows are stored in."""

    least: float
    most_usual: float  # a number beyond this is more likely in another unit, so it must name one
    most: float
    spellings: tuple[str, ...]  # the units of data sheets, the likeliest first
    example: str


_SENSORS = {
    "g": _Sensors(1e-5, 1 / 32, 0.25, ("mg", "m/s2"), "0.122mg"),
    "rad/s": _Sensors(5e-6, math.radians(0.15), math.radians(2), ("dps", "mdps"), "70mdps"),
    "uT": _Sensors(1e-3, 1.5, 10, ("mgauss", "gauss", "nT"), "0.15uT"),
}


def _in_unit_of(channel: Channel, text: str) -> float | None:
    """`text` is a number, perhaps with a unit. None if that is no unit of what the channel measures."""
    number, spelling = split_scale(text)
    if spelling in ("", channel.unit):
        return number
    unit = find_unit(text, channel.quantity)
    return unit.size if unit and unit.quantity == channel.quantity and channel.unit in _SENSORS else None


def read_scale(name: str, value: float | str, channel: Channel) -> float:
    """The channel's units in one count, from `--input-scale name=value`."""
    text, sensors = str(value).strip(), _SENSORS.get(channel.unit)
    refusal, scale = f"--input-scale {name}={text}", _in_unit_of(channel, text)
    if (not text[:1].isdigit() and text[:1] != ".") or scale is None or not 0 < scale < math.inf:
        if sensors is None:
            raise HarError(
                f"{refusal}: give a plain number above zero, in the unit that {channel.name} is recorded in."
            )
        raise HarError(
            f"{refusal}: give a number above zero, and a unit of {channel.quantity.replace('_', ' ')}, "
            f"as in {name}={sensors.example}."
        )
    has_unit = bool(split_scale(text)[1])
    if sensors is None or sensors.least <= scale <= (sensors.most if has_unit else sensors.most_usual):
        return scale

    number = text.removesuffix(split_scale(text)[1]).strip()
    fitting = [
        f"{name}={number}{spelling}"
        for spelling in (*sensors.spellings, channel.unit)
        if sensors.least <= (_in_unit_of(channel, number + spelling) or 0) <= sensors.most
    ]
    remedy = f"Give the size of one count, not the range, as in {name}={sensors.example}."
    raise HarError(
        f"{refusal} makes one count {scale:.4g} {channel.unit}, and full scale ±{32768 * scale:,.6g} "
        f"{channel.unit}, which is not a sensor's. "
        + (f"Write {' or '.join(fitting)}." if fitting else remedy)
    )
