"""What each column of a sheet is for: by the user's word, by the usual names, or by its values."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from har_cli.data.formats import columns as names
from har_cli.data.formats import stamps
from har_cli.data.formats.columns import Role
from har_cli.data.formats.sheet import Block, Sheet, as_numbers
from har_cli.data.formats.stamps import TextClock
from har_cli.data.settings import Reading
from har_cli.data.signal import units
from har_cli.errors import HarError
from har_cli.recipe import Channel

_STATED_RATE = re.compile(  # `Sampling rate: 50`, `fs = 50` or `Frequency (Hz),50`, but not `Baud rate: 9600`
    r"(?i)(?:(?:sampl\w*[ _]?(?:rate|freq[a-z]*)|\bodr|\bfs)|(?:rate|freq[a-z]*)(?=.*hz))"
    r'[\W_]*?(?:hz\W+?)?(?P<number>\d+(?:[.,]\d+)?)\s*(?:(?P<kilo>k?)hz|[,;\t"}]*$)'
)
_ABOUT_A_FILTER = re.compile(r"(?i)pass|cut.?off|filter")


@dataclass(frozen=True)
class Column:
    place: int
    name: str
    unit: str
    role: Role
    numeric: bool
    channel: Channel  # what it is if it is a signal


@dataclass(frozen=True)
class Clock:
    column: Column
    seconds_a_count: float
    is_coarse: bool  # so many rows share each stamp that the stamps do not show the rate


def _titles(sheet: Sheet, reading: Reading, sensor: str) -> Sequence[str]:
    place, width = f"{sheet.name}, line {sheet.first_line}", len(sheet.numeric)
    if reading.columns:
        if len(reading.columns) not in (width, sheet.unnamed):
            raise HarError(
                f"{place}: it has {width} columns, and --columns names {len(reading.columns)}. Give one "
                "name for each column, or - to leave it out."
            )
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
            f"{sheet.name} has two columns called {twice[0]!r}. Rename one, or name all the columns with "
            "--columns."
        )
    channels = [_channel(*title, sensor) for title in split]
    motion = names.motion_channels(channels)  # which are numbers, even if their first rows are not
    return [
        Column(place, *split[place], role, sheet.numeric[place] or channels[place] in motion, channels[place])
        for place, role in enumerate(roles)
    ]


def stated_rate(sheet: Sheet) -> float | None:
    """The rate that the lines above the rows give, as in `Sample rate: 50 Hz`, if they give just one."""
    rates = {
        float(found["number"].replace(",", ".")) * (1000 if found["kilo"] else 1)
        for line in sheet.preamble
        for found in _STATED_RATE.finditer(line)
        if not _ABOUT_A_FILTER.search(line[: found.start()])
    }
    return sheet.rate_hz or (rates.pop() if len(rates) == 1 else None) or None


def _as_times(columns: Sequence[Column], block: Block) -> dict[Column, np.ndarray]:
    """The numbers or dates in each column that has any, and no other known role."""
    found = {}
    for column in columns:
        cells = block.columns[column.place]
        is_unknown = column.role == "other" and not column.channel.axis and column.channel.quantity == "other"
        if column.numeric and (column.role == "time" or is_unknown):
            found[column] = np.nan_to_num(as_numbers(cells)[0], nan=np.nan, posinf=np.nan, neginf=np.nan)
        elif column.role == "time" or (is_unknown and np.isfinite(TextClock().read(cells[:64])).any()):
            found[column] = TextClock().read(cells)
    return {column: values for column, values in found.items() if np.isfinite(values).any()}


def _rises(values: np.ndarray) -> bool:
    step = np.diff(values)
    return bool(len(step) and np.mean(step < 0) <= 0.02 and np.mean(step > 0) > 0.5)


def _is_time_by_any_name(column: Column, values: np.ndarray, has_rate: bool) -> bool:
    """Whether a rising column holds dates, a unit of time, or else fractions or a count since 1970."""
    if not column.numeric or stamps.stated_unit(column.name.rpartition("_")[2], column.unit):
        return True
    return not has_rate and bool(values[0] > 9e8 or (values % 1).any())


def choose_clock(sheet: Sheet, columns: Sequence[Column], first: Block, reading: Reading) -> Clock | None:
    """The finest time column whose unit is known. Without one, the table needs a rate."""
    place, rate = f"{sheet.name}, line {sheet.first_line}", reading.source_rate or stated_rate(sheet)
    if reading.time_unit and not units.time_unit(reading.time_unit):
        raise HarError(
            f"--time-unit {reading.time_unit} is not known. Choose from: {', '.join(units.SECONDS)}."
        )
    times = _as_times(columns, first)
    candidates, rising = [column for column in times if column.role == "time"], []
    if not candidates and not reading.time_column:
        rising = [column for column in times if _rises(times[column])]
        candidates = [column for column in rising if _is_time_by_any_name(column, times[column], bool(rate))]
    candidates.sort(key=lambda column: -abs(np.nansum(np.sign(np.diff(times[column])))))

    coarse, questions = None, []
    for column in candidates:
        size: float | None = 1.0
        if column.numeric:
            size = stamps.stated_unit(column.name, reading.time_unit or column.unit)
            size = size or stamps.evident_unit(times[column], column.name, rate)
        if not size:
            questions.append(f"{place}: {stamps.unit_question(times[column], column.name)}")
        elif stamps.is_too_coarse(times[column] * size):
            coarse = coarse or Clock(column, size, is_coarse=True)
        else:
            return Clock(column, size, is_coarse=False)
    if rate:
        return coarse
    if questions:
        raise HarError(questions[0])
    if coarse:
        raise HarError(
            f"{place}: {coarse.column.name} is the same in many rows, as when a spreadsheet has rounded it. "
            "Use the original file, or give the rate with --source-rate HZ."
        )
    other = f", or name the time with --time-column {shlex.quote(rising[0].name)}" if rising else ""
    raise HarError(f"{sheet.name} has no time column. Give its rate with --source-rate HZ{other}.")
