"""A time column as seconds, whether it holds numbers in some unit, or dates and times as text."""

import re
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil.parser import parse

from har_cli.data.signal import units
from har_cli.data.signal.clock import typical_steps

_DAY = 86_400
_CLOCK = (
    r"(?i)^\s*(?P<date>.*?)[\sT_]*(?:(?P<hour>\d\d?):)?(?P<minute>\d\d?):(?P<second>\d\d)"
    r"(?:[.,:](?P<fraction>\d+))?\s*(?:(?P<half>[ap])\.?m?\b\.?)?\s*(?:z|utc|gmt)?"
    r"(?:(?P<zone_hours>[-+]\d\d?):?(?P<zone_minutes>\d\d)?)?\s*(?:[\[(].*[\])]|[a-z]{3,4}|\w+/[\w/]+)?\s*$"
)
_WITHOUT_COLONS = r"(\d[\sT_]\d\d)[.-]?(\d\d)[.-]?(\d\d)\b"  # 16.10.08 or 161008, after a date
_SIZES = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_USUAL_RATES_HZ = (8, 500)  # no two of those units fit between these, so a step alone names its unit
_CRYSTAL, _CRYSTAL_HZ = "1/32768s", 32768  # the tick of a real-time clock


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
                plain = re.sub("[年月日]", " ", date)
                days = [parse(plain, default=datetime(2000, 1, 1), dayfirst=first) for first in (False, True)]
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


def is_too_coarse(seconds: np.ndarray) -> bool:
    """Whether many rows share each stamp, and the stamps are too few or far apart to show the rate."""
    if np.diff(seconds).all():
        return False
    tick, step = typical_steps(seconds)
    changes = np.count_nonzero(np.diff(seconds[np.isfinite(seconds)]))
    is_sparse = tick > 2 or tick > 1100 * step  # the latter is 10:59, read as minutes and seconds
    return bool(not changes or (tick > 4 * step and (is_sparse or changes < 3)))


def stated_unit(title: str, unit: str) -> float | None:
    """The seconds in a count of the column `title`, if its header says."""
    return next(filter(None, map(units.time_unit, (unit, *re.findall(r"[^\W\d_]+", title)))), None)


def _rates(stamps: np.ndarray, step: float) -> dict[str, float]:
    """The rate that each possible unit would give."""
    start, sizes = np.nanmedian(stamps[:1000]), _SIZES | {_CRYSTAL: 1 / _CRYSTAL_HZ}
    if 30_000 < start < 60_000 or 720_000 < start < 760_000:  # as Excel and MATLAB count days
        sizes["days"] = _DAY
    return {name: 1 / (step * size) for name, size in sizes.items() if 0.1 <= 1 / (step * size) <= 20_000}


def _is_a_sensors_rate(rate: float) -> bool:
    """Sensors run at multiples of 12.5 or 13 Hz, which a count in another unit seldom gives by chance."""
    return rate <= 500 and any(abs(round(rate / base) * base / rate - 1) < 1e-3 for base in (12.5, 13))


def evident_unit(stamps: np.ndarray, title: str, source_rate: float | None) -> float | None:
    """The seconds in a count of a time column with no stated unit, if its numbers leave only one choice."""
    _, step = typical_steps(stamps)
    if not step:
        return 1.0
    rates, start = _rates(stamps, step), np.nanmedian(stamps[:1000])
    fitting = [name for name, rate in rates.items() if source_rate and 0.8 < rate / source_rate < 1.25]
    fitting += [name for name in rates if name in _SIZES and 9e8 < start * _SIZES[name] < 4e9]  # since 1970
    if "tick" not in title.casefold() and not _is_a_sensors_rate(rates.get(_CRYSTAL, np.inf)):
        low, high = _USUAL_RATES_HZ
        fitting += [name for name, rate in rates.items() if name != _CRYSTAL and low < rate <= high]
        if 1 < rates.get("s", 0) < 1100:  # only seconds are written with such fractions
            fitting.append("s")
    return units.time_unit(fitting[0]) if fitting else None


def unit_question(stamps: np.ndarray, title: str) -> str:
    _, step = typical_steps(stamps)
    choices = "".join(
        f"--time-unit {name} for {rate:.4g} Hz, " for name, rate in _rates(stamps, step).items()
    )
    return (
        f"{title} goes up by {step:g} per row, which leaves its unit open. Give "
        f"{choices or '--time-unit UNIT, '}or the rate with --source-rate HZ."
    )
