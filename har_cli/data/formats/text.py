"""A text table's rows, a block at a time, so that a large file is never whole in memory as text."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, repeat
from pathlib import Path

import numpy as np

from har_cli.data.formats.dialect import CELL_LINES, SPACES, Dialect, cells, is_number, sniff
from har_cli.data.naming import MISSING
from har_cli.data.recording import Tally
from har_cli.data.settings import Reading
from har_cli.errors import HarError

MAX_LINE = 65_536  # characters
MAX_COLUMNS = 1000
_BLOCK = 2**23
_SNIFFED_LINES = 240
_FEW_CELLS = 10_000  # pandas takes longer to start on a block than to read these
_SKIP = "Correct it, or leave such rows out with --skip-bad-rows."
_MONITOR_TIME = re.compile(r"^(\d\d:\d\d:\d\d[.:]\d+) -> ?")
_ENDED_RECORD = re.compile(r"^[^;,]*,[^;]*;\s*$")
_TUPLE = re.compile(r"[(\[][-+\d.,e ]+[)\]]\s*")
_NAMED_VALUE = re.compile(r"([^\W\d][\w.()/^²°\[\]]*) ?[:=] *(?=[-+.\d]|nan)")
_BARE_VALUE = re.compile(r'(?:^|[,;\t|])[ "]*[-+]?\.?\d')
_COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")
_WIDE_TEXT = re.compile(r"(?:[^\0]\0){8}")  # UTF-16, read a byte at a time
_NUL_IN_CELL = re.compile(r"(?<=[^\0\s,;|])\0+(?=[^\0\s,;|])")

Cells = Sequence[str] | np.ndarray  # a block's column: text, or numbers if the parser has made them already


def _without_controls(text: str) -> str:
    """A board that resets sends NULs, and a card pads files with them. Within a cell, they are damage."""
    if "\0" in text:
        if _WIDE_TEXT.search(text):
            raise UnicodeError
        text = _NUL_IN_CELL.sub("\N{REPLACEMENT CHARACTER}", text).replace("\0", "")
    return _COLOUR.sub("", text) if "\x1b" in text else text


def _blocks(path: Path, name: str, encoding: str | None) -> Iterator[list[str]]:
    """Whole lines, without their ends."""
    rest, count = "", 0
    try:
        with path.open(encoding=encoding or "utf-8-sig") as file:
            while block := file.read(_BLOCK):
                *lines, rest = (rest + _without_controls(block)).split("\n")
                if max(map(len, [*lines, rest])) > MAX_LINE:
                    line = (
                        count + 1 + next(at for at, text in enumerate([*lines, rest]) if len(text) > MAX_LINE)
                    )
                    raise HarError(
                        f"{name}, line {line}: it is longer than {MAX_LINE:,} characters, the limit. "
                        "Save one sample a line."
                    )
                count += len(lines)
                yield lines
    except UnicodeError as error:
        raise HarError(
            f"{name} is not {encoding or 'UTF-8'} text. Save it as UTF-8 CSV, or name its encoding, "
            "as in --encoding cp1252 or utf-16; latin-1 gets past noise in a serial log."
        ) from error
    except LookupError as error:
        raise HarError(f"--encoding {encoding} is not known. Try cp1252, latin-1 or utf-16.") from error
    yield [rest] if rest else []


@dataclass
class TextTable:
    """An open file. `columns` gives its cells, and fills in the lists."""

    name: str
    dialect: Dialect
    blocks: Iterator[list[str]]
    skip_bad_rows: bool
    tally: Tally
    rows: int = 0
    blanks: list[int] = field(default_factory=list)  # for each blank line, the rows that came before it
    restarts: list[int] = field(default_factory=list)  # the same for each repeat of the header
    _doubt: tuple[int, str] | None = None  # a bad line that is excused if no row follows it

    @classmethod
    def open(cls, path: Path, name: str, reading: Reading, tally: Tally) -> "TextTable | None":
        """None if the file holds no rows of numbers."""
        blocks = _blocks(path, name, reading.encoding)
        first = next(blocks) + next(blocks, [])
        patterns, names = _serial_decoration(first[:_SNIFFED_LINES])
        if (dialect := sniff(_without(patterns, first[:_SNIFFED_LINES]))) is None:
            return None
        dialect = replace(dialect, header=names) if names else dialect
        if dialect.width > MAX_COLUMNS:
            raise HarError(
                f"{name} has {dialect.width:,} columns; the limit is {MAX_COLUMNS:,}. Save one sample a row."
            )
        bare = (_without(patterns, lines) for lines in chain([first], blocks))
        return cls(name, dialect, bare, bool(reading.skip_bad_rows), tally)

    def bad_rows(self, line: int, cause: str, count: int = 1) -> None:
        if not self.skip_bad_rows:
            raise HarError(f"{self.name}, line {line}: {cause}. {_SKIP}")
        self.tally.drop(count, "rows", "unreadable (--skip-bad-rows)")

    def _mended(self, line: str, number: int) -> str | None:
        """A line whose separators are not as expected, as a proper row; or None if it is no row."""
        separator, width = self.dialect.separator, self.dialect.width
        row = cells(line, separator)
        lacking = (self.dialect.numeric[at] and at not in self.dialect.empty for at in range(len(row), width))
        if any(map(is_number, row)) and not any(lacking) and not any(row[width:]):
            quoted = ('"' + cell.replace('"', '""') + '"' for cell in (row + [""] * width)[:width])
            return separator.join(quoted)
        if line.lstrip().startswith(("#", "//")):
            return None
        cause = f"it has {len(row)} cell{'s' * (len(row) != 1)}, and the table has {width} columns"
        if len(row) > width and any(map(is_number, row)):
            self.bad_rows(number, cause)
        elif self.rows == 0 or self.skip_bad_rows:
            self.tally.drop(1, "rows", "unreadable (--skip-bad-rows)" if self.rows else "cut off")
        else:
            self._doubt = self._doubt or (number, cause)
        return None

    def _whole_record(self, line: str, number: int, following: Iterator[tuple[int, str]]) -> str:
        """`line`, joined to the next few lines while one of its quoted cells is open."""
        for _ in range(CELL_LINES):
            if cells(line + self.dialect.separator + "end", self.dialect.separator)[-1] == "end":
                return line
            line += " " + next(following, (0, ""))[1]
        raise HarError(
            f"{self.name}, line {number}: a quotation mark opens a cell, and none closes it. Remove it."
        )

    def _all_plain(self, lines: list[str]) -> bool:
        """Whether every line is a row as it stands, as nearly all are. It spares `_rows` a slow loop."""
        separator = self.dialect.separator
        return (
            set(map(str.count, lines, repeat(separator))) == {self.dialect.width - 1}
            and not any(map(str.__contains__, lines, repeat('"')))
            and not (separator == SPACES and any("  " in f" {line} " for line in lines))
            and all(map(str.strip, lines, repeat(separator + " \t")))
            and self.dialect.preamble.isdisjoint(map(str.strip, lines, repeat(" \t\ufeff")))
        )

    def _rows(self, lines: list[str], before: int) -> tuple[list[str], Sequence[int]]:
        """The rows among `lines`, each as wide as the table, and their line numbers."""
        separator, expected, preamble = self.dialect.separator, self.dialect.width - 1, self.dialect.preamble
        nothing = f'{separator} \t"'
        skipped = max(self.dialect.first_row - before, 0)
        lines, first = lines[skipped:], before + skipped + 1
        if not self._doubt and self._all_plain(lines):
            self.rows += len(lines)
            return lines, range(first, first + len(lines))
        kept, numbers = [], []
        numbered = enumerate(lines, first)
        for number, line in numbered:
            if not line.strip(nothing):
                self.blanks.append(self.rows)
                continue
            if line.strip(" \t\ufeff") in preamble:
                self.restarts.append(self.rows)
                continue
            if line.count('"') % 2:
                line = self._whole_record(line, number, numbered)
            plain = (
                len(cells(line, separator)) == expected + 1
                if '"' in line
                else line.count(separator) == expected
            )
            if separator == SPACES and not (plain and "  " not in line and line == line.strip()):
                plain = len(parts := line.split()) == expected + 1 and '"' not in line
                line = " ".join(parts)
            if row := line if plain else self._mended(line, number):
                if self._doubt:
                    self.bad_rows(*self._doubt)
                kept.append(row)
                numbers.append(number)
                self.rows += 1
        return kept, numbers

    def _in_bulk(self, rows: list[str], as_text: Collection[int]) -> list[Cells]:
        """Three times as quick as the csv module, once pandas has taken a third of a second to import."""
        import pandas as pd

        places = range(self.dialect.width)
        frame = pd.read_csv(
            io.BytesIO("\n".join(rows).encode()),
            sep=self.dialect.separator,
            decimal=self.dialect.decimal,
            names=places,
            dtype=dict.fromkeys(as_text, object),
            keep_default_na=False,
            na_values={place: list(MISSING) for place in places if place not in as_text},
            skipinitialspace=True,
            low_memory=False,
        )
        return [
            column.to_numpy() if column.dtype.kind in "fiu" else column.fillna("").astype(str).tolist()
            for _, column in frame.items()
        ]

    def columns(
        self, as_text: Collection[int], bulk: bool
    ) -> Iterator[tuple[Sequence[int], Sequence[Cells]]]:
        """Each block's line numbers and columns. Those `as_text` are text. `bulk`: there is much to read."""
        before = 0
        for lines in self.blocks:
            rows, numbers = self._rows(lines, before)
            before += len(lines)
            if bulk and len(rows) * self.dialect.width > _FEW_CELLS:
                yield numbers, self._in_bulk(rows, as_text)
            elif rows:
                table = csv.reader(rows, delimiter=self.dialect.separator, skipinitialspace=True)
                yield numbers, list(zip(*table, strict=True))
        if self._doubt:
            self.tally.drop(1, "rows", "cut off")

    def numbers(self, column: Cells, lines: Sequence[int], title: str) -> np.ndarray:
        """A column as float64. A cell that is no number is refused, or NaN with --skip-bad-rows."""
        values, bad = as_numbers(column)
        if bad:
            cause = f"{title} is {column[bad[0]].strip()!r}, which is not a number"
            self.bad_rows(lines[bad[0]], cause, len(bad))
        return values


def as_numbers(column: Cells) -> tuple[np.ndarray, list[int]]:
    """The column as float64, and the places of the cells that are neither a number nor missing."""
    if isinstance(column, np.ndarray):
        return column.astype(np.float64, copy=False), []
    with suppress(ValueError):
        return np.fromiter(map(float, column), np.float64, len(column)), []
    text = "\n".join(column).replace("−", "-")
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


def _mostly(holds: Callable[[str], object], head: list[str]) -> bool:
    last = list(filter(None, head))[-9:]
    return 2 * sum(bool(holds(line)) for line in last) > len(last)


def _is_for_plotter(line: str) -> bool:
    """Whether most of its numbers have names. A label such as `speed=5 incline=2` does not make it so."""
    return len(_NAMED_VALUE.findall(line)) >= max(2, len(_BARE_VALUE.findall(line)))


def _serial_decoration(head: list[str]) -> tuple[list[re.Pattern[str]], tuple[str, ...]]:
    """What a serial log's lines hold besides values, and the column names that are in it.

    The Arduino monitor's `12:00:00.123 -> ` is when the computer drew a line, not when the board sampled.
    Its plotter wants `ax:0.1,ay:0.2`. Some loggers end each record with a semicolon, and MicroPython
    prints `(0.1, 0.2)`.
    """
    patterns = [_MONITOR_TIME] if _mostly(_MONITOR_TIME.search, head) else []
    patterns += [re.compile(r";\s*$")] if _mostly(_ENDED_RECORD.search, head) else []
    patterns += [re.compile(r"^[(\[]|[)\]]\s*$")] if _mostly(_TUPLE.fullmatch, head) else []
    if not _mostly(_is_for_plotter, head):
        return patterns, ()
    names: list[list[str]] = [_NAMED_VALUE.findall(line) for line in head]
    return [*patterns, _NAMED_VALUE], tuple(sorted(names, key=len)[-1])


def _without(patterns: list[re.Pattern[str]], lines: list[str]) -> list[str]:
    for pattern in patterns:
        lines = [pattern.sub("", line) for line in lines]
    return lines
