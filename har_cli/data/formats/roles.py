"""What each column of a sheet is for: by the user's word, by the usual names, or by its values."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from har_cli.data.formats import columns as names
from har_cli.data.formats import stamps
from har_cli.data.formats.columns import Role
from har_cli.data.formats.sheet import Sheet
from har_cli.data.settings import Reading
from har_cli.errors import HarError
from har_cli.recipe import Channel

_NUMBER = r"(\d+(?:[.,]\d+)?)"
_STATED_RATE = re.compile(
    rf"(?i)(?:(?:sampl\w*[ _]?)?(?:rate|freq\w*)|\bodr|\bfs|\bat)\b\W*(?:hz\W+)?{_NUMBER}\s*(k?hz|[,;\t]*$)"
)


@dataclass(frozen=True)
class Column:
    place: int
    name: str
    unit: str
    role: Role
    numeric: bool
    channel: Channel  # what it is if it is a signal


def _titles(sheet: Sheet, reading: Reading, sensor: str) -> Sequence[str]:
    place, width = f"{sheet.name}, line {sheet.first_line}", len(sheet.numeric)
    if reading.columns:
        if len(reading.columns) not in (width, sheet.unnamed):
            raise HarError(f"{place}: it has {width} columns, and --columns names {len(reading.columns)}.")
        return [*reading.columns, *(sheet.titles or ())[len(reading.columns) : width]]
    if sheet.titles is None:
        return "xyz" if sensor and width == 3 else [f"c{number + 1}" for number in range(width)]
    if len(sheet.titles) < width:
        raise HarError(
            f"{place}: it has {width} cells, and the header names {len(sheet.titles)}. If its commas are "
            "decimal marks, save it with semicolons. Otherwise name every column with --columns A,B,C."
        )
    return sheet.titles


def _channel(name: str, unit: str, sensor: str) -> Channel:
    """`sensor` is what the file's name says that its columns are."""
    kind, axis, _ = names.meaning(name)
    if sensor and not kind and (axis or not names.meaning(sensor).kind):
        name = f"{sensor}_{name}"
    return names.channel(name, unit)


def columns_of(sheet: Sheet, reading: Reading, sensor: str = "") -> list[Column]:
    titles = _titles(sheet, reading, sensor)
    split = [names.split_unit(title) for title in titles]
    folded = [name.casefold() for name, _ in split]
    roles = [names.role(name) for name, _ in split]
    if "y" in folded and not {"x", "z"} & set(folded) and "label" not in roles:
        roles[folded.index("y")] = "label"
    asked: dict[Role, str | None] = {
        "time": reading.time_column,
        "label": reading.label_column,
        "subject": reading.subject_column,
        "split": reading.split_column,
    }
    for role, wanted in asked.items():
        if wanted is None:
            continue
        declined: Role = "take" if role == "subject" else "index"
        roles = [declined if old == role else old for old in roles]
        spelled = names.tidy(wanted).casefold()
        if found := [
            i for i, title in enumerate(titles) if spelled in (folded[i], names.tidy(title).casefold())
        ]:
            roles[found[0]] = role
        elif spelled != "none":
            raise HarError(
                f"{sheet.name} has no column {wanted!r} (--{role}-column). It has: {', '.join(titles)}."
            )
    signals = [name for name, role in zip(folded, roles, strict=True) if role == "other"]
    if twice := [name for name in signals if signals.count(name) > 1]:
        raise HarError(
            f"{sheet.name} has two columns called {twice[0]!r}. Name them apart, or with --columns."
        )
    channels = [_channel(*title, sensor) for title in split]
    motion = names.motion_channels(channels)  # which are numbers, even if their first rows are not
    return [
        Column(place, *split[place], role, sheet.numeric[place] or channels[place] in motion, channels[place])
        for place, role in enumerate(roles)
    ]


def stated_rate(sheet: Sheet) -> float | None:
    """The rate that the lines above the rows give, as in `Sample rate: 50 Hz`, if they give just one."""
    found = (match for line in sheet.preamble for match in _STATED_RATE.findall(line))
    rates = {
        float(number.replace(",", ".")) * (1000 if unit[:1] in ("k", "K") else 1) for number, unit in found
    }
    return sheet.rate_hz or (rates.pop() or None if len(rates) == 1 else None)


def _could_be_time(column: Column, values: np.ndarray) -> bool:
    step = np.diff(values)
    rises = np.mean(step < 0) <= 0.02 and np.mean(step > 0) > 0.5 if len(step) else False
    return bool(rises) and not column.channel.axis and column.channel.quantity == "other"


def choose_clock(
    sheet: Sheet, read: dict[Column, np.ndarray], reading: Reading
) -> tuple[Column, float, bool] | None:
    """The time column, the seconds in its counts, and whether it is too coarse to show the rate.

    `read` has the first block of each column that may be the time. Of several, the finest is chosen.
    """
    place, rate = f"{sheet.name}, line {sheet.first_line}", reading.source_rate or stated_rate(sheet)
    named = [column for column in read if column.role == "time"]
    rising = [c for c in read if not named and not reading.time_column and _could_be_time(c, read[c])]
    # A column of unknown name is the time if it holds dates, a unit of time, fractions or seconds since 1970.
    unnamed = [
        column
        for column in rising
        if not column.numeric
        or stamps.stated_unit("", column.unit)
        or (not rate and (read[column][0] > 9e8 or (read[column] % 1).any()))
    ]
    refusal, coarse = None, None
    for column in sorted(
        named or unnamed, key=lambda column: -abs(np.nansum(np.sign(np.diff(read[column]))))
    ):
        try:
            hints = reading.model_copy(update={"source_rate": rate})
            size = (
                stamps.seconds_a_count(read[column], column.name, column.unit, hints, place)
                if column.numeric
                else 1.0
            )
        except HarError as error:
            refusal = refusal or error
            continue
        if size and not stamps.is_too_coarse(read[column] * size):
            return column, size, False
        if size:
            coarse = coarse or (column, size, True)
    if rate:
        return coarse
    if refusal:
        raise refusal
    if coarse:
        raise HarError(
            f"{place}: {coarse[0].name} is the same in many rows, as when a spreadsheet has rounded it. "
            "Use the original file, or give the rate with --source-rate HZ."
        )
    other = f", or name the time with --time-column {shlex.quote(rising[0].name)}" if rising else ""
    raise HarError(f"{sheet.name} has no time column. Give its rate with --source-rate HZ{other}.")
