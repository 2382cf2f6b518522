"""What a page is made of. Each kind of block has a macro of its name in templates/report/blocks.html.j2."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from har_cli.artifacts import Artifact

_MOST_ROWS = 200
_MOST_LISTED = 64
_SPELLINGS = {"zsl": "zero-shot", "auroc": "AUROC", "f1": "F1", "ram": "RAM", "hz": "Hz"}
_FRACTIONS = ("accuracy", "f1", "recall", "harmonic_mean", "chance", "performance", "agreement")


class Tile(NamedTuple):
    label: str
    value: str
    note: str = ""
    tone: str = ""  # "good" or "bad"


@dataclass(frozen=True)
class Block:
    title: str
    note: str = field(default="", kw_only=True)
    wide: bool = field(default=False, kw_only=True)
    folded: bool = field(default=False, kw_only=True)  # closed until it is clicked

    @property
    def kind(self) -> str:
        return type(self).__name__.lower()


@dataclass(frozen=True)
class Table(Block):
    columns: Sequence[str]  # none: names and values
    rows: Sequence[Sequence[object]]
    text: Sequence[int] = (0,)  # the columns that are flush left


class Bar(NamedTuple):
    label: str
    parts: Sequence[float]  # end to end, each in its own colour
    text: str


@dataclass(frozen=True)
class Bars(Block):
    bars: Sequence[Bar]
    full: float = 0  # what fills a row; by default the longest bar
    key: Sequence[str] = ()

    def percent(self, part: float) -> float:
        return round(100 * part / (self.full or max(sum(bar.parts) for bar in self.bars) or 1), 2)


@dataclass(frozen=True)
class Matrix(Block):
    classes: Sequence[str]
    counts: Sequence[Sequence[int]]  # [true, predicted]


@dataclass(frozen=True)
class Curves(Block):
    panels: Mapping[str, np.ndarray]  # each [step, line], all on one scale
    low: float
    high: float
    key: Sequence[str] = ()

    def points(self, line: np.ndarray) -> str:
        """In a box of 100 by 100."""
        y = 98 - 96 * (line - self.low) / (self.high - self.low or 1)
        return " ".join(f"{a:.1f},{b:.1f}" for a, b in zip(np.linspace(0, 100, len(y)), y, strict=True))


@dataclass(frozen=True)
class Picture(Block):
    png: str  # base64

    @classmethod
    def of(cls, artifact: Artifact, name: str, title: str = "", folded: bool = False) -> "Picture":
        png = base64.b64encode(artifact.read(name)).decode()
        return cls(title or words(name.removesuffix(".png")), png, wide=True, folded=folded)


@dataclass(frozen=True)
class Section:
    title: str
    lead: str = ""
    blocks: Sequence[Block] = ()


def words(key: str) -> str:
    spaced = key.replace("_", " ").replace("-", " ")
    spaced = " ".join(_SPELLINGS.get(word, word) for word in spaced.split(" "))
    return spaced[:1].upper() + spaced[1:]


def percent(fraction: float | None) -> str:
    return "–" if fraction is None else f"{100 * fraction:.1f}%"


def size(count: int) -> str:
    return f"{count / 1024**2:,.1f} MB" if count >= 1024**2 else f"{count / 1024:.1f} kB"


class _Percent(float):
    """A fraction, which `figure` shows as a percentage."""


def figure(value: Any) -> str:
    match value:
        case None:
            return "–"
        case _Percent():
            return percent(value)
        case bool():
            return "yes" if value else "no"
        case list():
            return ", ".join(map(figure, value[:_MOST_LISTED])) + ", …" * (len(value) > _MOST_LISTED)
        case int():
            return f"{value:,}"
        case float():
            return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return str(value)


def _is_plain(value: Any) -> bool:
    items = value if isinstance(value, list) else [value]
    return not any(isinstance(item, dict | list) for item in items)


def _flat(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        if isinstance(value, dict) and not _records(value):
            flat |= _flat(value, f"{prefix}{key} ")
        elif _is_plain(value) and value not in (None, []):
            is_fraction = isinstance(value, float) and key.endswith(_FRACTIONS)
            flat[prefix + key] = _Percent(value) if is_fraction else value
    return flat


def _records(value: Any) -> list[dict[str, Any]]:
    """The rows of a list or a dictionary of dictionaries; otherwise none."""
    if isinstance(value, dict) and all(isinstance(row, dict) for row in value.values()):
        return [{"": name, **row} for name, row in value.items()]
    return value if isinstance(value, list) and all(isinstance(row, dict) for row in value) else []


def facts(title: str, values: Mapping[str, Any], **style: Any) -> Table:
    return Table(
        title, (), [(words(key), figure(own)) for key, own in _flat(values).items()], (0, 1), **style
    )


def tables(values: Mapping[str, Any]) -> list[Table]:
    """Any metrics: the single figures in one table, and each set of records in a table of its own."""
    found = [facts("Figures", values)]
    for key, value in values.items():
        if rows := [_flat(row) for row in _records(value)[:_MOST_ROWS]]:
            columns = list(dict.fromkeys(column for row in rows for column in row))
            cells = [[figure(row.get(column)) for column in columns] for row in rows]
            text = [k for k, column in enumerate(columns) if isinstance(rows[0].get(column), str | list)]
            style: dict[str, Any] = {"wide": len(columns) > 4, "folded": len(rows) > 20}
            found.append(Table(words(key), list(map(words, columns)), cells, text, **style))
    return [table for table in found if table.rows]
