"""A table as recordings: one for each person, split, take and device in it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from har_cli.data.formats import columns as names
from har_cli.data.formats import headerless
from har_cli.data.formats.decoding import check_spelling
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
                f"{place} changes every few rows, so parts of one movement would be in both training and "
                "test. Ignore the column with --split-column none."
            )
        table.words[column] = result
        return result
    return None


def _sends_packets(table: Table, words: Words) -> bool:
    """Whether the rows come in runs from several clocks: sorted by `words`, the time seldom goes back."""
    if table.time is None or not _is_steady(words):
        return False
    by_word = table.time[words.codes.argsort(kind="stable")]
    return bool(np.sum(np.diff(table.time) < 0) > 5 * np.sum(np.diff(by_word) < 0) + 5)


def _takes_turns(table: Table, column: Column, words: Words) -> bool:
    """Whether the column tells devices apart whose rows are interleaved. Sorted by it, they get smoother."""
    if _is_steady(words) or len(words.names) > _MOST_DEVICES:
        return False
    order = words.codes[:20_000].argsort(kind="stable")
    others = [index for index, signal in enumerate(table.signals) if signal != column]
    values = np.nan_to_num(table.values[:20_000, others], posinf=0, neginf=0).astype(np.float64)
    before, after = (np.abs(np.diff(rows, axis=0)).sum(axis=0) + 1e-9 for rows in (values, values[order]))
    roughness = np.median(after / before) if others else np.inf
    if table.time is not None:
        shared, shared_after = (np.mean(np.diff(t) <= 0) for t in (table.time[:20_000], table.time[order]))
        if shared > 0.3 and shared_after < 0.05:
            # A packet's row counter also tells shared stamps apart, but sorting by it tears the signal up.
            return bool(roughness < 2 or not column.numeric)
    return bool(roughness < (0.8 if column.numeric else 1.05))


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
                aside[column.channel.name] = headerless.STEPPED
            elif np.count_nonzero(step < 0) <= 0.02 * len(step):
                aside[column.channel.name] = "it only goes up, like a time or an index"
    return aside


def _check_thousands(table: Table) -> None:
    """Counts that were formatted as 950 and 1.047 would be read as 950 and about one."""
    for column, sizes in zip(table.signals, np.abs(table.values[:10_000]).T, strict=True):
        large = sizes[sizes > 900]
        if len(large) > 2 and large.min() < large.max() < 1000:
            fractions = sizes[sizes > np.floor(sizes)]
            if len(fractions) and 1 < fractions.min() <= fractions.max() < 100:
                raise HarError(
                    f"{table.sheet.name}: {column.name} has whole numbers up to {large.max():g}, and then "
                    f"{fractions[0]:.3f}, which may be {1000 * fractions[0]:.0f}. "
                    "Save it without thousands separators."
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
    tally.mend(len(edges) - 2, "blank rows", "ignored, since they do not separate takes of equal length")
    return table.restarts


def _groups(table: Table, keys: list[Words], tally: Tally) -> Sequence[slice | np.ndarray]:
    """The rows of each recording."""
    rows = len(table.values)
    breaks = np.any([np.zeros(rows - 1, bool), *(key.changes for key in keys)], axis=0)
    is_interleaved = np.count_nonzero(breaks) > rows / _SHORTEST_TAKE  # as in a table sorted by time
    if is_interleaved or any(_sends_packets(table, key) for key in keys):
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


def _keys(
    table: Table, labels: Words | None, people: Words | None, seek_people: bool
) -> tuple[list[Words], Words | None]:
    """The columns whose changes start a new recording, and the one that names each row's sensor."""
    keys, sensors = [], None
    for column, words in table.words.items():
        has_few_words = 1 < len(words.names) <= len(words.codes) / _SHORTEST_TAKE
        if column.role not in ("take", "sensor", "other") or not has_few_words:
            continue
        if people and len(np.unique(people.codes * len(words.names) + words.codes)) <= len(people.names):
            continue  # each person has one value
        # Devices whose labels differ from row to row are not on one body.
        on_one_body = column.role == "sensor" and not _is_steady(words) and (not labels or _is_steady(labels))
        if on_one_body or all(names.meaning(name).kind for name in words.names[:2]):
            sensors = words
        elif _takes_turns(table, column, words) or _sends_packets(table, words):
            keys.append(words)
        elif _is_steady(words):
            may_be_people = seek_people and not people and _parts_sittings(table, column, words, labels)
            if column.role != "other" or may_be_people:
                keys.append(words)
    return keys, sensors


def _tags(
    table: Table, rows: slice | np.ndarray, known: Sequence[Words | None]
) -> dict[str, tuple[str, ...]]:
    """The values in these rows of each steady column of unknown role."""
    return {
        column.name: tuple(words.names[code] for code in np.unique(words.codes[rows]) if code >= 0)
        for column, words in table.words.items()
        if column.role in ("other", "sensor")
        and words not in known
        and _is_steady(Words(words.codes[rows], ()))
    }


def _recordings_in(
    table: Table, last_row: dict[Column, str | None] | None, reading: Reading, tally: Tally, seek_people: bool
) -> Iterator[Recording]:
    """`last_row` has the words in the row before the table, if that is a later piece of its sheet."""
    sheet, aside = table.sheet, _aside(table)
    if not table.signals:
        raise HarError(f"{sheet.name} has no column of signals. Name its columns with --columns.")
    _check_thousands(table)
    if not sheet.titles and not reading.columns:
        headerless.check_columns(table, aside)
    labels, people, splits = _labels(table), _named(table, "subject"), _splits(table, reading)
    if labels and sheet.guessed_encoding:
        check_spelling(labels.names, sheet.guessed_encoding, sheet.name)
    keys, sensors = _keys(table, labels, people, seek_people)
    keys += filter(None, (people, splits))
    follows_on = last_row is not None and all(
        last_row.get(column) == words.at(0) for column, words in table.words.items() if words in keys
    )
    rate = reading.source_rate or (stated_rate(sheet) if table.time is None else None)
    channels = tuple(column.channel for column in table.signals)
    whole = Track(
        channels, table.values, table.time, rate, labels.codes if labels else None, table.seconds_a_count
    )
    for rows in _groups(table, keys, tally):
        first = rows.start if isinstance(rows, slice) else rows[0]
        if people and people.at(first) is None:
            tally.drop(len(people.codes[rows]), "rows", "no person")
            continue
        track = whole.take(rows)
        yield Recording(
            name=sheet.name,
            tracks=_by_sensor(track, sensors, sensors.codes[rows]) if sensors else (track,),
            classes=labels.names if labels else (),
            subject=people.at(first) if people else sheet.subject,
            split=(splits and splits.at(first)) or sheet.split,
            files=(sheet.name,),
            aside=aside,
            tags=_tags(table, rows, (sensors, splits)) if seek_people else {},
            from_ios=sheet.from_ios,
            continues=follows_on and first == 0 and not sensors,
        )


def recordings(
    tables: Iterable[Table], reading: Reading, tally: Tally, seek_people: bool
) -> Iterator[Recording]:
    """The recordings in one sheet's tables. With `seek_people`, any column may turn out to name them."""
    number, last_row, name = 0, None, ""
    for table in tables:
        found = list(_recordings_in(table, last_row, reading, tally, seek_people))
        last_row = {column: words.at(-1) for column, words in table.words.items()}
        for recording in found:
            if not recording.continues:
                number += 1
                name = f"{recording.name} #{number}" if len(found) > 1 or number > 1 else recording.name
            yield replace(recording, name=name)
