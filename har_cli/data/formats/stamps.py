"""A time column as seconds, whether it holds numbers in some unit or dates and times as text."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from functools import lru_cache

import numpy as np

from har_cli.data.settings import Reading
from har_cli.data.signal import units
from har_cli.errors import HarError

_DAY = 86_400
_EPOCH = datetime(1970, 1, 1)
_CLOCK = re.compile(
    r"(?i)^(.*?)[\sT_]*(?:(\d+):)?(\d{1,2}):(\d\d)(?:[.,:](\d+))?"  # date, hour, minute, second, fraction
    r"\s*([ap])?\.?m?\.?\s*(?:z|utc|gmt)?(?:[-+][\d:]+)?$"
)
_DOTTED = re.compile(r"(?<=[\sT_]\d\d)[.-](\d\d)[.-](?=\d\d\b)")  # 16.10.08 after a date
# No two of the units fit between these rates, so a step alone names its unit.
_PLAIN_RATES_HZ = (2, 500)
_SIZES = (1.0, 1e-3, 1e-6, 1e-9)


def _seconds(moment: datetime) -> float:
    return moment.timestamp() if moment.tzinfo else (moment - _EPOCH).total_seconds()


@lru_cache(maxsize=1024)
def _midnight(date: str, day_first: bool) -> float:
    from dateutil.parser import parse

    if not date:
        return 0
    try:
        return _seconds(parse(date, default=datetime(2000, 1, 1), dayfirst=day_first, ignoretz=True))
    except (ValueError, OverflowError):
        return np.nan


def _readings(cell: str) -> tuple[float, float]:
    with suppress(ValueError):
        seconds = _seconds(datetime.fromisoformat(cell))
        return seconds, seconds
    if not (found := _CLOCK.match(cell) or _CLOCK.match(_DOTTED.sub(r":\1:", cell))):
        return np.nan, np.nan
    date, hour, minute, second, fraction, half = found.groups("")
    if not hour and not fraction and (date or half):  # how Excel saves a date: to the minute
        hour, minute, second = minute, second, "0"
    hours = int(hour or 0) % 12 + 12 * (half in "pP") if half else int(hour or 0)
    of_day = 3600 * hours + 60 * int(minute) + float(f"{second}.{fraction}")
    return of_day + _midnight(date, True), of_day + _midnight(date, False)


def from_text(cells: Iterable[str]) -> np.ndarray:
    """Seconds [row, 2], read with the day before the month and after it. NaN where a cell is no time."""
    return np.array([_readings(cell.strip()) for cell in cells])


def one_reading(both: np.ndarray) -> np.ndarray:
    """Of `from_text`'s two readings, the one that makes the recording shorter, carried on over midnight."""
    known = both[np.isfinite(both).all(axis=1)]
    seconds = both[:, np.ptp(known, axis=0).argmin() if len(known) else 0]
    midnight = np.abs(np.diff(seconds, prepend=seconds[:1]) + _DAY) < 60
    return seconds + _DAY * np.cumsum(midnight)


def typical_steps(stamps: np.ndarray) -> tuple[float, float]:
    """The step from one stamp to the next, and from row to row: a coarse clock gives many rows one stamp."""
    stamps = stamps[np.isfinite(stamps)]
    if np.count_nonzero(np.diff(stamps) < 0) > 0.3 * len(stamps):
        stamps = np.sort(stamps)
    changes = np.append(0, np.flatnonzero(np.diff(stamps)) + 1)
    if len(changes) == 1:
        return 0.0, 0.0
    steps = np.abs(np.diff(stamps[changes]))
    return float(np.median(steps)), float(np.median(steps / np.diff(changes)))


def seconds_a_count(stamps: np.ndarray, title: str, unit: str, reading: Reading, place: str) -> float | None:
    """The size of a numeric time column's unit, or None if it only counts rows at `source_rate`."""
    if reading.time_unit:
        if not (named := units.time_unit(reading.time_unit)):
            raise HarError(
                f"--time-unit {reading.time_unit} is not known. Choose from: {', '.join(units.SECONDS)}."
            )
        return named
    for word in (unit, *re.findall(r"[^\W\d_]+", title)):
        if word and (named := units.time_unit(word)):
            return named
    tick, step = typical_steps(stamps)
    if not step:
        return 1.0
    if title.casefold() == "sampletimefine":  # an Xsens DOT counts microseconds, and an MTi at 10 kHz
        return 1e-6 if step > 4000 else 1e-4
    start, (low, high) = float(np.nanmedian(stamps[:1000])), _PLAIN_RATES_HZ
    is_date = 30_000 < start < 60_000 or 720_000 < start < 760_000  # as Excel and MATLAB count days
    sizes = [size for size in (*_SIZES, *[_DAY] * is_date) if 0.1 <= 1 / (step * size) <= 20_000]
    stated = [size for size in sizes if 0.5 < step * size * (reading.source_rate or 0) < 2]
    since_1970 = [size for size in sizes if 9e8 < start * size < 4e9]
    plain = [size for own in (tick, step) for size in sizes if low < 1 / (own * size) <= high]
    if fitting := stated or since_1970 or plain:
        return fitting[0]
    if reading.source_rate:
        return None
    raise HarError(
        f"{place}: {title} goes up by {step:g} a row, which leaves its unit open. "
        "Give it with --time-unit s|ms|us|ns, or give the rate with --source-rate HZ."
    )
