"""The shape of a text table, found from its first lines: separator, decimal mark, header and number columns."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from har_cli.data import units

SPACES = " "  # as a separator: any run of spaces and tabs
MISSING = (
    "",
    "nan",
    "NaN",
    "NAN",
    "-nan",
    "NA",
    "N/A",
    "n/a",
    "#N/A",
    "null",
    "NULL",
    "None",
    "-",
    "?",
    "ovf",
)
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
    preamble: frozenset[str]  # the lines above it, which a logger prints again when it restarts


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
    tail = lines[len(lines) // 2 :][-20:]
    text = "\n".join(tail).replace("\t", "\t ")
    counts = {
        separator: sum(is_number(cell) for line in tail for cell in cells(line, separator))
        for separator in ("\t", ";", "|", ",", SPACES)
        if separator == "," or separator in text
    }
    return max(counts, key=counts.__getitem__)


def _is_unit_row(row: Sequence[str]) -> bool:
    named = [cell.strip("()[]") for cell in row if cell]
    known = sum(bool(units.find_unit(cell) or units.time_unit(cell)) for cell in named)
    return known > len(named) / 2


def _header(above: Sequence[list[str]], numeric: Sequence[bool]) -> list[str] | None:
    """The nearest row above the data that has no numbers, and names for half the columns or more."""
    unit_row: list[str] = []
    for row in reversed(above):
        if len(above) > 1 and not unit_row and len(row) > 1 and _is_unit_row(row):
            unit_row = row
        elif not any(map(is_number, row)) and sum(map(bool, row)) >= max(
            sum(numeric) / 2, min(2, len(numeric))
        ):
            named = [cell.strip("()[]") for cell in unit_row] + [""] * len(row)
            return [f"{name} ({unit})" if unit else name for name, unit in zip(row, named, strict=False)]
    return None


def sniff(lines: Sequence[str]) -> Dialect | None:
    """The dialect of a file that starts with `lines`, or None if they hold no rows of numbers."""
    content = [(index, line) for index, line in enumerate(lines) if line.strip(' \t,;|"')]
    separator = _separator([line for _, line in content])
    rows = [(index, cells(line, separator)) for index, line in content]
    body = [row for _, row in rows if any(map(is_number, row))]
    body = body[len(body) // 2 :]
    if not body:
        return None
    length = Counter(map(len, body)).most_common(1)[0][0]
    body = [row for row in body if len(row) == length]
    numeric = [
        2 * sum(is_number(cell) or cell in MISSING for cell in column) > len(column)
        for column in zip(*body, strict=True)
    ]
    width = max(map(_filled, body))

    def is_data(row: Sequence[str]) -> bool:
        own = [cell for cell, is_numeric in zip(row, numeric, strict=False) if is_numeric]
        return (
            len(row) >= width and any(map(is_number, own)) and all(is_number(c) or c in MISSING for c in own)
        )

    def is_full(row: Sequence[str]) -> bool:
        return is_data(row) and 2 * sum(map(bool, row)) > width

    # The header is looked for above the first run of data, so that `Rate,50` in a title is not taken for a row.
    start = next((at for at in range(len(rows)) if all(is_full(row) for _, row in rows[at : at + 3])), None)
    start = next((at for at, (_, row) in enumerate(rows) if is_data(row)), None) if start is None else start
    if start is None:
        return None
    above = [row for _, row in rows[:start]]
    header = _header(above, numeric[:width])
    if header is not None:
        named = max(at for at, row in enumerate(above) if not any(map(is_number, row)) and _same(row, header))
        later = (at for at in range(named + 1, start) if any(map(is_number, rows[at][1])))
        start = next(later, start)
        if separator == SPACES:
            header = re.findall(r"[^\s#]+(?:\s*[(\[][^)\]]*[)\]])?", " ".join(header))
        width = max(width, _filled(header))
        header = header[:width]
    numeric = (numeric + [True] * width)[:width]
    commas = sum("," in cell and is_number(cell) for row in body for cell in row)
    points = sum("." in cell and is_number(cell) for row in body for cell in row)
    preamble = frozenset(line.strip() for index, line in content if index < rows[start][0])
    empty = frozenset(at for at in range(width) if not any("".join(row[at : at + 1]) for row in body))
    names = None if header is None else tuple(header)
    return Dialect(
        separator,
        "," if commas > points else ".",
        width,
        names,
        tuple(numeric),
        empty,
        rows[start][0],
        preamble,
    )


def _same(row: Sequence[str], header: Sequence[str]) -> bool:
    """Whether `header` was made from `row`."""
    return len(row) == len(header) and all(map(str.startswith, header, row))
