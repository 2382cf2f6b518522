"""A text table as a sheet. Arrow parses it; only a block with odd lines is first tidied line by line."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.csv

from har_cli.data.formats.columns import MISSING
from har_cli.data.formats.dialect import CELL_LINES, SPACES, Dialect, cells, is_number, sniff
from har_cli.data.formats.sheet import Block, NoTable, Sheet
from har_cli.data.recording import Tally
from har_cli.data.settings import Reading
from har_cli.errors import HarError

MAX_LINE = 65_536  # characters
MAX_COLUMNS = 1000
_SNIFFED_LINES = 240
_COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")
_NUL_IN_CELL = re.compile(r"(?<=[^\0\s,;|])\0+(?=[^\0\s,;|])")
_NAMED_VALUE = re.compile(r"([^\W\d][\w.()/^²°\[\]]*) ?[:=] *(?=[-+.\d]|nan)")  # as in `ax:0.1,ay:0.2`
_BARE_VALUE = re.compile(r'(?:^|[,;\t|])[ "]*[-+]?\.?\d')
# `a/g:`, `[imu] ` or `I (120) imu: `, before three numbers or more.
_TAG = r"([^\W\d][^\s,;]*[:>=]|[^-+.\d\s][^,;\n]*[:>=\]][ \t])[ \t]*(?=([-+]?[\d.]+[ \t,;]+){2}[-+.\d])"
# What serial logs print around their values: the pattern of such a line, and what to remove from it.
_DECORATIONS = {
    r"\d\d:\d\d:\d\d[.:]\d+ ->.*": r"^\d\d:\d\d:\d\d[.:]\d+ -> ?",  # when a serial monitor drew the line
    r"[^;,]*,[^;]*;\s*": r";[ \t]*$",  # a semicolon after each record
    r"[(\[][-+\d.,e ]+[)\]]\s*": r"^[(\[]|[)\]][ \t]*$",  # a tuple
    rf"{_TAG}[-+\d.\s,;]+": rf"^{_TAG}",
}


def _whole_lines(texts: Iterable[str], name: str) -> Iterator[tuple[int, str]]:
    """Blocks that end with a line, each after the number of its first line."""
    rest, line = "", 1
    for text in texts:
        if "\0" in text:  # a board that resets sends NULs, and a card pads with them; in a cell, it is damage
            text = _NUL_IN_CELL.sub("\N{REPLACEMENT CHARACTER}", text).replace("\0", "")
        text = rest + (_COLOUR.sub("", text) if "\x1b" in text else text)
        start = 0
        while start + MAX_LINE < len(text):
            if not (end := text.rfind("\n", start, start + MAX_LINE + 1) + 1):
                raise HarError(
                    f"{name}, line {line + text.count(chr(10), 0, start)}: it is longer than {MAX_LINE:,} "
                    "characters, the limit. Save one sample per line."
                )
            start = end
        end = text.rfind("\n") + 1
        text, rest = text[:end], text[end:]
        yield line, text
        line += text.count("\n")
    if rest:
        yield line, rest + "\n"


def bad_rows(place: str, cause: str, reading: Reading, tally: Tally, count: int = 1) -> None:
    if not reading.skip_bad_rows:
        raise HarError(f"{place}: {cause}. Correct it, or leave such rows out with --skip-bad-rows.")
    tally.drop(count, "rows", "unreadable (--skip-bad-rows)")


@dataclass
class _Rows:
    """One pass over a file's lines."""

    name: str
    dialect: Dialect
    reading: Reading
    tally: Tally
    has_begun: bool = False
    doubt: tuple[str, str] | None = None  # a short line, which is excused if no row follows it

    def parse(self, text: str, as_text: Collection[int]) -> pa.Table:
        types = {str(at): pa.string() if at in as_text else pa.float64() for at in range(self.dialect.width)}
        return pyarrow.csv.read_csv(
            pa.BufferReader(content := text.encode()),
            pyarrow.csv.ReadOptions(column_names=list(types), use_threads=False, block_size=len(content) + 1),
            pyarrow.csv.ParseOptions(delimiter=self.dialect.separator),
            pyarrow.csv.ConvertOptions(
                column_types=types, null_values=list(MISSING), decimal_point=self.dialect.decimal
            ),
            pa.system_memory_pool(),  # which numpy can use again, unlike Arrow's own
        )

    def _record(self, line: str, place: str, following: Iterator[tuple[int, str]]) -> list[str]:
        """The cells of `line`, and of the next few lines while one of its quoted cells is open."""
        for _ in range(CELL_LINES):
            if (row := cells(f"{line}{self.dialect.separator}end", self.dialect.separator))[-1] == "end":
                return row[:-1]
            line += " " + next(following, (0, ""))[1]
        raise HarError(f"{place}: a quotation mark opens a cell, and none closes it. Remove the mark.")

    def _mended(self, row: list[str], place: str) -> str | None:
        """These cells as a line of the table's width; or None if they are no row of it."""
        dialect, width = self.dialect, self.dialect.width
        is_short = any(dialect.numeric[at] and at not in dialect.empty for at in range(len(row), width))
        has_numbers = any(map(is_number, row))
        if len(row) == width or (has_numbers and not is_short and not any(row[width:])):
            quoted = ('"' + cell.replace('"', '""') + '"' for cell in (row + [""] * width)[:width])
            return dialect.separator.join(quoted)
        cause = f"the table has {width} columns, and this line has {len(row)}"
        if self.reading.skip_bad_rows or (len(row) > width and has_numbers):
            bad_rows(place, cause, self.reading, self.tally)
        elif self.has_begun and not self.doubt:
            self.doubt = place, cause
        else:
            self.tally.drop(1, "rows", "cut off")
        return None

    def _tidied(self, first: int, text: str, as_text: Collection[int]) -> Block:
        separator, preamble = self.dialect.separator, set(self.dialect.preamble)
        rows: list[str] = []
        numbers, blanks, restarts = [], [], []
        lines = enumerate(text.split("\n")[:-1], first)
        for number, line in lines:
            if not line.strip(f'{separator} \t"'):
                blanks.append(len(rows))
            elif (bare := line.strip(" \t\ufeff")) in preamble:
                restarts.append(len(rows))
            elif not (bare.startswith(("#", "//")) and not is_number(cells(bare, separator)[-1])):
                row: str | None = " ".join(line.split()) if separator == SPACES else line
                if row and ('"' in row or row.count(separator) != self.dialect.width - 1):
                    place = f"{self.name}, line {number}"
                    row = self._mended(self._record(row, place, lines), place)
                if row:
                    if self.doubt:
                        bad_rows(*self.doubt, self.reading, self.tally)
                    rows.append(row)
                    numbers.append(number)
                    self.has_begun = True
        if not rows:
            return Block([], [], blanks, restarts)
        try:
            table = self.parse("\n".join(rows), as_text)
        except pa.ArrowInvalid:
            table = self.parse("\n".join(rows), range(self.dialect.width))
        return Block(table.columns, numbers, blanks, restarts)

    def block(self, first: int, text: str, as_text: Collection[int]) -> Block:
        is_padded = ('"' in text and ' "' in text) or (self.dialect.separator == SPACES and "  " in text)
        if not self.doubt and not is_padded:
            with suppress(pa.ArrowInvalid):
                table = self.parse(text, as_text)
                numbers = [column for at, column in enumerate(table.columns) if at not in as_text]
                has_blanks = len(table) < text.count("\n") or all(column.null_count for column in numbers)
                if not has_blanks:
                    self.has_begun = True
                    return Block(table.columns, range(first, first + len(table)))
        return self._tidied(first, text, as_text)


def _decorations(lines: Sequence[str]) -> tuple[list[re.Pattern[str]], tuple[str, ...]]:
    """What to remove from a serial log's lines, and the column names that are in them."""
    last, patterns = [line for line in lines if line.strip()][-9:], []
    for form, decoration in _DECORATIONS.items():
        if 2 * sum(bool(re.fullmatch(form, line)) for line in last) > len(last):
            patterns.append(re.compile(decoration, re.MULTILINE))
            last = [patterns[-1].sub("", line) for line in last]
    # A label such as `speed=5 incline=2` does not make a line one of named values.
    counted = [(_NAMED_VALUE.findall(line), len(_BARE_VALUE.findall(line))) for line in last]
    named = [names for names, bare_values in counted if len(names) >= max(2, bare_values)]
    if 2 * len(named) > len(last):
        return [*patterns, _NAMED_VALUE], tuple(sorted(named, key=len)[-1])
    return patterns, ()


def text_sheet(texts: Callable[[], Iterable[str]], name: str, reading: Reading) -> Sheet:
    """`texts` gives the table's text in blocks, each time that it is called."""

    def bare(text: str) -> str:
        for pattern in patterns:
            text = pattern.sub("", text)
        return text

    def blocks(as_text: Collection[int], tally: Tally) -> Iterator[Block]:
        rows = _Rows(name, dialect, reading, tally)
        for first, text in _whole_lines(texts(), name):
            if (above := dialect.first_row + 1 - first) > 0:
                first, text = first + above, text.split("\n", above)[-1]
            yield rows.block(first, bare(text), as_text)
        tally.drop(rows.doubt is not None, "rows", "cut off")

    head = next(_whole_lines(texts(), name))[1].split("\n", _SNIFFED_LINES)[:-1]
    patterns, names = _decorations(head)
    if (found := sniff(list(map(bare, head)))) is None:
        raise NoTable("no rows of numbers")
    dialect = replace(found, header=names or found.header)
    if dialect.width > MAX_COLUMNS:
        raise HarError(
            f"{name} has {dialect.width:,} columns, and the limit is {MAX_COLUMNS:,}. Save one sample per "
            "row, with a column for each channel."
        )
    return Sheet(name, dialect.header, dialect.numeric, blocks, dialect.first_row + 1, dialect.preamble)
