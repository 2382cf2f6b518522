"""Units as people write them, and their conversion to g, rad/s and uT."""

import math
import re
import unicodedata
from functools import cache
from typing import NamedTuple

from har_cli.recipe import Channel, Quantity

STANDARD_GRAVITY = 9.80665  # m/s²
CANONICAL: dict[Quantity, str] = {"acceleration": "g", "angular_rate": "rad/s", "magnetic_field": "uT"}
SENSOR_OF: dict[Quantity, str] = {"acceleration": "acc", "angular_rate": "gyro", "magnetic_field": "mag"}


class Unit(NamedTuple):
    name: str
    quantity: Quantity
    size: float  # in the quantity's canonical unit
    spellings: str  # a pattern for `_plain` text


UNITS = (
    Unit("g", "acceleration", 1, r"g|g'?s|g-?force"),
    Unit("m/s²", "acceleration", 1 / STANDARD_GRAVITY, r"m/?s-?2|m/s/s|mps2|m/ss|mss"),
    Unit("mg", "acceleration", 1e-3, r"mg|milli-?g"),
    Unit("cm/s²", "acceleration", 0.01 / STANDARD_GRAVITY, r"cm/?s-?2"),
    Unit("ft/s²", "acceleration", 0.3048 / STANDARD_GRAVITY, r"ft/?s-?2"),
    Unit("rad/s", "angular_rate", 1, r"rad/?s|rads-1"),
    Unit("deg/s", "angular_rate", math.pi / 180, r"(deg|°|o)/s|(deg|°)s(-1)?|dps|d/s"),
    Unit("mdps", "angular_rate", math.pi / 180e3, r"mdps|m(deg|°)/s"),
    Unit("rpm", "angular_rate", math.pi / 30, r"rpm"),
    Unit("uT", "magnetic_field", 1, r"[uμ]t|microtesla"),
    Unit("nT", "magnetic_field", 1e-3, r"nt"),
    Unit("mT", "magnetic_field", 1e3, r"mt"),
    Unit("T", "magnetic_field", 1e6, r"t|tesla"),
    Unit("gauss", "magnetic_field", 100, r"gauss|gs?"),
    Unit("mgauss", "magnetic_field", 0.1, r"m(illi)?gauss|mgs?"),
)
SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0, "days": 86_400.0}
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_SCALED = re.compile(rf"(-?{_NUMBER})(?: */ *({_NUMBER}))?[ *×]*(.*)")


@cache
def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).casefold().replace("−", "-").replace("per", "/")
    text = re.sub(r"degrees?", "deg", re.sub(r"radians?", "rad", re.sub(r"sec(ond)?s?", "s", text)))
    return re.sub(r"[\s^*·._()]", "", text)


def split_scale(text: str) -> tuple[float, str]:
    """`1/256g` is (0.0039, "g"), `70 mdps` is (70, "mdps"), and `g` is (1, "g")."""
    found = _SCALED.fullmatch(text.strip())
    if not found or not float(found[1]) or not float(found[2] or 1):
        return 1.0, text
    return float(found[1]) / float(found[2] or 1), found[3]


@cache
def find_unit(text: str, quantity: Quantity = "other") -> Unit | None:
    """The unit so written, perhaps with a scale. The quantity, if it is known, tells g from gauss."""
    scale, name = split_scale(text)
    matches = [unit for unit in UNITS if re.fullmatch(unit.spellings, _plain(name))]
    if not matches:
        return None
    unit = next((unit for unit in matches if unit.quantity == quantity), matches[0])
    return unit if scale == 1 else unit._replace(name=f"{scale:.9g} {unit.name}", size=scale * unit.size)


def time_unit(text: str) -> float | None:
    """The seconds in a unit of time, such as `ms` or `1/32768s`."""
    scale, name = split_scale(text)
    plain = _plain(name).replace("μ", "u")
    plain = {"millis": "ms", "micros": "us", "nanos": "ns", "minutes": "min"}.get(plain, plain)
    return scale * SECONDS[plain] if plain in SECONDS and scale > 0 else None


def canonical(channel: Channel) -> Channel:
    """The channel as windows store it."""
    unit = find_unit(channel.unit, channel.quantity)
    return channel.model_copy(update={"unit": CANONICAL[unit.quantity]}) if unit else channel


def factor(source: Channel, target: Channel) -> float | None:
    """What turns `source` values into `target`'s unit: 1 if either is unknown, None if they cannot agree."""
    if not source.unit or not target.unit or _plain(source.unit) == _plain(target.unit):
        return 1.0
    have, want = find_unit(source.unit, source.quantity), find_unit(target.unit, target.quantity)
    return have.size / want.size if have and want and have.quantity == want.quantity else None
