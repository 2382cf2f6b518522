"""A time column as seconds, whether it holds numbers in some unit or dates and times as text."""

import re
import warnings

import numpy as np
import pandas as pd

from har_cli.data import units
from har_cli.data.settings import Reading
from har_cli.errors import HarError

_DAY = 86_400
_EPOCH = pd.Timestamp(0, tz="UTC")
_CLOCK = r"(?i)^(.*?)[\sT_]*(?:(\d+):)?(\d{1,2}):(\d\d)(?:[.,:](\d+))?\s*([ap])?\.?m?\.?\s*(?:z|utc|gmt)?(?:[-+][\d:]+)?$"
# No two of the units fit between these rates, so a step alone names its unit.
_PLAIN_RATES_HZ = (2, 500)


def _days(dates: pd.Series, day_first: bool) -> np.ndarray:
    codes, spellings = pd.factorize(dates)
    with warnings.catch_warnings(action="ignore"):  # about a day that cannot be a month
        parsed = pd.to_datetime(spellings, format="mixed", dayfirst=day_first, utc=True, errors="coerce")
    seconds = np.where(spellings == "", 0, (parsed - _EPOCH).total_seconds())
    return np.append(seconds, np.nan)[codes]


def from_text(column: pd.Series) -> np.ndarray:
    """Seconds [row, 2], read with the day before the month and after it. NaN where a cell is no time."""
    text = column.fillna("").astype(str).str.strip()
    seconds = (pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce") - _EPOCH).dt.total_seconds()
    result = np.repeat(seconds.to_numpy(np.float64)[:, None], 2, axis=1)
    if (other := np.isnan(result[:, 0]) & (text != "").to_numpy()).any():
        date, *clock, fraction, half = (part for _, part in text[other].str.extract(_CLOCK).items())
        hour, minute, second = (pd.to_numeric(part).to_numpy(np.float64) for part in clock)
        hour = np.where(
            half.notna(), hour % 12 + 12 * (half.fillna("").str.lower() == "p"), np.nan_to_num(hour)
        )
        of_day = 3600 * hour + 60 * minute + second + ("0." + fraction.fillna("0")).to_numpy(np.float64)
        result[other] = of_day[:, None] + np.stack([_days(date, True), _days(date, False)], axis=1)
    return result


def one_reading(both: np.ndarray) -> np.ndarray:
    """Of `from_text`'s two readings, the one that makes the recording shorter, carried on over midnight."""
    known = both[np.isfinite(both).all(axis=1)]
    seconds = both[:, np.ptp(known, axis=0).argmin() if len(known) else 0]
    midnight = np.abs(np.diff(seconds, prepend=seconds[:1]) + _DAY) < 60
    return seconds + _DAY * np.cumsum(midnight)


def _typical_step(stamps: np.ndarray) -> float:
    """The step from row to row, in a column whose stamps may repeat, jump or come in bursts."""
    stamps = stamps[np.isfinite(stamps)][:200_000]
    changes = np.flatnonzero(np.diff(stamps)) + 1
    if not len(changes):
        return 0.0
    changes = np.append(0, changes)
    steps = np.abs(np.diff(stamps[changes])) / np.diff(changes)
    return float(np.median(steps[steps <= np.percentile(steps, 99)]))


def seconds_a_count(stamps: np.ndarray, title: str, unit: str, reading: Reading, place: str) -> float | None:
    """The size of a numeric time column's unit, or None if it only counts rows at `source_rate`."""
    if reading.time_unit:
        if not (named := units.time_unit(reading.time_unit)):
            raise HarError(
                f"--time-unit {reading.time_unit} is not known. Choose from: {', '.join(units.SECONDS)}."
            )
        return units.SECONDS[named]
    for word in (unit, *re.findall(r"[^\W\d_]+", title)):
        if word and (named := units.time_unit(word)):
            return units.SECONDS[named]
    if not (step := _typical_step(stamps)):
        return 1.0
    sizes = [units.SECONDS[name] for name in ("s", "ms", "us", "ns")]
    if reading.source_rate:
        fitting = [size for size in sizes if 0.5 < step * size * reading.source_rate < 2]
        return fitting[0] if fitting else None
    start = float(np.nanmedian(stamps[:1000]))
    since_1970 = [size for size in sizes if 9e8 < start * size < 4e9 and 0.1 <= 1 / (step * size) <= 10_000]
    low, high = _PLAIN_RATES_HZ
    if fitting := since_1970 or [size for size in sizes if low < 1 / (step * size) <= high]:
        return fitting[0]
    raise HarError(
        f"{place}: {title} goes up by {step:g} a row, which leaves its unit open. "
        "Give it with --time-unit s|ms|us|ns, or give the rate with --source-rate HZ."
    )
