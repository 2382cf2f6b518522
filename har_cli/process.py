"""har's own processes: the command line's, and its workers."""

import atexit
import gc
import os
import signal
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from typing import Any

from har_cli import shutdown
from har_cli.errors import HarError


def tune() -> None:
    """Call it before the heavy imports. It changes the whole process, so no stage calls it for a script."""
    # Imports make some hundred thousand lasting objects. By default the collector goes over them again and
    # again, and several times more at exit, which is a third of the time that PyTorch takes.
    gc.set_threshold(50_000, 20, 100)
    atexit.register(gc.freeze)
    # NumPy and PyTorch would start a thread for each of the machine's cores, even past a container's quota.
    # Those threads spin while they wait for each other, and har's arrays are too small to gain from them.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # it would read every package's metadata


def cores(most: int | None = None) -> int:
    """How many this process may use, within a container's quota and `--threads`."""
    from joblib import cpu_count

    return min(most or cpu_count(), cpu_count())


def _start_worker(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the parent too, which ends its workers
    shutdown.with_parent(parent)
    tune()


def _named_if_killed(results: Iterator[Any]) -> Iterator[Any]:
    try:
        yield from results
    except BrokenExecutor as error:
        raise HarError(
            "A worker process was killed, perhaps for lack of memory. Run this again, with fewer --threads."
        ) from error


def in_workers(calls: Iterable[Callable[[], Any]], workers: int, ordered: bool = True) -> Iterator[Any]:
    """The results of `calls`, from the one pool that serves sweeps, folds and pictures.

    One worker is this process. Several start at once, share large arrays read-only, and live on to the
    next use.
    """
    from joblib import Parallel, delayed

    order = "generator" if ordered else "generator_unordered"
    pool = Parallel(
        workers, return_as=order, batch_size=1, initializer=_start_worker, initargs=(os.getpid(),)
    )
    return _named_if_killed(pool(delayed(call)() for call in calls))
