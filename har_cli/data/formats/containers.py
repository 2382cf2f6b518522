"""Opening a file as sheets, by its extension: text, a workbook, Parquet, MATLAB or JSON."""

import zipfile
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from har_cli.data.formats import vendors
from har_cli.data.formats.decoding import COMPRESSED, guess_encoding, text_of
from har_cli.data.formats.sheet import Block, NoTable, Sheet, are_numbers
from har_cli.data.formats.text import text_sheet
from har_cli.data.formats.vendors.edge_impulse import json_sheet
from har_cli.data.recording import Tally
from har_cli.data.settings import Reading
from har_cli.errors import HarError

WORKBOOKS = (".xlsx", ".xlsm")
_TEXT = (".csv", ".tsv", ".txt", ".log", ".dat")
_DAMAGE = (ValueError, KeyError, TypeError, OSError, NotImplementedError, zipfile.BadZipFile)
_TO_EXPORT = (".xls", ".ods", ".numbers", ".cbor", ".npy", ".7z", ".rar")  # skipping them could lose a class


def tabs_of(path: Path) -> Iterator[tuple[str, str]]:
    """Each tab's name and text. As text, its titles, unit rows and blank rows mean what they do in a CSV."""
    import pandas as pd

    for tab, frame in pd.read_excel(path, None, header=None, dtype=str, keep_default_na=False).items():
        # Text that was pasted into one column is still a table.
        is_pasted = frame.shape[1] == 1
        text = "".join(frame[0].fillna("") + "\n") if is_pasted else frame.to_csv(header=False, index=False)
        yield str(tab), text.replace("\r", "")


def _workbook(path: Path, name: str, reading: Reading) -> list[Sheet]:
    sheets = []
    for tab, text in tabs_of(path):
        with suppress(NoTable):
            sheets.append(replace(text_sheet(partial(list, [text]), name, reading), tab=tab))
    if not sheets:
        raise NoTable("no rows of numbers")
    if len(sheets) == 1:
        return [replace(sheets[0], tab="")]
    return [replace(sheet, name=f"{name} [{sheet.tab}]") for sheet in sheets]


def _parquet(path: Path, name: str, reading: Reading) -> list[Sheet]:
    from pyarrow import parquet

    def blocks(as_text: Collection[int], tally: Tally) -> Iterator[Block]:
        row = 1
        with parquet.ParquetFile(path, pre_buffer=False, buffer_size=2**20) as file:
            for batch in file.iter_batches(2**17, use_threads=False):
                yield Block(pa.table(batch).columns, range(row, row := row + len(batch)))

    schema = parquet.read_schema(path)
    return [Sheet(name, tuple(schema.names), are_numbers(schema), blocks)]


def _arrays(
    variables: dict[str, object], taken: Collection[str] = (), outer: str = ""
) -> Iterator[tuple[str, np.ndarray]]:
    """With the fields of structures. Fields that share a name, as in acc.x and gyro.x, keep both parts."""
    fields = Counter(field for value in variables.values() if isinstance(value, dict) for field in value)
    for key, value in variables.items():
        name = f"{outer}_{key}" if key in taken else key
        if isinstance(value, dict):
            yield from _arrays(value, [field for field in fields if fields[field] > 1], name)
        elif not key.startswith("__"):
            yield name, np.asarray(value)


def _matlab(path: Path, name: str, reading: Reading) -> list[Sheet]:
    """The longest variables are the columns, matrices first. Scalars such as `fs` are its preamble."""
    from scipy.io import loadmat

    arrays = dict(_arrays(loadmat(path, simplify_cells=True)))
    if not (rows := max((max(a.shape) for a in arrays.values() if a.ndim in (1, 2)), default=0)):
        raise NoTable("no array of samples")
    columns: dict[str, np.ndarray] = {}
    for key, matrix in arrays.items():
        if matrix.ndim == 2 and rows in matrix.shape:
            parts = matrix.T if len(matrix) == rows else matrix
            suffixes = "xyz" if len(parts) == 3 else range(1, len(parts) + 1)
            columns |= {f"{key}_{suffix}": part for suffix, part in zip(suffixes, parts, strict=True)}
    unnamed = len(columns)
    columns |= {key: array for key, array in arrays.items() if array.shape == (rows,)}
    scalars = tuple(f"{key} = {array}" for key, array in arrays.items() if not array.ndim)
    return [replace(Sheet.of(name, pa.table(columns)), preamble=scalars, unnamed=unnamed)]


_CONTAINERS = dict.fromkeys(WORKBOOKS, _workbook) | {".parquet": _parquet, ".mat": _matlab}


def extension(name: str) -> str:
    """`.csv` of `walk.csv`, and `.csv.gz` of `walk.csv.gz`."""
    suffixes = Path(name).suffixes
    return "".join(suffixes[-2:] if Path(name).suffix.lower() in COMPRESSED else suffixes[-1:])


def open_sheets(path: Path, name: str, reading: Reading, is_named: bool) -> list[Sheet]:
    """Raises `NoTable` for a file to skip. One that the user `is_named` is text, whatever its extension."""
    suffix, is_text = path.suffix.lower(), extension(path.name).lower().startswith(_TEXT)
    twins = (path.with_name(path.name.removesuffix(extension(path.name)) + end) for end in _TEXT)
    is_packed = suffix in (*_CONTAINERS, *COMPRESSED, *_TO_EXPORT)
    if is_packed and not is_named and (twin := next(filter(Path.is_file, twins), None)):
        raise NoTable(f"{twin.name} is read in its place")
    if suffix in _TO_EXPORT:
        raise HarError(
            f"{name} is in a form that har does not open. Save it as CSV, or leave it out with --exclude."
        )
    if suffix in _CONTAINERS:
        from scipy.io.matlab import MatReadError

        try:
            sheets = _CONTAINERS[suffix](path, name, reading)
        except (*_DAMAGE, MatReadError) as error:
            raise HarError(
                f"{name} is damaged, or of a version that har does not read ({error}). Save it as CSV."
            ) from error
    elif suffix == ".json":
        sheets = [json_sheet(path, name)]
    elif is_text or is_named or extension(path.name).lower() in COMPRESSED:
        guessed = None if reading.encoding else guess_encoding(path, name)
        sheet = text_sheet(partial(text_of, path, name, reading.encoding or guessed), name, reading)
        sheets = [replace(sheet, guessed_encoding=guessed)]
    else:
        raise NoTable("not a kind of table")
    return [vendors.as_meant(sheet, path) for sheet in sheets]
