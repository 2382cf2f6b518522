"""What a column's name says: its unit, its role in the table, and for a signal its sensor and axis."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import Literal, NamedTuple

from har_cli.data.signal import units
from har_cli.recipe import Channel, Quantity

Role = Literal["time", "index", "label", "subject", "split", "take", "sensor", "other"]

# How R, pandas, Excel, SQL, JavaScript, C and Arduino write that there is no value. Na and Nan are names.
MISSING = frozenset(
    {"", "-", "--", "?", "NA", "na", "N/A", "n/a", "N.A.", "n.a.", "#N/A", "#NV", "<NA>", "None", "undefined"}
    | {"nan", "NaN", "NAN", "-nan", "null", "Null", "NULL", "(null)", "\\N", "ovf"}
)
SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validate", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing", "holdout"), "test"),
}

_ID = r"( ?(id|name|no|nr|num|number|code|type|label|index))?"
# The usual names. The first pattern that matches gives the role; other columns are judged by their values.
_ROLES: dict[Role, str] = {
    "index": rf"|unnamed( \d+)?|index|(sample|packet){_ID}( count(er)?)?|time (delta|zone)|battery.*",
    "time": r"(.+ )?(time ?stamps?|date ?time|time|epoch?|elapsed|seconds|millis|micros)( .+)?"
    r"|date|t|ts|ms|us|ns|secs?|ticks?|(milli|micro|nano)seconds",
    "label": rf"(true |class )?(labels?|class|activity|gesture|action|exercise|target){_ID}",
    "subject": rf"(test )?(subject|subj|user|person|participant|volunteer|patient){_ID}",
    "split": r"(data ?)?split|is (train|test)",
    "take": rf"(session|trial|take|recording){_ID}",
    "sensor": rf"(sensor|device){_ID}",
}
_KINDS = {
    "acc": r"a|ac|acc|accl|accel|acceleration|accelerometer|gf|gforce",
    "gyro": r"g|gy|gyr|gyro|gyros|gyroscope|w|omega|rotationrate|angular(velocity|rate|speed)|angvel",
    "mag": r"m|b|mag|magn|magnet|magnetic|magnetometer|magneticfield",
    "gravity": r"grav|gravity",
}
_QUANTITIES: dict[str, Quantity] = {
    "acc": "acceleration",
    "linear_acc": "acceleration",
    "gravity": "acceleration",
    "gyro": "angular_rate",
    "mag": "magnetic_field",
}
_WITHOUT_GRAVITY = {"linear", "lin", "user", "body", "free", "dynamic"}
_IDLE_WORDS = {"total", "raw", "axis", "motion", "sensor", "data", "value", "values", "list"}
_AXES = ("x", "y", "z")
# The last pair of brackets, which may hold one more. FF08 and FF09 are East Asian keyboards' round ones.
_BRACKETED = re.compile(r"(.+?)[\s_]*[(\[{\uff08]((?:[^()\[\]\uff08]|\([^()]*\))+)[)\]}\uff09]")


def words(name: str) -> list[str]:
    """`leftWrist_accX2` is left, wrist, acc, x, 2."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name)
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())


def tidy(text: str) -> str:
    """A name as typed, without the spaces around it, and with accents composed one way on every system."""
    return unicodedata.normalize("NFC", text.strip())


@cache
def split_unit(header: str) -> tuple[str, str]:
    """`Acc x (m/s^2)` is ("Acc x", "m/s^2"). Without brackets, only a known unit counts, as in `time_ms`."""
    header = tidy(header).lstrip("#% ")
    if (found := _BRACKETED.fullmatch(header)) and not re.fullmatch(r"(?i)[xyz]|\d+", found[2]):
        return found[1], "" if found[2].casefold() in ("-", "n/a", "none") else found[2].strip()
    for gap in re.finditer(r"\s+in\s+|[\s_/]+", header):
        name, unit = header[: gap.start()], header[gap.end() :]
        if not unit[:1].isalpha() and unit[:1] != "°":
            continue
        if units.time_unit(unit) and role(name) == "time":
            return name, unit
        known = units.find_unit(unit.replace("_", "/")) or units.find_unit(unit)
        if known and meaning(name).axis and unit.casefold() != "t":
            return name, unit if units.find_unit(unit) else known.name
    return header, ""


@cache
def role(name: str) -> Role:
    text = " ".join(words(name))
    known = (role for role, pattern in _ROLES.items() if re.fullmatch(pattern, text))
    return "other" if meaning(name).axis else next(known, "other")


class Meaning(NamedTuple):
    """What `aX`, `acc_x` and `Total acceleration x` have in common."""

    kind: str  # a key of _QUANTITIES, or ""
    axis: str
    site: str  # the words that are left


def _kind(word: str) -> str:
    return next((kind for kind, pattern in _KINDS.items() if re.fullmatch(pattern, word)), "")


def _unglued(word: str) -> list[str]:
    """`ax`, `gyrox` and `xacc` as two words."""
    if not _kind(word[:-1]) or word[-1] not in _AXES:
        return [word[1:], word[0]] if word[0] in _AXES and _kind(word[1:]) else [word]
    return [word[:-1], word[-1]]


@cache
def meaning(name: str) -> Meaning:
    text = " ".join(words(name))
    text = re.sub(
        r"\b(rotation|angular|ang|magnetic|g) (rate|velocity|vel|speed|field|force|f)\b", r"\1\2", text
    )
    text = re.sub(r"\b(total|linear|user|lin|free)(?=acc)", r"\1 ", text)
    rest = re.sub(r"\bg f([xyz])\b", r"gf \1", text).split()
    if not set(rest) & set(_AXES):
        rest = [part for word in rest for part in _unglued(word)]
    axes = [word for word in rest if word in _AXES]
    axis = axes[0] if len(axes) == 1 else ""
    rest = [word for word in rest if word != axis and word not in _IDLE_WORDS]
    # A lone letter names a sensor only beside an axis; a longer word outranks it.
    named = sorted((word for word in rest if _kind(word) and (axis or len(word) > 2)), key=len)
    kind = _kind(named[-1]) if named else ""
    if kind == "acc" and _WITHOUT_GRAVITY & set(rest):
        kind = "linear_acc"
    if kind:
        alike = {word for word in named if len(word) > 1 and _kind(word) == _kind(named[-1])}
        rest = [word for word in rest if word not in {named[-1], *alike, *_WITHOUT_GRAVITY}]
    return Meaning(kind, axis, "_".join(rest))


@cache
def channel(name: str, unit: str = "") -> Channel:
    """The channel that a column of this name and unit is. A known unit outranks the name."""
    kind, axis, site = meaning(name)
    quantity = _QUANTITIES.get(kind, "other")
    if not kind and axis:
        # `Rotation x (rad/s)`: only the unit says what it is, and the name's other words are the sensor's.
        sensor, site = site, ""
    else:
        total = kind == "acc" and "total" in name.casefold()
        sensor = "_".join(filter(None, [site, "total_acc" if total else kind])) if axis else ""
        site = site if axis else ""
    if (known := units.find_unit(unit, quantity)) and (axis or kind or known.name not in ("T", "rpm")):
        if known.quantity != quantity:
            usual = next(kind for kind, of_kind in _QUANTITIES.items() if of_kind == known.quantity)
            sensor = "_".join(filter(None, [site, usual])) if axis and (kind or not sensor) else sensor
        quantity, unit = known.quantity, known.name
    fields = {"name": name, "unit": unit, "quantity": quantity, "sensor": sensor, "axis": axis, "site": site}
    return Channel.model_validate(fields)


def motion_channels(channels: Sequence[Channel]) -> list[Channel]:
    """The axes of accelerometers, gyroscopes and magnetometers, and a bare x, y and z with no w."""
    bare = not any(channel.name.casefold() == "w" for channel in channels)
    return [
        channel
        for channel in channels
        if (channel.quantity != "other" and (channel.axis or channel.name.rstrip("])")[-1:].isdecimal()))
        or (channel.axis and not channel.sensor and bare)
    ]


def signal_of(channel: Channel) -> Meaning:
    """A channel's meaning by its name, and by its quantity where the name has none or another."""
    found = meaning(channel.name)
    if _QUANTITIES.get(found.kind) == channel.quantity or channel.quantity == "other":
        return found
    kind = next(kind for kind, quantity in _QUANTITIES.items() if quantity == channel.quantity)
    return Meaning(kind, found.axis, channel.site)


def is_called(channel: Channel, name: str) -> bool:
    """Whether `name` is the channel's, its sensor's or its quantity's (acc, gyro or mag)."""
    name = name.casefold()
    of_quantity = _kind(name) in ("acc", "gyro", "mag") and _QUANTITIES[_kind(name)] == channel.quantity
    return name in (channel.name.casefold(), channel.sensor.casefold()) or (of_quantity and len(name) > 2)
