"""What a page is made of. Each kind of block has a macro of its name in templates/report/blocks.html.j2."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np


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


@dataclass(frozen=True)
class Notes(Block):
    sentences: Sequence[str]


class Bar(NamedTuple):
    label: str
    parts: Sequence[float]  # end to end, each in its own colour
    text: str


@dataclass(frozen=True)
class Bars(Block):
    bars: Sequence[Bar]
    full: float = 0  # what fills a row; by default the longest bar
    key: Sequence[str] = ()
    mark: float | None = None  # a line across the bars, such as their mean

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
    marked: bool = False  # whether a line marks the middle of each panel

    def points(self, line: np.ndarray) -> str:
        """In a box of 100 by 100."""
        y = 98 - 96 * (line - self.low) / (self.high - self.low or 1)
        return " ".join(f"{a:.1f},{b:.1f}" for a, b in zip(np.linspace(0, 100, len(y)), y, strict=True))


@dataclass(frozen=True)
class Picture(Block):
    png: bytes

    @property
    def base64(self) -> str:
        return base64.b64encode(self.png).decode()


@dataclass(frozen=True)
class Section:
    lead: str
    blocks: Sequence[Block] = ()
    summary: str = ""  # what it found, for the top of the page
    concerns: Sequence[str] = ()  # what needs attention, also for the top
    urgent: bool = False  # whether its concerns go before all others
