"""A sheet's rows as arrays: signals, times, and words such as labels and people."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import dropwhile

import numpy as np
import pyarrow as pa

from har_cli.data.formats.columns import MISSING, meaning, motion_channels, tidy
from har_cli.data.formats.roles import Column, choose_clock
from har_cli.data.formats.sheet import Block, Sheet, as_array, as_numbers
from har_cli.data.formats.stamps import TextClock
from har_cli.data.formats.text import bad_rows
from har_cli.data.recording import Tally
from har_cli.data.settings import Reading

_MOST_WORDS = 2000  # in a column of unknown role; with more, it names no people or classes


@dataclass(frozen=True, eq=False)
class Words:
    """A column of text: `names[codes]`, with -1 for an empty cell."""

    codes: np.ndarray
    names: tuple[str, ...]

    def at(self, row: int) -> str | None:
        return self.names[self.codes[row]] if self.codes[row] >= 0 else None

    @property
    def changes(self) -> np.ndarray:
        """For each row but the last, whether the next one differs."""
        return np.diff(self.codes) != 0


@dataclass(frozen=True)
class Table:
    sheet: Sheet
    signals: list[Column]
    values: np.ndarray  # float32 [row, signal]
    time: np.ndarray | None  # seconds
    seconds_a_count: float
    words: dict[Column, Words]
    blanks: list[int]  # as in `Block`
    restarts: list[int]


def _text(cell: pa.Scalar) -> str:
    return str(cell).strip() if cell.is_valid else ""


def _encoded(column: Column, cells: pa.ChunkedArray, vocabulary: dict[str, int]) -> np.ndarray | None:
    """Each cell's code in `vocabulary`, which grows; or None if the column turns out to hold measurements."""
    found = cells.combine_chunks()
    found = found if pa.types.is_dictionary(found.type) else found.dictionary_encode()
    if column.role == "other" and max(len(vocabulary), len(found.dictionary)) > _MOST_WORDS:
        return None
    distinct = found.dictionary.to_pylist()
    if column.role == "other" and any(isinstance(value, float) and value % 1 > 0 for value in distinct):
        return None
    # A label such as NA is kept for now, since --classes or a model may have a class of that name.
    nothing = ("", "nan") if column.role == "label" else MISSING
    texts = [f"{value:.15g}" if isinstance(value, float) else tidy(str(value)) for value in distinct]
    codes = [-1 if text in nothing else vocabulary.setdefault(text, len(vocabulary)) for text in texts]
    indices = np.nan_to_num(as_array(found.indices), nan=-1).astype(np.int32)
    return np.array([*codes, -1], np.int32)[indices]


class _Reader:
    """Gathers blocks into a table. What each column is for is settled by the `first` block."""

    def __init__(
        self, sheet: Sheet, columns: Sequence[Column], first: Block, reading: Reading, tally: Tally
    ) -> None:
        self._sheet, self._reading, self._tally = sheet, reading, tally
        self._clock, self._dates = choose_clock(sheet, columns, first, reading), TextClock()
        time = [self._clock.column] if self._clock else []
        rest = [c for c in columns if c not in time and c.role not in ("time", "index")]
        self._signals = [column for column in rest if column.role == "other" and column.numeric]
        motion = motion_channels([column.channel for column in self._signals])
        self._must_be_readable = time + [c for c in self._signals if c.channel in motion or not motion]
        # The columns that may name classes, people or takes, each with the code of every word so far.
        self._vocabularies: dict[Column, dict[str, int]] = {
            c: {} for c in rest if c.channel not in motion and not (c.numeric and c.unit)
        }
        self._start_table()

    def _start_table(self) -> None:
        self.values = np.empty((0, len(self._signals)), np.float32)
        self._times: list[np.ndarray] = []
        self._codes: dict[Column, list[np.ndarray]] = defaultdict(list)
        self._blanks: list[int] = []
        self._restarts: list[int] = []

    def _numbers(self, column: Column, block: Block) -> np.ndarray:
        cells = block.columns[column.place]
        if column.numeric:
            values, bad = as_numbers(cells)
        else:
            values = self._dates.read(cells)
            unread = np.flatnonzero(np.isnan(values)).tolist()
            bad = [row for row in unread if _text(cells[row]) not in MISSING]
        if bad and column in self._must_be_readable:
            wanted = "a number" if column.numeric else "a time (see --time-column)"
            place = f"{self._sheet.name}, line {block.lines[bad[0]]}"
            cause = f"{column.name} is {_text(cells[bad[0]])!r}, which is not {wanted}"
            bad_rows(place, cause, self._reading, self._tally, len(bad))
        return values

    def add(self, block: Block) -> None:
        before = len(self.values)
        self._blanks += [before + row for row in block.blanks]
        self._restarts += [before + row for row in block.restarts]
        if not block.lines:
            return
        # In place, so that the table is never held twice.
        self.values.resize((before + len(block.lines), len(self._signals)), refcheck=False)
        with np.errstate(over="ignore"):
            for index, column in enumerate(self._signals):
                self.values[before:, index] = self._numbers(column, block)
        if self._clock:
            counts = self._numbers(self._clock.column, block)
            self._times.append(np.where(np.isinf(counts), np.nan, counts * self._clock.seconds_a_count))
        for column, vocabulary in list(self._vocabularies.items()):
            if (codes := _encoded(column, block.columns[column.place], vocabulary)) is None:
                del self._vocabularies[column]
            else:
                self._codes[column].append(codes)

    def can_be_cut(self) -> bool:
        """Not if the rows are out of order, or mix people or sensors: those are sorted all together."""
        out_of_order = any(np.mean(np.diff(time) < 0) > 0.02 for time in self._times)
        names = [column for column in self._vocabularies if column.role != "other" or not column.numeric]
        interleaved = any(np.mean(np.diff(self._codes[column][0]) != 0) > 0.1 for column in names)
        by_sensor = any(
            meaning(word).kind for c in names if c.role == "sensor" for word in self._vocabularies[c]
        )
        return not (out_of_order or interleaved or by_sensor)

    def take_table(self) -> Table:
        """The rows that were added since the last table."""
        time, unit = None, 1.0
        if self._clock and self._clock.is_coarse:  # each stamp may be that of a take
            self._restarts += (np.flatnonzero(np.abs(np.diff(np.concatenate(self._times))) > 0) + 1).tolist()
        elif self._clock:
            time, unit = np.concatenate(self._times), self._clock.seconds_a_count
        words = {c: Words(np.concatenate(self._codes[c]), tuple(v)) for c, v in self._vocabularies.items()}
        table = Table(
            self._sheet, self._signals, self.values, time, unit, words, self._blanks, self._restarts
        )
        self._start_table()
        return table


def read_tables(
    sheet: Sheet, columns: Sequence[Column], reading: Reading, tally: Tally, most_rows: float
) -> Iterator[Table]:
    """The sheet as one table, or as several of about `most_rows` rows."""
    as_text = {c.place for c in columns if not c.numeric or c.role not in ("time", "other")}
    reader = None
    for block in dropwhile(lambda block: not block.lines, sheet.blocks(as_text, tally)):
        reader = reader or _Reader(sheet, columns, block, reading, tally)
        if block.lines and len(reader.values) >= most_rows:
            if reader.can_be_cut():
                yield reader.take_table()
            else:
                most_rows = np.inf
        reader.add(block)
    if reader:
        yield reader.take_table()
