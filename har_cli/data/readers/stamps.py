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
_CLOCK = (
    r"(?i)^(.*?)[\sT_]*(?:(\d+):)?(\d{1,2}):(\d\d)(?:[.,:](\d+))?"  # date, hour, minute, second, fraction
    r"\s*([ap])?\.?m?\.?\s*(?:z|utc|gmt)?(?:[-+][\d:]+)?$"
)
# No two of the units fit between these rates, so a step alone names its unit.
_PLAIN_RATES_HZ = (2, 500)
_SIZES = (1.0, 1e-3, 1e-6, 1e-9)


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


def _typical_steps(stamps: np.ndarray) -> tuple[float, float]:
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
        return units.SECONDS[named]
    for word in (unit, *re.findall(r"[^\W\d_]+", title)):
        if word and (named := units.time_unit(word)):
            return units.SECONDS[named]
    tick, step = _typical_steps(stamps)
    if not step:
        return 1.0
    sizes = [size for size in _SIZES if 0.1 <= 1 / (step * size) <= 20_000]
    start, (low, high) = float(np.nanmedian(stamps[:1000])), _PLAIN_RATES_HZ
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
