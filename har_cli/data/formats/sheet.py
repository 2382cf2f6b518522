"""A table in any container: what its top says, and its rows a block at a time."""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa

from har_cli.data.formats.columns import MISSING
from har_cli.data.recording import Recording, Tally


class NoTable(Exception):
    """The file holds no samples. It is skipped, and listed with this reason."""


@dataclass(frozen=True)
class Block:
    columns: Sequence[pa.ChunkedArray]  # a column of numbers is text if some of its cells are no numbers
    lines: Sequence[int]  # each row's place in the file, for messages
    blanks: list[int] = field(default_factory=list)  # for each blank line, the rows that came before it
    restarts: list[int] = field(default_factory=list)  # the same for each repeat of the header


@dataclass(frozen=True)
class Sheet:
    name: str  # what messages call it
    titles: tuple[str, ...] | None  # None if there is no header
    numeric: tuple[bool, ...]  # by column
    blocks: Callable[[Collection[int], Tally], Iterable[Block]]  # it is given the columns to keep as text
    first_line: int = 1
    preamble: tuple[str, ...] = ()  # the lines above the rows
    unnamed: int = 0  # how many of the first titles are only numbered, as a matrix's columns are
    tab: str = ""  # its name in a workbook that has several
    guessed_encoding: str | None = None  # of a text file, unless --encoding gave it

    # What the file states, or the app that wrote it is known to mean:
    rate_hz: float | None = None
    from_ios: bool = False
    stem: str | None = None  # the part of the file's name that is the user's; "" if the app chose it all
    label: str | None = None
    spans: tuple[tuple[slice, str], ...] = ()  # labelled rows
    subject: str | None = None
    split: str | None = None
    companions: tuple[Path, ...] = ()  # other files that were read for it
    finish: Callable[[Recording], Recording] | None = None  # for the recording that it is a part of

    @classmethod
    def of(cls, name: str, table: pa.Table) -> "Sheet":
        """For a table that is whole in memory."""
        block = Block(table.columns, range(1, len(table) + 1))
        return cls(name, tuple(table.column_names), are_numbers(table.schema), lambda *_: [block])


def are_numbers(schema: pa.Schema) -> tuple[bool, ...]:
    return tuple(pa.types.is_floating(kind) or pa.types.is_integer(kind) for kind in schema.types)


def as_array(numbers: pa.Array) -> np.ndarray:
    """With NaN for no value. Only that needs `to_numpy`, which loads pandas and takes 40 MB."""
    return numbers.to_numpy(zero_copy_only=False) if numbers.null_count else np.from_dlpack(numbers)


def as_numbers(column: pa.ChunkedArray) -> tuple[np.ndarray, list[int]]:
    """The column as float64, and the places of the cells that are neither a number nor missing."""
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return as_array(column.cast(pa.float64(), safe=False).combine_chunks()), []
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
