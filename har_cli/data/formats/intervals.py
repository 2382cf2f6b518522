"""--labels: labelled intervals from a table, or from Audacity, ELAN or Label Studio."""

import csv
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import dropwhile
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from xml.etree import ElementTree
from zipfile import BadZipFile

import numpy as np
import pyarrow as pa

from har_cli.data.formats import stamps
from har_cli.data.formats.columns import role, split_unit, tidy, words
from har_cli.data.formats.containers import WORKBOOKS, extension, tabs_of
from har_cli.data.formats.decoding import check_spelling, guess_encoding, text_of
from har_cli.data.formats.dialect import is_number
from har_cli.data.formats.sheet import NoTable
from har_cli.errors import HarError

_START, _END, _FILE = "start|begin|onset|from", "end|stop|offset|to", "file(name)?|path|recording"
_ROWS, _TIME = "samples?|rows?|index|idx", "time(stamp)?|m?s(ec)?|seconds"
_DAMAGE = (ValueError, LookupError, TypeError, NoTable, csv.Error, ElementTree.ParseError, BadZipFile)


@dataclass(frozen=True)
class Interval:
    file: str  # the recording, as the label file names it
    start: float
    end: float
    label: str | None  # None is the recording's own label
    in_counts: bool = False  # of the recording's time column, or of rows if it has none; otherwise seconds
    in_rows: bool = False  # whether or not it has a time column


def _seconds(cell: object, title: str = "") -> float:
    if is_number(text := str(cell).strip()):
        in_ms = re.search(r"(?i)(?<![.\w])(ms|msec)\b|_ms\b", title)  # not ELAN's `ss.msec`
        return float(text.replace(",", ".")) / (1000 if in_ms else 1)
    if np.isnan(seconds := stamps.TextClock().read(pa.chunked_array([[text]]))[0]):
        raise ValueError(f"{text!r} is not a time")
    return float(seconds)


def _regions(value: Any) -> Iterator[dict[str, Any]]:
    """Label Studio's regions, however deep they lie. Predictions and cancelled work are not labels."""
    if isinstance(value, dict) and "timeserieslabels" in value:
        yield value
    elif isinstance(value, dict) and not value.get("was_cancelled"):
        yield from _regions([inner for key, inner in value.items() if key not in ("predictions", "drafts")])
    elif isinstance(value, list):
        for inner in value:
            yield from _regions(inner)
    elif isinstance(value, str) and "timeserieslabels" in value:  # a cell of its CSV export
        yield from _regions(json.loads(value))


def _label_studio(tasks: list[dict[str, Any]], stem: str) -> Iterator[Interval]:
    for task in tasks:
        texts = (value for value in (task | task.get("data", {})).values() if isinstance(value, str))
        paths = (unquote(text) for text in texts if re.fullmatch(r"[^{@]+\.[a-zA-Z]{3,7}", text))
        file = re.sub(r"^(.*/)?[0-9a-f]{8}-", "", next(paths, stem))  # an upload gets such a prefix
        for region in _regions(task):
            start, end, (label, *_) = region["start"], region["end"], region["timeserieslabels"]
            yield Interval(file, _seconds(start), _seconds(end), tidy(label), is_number(str(start)))


def _elan(path: Path, stem: str) -> Iterator[Interval]:
    document = ElementTree.parse(path)
    slots = {slot.get("TIME_SLOT_ID"): slot.get("TIME_VALUE", "") for slot in document.iter("TIME_SLOT")}
    for note in document.iter("ALIGNABLE_ANNOTATION"):
        start, end = (float(slots[note.get(f"TIME_SLOT_REF{n}")]) / 1000 for n in (1, 2))
        yield Interval(stem, start, end, tidy(note.findtext("ANNOTATION_VALUE", "")))


def _without_header(row: list[str], stem: str) -> Interval:
    """Audacity has start, end, label. ELAN has a tier, times in up to three forms, and the label."""
    times = [cell for cell in row[:-1] if is_number(cell) or re.fullmatch(r"[\d:.]+", cell)]
    if len(times) < 2:
        raise ValueError(f"the row {','.join(row)!r} has no start and end")
    if row[0] == times[0]:
        return Interval(stem, _seconds(row[0]), _seconds(row[1]), row[-1])
    if len(row) == 4 and extension(row[0]):
        return Interval(row[0], _seconds(row[1]), _seconds(row[2]), row[3])
    form = ":" in times[0], times[0].isdecimal()
    start, end, *_ = (cell for cell in times if (":" in cell, cell.isdecimal()) == form)
    unit = "ms" if start.isdecimal() else ""
    return Interval(stem, _seconds(start, unit), _seconds(end, unit), row[-1])


def _column(header: list[str], pattern: str) -> int | None:
    """The first column whose title has such a word."""
    has_word = [any(re.fullmatch(pattern, word) for word in words(title)) for title in header]
    return has_word.index(True) if any(has_word) else None


def _under_header(header: list[str], rows: list[list[str]], stem: str) -> Iterator[Interval]:
    start, end, file, duration = (_column(header, pattern) for pattern in (_START, _END, _FILE, "duration"))
    assert start is not None and end is not None
    rest = [at for at, title in enumerate(header) if title and at not in (start, end, file, duration)]
    label = min(rest, key=lambda at: role(split_unit(header[at])[0]) != "label", default=None)
    in_rows = _column([header[start]], _ROWS) == 0 and _column([header[start]], _TIME) is None
    for cells in rows:
        row = cells + [""] * (len(header) - len(cells))
        try:
            times = _seconds(row[start], header[start]), _seconds(row[end], header[end])
        except ValueError as error:
            raise ValueError(f"in the row {','.join(cells)!r}, {error}") from error
        named = stem if file is None else row[file]
        yield Interval(named, *times, None if label is None else row[label], in_rows=in_rows)


def _table(text: str, stem: str) -> Iterator[Interval]:
    lines = [line for line in text.splitlines() if line.strip(' \t,;"') and not line.startswith(("\\", "#"))]
    timed = [line for line in lines if re.search(r"\d", line)]
    separator = next((mark for mark in "\t;" if 2 * sum(mark in line for line in timed) >= len(timed)), ",")
    rows = [list(map(tidy, row)) for row in csv.reader(lines, delimiter=separator, skipinitialspace=True)]
    if "timeserieslabels" in text:
        return _label_studio([dict(zip(rows[0], row, strict=False)) for row in rows[1:]], stem)
    for number, header in enumerate(rows[:10]):
        start, end = _column(header, _START), _column(header, _END)
        if None not in (start, end) and start != end:
            body = dropwhile(lambda row: not re.search(r"\d", "".join(row)), rows[number + 1 :])  # units
            return _under_header(header, list(body), stem)
    return (_without_header(row, stem) for row in rows)


def _workbook(path: Path, stem: str) -> Iterator[Interval]:
    """One of several tabs may be named after its recording."""
    tabs = {tab: text for tab, text in tabs_of(path) if re.search(r"\d", text)}
    for tab, text in tabs.items():
        try:
            yield from _table(text, tab if len(tabs) > 1 else stem)
        except ValueError as error:
            raise ValueError(f"in the tab {tab!r}: {error}") from error


def read_intervals(path: Path, stem: str, encoding: str | None) -> list[Interval]:
    try:
        if path.suffix.lower() == ".eaf":
            return list(_elan(path, stem))
        if path.suffix.lower() == ".json":
            tasks = json.loads(path.read_bytes())
            return list(_label_studio(tasks if isinstance(tasks, list) else [tasks], stem))
        if path.suffix.lower() in WORKBOOKS:
            return list(_workbook(path, stem))
        guessed = None if encoding else guess_encoding(path, str(path))
        found = list(_table("".join(text_of(path, str(path), encoding or guessed)), stem))
        if guessed:
            check_spelling({one.label for one in found if one.label}, guessed, str(path))
        return found
    except _DAMAGE as error:
        raise HarError(
            f"--labels {path} cannot be read ({error}). It takes a table of file,start,end,label, "
            "or an export of Audacity, ELAN or Label Studio."
        ) from error
