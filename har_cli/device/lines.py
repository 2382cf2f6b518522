"""Rows of numbers in what a board prints: `0.1,0.2,9.8`, or the serial plotter's `ax:0.1,ay:0.2,az:9.8`."""

import re
from collections import Counter
from typing import NamedTuple

_SEPARATOR = re.compile(r"\s*[,;\t]\s*|(?<=\d) +(?=[-+.\w])")  # or spaces after a number
_FIELD = re.compile(
    r"(?:([A-Za-z][\w ()/^.-]*?)\s*[:=]\s*)?([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,2})?)", re.ASCII
)
_NAME = re.compile(r"[^\W\d][\w ()\[\]/^°²·*.-]*")
_LONGEST_LINE = 4096
_VOTERS = 9  # the first rows decide how many columns there are


class Row(NamedTuple):
    arrived: float  # seconds
    values: tuple[str, ...]  # as printed
    names: tuple[str, ...]  # empty, unless each value came with its name


class LineParser:
    """`joined_mid_line` drops the first row: its start may be lost, and `1.5` also ends `-21.5`."""

    def __init__(self, joined_mid_line: bool) -> None:
        self.header: tuple[str, ...] = ()  # the last line of names before the rows, if it has their width
        self.skipped = 0  # lines
        self._columns = 0
        self._suspect = joined_mid_line
        self._partial = b""
        self._waiting: list[Row] | None = []
        self._names: tuple[str, ...] = ()
        self._headers: dict[int, tuple[str, ...]] = {}

    def feed(self, data: bytes, arrived: float) -> list[Row]:
        *lines, rest = re.split(rb"[\r\n]", self._partial + data)
        self._partial = rest if len(rest) < _LONGEST_LINE else b"\0"
        rows = [row for line in lines if (row := self._parse(line, arrived))]
        if self._waiting is None:
            return self._whole(rows)
        self._waiting += rows
        return self._decide() if len(self._waiting) >= _VOTERS else []

    def finish(self) -> list[Row]:
        """The rows still held back. A last line with no end may have been cut, and is skipped."""
        if self._partial.strip():
            self.skipped += 1
            self._suspect = True  # should the rest of that line come
        self._partial = b""
        return self._decide() if self._waiting else []

    def _parse(self, line: bytes, arrived: float) -> Row | None:
        suspect, self._suspect = self._suspect, False
        text = line.decode(errors="replace").strip().rstrip(",;")
        if not text:
            return None
        fields = _SEPARATOR.split(text)
        found = [match for field in fields if (match := _FIELD.fullmatch(field))]
        names = tuple(match[1] for match in found if match[1])
        if len(found) == len(fields) and len(names) in (0, len(found)) and not suspect:
            return Row(arrived, tuple(match[2] for match in found), names)
        could_be_header = len(set(fields)) == len(fields) > 1 and all(map(_NAME.fullmatch, fields))
        if could_be_header and self._waiting is not None:
            self._headers[len(fields)] = tuple(fields)
        self.skipped += 1
        return None

    def _decide(self) -> list[Row]:
        rows, self._waiting = self._waiting or [], None
        widths = Counter(len(row.values) for row in rows)
        self._columns = max(widths, key=lambda width: (widths[width], width))
        namings = Counter(row.names for row in rows if len(row.values) == self._columns)
        self._names = max(namings, key=namings.__getitem__, default=())
        self.header = self._names or self._headers.get(self._columns, ())
        if self.header and not self._names:  # the header's line was counted as skipped
            self.skipped -= 1
        return self._whole(rows)

    def _whole(self, rows: list[Row]) -> list[Row]:
        whole = [row for row in rows if len(row.values) == self._columns and row.names == self._names]
        self.skipped += len(rows) - len(whole)
        return whole
