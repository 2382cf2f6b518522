"""A table as recordings: one for each person, split and take in it."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from har_cli.data import naming
from har_cli.data.formats.table import Column, Table, Words
from har_cli.data.recording import Recording, Tally, Track, runs
from har_cli.data.settings import Reading
from har_cli.errors import HarError
from har_cli.recipe import Channel

_ARDUINO = ["aX", "aY", "aZ", "gX", "gY", "gZ"]
_SHORTEST_TAKE = 8
_SLOW_SIGNALS = (
    r"\b(heart|hr\b|pulse|temp|press|baro|light|lux|steps?|alti|humid|spo\b|prox|flex|force|fsr|emg|ecg)"
)
_MAY_BE_SPLITS = r"(data ?|sub)?set|partition|fold|usage|phase|stage|group"
_TRUTH = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
_FLAGS = {
    f"is {yes}": {word: yes if holds else no for word, holds in _TRUTH.items()}
    for yes, no in (("train", "test"), ("test", "train"))
}


def _one(table: Table, role: str) -> Words | None:
    """The column of this role. Of several that say the same, such as an id and a name, the one in words."""
    found = {column: words for column, words in table.words.items() if column.role == role and words.names}
    if not found:
        return None
    best = min(found, key=lambda column: column.numeric)
    for column, words in found.items():
        if column != best and not np.array_equal(words.codes, found[best].codes):
            raise HarError(
                f"{table.name}, line {table.first_line}: {best.name!r} and {column.name!r} "
                f"could each be the {role}, and they differ. Choose with --{role}-column NAME."
            )
    return found[best]


def _splits(table: Table, reading: Reading) -> Words | None:
    """The column of train, val and test: one that is called so, or else one that holds nothing but those."""
    for column, words in sorted(table.words.items(), key=lambda item: item[0].role != "split"):
        title, names = " ".join(naming.words(column.name)), [name.casefold() for name in words.names]
        meanings = _FLAGS.get(title, naming.SPLIT_NAMES)
        splits = tuple(meanings.get(name, "") for name in names)
        found = all(splits) and (len(set(splits)) > 1 or re.fullmatch(_MAY_BE_SPLITS, title))
        by_values = found and not reading.split_column and column.role not in ("label", "subject")
        if not splits or not (column.role == "split" or by_values):
            continue
        place = f"{table.name}, line {table.first_line}: {column.name!r}"
        if not all(splits):
            raise HarError(
                f"{place} holds {words.names[splits.index('')]!r}, which is not train, val or test. "
                "Correct it, or ignore the column with --split-column none."
            )
        same = np.array([*map(splits.index, splits), -1], np.int32)
        if (result := Words(same[words.codes], splits)).changes > len(words.codes) / _SHORTEST_TAKE:
            raise HarError(
                f"{place} changes every few rows, so training and test would share moments of one motion. "
                "Ignore it with --split-column none."
            )
        return result
    return None


def _aside(column: Column, channel: Channel, values: np.ndarray) -> str | None:
    """Why a column of numbers is not taken for a signal unless it is asked for."""
    if column.role == "aside":
        return "derived from other columns, or no motion signal"
    if np.isnan(values[:100]).all() and np.isnan(values).all():
        return "empty"
    if (
        channel.axis
        or channel.quantity != "other"
        or re.search(_SLOW_SIGNALS, " ".join(naming.words(column.name)))
    ):
        return None
    early = np.diff(values[:10_000])
    if min(np.count_nonzero(early < 0), np.count_nonzero(early > 0)) > 0.1 * len(early):
        return None
    values = values[np.isfinite(values)]
    step = np.diff(values)
    if np.count_nonzero(step) <= 0.02 * len(step) and not column.unit:
        return "it seldom changes, like a label or a person"
    if np.count_nonzero(step < 0) <= 0.02 * len(step) and np.count_nonzero(step > 0) > 0.02 * len(step):
        return "it only goes up, like a time or an index"
    return None


def _refuse_thousands(table: Table) -> None:
    """Counts formatted as 950 and 1.047, or 1,047, would be read as 950 and about one."""
    for column, sizes in zip(table.signals, np.abs(table.values[:10_000]).T, strict=True):
        if len(high := sizes[sizes > 900]) < 3 or high.max() >= 1000 or high.min() == high.max():
            continue
        if len(broken := sizes[sizes % 1 > 0]) and 1 < broken.min() <= broken.max() < 100:
            raise HarError(
                f"{table.name}: {column.name} has whole numbers up to {high.max():g}, and then such as "
                f"{broken[0]:.3f}, which may be {1000 * broken[0]:.0f}. Save it without thousands separators."
            )


def _channels(table: Table, sensor: str) -> tuple[tuple[Channel, ...], dict[str, str]]:
    """The signals, and what was set aside. `sensor` is what the file's name says that they are."""
    channels, aside = [], dict(table.unused)
    bare = not table.has_header and len(table.signals) == 3 and sensor
    for index, column in enumerate(table.signals):
        name = "xyz"[index] if bare else column.name
        kind, axis, _ = naming.meaning(name)
        if sensor and not kind and (axis or not naming.meaning(sensor).kind):
            name = f"{sensor}_{name}"
        channels.append(naming.channel(name, column.unit))
        if reason := _aside(column, channels[-1], table.values[:, index]):
            aside[name] = reason
    if any(channel.quantity == "acceleration" for channel in channels):
        aside |= {
            c.name: "orientation, which no sensor gives" for c in channels if naming.is_orientation(c.name)
        }
    if not table.has_header and aside:
        name, reason = next(iter(aside.items()))
        raise HarError(
            f"{table.name}, line {table.first_line}: there is no header, "
            f"and column {name.rpartition('c')[2]} is no signal ({reason}). "
            "Name the columns, as in --columns time,ax,ay,az,label."
        )
    # The header of Arduino's own capture sketch, whose library gives g and degrees a second.
    sketch = (
        [c.name for c in channels] == _ARDUINO and table.time is None and not any(c.unit for c in channels)
    )
    if sketch and 0.7 < np.nanmedian(np.linalg.norm(table.values[:, :3], axis=1)) < 3:
        channels = [naming.channel(name, "g" if name[0] == "a" else "deg/s") for name in _ARDUINO]
    return tuple(channels), aside


def _takes(table: Table, tally: Tally) -> list[int]:
    """Where a table without times starts afresh: a repeated header, or blank rows between equal blocks.

    A few blocks may differ, as when the log lost a line or was stopped, or has a stray blank row.
    """
    edges = np.unique([0, *table.blanks, len(table.values)])
    lengths = np.diff(edges)
    [(usual, count)] = Counter(lengths.tolist()).most_common(1)
    agree = count == len(lengths) > 1 or (count > 2 and 2 * usual * count > len(table.values))
    if agree and usual >= _SHORTEST_TAKE:
        strays = edges[1:-1][lengths[1:] + lengths[:-1] == usual]
        return [*table.restarts, *np.setdiff1d(edges, strays)]
    tally.mend(len(edges) - 2, "blank rows", "ignored: they do not part takes of equal length")
    return table.restarts


def _groups(table: Table, keys: list[Words], tally: Tally) -> Iterator[slice | np.ndarray]:
    """The rows of each recording."""
    rows = len(table.values)
    breaks = np.zeros(rows - 1, bool)
    for key in keys:
        breaks |= np.diff(key.codes) != 0
    if table.time is None:
        breaks[[edge - 1 for edge in _takes(table, tally) if 0 < edge < rows]] = True
    if breaks.sum() <= rows / _SHORTEST_TAKE:
        yield from runs(breaks)
        return
    # Several people's rows are interleaved, as in a table sorted by time.
    order = np.lexsort([key.codes for key in keys] or [np.zeros(rows)])
    changes = np.any([np.diff(key.codes[order]) != 0 for key in keys] or [np.zeros(rows - 1)], axis=0)
    yield from (order[run] for run in runs(changes))


def _by_sensor(track: Track, sensors: Words, codes: np.ndarray) -> tuple[Track, ...]:
    """A table with a row for each reading of each sensor, as a track for each sensor."""
    tracks = []
    for code in np.unique(codes[codes >= 0]):
        own = codes == code
        channels = tuple(naming.channel(f"{sensors.names[code]}_{c.name}", c.unit) for c in track.channels)
        time, labels = (None if array is None else array[own] for array in (track.time, track.labels))
        tracks.append(replace(track, channels=channels, values=track.values[own], time=time, labels=labels))
    return tuple(tracks)


def _moved_out(table: Table, last_rows: slice) -> np.ndarray:
    """The table's last rows in an array of their own, which can be freed on its own. The table shrinks."""
    values = table.values[last_rows].copy()
    table.values.resize((last_rows.start, values.shape[1]), refcheck=False)
    return values


def recordings(table: Table, sensor: str, reading: Reading, tally: Tally) -> list[Recording]:
    if not table.signals:
        raise HarError(
            f"{table.name} has no column of signals. Name its columns with --columns, or move it away."
        )
    _refuse_thousands(table)
    channels, aside = _channels(table, sensor)
    if table.time is None and reading.source_rate is None:
        rising = [name for name, reason in aside.items() if "goes up" in reason]
        other = f", or name the time with --time-column {rising[0]}" if rising else ""
        raise HarError(f"{table.name} has no time column. Give its rate with --source-rate HZ{other}.")
    labels, people = _one(table, "label"), _one(table, "subject")
    splits = _splits(table, reading)
    keys, sensors, unclear = list(filter(None, [people, splits])), None, {}
    for column, words in table.words.items():
        few = 1 < len(words.names) <= len(words.codes) / _SHORTEST_TAKE
        steady = words.changes <= len(words.codes) / _SHORTEST_TAKE
        of_sensors = few and (column.role == "sensor" or column.name.casefold() in ("id", "name"))
        if of_sensors and len(words.names) <= 16 and (not steady or naming.meaning(words.names[0]).kind):
            sensors = words
        elif column.role in ("take", "sensor", "unclear") and few and steady:
            keys.append(words)
        if column.role == "unclear" and steady and words is not sensors:
            unclear[column.name] = words

    found: list[Recording] = []
    groups = list(_groups(table, keys, tally))
    for rows in reversed(groups):
        values = _moved_out(table, rows) if isinstance(rows, slice) and rows.start else table.values[rows]
        first = rows.start if isinstance(rows, slice) else rows[0]
        if people and people.at(first) is None:
            tally.drop(len(values), "rows", "no person")
            continue
        time = None if table.time is None else table.time[rows]
        track = Track(channels, values, time, reading.source_rate, labels.codes[rows] if labels else None)
        tracks = _by_sensor(track, sensors, sensors.codes[rows]) if sensors else (track,)
        subject, split = (words.at(first) if words else None for words in (people, splits))
        doubts = {name: value for name, words in unclear.items() if (value := words.at(first))}
        found.append(
            Recording(table.name, tracks, labels.names if labels else (), subject, split, aside, doubts)
        )
    found.reverse()
    if len(found) > 1:
        return [replace(one, name=f"{table.name} #{number}") for number, one in enumerate(found, 1)]
    return found
