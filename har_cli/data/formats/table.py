"""A sheet's rows as arrays: signals, times, and words such as labels and people."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from har_cli.data.formats.columns import MISSING, motion_channels, tidy
from har_cli.data.formats.roles import Column, choose_clock
from har_cli.data.formats.sheet import Block, Sheet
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


@dataclass
class Table:
    sheet: Sheet
    signals: list[Column]
    values: np.ndarray  # float32 [row, signal]
    time: np.ndarray | None = None  # seconds
    seconds_a_count: float = 1.0
    words: dict[Column, Words] = field(default_factory=dict)
    blanks: list[int] = field(default_factory=list)
    restarts: list[int] = field(default_factory=list)
    goes_on: bool = False  # the file's next rows are in another table


def as_numbers(column: pa.ChunkedArray) -> tuple[np.ndarray, list[int]]:
    """The column as float64, and the places of the cells that are neither a number nor missing."""
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return column.cast(pa.float64(), safe=False).to_numpy(), []
    text = "\n".join(column.cast(pa.string()).fill_null("").to_pylist()).replace("−", "-")
    if text.count(",") > text.count("."):
        text = text.replace(".", "??").replace(",", ".")
    values, bad = [], []
    for place, cell in enumerate(map(str.strip, text.split("\n"))):
        try:
            values.append(np.nan if cell in MISSING else float(cell))
        except ValueError:
            values.append(np.nan)
            bad.append(place)
    return np.array(values), bad


class _Reader:
    """Gathers blocks into a table. What each column is for is settled by the first block."""

    def __init__(self, sheet: Sheet, columns: Sequence[Column], reading: Reading, tally: Tally) -> None:
        self.sheet, self.columns, self.reading, self.tally = sheet, columns, reading, tally
        self.clocks = {c: TextClock() for c in columns if not c.numeric and c.role in ("time", "other")}
        self.clock: Column | None = None
        self.spellings: dict[Column, dict[str, int]] = defaultdict(dict)

    def _settle(self, first: Block) -> None:
        read = {
            c: clock.read(first.columns[c.place][: None if c.role == "time" else 64])
            for c, clock in self.clocks.items()
        }
        self.clocks = {column: TextClock() for column in self.clocks}
        read = {c: self.clocks[c].read(first.columns[c.place]) for c in read if np.isfinite(read[c]).any()}
        read |= {
            c: as_numbers(first.columns[c.place])[0]
            for c in self.columns
            if c.numeric and c.role in ("time", "other")
        }
        read = {c: read[c] for c in self.columns if c in read and np.isfinite(read[c]).any()}
        self.clock, self.size, self.is_coarse = choose_clock(self.sheet, read, self.reading) or (
            None,
            1.0,
            False,
        )
        self.text_clock = TextClock()
        rest = [c for c in self.columns if c != self.clock and c.role not in ("time", "index")]
        self.signals = [column for column in rest if column.role == "other" and column.numeric]
        motion = motion_channels([column.channel for column in self.signals])
        self.must_be_numbers = [c for c in self.signals if c.channel in motion or not motion]
        self.worded = [c for c in rest if c.channel not in motion and not (c.numeric and c.unit)]

    def _checked(self, column: Column, block: Block) -> np.ndarray:
        cells = block.columns[column.place]
        if column.numeric:
            values, bad = as_numbers(cells)
        else:
            values = self.text_clock.read(cells)
            unread = np.flatnonzero(np.isnan(values))
            texts = cells.take(unread).cast(pa.string()).fill_null("").to_pylist()
            bad = [
                row for row, text in zip(unread.tolist(), texts, strict=True) if text.strip() not in MISSING
            ]
        if bad and (column == self.clock or column in self.must_be_numbers):
            wanted = "a number" if column.numeric else "a time (see --time-column)"
            cause = f"{column.name} is {str(cells[bad[0]]).strip()!r}, which is not {wanted}"
            bad_rows(
                f"{self.sheet.name}, line {block.lines[bad[0]]}", cause, self.reading, self.tally, len(bad)
            )
        return values

    def _coded(self, column: Column, cells: pa.ChunkedArray) -> np.ndarray | None:
        """Each cell's place among the column's words; None if the column turns out to hold measurements."""
        found = cells.combine_chunks()
        found = found if pa.types.is_dictionary(found.type) else found.dictionary_encode()
        spellings, distinct = self.spellings[column], found.dictionary[: _MOST_WORDS + 1].to_pylist()
        has_fractions = any(isinstance(value, float) and value % 1 > 0 for value in distinct)
        if column.role == "other" and (has_fractions or max(len(spellings), len(distinct)) > _MOST_WORDS):
            return None
        # A label such as NA is kept for now, since --classes or a model may have a class of that name.
        nothing = ("", "nan") if column.role == "label" else MISSING
        texts = [f"{v:.15g}" if isinstance(v, float) else tidy(str(v)) for v in found.dictionary.to_pylist()]
        codes = [-1 if text in nothing else spellings.setdefault(text, len(spellings)) for text in texts]
        return np.array([*codes, -1], np.int32)[found.indices.fill_null(len(codes)).to_numpy()]

    def tables(self, most_rows: float) -> Iterator[Table]:
        as_text = {c.place for c in self.columns if not c.numeric or c.role not in ("time", "other")}
        table, times = None, []
        codes: dict[Column, list] = defaultdict(list)
        for block in self.sheet.blocks(as_text, self.tally):
            if table and len(table.values) >= most_rows and block.lines:
                mixed = [np.diff(codes[c][0]) != 0 for c in self.worded if c.role != "other" or not c.numeric]
                if any(np.mean(odd) > 0.1 for odd in (*mixed, *(np.diff(time) < 0 for time in times))):
                    most_rows = np.inf  # rows that are interleaved or out of order are sorted all together
                else:
                    yield self._finished(table, times, codes, goes_on=True)
                    table, times, codes = (
                        Table(self.sheet, self.signals, table.values[:0].copy()),
                        [],
                        defaultdict(list),
                    )
            if table is None:
                if not block.lines:
                    continue
                self._settle(block)
                table = Table(self.sheet, self.signals, np.empty((0, len(self.signals)), np.float32))
            before = len(table.values)
            table.blanks += [before + row for row in block.blanks]
            table.restarts += [before + row for row in block.restarts]
            if not block.lines:
                continue
            # In place, so that the table is never held twice.
            table.values.resize((before + len(block.lines), len(self.signals)), refcheck=False)
            with np.errstate(over="ignore"):
                for index, column in enumerate(self.signals):
                    table.values[before:, index] = self._checked(column, block)
            if self.clock:
                times.append(self._checked(self.clock, block) * self.size)
            coded = {column: self._coded(column, block.columns[column.place]) for column in self.worded}
            self.worded = [column for column in self.worded if coded[column] is not None]
            for column in self.worded:
                codes[column].append(coded[column])
        if table:
            yield self._finished(table, times, codes, goes_on=False)

    def _finished(
        self, table: Table, times: list[np.ndarray], codes: dict[Column, list], goes_on: bool
    ) -> Table:
        if self.is_coarse:  # each stamp may be that of a take
            table.restarts += (np.flatnonzero(np.abs(np.diff(np.concatenate(times))) > 0) + 1).tolist()
        elif self.clock:
            table.time, table.seconds_a_count = np.concatenate(times), self.size
        table.words = {c: Words(np.concatenate(codes[c]), tuple(self.spellings[c])) for c in self.worded}
        table.goes_on = goes_on
        return table


def read_tables(
    sheet: Sheet, columns: Sequence[Column], reading: Reading, tally: Tally, most_rows: float
) -> Iterator[Table]:
    """The sheet as one table, or as several of about `most_rows` rows."""
    return _Reader(sheet, columns, reading, tally).tables(most_rows)
