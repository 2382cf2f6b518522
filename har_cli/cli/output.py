"""Results on standard output; notices and progress on standard error.

Users' text is never markup, and its control characters never reach the terminal.
"""

from __future__ import annotations

import json
import logging
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from har_cli import feedback

if TYPE_CHECKING:
    from rich.console import Console, RenderableType
    from rich.table import Table

    from har_cli.artifacts import Artifact

_LONGEST_WORD = 32  # that a narrow table keeps whole; a hash or a path may be folded
# Control characters other than the newline, and those that end a line or reverse the order of the text.
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: object) -> str:
    """`text` with each control character written out, as in `\\x1b`."""
    plain = str(text).replace("\r\n", "\n").expandtabs()
    return _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), plain)


def print_line(text: object, stderr: bool = False) -> None:
    print(printable(text), file=sys.stderr if stderr else sys.stdout, flush=True)


def console(stderr: bool = False) -> Console:
    from rich.console import Console

    # A log file or a pipe has no width to respect, and a squeezed table would lose digits.
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else 250
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        print_line(prefix + record.getMessage(), stderr=True)


@contextmanager
def _bar(description: str, total: float | None) -> Iterator[feedback.Advance]:
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    with Progress(
        *columns, TimeElapsedColumn(), console=console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task(printable(description), total=total)
        yield lambda amount: bar.advance(task, amount)


def show_feedback() -> None:
    feedback.log.handlers = [_Notices()]
    feedback.log.setLevel(logging.INFO)
    feedback.log.propagate = False
    if sys.stderr.isatty():
        feedback.show_progress_with(_bar)


def table(
    title: str, columns: Sequence[str], rows: Iterable[Sequence[object]], text: Sequence[int] = (0,)
) -> Table:
    """A table whose `text` columns are flush left and whose others, the figures, are flush right."""
    from rich import box
    from rich.table import Table
    from rich.text import Text

    result = Table(
        title=Text(printable(title), style="bold"),
        title_justify="left",
        box=box.ROUNDED,
        show_header=any(columns),
        min_width=len(printable(title)),
    )
    for index, name in enumerate(columns):
        result.add_column(
            Text(printable(name)), justify="left" if index in text else "right", overflow="fold"
        )
    for row in rows:
        result.add_row(*(Text(printable(cell)) for cell in row))
    return result


def percent(fraction: float) -> str:
    return f"{100 * fraction:.2f}%"


def with_spread(scores: Mapping[str, Any] | None, metric: str) -> str:
    """A mean over seeds, and `<metric>_std` where there were several."""
    if scores is None:
        return ""
    spread = scores[f"{metric}_std"]
    return percent(scores[metric]) + ("" if spread is None else f" ± {100 * spread:.2f}")


def size(count: int) -> str:
    rounded = f"{count / 1024:.1f} kB" if count < 1024**2 else f"{count / 1024**2:,.1f} MB"
    return f"{count:,} B ({rounded})"


def print_json(result: Mapping[str, Any], artifact: Artifact | None = None) -> None:
    written = {"artifact": str(artifact.path)} if artifact else {}
    print(json.dumps({**written, **result}, default=str, allow_nan=False))


def _fit(table: Table, width: int) -> None:
    """Share out a screen that is too narrow. Rich would narrow the widest columns, and cut names in two."""
    from rich.cells import cell_len

    def longest(texts: Iterable[object], separator: str | None) -> int:
        return max((cell_len(part) for text in texts for part in str(text).split(separator)), default=0)

    def room() -> int:
        return width - 1 - len(table.columns) * (1 + table.padding[1] + table.padding[3])

    whole = [longest([column.header, *column.cells], "\n") for column in table.columns]
    if sum(whole) <= room():
        return
    widths = [min(longest([column.header, *column.cells], None), _LONGEST_WORD) for column in table.columns]
    if sum(widths) > room():
        table.padding = (0, 0, 0, 0)
    if sum(widths) > room():
        return
    # What is left goes first to the columns that need least to keep each cell on one line, then to headers.
    for wanted in ([longest(column.cells, "\n") for column in table.columns], whole):
        needs = sorted((want - widths[k], k) for k, want in enumerate(wanted) if want > widths[k])
        for place, (need, k) in enumerate(needs):
            left = room() - sum(widths)
            widths[k] += need if need <= left else left // (len(needs) - place)
    for column, shared in zip(table.columns, widths, strict=True):
        column.width = shared


def print_tables(*parts: RenderableType | None, artifact: Artifact | None = None) -> None:
    """Tables and lines of text. A part that is None is left out."""
    from rich.table import Table

    out = console()
    for part in parts:
        if isinstance(part, Table):
            _fit(part, out.width)
        if part is not None:
            out.print(printable(part) if isinstance(part, str) else part)
    if artifact:
        feedback.log.info("Wrote %s", artifact.path)
