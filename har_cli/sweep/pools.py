"""Where trials run: in a process a core, or on a Dask cluster. Neither needs a shared disk."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import partial
from importlib import import_module, metadata
from types import ModuleType
from typing import Any, TypeVar

from har_cli import process
from har_cli.errors import HarError
from har_cli.feedback import log

T = TypeVar("T")
Work = Callable[[Any, Any, int], Any]  # of the data, a task, and how many threads it may use
Pool = Callable[[Sequence[Any]], Iterator[tuple[int, Any]]]  # each task's place and result, as they finish

CONNECT_SECONDS = 10
WORKER_SECONDS = 120  # how long a cluster may be without workers
_RESUME = "Finished trials are kept: run the same command again"
_ONE_AT_A_TIME = threading.Lock()


def extra(module: str) -> ModuleType:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise HarError(f"This needs {module}. Install har with its `sweep` extra.") from error


def _numbered(work: Work, data: Any, place: int, task: Any, threads: int) -> tuple[int, Any]:
    # A Dask worker may have several threads, and torch has one random generator for them all.
    with _ONE_AT_A_TIME:
        return place, work(data, task, threads)


def _in_workers(calls: Sequence[Callable[[], Any]], cores: int) -> Iterator[Any]:
    try:
        yield from process.in_workers(calls, cores if len(calls) > 1 else 1, ordered=False)
    except BrokenProcessPool as error:
        raise HarError(
            f"A trial's process was killed, perhaps for lack of memory. {_RESUME}, with fewer --threads."
        ) from error


def prepare(function: Callable[[], T], tasks: int, threads: int | None) -> T:
    """`function()`, in each process that `local` will need for `tasks`.

    They then import what it needs side by side, where they would have begun after this process had done so.
    """
    cores = process.cores(threads)
    return list(_in_workers([function] * min(cores, tasks), cores)).pop()


def local(work: Work, data: Any, threads: int | None) -> Pool:
    """The processes share one read-only copy of the data's arrays, and live on from call to call."""
    cores = process.cores(threads)

    def run(tasks: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        each = max(cores // len(tasks), 1)
        return _in_workers([partial(_numbered, work, data, *task, each) for task in enumerate(tasks)], cores)

    return run


def _same(data: Any) -> Any:
    return data


def _await_worker(client: Any, address: str) -> None:
    try:
        if not client.nthreads():
            log.info("Waiting for a worker to join %s", address)
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
    except TimeoutError as error:
        raise HarError(
            f"{address} has had no worker for {WORKER_SECONDS} s. Start one with `dask worker {address}`. "
            f"{_RESUME}."
        ) from error


def _check_workers(client: Any, address: str) -> None:
    own = metadata.version("har-cli")
    for worker, version in client.run(metadata.version, "har-cli", on_error="return").items():
        if version != own and not isinstance(version, OSError):  # which is a worker that has just gone
            found = f"har {version}" if isinstance(version, str) else "no har"
            raise HarError(
                f"The worker {worker} has {found}, and this is {own}. Install har-cli=={own} there."
            )
    threads = client.nthreads()
    log.info("Workers at %s: %d", address, len(threads))
    if any(count > 1 for count in threads.values()):
        log.warning("A worker runs one trial at a time. Use more cores with `--nworkers N --nthreads 1`.")


@contextmanager
def cluster(work: Work, data: Any, address: str) -> Iterator[Pool]:
    """The scheduler keeps the data as a task's argument, so it outlasts any worker, as scattered data would
    not. A lost worker's trial starts again on another."""
    distributed = extra("distributed")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise HarError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, "
            "and give its address as tcp://HOST:8786."
        ) from error

    def run(tasks: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        waiting = {
            client.submit(_numbered, work, shared, place, task, 1, pure=False)
            for place, task in enumerate(tasks)
        }
        while waiting:
            try:
                done, waiting = distributed.wait(waiting, timeout=2, return_when="FIRST_COMPLETED")
            except TimeoutError:
                _await_worker(client, address)
            else:
                yield from (future.result() for future in done)

    with client, client.as_current():
        try:
            _await_worker(client, address)
            _check_workers(client, address)
            with warnings.catch_warnings(action="ignore"):  # of a large argument, which is meant
                shared = client.submit(_same, data, pure=False)
            yield run
        except distributed.KilledWorker as error:
            raise HarError(
                f"Every worker that took one trial died, perhaps for lack of memory. {_RESUME}, "
                "with a higher `dask worker --memory-limit`."
            ) from error
        except (distributed.CancelledError, distributed.comm.CommClosedError) as error:
            raise HarError(f"The scheduler at {address} was lost. {_RESUME}.") from error
