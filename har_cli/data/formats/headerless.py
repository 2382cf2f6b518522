"""A table with no header: the question about its columns, with a guess from their values."""

from collections.abc import Mapping, Sequence

import numpy as np

from har_cli.data.formats.table import Table
from har_cli.data.signal.checks import gravity_in
from har_cli.errors import HarError

STEPPED = "it seldom changes, like a label or a person"  # a reason to set a column aside
_SAME_GRAVITY = 0.15  # accelerometers of one kind agree on gravity to within this share


def _sensor_titles(values: np.ndarray) -> list[str]:
    """Names for columns of signals, three at a time. A sensor that feels gravity is an accelerometer."""
    sizes = [gravity_in(values[:, first : first + 3]) for first in range(0, values.shape[1] - 2, 3)]
    usual = next(filter(None, sizes), None)
    feels = [bool(size and usual and abs(size / usual - 1) < _SAME_GRAVITY) for size in sizes]
    if sum(feels) > 1:
        sensors = [f"site{sum(feels[: n + 1])}_acc_" if it_feels else "" for n, it_feels in enumerate(feels)]
    else:
        sensors = ["g", "a"] if feels[:2] == [False, True] else ["a", "g"][: len(sizes)]
    return [sensor and sensor + axis for sensor in sensors for axis in "xyz"]


def _label_place(table: Table, aside: Mapping[str, str]) -> int | None:
    """The first column of words, or else the only column of numbers that steps between a few values."""
    varied = [column for column, words in table.words.items() if len(words.names) > 1]
    if text := [column for column in varied if not column.numeric]:
        return text[0].place
    stepped = [column for column in varied if aside.get(column.channel.name) == STEPPED]
    return stepped[0].place if len(stepped) == 1 else None


def _titles(table: Table, aside: Mapping[str, str]) -> Sequence[str]:
    titles = ["time" if table.time is not None else "-"] * len(table.sheet.numeric)
    for column in (*table.signals, *table.words):
        titles[column.place] = "-"
    kept = [index for index, column in enumerate(table.signals) if column.channel.name not in aside]
    sensors = _sensor_titles(table.values[:100_000, kept])
    for number, index in enumerate(kept):
        column = table.signals[index]
        titles[column.place] = "".join(sensors[number : number + 1]) or column.name
    if (label := _label_place(table, aside)) is not None:
        titles[label] = "label"
    return titles


def check_columns(table: Table, aside: Mapping[str, str]) -> None:
    """Without a header, a column that is neither the time nor a signal could be anything."""
    has_text = any(not column.numeric and len(words.names) > 1 for column, words in table.words.items())
    if aside or has_text:
        raise HarError(
            f"{table.sheet.name}, line {table.sheet.first_line}: there is no header, and not every column is "
            "a signal. Name the columns, with - for any to leave out. Check this guess against what you know "
            f"of the files: --columns={','.join(_titles(table, aside))}"
        )
