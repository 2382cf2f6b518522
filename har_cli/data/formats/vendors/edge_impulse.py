"""Edge Impulse's exports: samples in JSON or CSV, with labels and splits in `info.labels`."""

import json
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, Field

from har_cli.data.formats.columns import SPLIT_NAMES, tidy
from har_cli.data.formats.sheet import NoTable, Sheet
from har_cli.errors import HarError

MAX_JSON_BYTES = 2**28


class _Sensor(BaseModel):
    name: str
    units: str = ""


class _Payload(BaseModel):
    interval_ms: Annotated[float, Field(gt=0, allow_inf_nan=False)]
    sensors: Annotated[list[_Sensor], Field(min_length=1)]
    values: list[list[float | None]] | list[float | None]


class _Span(BaseModel, coerce_numbers_to_str=True):
    label: str
    startIndex: int
    endIndex: int  # included


class _Label(BaseModel, coerce_numbers_to_str=True):
    label: str | None = None
    labels: list[_Span] = []


class _Entry(BaseModel):
    path: str
    category: str = ""
    label: _Label = _Label()


class _Info(BaseModel):
    files: list[_Entry]


def _json(path: Path, name: str) -> Any:
    if path.stat().st_size > MAX_JSON_BYTES:
        raise HarError(f"{name} is larger than {MAX_JSON_BYTES >> 20} MB, the limit for JSON. Export CSV.")
    try:
        return json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise HarError(f"{name} is not valid JSON ({error}). Export it again.") from error


def json_sheet(path: Path, name: str) -> Sheet:
    with path.open("rb") as file:  # a logger's other JSON files may be in any state
        document = _json(path, name) if b'"payload"' in file.read(2**16) else None
    if not isinstance(document, dict) or "payload" not in document:
        raise NoTable("JSON in a form that har does not know; it reads Edge Impulse's")
    try:
        payload = _Payload.model_validate(document["payload"])
        values = np.array(payload.values, np.float32).reshape(len(payload.values), len(payload.sensors))
    except ValueError as error:
        raise HarError(f"{name} is not in the form that Edge Impulse saves. Export it again.") from error
    titles = [f"{sensor.name} ({sensor.units or '-'})" for sensor in payload.sensors]
    sheet = replace(Sheet.of(name, pa.table(list(values.T), titles)), rate_hz=1000 / payload.interval_ms)
    label, dot, _ = tidy(path.stem).partition(".")  # its files are called label.id.json
    return replace(sheet, label=label, stem=label) if dot else sheet


@lru_cache(maxsize=8)
def _entries(info: Path, modified_ns: int) -> dict[str, _Entry]:
    try:
        return {tidy(entry.path): entry for entry in _Info.model_validate(_json(info, str(info))).files}
    except ValueError as error:
        raise HarError(f"{info} is not in the form that Edge Impulse saves. Export it again.") from error


def with_labels(sheet: Sheet, path: Path) -> Sheet | None:
    """The label and split that an info.labels near the file gives it."""
    listings = [folder / "info.labels" for folder in path.absolute().parents[:2]]
    for info in filter(Path.is_file, listings):
        relative = tidy(path.absolute().relative_to(info.parent).as_posix())
        if entry := _entries(info, info.stat().st_mtime_ns).get(relative):
            return replace(
                sheet,
                label=entry.label.label and tidy(entry.label.label),
                spans=tuple((slice(s.startIndex, s.endIndex + 1), s.label) for s in entry.label.labels),
                split=SPLIT_NAMES.get(entry.category),
                stem=path.name.partition(".")[0],
                companions=tuple(listings),
            )
    return None
