"""A text table's columns, each in its role: time, label, person, split, take or signal."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from har_cli.data import naming
from har_cli.data.formats import exports, stamps
from har_cli.data.formats.text import Cells, TextTable, as_numbers
from har_cli.data.naming import Role
from har_cli.data.recording import Tally
from har_cli.data.settings import Reading
from har_cli.errors import HarError

_BOOKKEEPING = "a count or a second clock"


@dataclass(frozen=True)
class Words:
    """A column of text: `names[codes]`, with -1 for an empty cell."""

    codes: np.ndarray
    names: tuple[str, ...]

    def at(self, row: int) -> str | None:
        return self.names[self.codes[row]] if self.codes[row] >= 0 else None

    @property
    def changes(self) -> int:
        return int(np.count_nonzero(np.diff(self.codes)))


@dataclass(frozen=True)
class Column:
    place: int
    name: str
    unit: str
    role: Role
    numeric: bool


@dataclass
class Table:
    name: str
    first_line: int
    has_header: bool
    signals: list[Column]
    values: np.ndarray  # float32 [row, signal]
    blanks: list[int]
    restarts: list[int]
    time: np.ndarray | None = None  # seconds
    words: dict[Column, Words] = field(default_factory=dict)
    unused: dict[str, str] = field(default_factory=dict)  # why, by column name


def _names(text: TextTable, reading: Reading) -> Sequence[str]:
    dialect = text.dialect
    place = f"{text.name}, line {dialect.first_row + 1}"
    if reading.columns:
        if len(reading.columns) != dialect.width:
            raise HarError(
                f"{place}: it has {dialect.width} columns, and --columns names {len(reading.columns)}."
            )
        return reading.columns
    if dialect.header is None:
        return [f"c{place + 1}" for place in range(dialect.width)]
    if len(dialect.header) < dialect.width:
        hint = "If its commas are decimal marks, save it with semicolons. " * (dialect.separator == ",")
        raise HarError(
            f"{place}: it has {dialect.width} cells, and the header names {len(dialect.header)}. "
            f"{hint}Name every column with --columns A,B,C."
        )
    return exports.spelled_out(dialect.header)


def _columns(text: TextTable, reading: Reading) -> list[Column]:
    titles = _names(text, reading)
    split = [naming.split_unit(title) for title in titles]
    roles = [naming.role(name) for name, _ in split]
    folded = [name.casefold() for name, _ in split]
    if "y" in folded and not {"x", "z"} & set(folded) and "label" not in roles:
        roles[folded.index("y")] = "label"
    asked: dict[Role, str | None] = {
        "time": reading.time_column,
        "label": reading.label_column,
        "subject": reading.subject_column,
        "split": reading.split_column,
    }
    for role, wanted in asked.items():
        if wanted is None:
            continue
        rest: Role = "take" if role == "subject" else "index"
        roles = [rest if old == role or (old, role) == ("unclear", "subject") else old for old in roles]
        wanted = naming.tidy(wanted).casefold()
        if matches := [
            i for i, title in enumerate(titles) if wanted in (folded[i], naming.tidy(title).casefold())
        ]:
            roles[matches[0]] = role
        elif wanted != "none":
            raise HarError(
                f"{text.name} has no column {asked[role]!r} (--{role}-column). "
                f"Choose from: {', '.join(titles)}."
            )
    signals = [name for name, role in zip(folded, roles, strict=True) if role == "signal"]
    if twice := [name for name in signals if signals.count(name) > 1]:
        raise HarError(
            f"{text.name} has two columns called {twice[0]!r}. Name them apart, or with --columns."
        )
    return [
        Column(place, *split[place], roles[place], text.dialect.numeric[place])
        for place in range(len(titles))
    ]


def _coded(cells: Cells, codes: dict[str, int]) -> np.ndarray:
    """Each cell's place in `codes`, which gains the spellings that it lacks."""
    for spelling in dict.fromkeys(cells):
        codes.setdefault(spelling, len(codes))
    return np.fromiter(map(codes.__getitem__, cells), np.int32, len(cells))


def _words(parts: Sequence[np.ndarray], spellings: Iterable[str], role: Role) -> Words:
    """A label such as NA is kept for now, since --classes or a model may have a class of that name."""
    nothing = ("",) if role == "label" else naming.MISSING
    names: dict[str, int] = {}
    codes = [
        -1 if name in nothing else names.setdefault(name, len(names)) for name in map(naming.tidy, spellings)
    ]
    return Words(np.array(codes, np.int32)[np.concatenate(parts)], tuple(names))


def _is_too_coarse(seconds: np.ndarray) -> bool:
    """Whether many rows share each stamp, and the stamps are too few or far apart to show the rate."""
    tick, step = stamps.typical_steps(seconds)
    changes = np.count_nonzero(np.diff(seconds[np.isfinite(seconds)]))
    is_sparse = tick > 2 or tick > 1100 * step  # the latter is 10:59, read as minutes and seconds
    return len(seconds) > 1 and bool(not changes or (tick > 4 * step and (is_sparse or changes < 3)))


def _time(table: Table, clocks: dict[Column, np.ndarray], reading: Reading) -> np.ndarray | None:
    """Of several time columns, the finest; and of equally fine ones, the first whose unit is plain."""
    read = {column: stamps.one_reading(v) if v.ndim == 2 else v for column, v in clocks.items()}
    fineness = {column: abs(np.nansum(np.sign(np.diff(v)))) for column, v in read.items()}
    place, refusal, cuts = f"{table.name}, line {table.first_line}", None, []
    for column in sorted(read, key=lambda column: -fineness[column]):
        counts = read[column]
        if np.isnan(counts).all():
            continue
        try:
            size = (
                stamps.seconds_a_count(counts, column.name, column.unit, reading, place)
                if column.numeric
                else 1
            )
        except HarError as error:
            refusal = refusal or error
            continue
        if size and not _is_too_coarse(counts * size):
            table.unused |= {other.name: _BOOKKEEPING for other in read if other != column and other.numeric}
            return counts * size
        if size and reading.source_rate:  # each stamp may be that of a take
            cuts += (np.flatnonzero(np.abs(np.diff(counts)) > 0) + 1).tolist()
        elif size:
            refusal = refusal or HarError(
                f"{place}: {column.name} is the same in many rows, as when a spreadsheet has rounded it. "
                "Use the original file, or give the rate with --source-rate HZ."
            )
    if refusal:
        raise refusal
    table.restarts += cuts
    return None


def _text_times(text: TextTable, cells: Cells, lines: Sequence[int], title: str, alone: bool) -> np.ndarray:
    seconds = stamps.from_text(cells)
    unread = np.flatnonzero(np.isnan(seconds[:, 0])).tolist()
    bad = (row for row in unread if cells[row].strip() not in naming.MISSING)
    if alone and (row := next(bad, None)) is not None:
        text.bad_rows(lines[row], f"{title} is {cells[row]!r}, which is not a time (see --time-column)", 0)
    return seconds


def read_table(path: Path, name: str, reading: Reading, tally: Tally, bulk: bool) -> Table | None:
    """None if the file holds no rows of numbers. `name` is what messages call it; `bulk` is TextTable's."""
    if (text := TextTable.open(path, name, reading, tally)) is None:
        return None
    columns = _columns(text, reading)
    # A sensor's column is numbers even if its first rows are not.
    signals = [
        c for c in columns if c.role in ("signal", "aside") and (c.numeric or any(naming.meaning(c.name)[:2]))
    ]
    timing = [c for c in columns if c.role == "time"]
    worded = [c for c in columns if c not in signals and c.role not in ("time", "index")]
    as_text = {c.place for c in columns if c not in signals and not (c in timing and c.numeric)}

    values = np.empty((0, len(signals)), np.float32)
    clocks, words = defaultdict(list), defaultdict(list)
    spellings: dict[Column, dict[str, int]] = defaultdict(dict)
    # A column that is empty in the first rows and holds text later is for notes.
    unproven = [c for c in signals if c.place in text.dialect.empty and not naming.meaning(c.name).kind]
    noted: set[Column] = set()
    for lines, cells in text.columns(as_text, bulk):
        noted |= {column for column in unproven if as_numbers(cells[column.place])[1]}
        block = np.full((len(lines), len(signals)), np.nan, np.float32)
        with np.errstate(over="ignore"):
            for index, column in enumerate(signals):
                if column not in noted:
                    block[:, index] = text.numbers(cells[column.place], lines, column.name)
        # In place, so that the table is never held twice.
        values.resize((text.rows, len(signals)), refcheck=False)
        values[text.rows - len(block) :] = block
        for column in timing:
            own = cells[column.place], lines, column.name
            clocks[column].append(
                text.numbers(*own) if column.numeric else _text_times(text, *own, len(timing) == 1)
            )
        for column in worded:
            words[column].append(_coded(cells[column.place], spellings[column]))
    if not text.rows:
        return None

    has_header = bool(text.dialect.header or reading.columns)
    table = Table(name, text.dialect.first_row + 1, has_header, signals, values, text.blanks, text.restarts)
    table.time = _time(table, {column: np.concatenate(parts) for column, parts in clocks.items()}, reading)
    table.words = {column: _words(parts, spellings[column], column.role) for column, parts in words.items()}
    table.unused |= {c.name: _BOOKKEEPING for c in columns if c.role == "index" and c.name and c.numeric}
    table.unused |= {
        c.name: "text" for c in columns if c.role in ("signal", "aside") and (c not in signals or c in noted)
    }
    return table
