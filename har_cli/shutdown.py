"""How har's own process ends: on a signal, or when its output has nowhere to go."""

from __future__ import annotations

import _thread
import errno
import io
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from har_cli.errors import CannotWrite

_STOPS = [signal.Signals[name] for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
_READER_LEFT = 141  # what a shell reports for a program that SIGPIPE ended


@contextmanager
def signals_deferred() -> Iterator[None]:
    """Ctrl-C and `kill` take effect when the block has ended."""
    caught: list[int] = []
    numbers = _STOPS if threading.current_thread() is threading.main_thread() else ()
    handlers = {n: signal.signal(n, lambda number, frame: caught.append(number)) for n in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if caught:
            signal.raise_signal(caught[0])


def with_parent(parent: int) -> None:
    """End this worker when process `parent` has ended. After `kill -9` nothing else would stop it."""

    def watch() -> None:
        if sys.platform == "win32":  # where a process keeps its first parent's number for ever
            import _winapi

            _winapi.WaitForSingleObject(
                _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, parent), _winapi.INFINITE
            )
        else:
            while os.getppid() == parent:
                time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


class _Redirected(io.FileIO):
    """After its first failure it takes all and writes nothing, so that Python's last flush is quiet."""

    is_results = False
    _has_failed = False

    def write(self, data: Any) -> int:
        if not self._has_failed:
            try:
                return super().write(data)
            except OSError as error:
                self._has_failed = True
                if self.is_results and error.errno in (errno.EPIPE, errno.EINVAL):  # the second is Windows'
                    sys.exit(_READER_LEFT)
                if self.is_results:
                    message = f"Could not write to standard output: {error.strerror}. Send it elsewhere."
                    raise CannotWrite(error.errno, message) from error
        return len(data)


def _guarded(stream: TextIO | None, is_results: bool) -> TextIO:
    """Files and pipes get UTF-8, where Windows would use a code page. Lost notices stop no work."""
    if stream is None:
        return open(os.devnull, "w", encoding="utf-8")  # noqa: PTH123
    assert isinstance(stream, io.TextIOWrapper)
    if stream.isatty():
        stream.reconfigure(errors="backslashreplace")
        return stream
    raw = _Redirected(stream.fileno(), "w", closefd=False)
    raw.is_results = is_results
    encoding = stream.encoding if os.environ.get("PYTHONIOENCODING") else "utf-8"
    return io.TextIOWrapper(io.BufferedWriter(raw), encoding, "backslashreplace", line_buffering=True)


@contextmanager
def tidily() -> Iterator[None]:
    """`kill` and a closed terminal stop it as Ctrl-C does: drafts are removed, and workers ended."""
    sys.stdout, sys.stderr = _guarded(sys.stdout, True), _guarded(sys.stderr, False)
    caught: list[int] = []

    def stop(number: int, frame: object) -> None:
        caught.append(number)
        raise KeyboardInterrupt

    def dropped(unraisable: Any) -> None:
        """Python drops what is raised in a callback from C, or in `__del__`, and would carry on."""
        if caught and unraisable.exc_type is KeyboardInterrupt:
            threading.Timer(0.01, _thread.interrupt_main, caught[:1]).start()
        elif not caught:
            sys.__unraisablehook__(unraisable)

    # `nohup` and a shell's `&` have a signal ignored, and mean it.
    numbers = [number for number in _STOPS if signal.getsignal(number) != signal.SIG_IGN]
    sys.unraisablehook = dropped
    try:
        for number in numbers:
            signal.signal(number, stop)
        yield
    except BaseException:  # a library may have turned the interruption into an error of its own
        if not caught:
            raise
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
    if caught and caught[0] == signal.SIGINT:
        # Python then tidies up and ends by the signal itself, which is what stops a shell's loop.
        sys.excepthook = lambda *error: None
        raise KeyboardInterrupt
    if caught:
        sys.exit(128 + caught[0])
