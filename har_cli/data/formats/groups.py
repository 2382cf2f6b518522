"""A table as recordings: one for each person, split, take and device in it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from har_cli.data.formats import columns as names
from har_cli.data.formats.roles import Column, stated_rate
from har_cli.data.formats.table import Table, Words
from har_cli.data.recording import UNLABELLED, Recording, Tally, Track, runs
from har_cli.data.settings import Reading
from har_cli.errors import HarError

_SHORTEST_TAKE = 8  # rows
_MOST_DEVICES = 64
_TRUTH = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
_FLAGS = {
    f"is {yes}": {word: yes if holds else no for word, holds in _TRUTH.items()}
    for yes, no in (("train", "test"), ("test", "train"))
}


def _is_steady(words: Words) -> bool:
    return int(words.changes.sum()) <= len(words.codes) / _SHORTEST_TAKE


def _named(table: Table, role: str) -> Words | None:
    """The column of this role. Of several that say the same, such as an id and a name, the one in words."""
    found = {column: words for column, words in table.words.items() if column.role == role and words.names}
    best = min(found, key=lambda column: column.numeric, default=None)
    for column, words in found.items():
        if best and not np.array_equal(words.codes, found[best].codes):
            raise HarError(
                f"{table.sheet.name}, line {table.sheet.first_line}: {best.name!r} and {column.name!r} "
                f"could each be the {role}, and they differ. Choose with --{role}-column NAME."
            )
    return found[best] if best else None


def _labels(table: Table) -> Words | None:
    if not table.sheet.spans:
        return _named(table, "label")
    classes = tuple(dict.fromkeys(label for _, label in table.sheet.spans))
    codes = np.full(len(table.values), UNLABELLED, np.int32)
    for rows, label in table.sheet.spans:
        codes[rows] = classes.index(label)
    return Words(codes, classes)


def _splits(table: Table, reading: Reading) -> Words | None:
    """The column of train, val and test: one that is called so, or else one that holds nothing but those."""
    for column, words in sorted(table.words.items(), key=lambda item: item[0].role != "split"):
        meanings = _FLAGS.get(" ".join(names.words(column.name)), names.SPLIT_NAMES)
        splits = tuple(meanings.get(name.casefold(), "") for name in words.names)
        by_values = all(splits) and not reading.split_column and column.role == "other"
        if not splits or not (column.role == "split" or by_values):
            continue
        place = f"{table.sheet.name}, line {table.sheet.first_line}: {column.name!r}"
        if not all(splits):
            raise HarError(
                f"{place} holds {words.names[splits.index('')]!r}, which is not train, val or test. "
                "Correct it, or ignore the column with --split-column none."
            )
        if not _is_steady(result := Words(np.array([*map(splits.index, splits), -1])[words.codes], splits)):
            raise HarError(
                f"{place} changes every few rows, so training and test would share moments of one motion. "
                "Ignore it with --split-column none."
            )
        table.words[column] = result
        return result
    return None


def _takes_turns(table: Table, column: Column, words: Words) -> bool:
    """Whether the column tells devices apart whose rows are interleaved. Sorted by it, they get smoother."""
    if _is_steady(words) or len(words.names) > min(_MOST_DEVICES, len(words.codes) / _SHORTEST_TAKE):
        return False
    order = words.codes[:20_000].argsort(kind="stable")
    others = [index for index, signal in enumerate(table.signals) if signal not in table.words]
    values = np.nan_to_num(table.values[:20_000, others], posinf=0, neginf=0).astype(np.float64)
    roughness = np.abs(np.diff(values[order], axis=0)).sum() / (np.abs(np.diff(values, axis=0)).sum() or 1)
    # A packet's row counter also tells shared stamps apart, but sorting by it tears the signal up.
    if table.time is not None and np.mean(np.diff(table.time[:20_000]) <= 0) > 0.3 > 6 * np.mean(
        np.diff(table.time[order]) <= 0
    ):
        return roughness < 2 or not column.numeric
    return roughness < (0.8 if column.numeric else 1.05)


def _parts_sittings(table: Table, column: Column, words: Words, labels: Words | None) -> bool:
    """Whether a column changes as a person would: between bouts or at pauses, and not with every class."""
    between = np.zeros(len(words.codes) - 1, bool)
    if table.time is not None:
        step = np.diff(table.time)
        between |= (step < -0.5) | (step > 0.5)
    if labels:
        between |= labels.changes
        pairs = np.unique(words.codes.astype(np.int64) * 2**32 + labels.codes)
        if len(pairs) < 1.5 * len(words.names) and (column.numeric or len(words.names) <= len(labels.names)):
            return False
    return bool(between[words.changes].mean() >= 0.5)


def _aside(table: Table) -> dict[str, str]:
    """Why a column of numbers is no channel unless it is asked for."""
    motion, aside = names.motion_channels([column.channel for column in table.signals]), {}
    for column, values in zip(table.signals, table.values.T, strict=True):
        if np.isnan(values[:100]).all() and np.isnan(values).all():
            aside[column.channel.name] = "empty"
        elif motion and column.channel not in motion:
            aside[column.channel.name] = "not a motion sensor"
        elif not motion:
            step = np.diff(values[np.isfinite(values)])
            if np.count_nonzero(step) <= 0.02 * len(step):
                aside[column.channel.name] = "it seldom changes, like a label or a person"
            elif np.count_nonzero(step < 0) <= 0.02 * len(step):
                aside[column.channel.name] = "it only goes up, like a time or an index"
        sizes = np.abs(
            values[:10_000]
        )  # counts formatted as 950 and 1.047 would be read as 950 and about one
        whole, broken = sizes[sizes > 900], sizes[np.nan_to_num(sizes, posinf=0) % 1 > 0]
        if (
            len(whole) > 2
            and whole.min() < whole.max() < 1000
            and len(broken)
            and 1 < broken.min() <= broken.max() < 100
        ):
            raise HarError(
                f"{table.sheet.name}: {column.name} has whole numbers up to {whole.max():g}, and then "
                f"{broken[0]:.3f}, which may be {1000 * broken[0]:.0f}. Save it without thousands separators."
            )
    return aside


def _check_header(table: Table, aside: dict[str, str], reading: Reading) -> None:
    """Without a header, a column that is neither the time nor a signal could be anything."""
    sheet, text = table.sheet, [column for column in table.words if not column.numeric]
    if sheet.titles or reading.columns or not (aside or text):
        return
    signals = [column.place for column in table.signals if column.channel.name not in aside]
    titles = ["time" if table.time is not None else "-"] * len(sheet.numeric)
    for column in (*table.signals, *table.words):
        titles[column.place] = "label" if column in text[:1] else "-"
    for place, title in zip(
        signals, ("ax", "ay", "az", "gx", "gy", "gz")[: len(signals) // 3 * 3], strict=False
    ):
        titles[place] = title
    raise HarError(
        f"{sheet.name}, line {sheet.first_line}: there is no header, and not every column is a signal. "
        f"Name the columns, with - for any to leave out, as in --columns={','.join(titles)}"
    )


def _takes(table: Table, tally: Tally) -> list[int]:
    """Where a table without times starts afresh: a repeated header, or blank rows between equal blocks."""
    rows, (places, counts) = len(table.values), np.unique(table.blanks, return_counts=True)
    if len(places) > rows / 2:  # in a double-spaced log, only a wider space parts takes
        places = places[counts > np.median(counts)]
    edges = np.unique([0, *places, rows]).astype(int)
    lengths = np.diff(edges)
    [(usual, count)] = Counter(lengths.tolist()).most_common(1)
    # A few blocks may differ, as when the log lost a line or was stopped, or has a stray blank row.
    agree = count == len(lengths) > 1 or (count > 2 and 2 * usual * count > rows)
    if agree and usual >= _SHORTEST_TAKE:
        return [*table.restarts, *np.setdiff1d(edges, edges[1:-1][lengths[1:] + lengths[:-1] == usual])]
    tally.mend(len(edges) - 2, "blank rows", "ignored: they do not part takes of equal length")
    return table.restarts


def _groups(table: Table, keys: list[Words], tally: Tally) -> Sequence[slice | np.ndarray]:
    """The rows of each recording."""
    rows = len(table.values)
    breaks = np.any([np.zeros(rows - 1, bool), *(key.changes for key in keys)], axis=0)
    if np.count_nonzero(breaks) > rows / _SHORTEST_TAKE:  # interleaved, as in a table sorted by time
        order = np.lexsort([key.codes for key in keys])
        return [order[run] for run in runs(np.any([np.diff(key.codes[order]) != 0 for key in keys], axis=0))]
    if table.time is None:
        breaks[[edge - 1 for edge in _takes(table, tally) if 0 < edge < rows]] = True
    return runs(breaks)


def _by_sensor(track: Track, sensors: Words, codes: np.ndarray) -> tuple[Track, ...]:
    """A table with a row for each reading of each sensor, as a track for each sensor."""
    tracks = []
    for code in np.unique(codes[codes >= 0]):
        channels = tuple(names.channel(f"{sensors.names[code]}_{c.name}", c.unit) for c in track.channels)
        tracks.append(replace(track.take(codes == code), channels=channels))
    return tuple(tracks)


def _keys(table: Table, labels: Words | None, seek_people: bool) -> tuple[list[Words], Words | None]:
    """The columns whose changes start a new recording, and the one that names each row's sensor."""
    keys, sensors, people = [], None, _named(table, "subject")
    for column, words in table.words.items():
        if (
            column.role not in ("take", "sensor", "other")
            or not 1 < len(words.names) <= len(words.codes) / _SHORTEST_TAKE
        ):
            continue
        if people and len(np.unique(people.codes * len(words.names) + words.codes)) <= len(people.names):
            continue  # each person has one value
        of_sensors = all(names.meaning(name).kind for name in words.names[:2])
        if of_sensors or (column.role == "sensor" and not _is_steady(words)):
            sensors = words
        elif _takes_turns(table, column, words) or (
            _is_steady(words)
            and (
                column.role != "other"
                or (seek_people and not people and _parts_sittings(table, column, words, labels))
            )
        ):
            keys.append(words)
    return keys, sensors


def recordings(
    tables: Iterable[Table], reading: Reading, tally: Tally, seek_people: bool
) -> Iterator[Recording]:
    """The recordings in one sheet's tables. With `seek_people`, any column may turn out to name them."""
    number, last_row = 0, None
    for table in tables:
        sheet, aside = table.sheet, _aside(table)
        if not table.signals:
            raise HarError(f"{sheet.name} has no column of signals. Name its columns with --columns.")
        _check_header(table, aside, reading)
        labels, people, splits = _labels(table), _named(table, "subject"), _splits(table, reading)
        keys, sensors = _keys(table, labels, seek_people)
        keys += filter(None, (people, splits))
        tagged = {
            c.name: w
            for c, w in table.words.items()
            if c.role in ("other", "sensor") and w not in (sensors, splits)
        }
        rate = reading.source_rate or (stated_rate(sheet) if table.time is None else None)
        channels = tuple(column.channel for column in table.signals)
        whole = Track(
            channels, table.values, table.time, rate, labels.codes if labels else None, table.seconds_a_count
        )
        groups = _groups(table, keys, tally)
        follows_on = last_row is not None and all(
            last_row.get(column) == words.at(0) for column, words in table.words.items() if words in keys
        )
        last_row = {column: words.at(-1) for column, words in table.words.items()}
        for index, rows in enumerate(groups):
            first = rows.start if isinstance(rows, slice) else rows[0]
            subject, split = (words.at(first) if words else None for words in (people, splits))
            if people and subject is None:
                tally.drop(len(people.codes[rows]), "rows", "no person")
                continue
            continues = index == 0 and follows_on
            number += not continues
            if not continues:
                name = f"{sheet.name} #{number}" if len(groups) > 1 or number > 1 else sheet.name
            track = whole.take(rows)
            steady = {title: Words(w.codes[rows], w.names) for title, w in tagged.items() if seek_people}
            tags = {
                title: tuple(w.names[code] for code in np.unique(w.codes) if code >= 0)
                for title, w in steady.items()
                if _is_steady(w)
            }
            yield Recording(
                name,
                _by_sensor(track, sensors, sensors.codes[rows]) if sensors else (track,),
                labels.names if labels else (),
                subject or sheet.subject,
                split or sheet.split,
                (sheet.name,),
                aside,
                tags,
                sheet.from_ios,
                continues,
                table.goes_on and index == len(groups) - 1,
            )
