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
    count_units: tuple[str, ...]  # those in which data sheets give one count, the likeliest first
    range_unit: str  # and that in which they give the range
    example: str


_SENSORS = {
    "g": _Sensors(1e-5, 1 / 32, 0.25, ("mg", "m/s2"), "g", "0.122mg"),
    "rad/s": _Sensors(5e-6, math.radians(0.15), math.radians(2), ("dps", "mdps"), "dps", "70mdps"),
    "uT": _Sensors(1e-3, 1.5, 10, ("mgauss", "gauss", "nT"), "uT", "0.15uT"),
}


def _in_unit_of(channel: Channel, text: str) -> float | None:
    """None unless `text` is a number above zero, bare or in a unit of what the channel measures."""
    scale, spelling = split_scale(text)
    if spelling == text or not 0 < scale < math.inf:
        return None
    if spelling in ("", channel.unit):
        return scale
    unit = find_unit(text, channel.quantity)
    return unit.size if unit and unit.quantity == channel.quantity and channel.unit in _SENSORS else None


def _is_a_sensors(channel: Channel, text: str) -> bool:
    sensors, has_unit = _SENSORS[channel.unit], bool(split_scale(text)[1])
    most = sensors.most if has_unit else sensors.most_usual
    return sensors.least <= (_in_unit_of(channel, text) or 0) <= most


def _likely_meant(channel: Channel, text: str) -> list[str]:
    """Spellings that give a sensor's scale: with the unit that was left out, or from the sensor's range."""
    sensors, spelling = _SENSORS[channel.unit], split_scale(text)[1]
    guesses = [] if spelling else [text + unit for unit in (*sensors.count_units, channel.unit)]
    guesses.append(f"{text.removesuffix(spelling).strip()}/32768{spelling or sensors.range_unit}")
    return [guess for guess in guesses if _is_a_sensors(channel, guess)]


def read_scale(name: str, value: float | str, channel: Channel) -> float:
    """The channel's units in one count, from `--input-scale name=value`."""
    text, sensors = str(value).strip(), _SENSORS.get(channel.unit)
    given, scale = f"--input-scale {name}={text}", _in_unit_of(channel, text)
    if scale is None and sensors:
        quantity = channel.quantity.replace("_", " ")
        raise HarError(
            f"{given}: give a number above zero and a unit of {quantity}, as in {name}={sensors.example}."
        )
    if scale is None:
        raise HarError(
            f"{given}: give a bare number above zero, in the unit that {channel.name} is recorded in."
        )
    if sensors and not _is_a_sensors(channel, text):
        meant = " or ".join(f"{name}={guess}" for guess in _likely_meant(channel, text))
        remedy = f"Write {meant}" if meant else f"Give the size of one count, as in {name}={sensors.example}"
        raise HarError(
            f"{given} makes one count {scale:.4g} {channel.unit} and the range ±{32768 * scale:,.6g} "
            f"{channel.unit}, which no real sensor has. {remedy}."
        )
    return scale
