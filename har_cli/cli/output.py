"""Results on standard output; notices and progress on standard error. Users' text is never markup."""

from __future__ import annotations

import json
import logging
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from har_cli import feedback

if TYPE_CHECKING:
    from rich.console import Console, RenderableType
    from rich.table import Table

    from har_cli.artifacts import Artifact


def console(stderr: bool = False) -> Console:
    from rich.console import Console

    # A log file or a pipe has no width to respect, and a squeezed table would lose digits.
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else 250
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + record.getMessage(), file=sys.stderr)


@contextmanager
def _bar(description: str, total: float | None) -> Iterator[feedback.Advance]:
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    with Progress(
        *columns, TimeElapsedColumn(), console=console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task(description, total=total)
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
        title=Text(title, style="bold"),
        title_justify="left",
        box=box.ROUNDED,
        show_header=any(columns),
        min_width=len(title),
    )
    for index, name in enumerate(columns):
        result.add_column(Text(name), justify="left" if index in text else "right", overflow="fold")
    for row in rows:
        result.add_row(*(Text(str(cell)) for cell in row))
    return result


def percent(fraction: float) -> str:
    return f"{100 * fraction:.2f}%"


def size(count: int) -> str:
    return f"{count:,} B ({count / 1024:.1f} kB)"


def print_json(result: Mapping[str, Any], artifact: Artifact | None = None) -> None:
    written = {"artifact": str(artifact.path)} if artifact else {}
    print(json.dumps({**written, **result}, default=str, allow_nan=False))


def print_tables(*parts: RenderableType, artifact: Artifact | None = None) -> None:
    out = console()
    for part in parts:
        out.print(part)
    if artifact:
        feedback.log.info("Wrote %s", artifact.path)
