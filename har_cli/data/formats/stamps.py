"""A time column as seconds, whether it holds numbers in some unit, or dates and times as text."""

import re
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil.parser import parse

from har_cli.data.settings import Reading
from har_cli.data.signal import units
from har_cli.errors import HarError

_DAY = 86_400
_CLOCK = (
    r"(?i)^\s*(?P<date>.*?)[\sT_]*(?:(?P<hour>\d\d?):)?(?P<minute>\d\d?):(?P<second>\d\d)"
    r"(?:[.,:](?P<fraction>\d+))?\s*(?P<half>[ap])?\.?m?\.?\s*(?:z|utc|gmt)?"
    r"(?:(?P<zone_hours>[-+]\d\d?):?(?P<zone_minutes>\d\d)?)?\s*(?:[\[(].*[\])]|[a-z]{3,4})?\s*$"
)
_WITHOUT_COLONS = r"(\d[\sT_]\d\d)[.-]?(\d\d)[.-]?(\d\d)\b"  # 16.10.08 or 161008, after a date
_SIZES = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_USUAL_RATES_HZ = (8, 500)  # no two of those units fit between these, so a step alone names its unit
_CRYSTAL_HZ = 32768  # a real-time clock's


class TextClock:
    """Reads a column of dates and times, block after block."""

    def __init__(self) -> None:
        self._midnights: dict[str, float] = {"": 0}
        self._last_date: tuple[np.ndarray, float] | None = None  # its two readings, and the midnight chosen
        self._last_seconds, self._days_passed = np.nan, 0

    def _midnight(self, date: str) -> float:
        """01/02 may be January or February. The reading that is nearer to the date before it is taken."""
        if date not in self._midnights:
            try:
                days = [parse(date, default=datetime(2000, 1, 1), dayfirst=first) for first in (False, True)]
            except (ValueError, OverflowError):
                return self._midnights.setdefault(date, np.nan)
            both = np.array([day.replace(tzinfo=UTC).timestamp() for day in days])
            earlier, midnight = self._last_date or (both, both[0])
            self._midnights[date] = midnight + min(both - earlier, key=abs)
            self._last_date = both, self._midnights[date]
        return self._midnights[date]

    def _spelled(self, cells: pa.Array) -> np.ndarray:
        if not pc.any(pc.match_substring(cells, ":")).as_py():
            cells = pc.replace_substring_regex(cells, _WITHOUT_COLONS, r"\1:\2:\3")
        found = pc.extract_regex(cells, _CLOCK)
        text = {name: pc.struct_field(found, name).fill_null("") for name in found.type.names}

        def number(name: str, prefix: str = "0") -> np.ndarray:
            return pc.binary_join_element_wise(prefix, text[name], "").cast(pa.float64()).to_numpy()

        def has(name: str, pattern: str = ".") -> np.ndarray:
            return pc.match_substring_regex(text[name], pattern).to_numpy(zero_copy_only=False)

        clock = 3600 * number("hour") + 60 * number("minute") + number("second") + number("fraction", "0.")
        to_the_minute = ~has("hour") & ~has("fraction") & (has("date") | has("half"))  # as Excel saves it
        clock = np.where(to_the_minute, 60 * clock, clock)
        clock = np.where(has("half"), clock % (_DAY / 2) + _DAY / 2 * has("half", "[pP]"), clock)
        text["zone"] = pc.utf8_ltrim(text["zone_hours"], "+-")
        zone = (3600 * number("zone") + 60 * number("zone_minutes")) * np.where(has("zone_hours", "-"), -1, 1)
        dates = text["date"].dictionary_encode()
        midnights = np.array(list(map(self._midnight, dates.dictionary.to_pylist())))
        return np.where(has("second"), midnights[dates.indices.to_numpy()] + clock - zone, np.nan)

    def read(self, column: pa.ChunkedArray) -> np.ndarray:
        """Seconds, since 1970 if there is a date. NaN where a cell is no time."""
        for kind in (pa.timestamp("ns"), pa.timestamp("ns", "UTC")):  # ISO 8601, which is quick to read
            with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
                return column.cast(kind).cast(pa.int64()).cast(pa.float64(), safe=False).to_numpy() / 1e9
        seconds = self._spelled(column.cast(pa.string()).combine_chunks())
        past_midnight = np.abs(np.diff(seconds, prepend=self._last_seconds) + _DAY) < 60  # with no date
        days = self._days_passed + np.cumsum(past_midnight)
        self._last_seconds, self._days_passed = seconds[-1], days[-1]
        return seconds + _DAY * days


def typical_steps(stamps: np.ndarray) -> tuple[float, float]:
    """The step from one stamp to the next, and from row to row: a coarse clock gives many rows one stamp."""
    stamps = stamps[np.isfinite(stamps)]
    if np.count_nonzero(np.diff(stamps) < 0) > 0.3 * len(stamps):
        stamps = np.sort(stamps)
    changes = np.append(0, np.flatnonzero(np.diff(stamps)) + 1)
    if len(changes) == 1:
        return 0.0, 0.0
    steps = np.abs(np.diff(stamps[changes])) / np.diff(changes)
    usual = np.abs(steps - np.median(steps)) <= 0.2 * steps
    if usual.mean() > 0.6:
        return float(np.median(steps * np.diff(changes))), float(steps[usual].mean())
    lag = max(1, min(len(changes) // 4, 16))  # over which bursts average out
    spans = np.abs(stamps[changes[lag:]] - stamps[changes[:-lag]])
    return float(np.median(spans) / lag), float(np.median(spans / (changes[lag:] - changes[:-lag])))


def is_too_coarse(seconds: np.ndarray) -> bool:
    """Whether many rows share each stamp, and the stamps are too few or far apart to show the rate."""
    tick, step = typical_steps(seconds)
    changes = np.count_nonzero(np.diff(seconds[np.isfinite(seconds)]))
    is_sparse = tick > 2 or tick > 1100 * step  # the latter is 10:59, read as minutes and seconds
    return len(seconds) > 1 and bool(not changes or (tick > 4 * step and (is_sparse or changes < 3)))


def stated_unit(title: str, unit: str) -> float | None:
    """The seconds in a count of the column `title`, if its header says."""
    return next(filter(None, map(units.time_unit, (unit, *re.findall(r"[^\W\d_]+", title)))), None)


def seconds_a_count(stamps: np.ndarray, title: str, unit: str, reading: Reading, place: str) -> float | None:
    """The size of a numeric time column's unit, or None if it only counts rows at `source_rate`."""
    if reading.time_unit and not units.time_unit(reading.time_unit):
        raise HarError(
            f"--time-unit {reading.time_unit} is not known. Choose from: {', '.join(units.SECONDS)}."
        )
    if stated := stated_unit("", reading.time_unit or "") or stated_unit(title, unit):
        return stated
    _, step = typical_steps(stamps)
    if not step:
        return 1.0
    start = float(np.nanmedian(stamps[:1000]))
    sizes = _SIZES | {f"1/{_CRYSTAL_HZ}s": 1 / _CRYSTAL_HZ}
    if 30_000 < start < 60_000 or 720_000 < start < 760_000:  # as Excel and MATLAB count days
        sizes["days"] = _DAY
    rates = {name: 1 / (step * size) for name, size in sizes.items() if 0.1 <= 1 / (step * size) <= 20_000}
    crystal_rate = rates.get(f"1/{_CRYSTAL_HZ}s", np.inf)
    # Sensors run at multiples of 12.5 or 13 Hz, which are seldom a whole number of a crystal's ticks.
    in_ticks = "tick" in title.casefold() or (
        crystal_rate <= 500
        and any(
            abs(crystal_rate / base - round(crystal_rate / base)) < 1e-3 * crystal_rate / base
            for base in (12.5, 13)
        )
    )
    low, high = _USUAL_RATES_HZ
    fitting = [name for name, rate in rates.items() if 0.8 < rate / (reading.source_rate or np.inf) < 1.25]
    fitting += [name for name in rates if name in _SIZES and 9e8 < start * sizes[name] < 4e9]  # since 1970
    if not in_ticks:
        fitting += [name for name in rates if "/" not in name and low < rates[name] <= high]
        fitting += [name for name in rates if name == "s" and 1 < rates[name] < 1100]  # fractions
    if fitting or reading.source_rate:
        return sizes[fitting[0]] if fitting else None
    choices = "".join(f"--time-unit {name} for {rate:.4g} Hz, " for name, rate in rates.items())
    raise HarError(
        f"{place}: {title} goes up by {step:g} a row, which leaves its unit open. "
        f"Give {choices or '--time-unit UNIT, '}or the rate with --source-rate HZ."
    )
