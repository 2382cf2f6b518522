"""Trials on a Dask cluster, whose workers need no shared disk."""

import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module, metadata
from types import ModuleType
from typing import Any

from har_cli.data.windows import Windows
from har_cli.errors import HarError
from har_cli.feedback import log
from har_cli.sweep.trial import Trial, run_trial

CONNECT_SECONDS = 10
WORKER_SECONDS = 120  # how long a cluster may be without workers
_RESUME = "Finished trials are kept: run the same command again"
_ONE_AT_A_TIME = threading.Lock()


def extra(module: str) -> ModuleType:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise HarError(f"This kind of sweep needs {module}. Install har with its `sweep` extra.") from error


def _run_alone(windows: Windows, trial: Trial) -> Any:
    # A Dask worker may have several threads, and torch has one random generator for them all.
    with _ONE_AT_A_TIME:
        return run_trial(windows, trial, 1)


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
    ours = metadata.version("har-cli")
    for worker, version in client.run(metadata.version, "har-cli", on_error="return").items():
        if version != ours and not isinstance(version, OSError):  # which is a worker that has just gone
            found = f"har {version}" if isinstance(version, str) else "no har"
            raise HarError(
                f"The worker {worker} has {found}, and this machine has {ours}. Install har-cli=={ours} on "
                "the worker."
            )
    threads = client.nthreads()
    log.info("Workers at %s: %d", address, len(threads))
    if any(count > 1 for count in threads.values()):
        log.warning("A worker runs one trial at a time. Use more cores with `--nworkers N --nthreads 1`.")


@contextmanager
def on_cluster(windows: Windows, address: str) -> Iterator[Callable[[Sequence[Trial]], Iterator[Any]]]:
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

    def run(trials: Sequence[Trial]) -> Iterator[Any]:
        waiting = {client.submit(_run_alone, shared, trial, pure=False) for trial in trials}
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
                shared = client.submit(lambda kept: kept, windows, pure=False)
            yield run
        except distributed.KilledWorker as error:
            raise HarError(
                f"Every worker that took one trial died, perhaps for lack of memory. {_RESUME}, "
                "with a higher `dask worker --memory-limit`."
            ) from error
        except (distributed.CancelledError, distributed.comm.CommClosedError) as error:
            raise HarError(f"The scheduler at {address} was lost. {_RESUME}.") from error
