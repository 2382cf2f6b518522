"""Notices and progress from library code. Both are quiet until the command line shows them."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

Advance = Callable[[float], None]
ProgressBar = Callable[[str, float | None], AbstractContextManager[Advance]]

log = logging.getLogger("har")


@contextmanager
def _no_bar(description: str, total: float | None) -> Iterator[Advance]:
    yield lambda amount: None


_bar: ProgressBar = _no_bar


def show_progress_with(bar: ProgressBar) -> None:
    global _bar
    _bar = bar


def progress(description: str, total: float | None = None) -> AbstractContextManager[Advance]:
    """`with progress("Training", epochs) as advance: advance(1)`. No total gives a spinner."""
    return _bar(description, total)
