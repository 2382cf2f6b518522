"""The shape of a text table, from its first lines: separator, decimal mark, header and number columns."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress, islice, takewhile

from har_cli.data.formats.columns import MISSING, meaning, split_unit
from har_cli.data.signal import units

SPACES = " "  # as a separator: any run of spaces and tabs
CELL_LINES = 10  # the most that one quoted cell may span
_SAMPLED_ROWS = 24
_NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|[-+]?inf(inity)?", re.IGNORECASE)


@dataclass(frozen=True)
class Dialect:
    separator: str
    decimal: str
    width: int
    header: tuple[str, ...] | None
    numeric: tuple[bool, ...]  # by column
    empty: frozenset[int]  # columns that showed neither numbers nor text
    first_row: int  # the index of the first line of data
    preamble: tuple[str, ...]  # the lines above it, which a logger prints again when it restarts


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def cells(line: str, separator: str) -> list[str]:
    if separator == SPACES:
        line = line.replace("\t", " ").strip()
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def _filled(row: Sequence[str]) -> int:
    """The row's width without the empty cells at its end."""
    return next((len(row) - back for back, cell in enumerate(reversed(row)) if cell), 0)


def _separator(lines: Sequence[str]) -> str:
    """The one that makes the most numbers. `1,5;2,5` makes two either way, and there the comma comes last."""
    tail = lines[len(lines) // 2 :][-_SAMPLED_ROWS // 2 :]
    text = "\n".join(tail).replace("\t", "\t ")
    counts = {
        separator: sum(is_number(cell) for line in tail for cell in cells(line, separator))
        for separator in ("\t", ";", "|", ",", SPACES)
        if separator == "," or separator in text
    }
    return max(counts, key=counts.__getitem__)


def _bare(unit: str) -> str:
    """`[g]` is g, and `m/(s^2)` stays whole."""
    return unit[1:-1] if unit.startswith(("(", "[")) and unit.endswith((")", "]")) else unit


def _is_unit_row(row: Sequence[str], above: Sequence[str]) -> bool:
    """Whether it is mostly known units, or lies under a row that names more of the sensors' axes."""
    named = [_bare(cell) for cell in row if cell]
    known = sum(bool(units.find_unit(cell) or units.time_unit(cell)) for cell in named)
    axes, axes_above = (sum(bool(meaning(cell).axis) for cell in each) for each in (row, above))
    return len(row) > 1 and (known > len(named) / 2 or (len(above) >= len(row) and axes_above > axes + 1))


def _joined(lines: Sequence[str]) -> list[str]:
    """With each quoted cell that spans lines drawn up into its first."""
    result = list(lines)
    odd = [index for index, line in enumerate(lines) if line.count('"') % 2]
    for first, last in zip(odd[::2], odd[1::2], strict=False):
        if last - first < CELL_LINES and cells(lines[first] + ",end", ",")[-1] != "end":
            result[first : last + 1] = [" ".join(lines[first : last + 1]), *[""] * (last - first)]
    return result


def _with_unit(title: str, unit: str) -> str:
    """A column's title, with the unit from the row below unless it has its own."""
    return f"{title} ({unit})" if unit and not split_unit(title)[1] else title


def _header(above: Sequence[list[str]], numeric: Sequence[bool]) -> tuple[list[str], int] | None:
    """The nearest row above the data with no numbers, and names for half the columns; and where it ends."""
    unit_row: list[str] = []
    for index, row in reversed(list(enumerate(above))):
        is_text = not any(map(is_number, row))
        if is_text and index and _is_unit_row(row, above[index - 1]):
            unit_row = unit_row or row  # a row of remarks may lie between the names and the units
        elif is_text and sum(map(bool, row)) >= max(sum(numeric) / 2, min(2, len(numeric))):
            named = [_bare(cell) for cell in unit_row] + [""] * len(row)
            return list(map(_with_unit, row, named)), index
        elif len(row) > len(numeric) and sum(bool(meaning(cell).axis) for cell in row[:3]) > 1:
            whole = list(takewhile(lambda cell: not is_number(cell), row))[:-1]  # it was cut off by row 1
            return (whole + [""] * len(numeric))[: len(numeric)], index
    return None


def _data_start(rows: Iterable[list[str]], numeric: Sequence[bool]) -> int | None:
    """Where the first run of full rows starts, so that `Rate,50` in a title is not taken for data."""
    first, run = None, 0
    for index, row in enumerate(rows):
        values = [cell for cell in compress(row, numeric) if cell not in MISSING]
        is_data = len(row) >= len(numeric) and values and all(map(is_number, values))
        first = index if first is None and is_data else first
        run = run + 1 if is_data and 2 * sum(map(bool, row)) > len(numeric) else 0
        if run == 3:
            return index - 2
    return first


def _typical_rows(lines: Sequence[str], separator: str) -> list[list[str]]:
    """Some of the last rows that have numbers, all of the commonest length."""
    rows = (cells(line, separator) for line in reversed(lines))
    rows_with_numbers = list(islice((row for row in rows if any(map(is_number, row))), _SAMPLED_ROWS))
    lengths = Counter(map(len, rows_with_numbers)).most_common(1)
    return [row for row in rows_with_numbers if len(row) == lengths[0][0]]


def sniff(lines: Sequence[str]) -> Dialect | None:
    """The dialect of a file that starts with `lines`, or None if they hold no rows of numbers."""
    lines = _joined(lines)
    places = [index for index, line in enumerate(lines) if line.strip(' \t,;|"')]
    content = [lines[index] for index in places]
    separator = _separator(content)
    if not (body := _typical_rows(content, separator)):
        return None
    width = max(map(_filled, body))
    columns = list(zip(*body, strict=True))[:width]
    numeric = [2 * sum(is_number(c) or c in MISSING for c in column) > len(column) for column in columns]
    if (start := _data_start((cells(line, separator) for line in content), numeric)) is None:
        return None

    above, names = [cells(line, separator) for line in content[:start]], None
    if found := _header(above, numeric):
        header, index = found
        start = next((at for at in range(index + 1, start) if any(map(is_number, above[at]))), start)
        if separator == SPACES and '"' not in content[index]:
            header = re.findall(r"[^\s#]+(?:\s*[(\[][^)\]]*[)\]])?", " ".join(header))
        width = max(width, _filled(header))
        names = tuple(header[:width])
    marks = Counter(mark for row in body for cell in row for mark in ",." if mark in cell and is_number(cell))
    return Dialect(
        separator=separator,
        decimal="," if marks[","] > marks["."] else ".",
        width=width,
        header=names,
        numeric=(*numeric, *[True] * (width - len(numeric))),
        empty=frozenset(at for at in range(width) if at >= len(columns) or not any(columns[at])),
        first_row=places[start],
        preamble=tuple(line.strip() for line in content[:start]),
    )
