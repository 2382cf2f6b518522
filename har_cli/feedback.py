"""Notices and progress from library code. Both are quiet until the command line shows them."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

Advance = Callable[[float], None]
ProgressBar = Callable[[str, float | None], AbstractContextManager[Advance]]

log = logging.getLogger("har")


@contextmanager
def _no_bar(description: str, total: float | None) -> Iterator[Advance]:
    yield lambda amount: None


_bar: ProgressBar = _no_bar
_showing = threading.Lock()


def show_progress_with(bar: ProgressBar) -> None:
    global _bar
    _bar = bar


@contextmanager
def each_notice_once() -> Iterator[None]:
    """For work that trains many models, which would all say the same."""
    given: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        was_given = record.getMessage() in given
        given.add(record.getMessage())
        return not was_given

    log.addFilter(is_new)
    try:
        yield
    finally:
        log.removeFilter(is_new)


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Advance]:
    """`with progress("Training", epochs) as advance: advance(1)`. No total gives a spinner.

    Only the outermost is shown: a training inside a sweep would fight it for the line.
    """
    outermost = _showing.acquire(blocking=False)
    try:
        with (_bar if outermost else _no_bar)(description, total) as advance:
            yield advance
    finally:
        if outermost:
            _showing.release()
