"""Replacing a folder so that a kill at any moment leaves the old one or the new one.

The new folder is built beside its destination, and swapped in under a lock, so commands may run at the same
time. The draft that `kill -9` leaves behind is removed by the next write beside it.

Only a folder that replaces another is flushed to the disk first. A power cut can therefore damage a new
artifact, which its hashes then show, but it cannot take an older one with it.
"""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from har_cli.files import flush, rename

_WORK = ".har-draft-"
_LOCK = ".har.lock"


def lock(folder: Path) -> FileLock:
    """The lock on every swap among the children of `folder`."""
    return FileLock(folder / _LOCK, is_singleton=True)


def _aside(path: Path) -> Path:
    return path.with_name(f".har-old-{path.name}")


def _recover(path: Path) -> None:
    """Put `path` back if a swap ended after moving it aside."""
    if _aside(path).exists() and not path.exists():
        rename(_aside(path), path)


@contextmanager
def settled(path: Path) -> Iterator[None]:
    """Waits for a swap of `path` to end, undoes one that was killed, and keeps the next one waiting."""
    path = path.resolve()
    is_shared = path.name and ((path.parent / _LOCK).exists() or _aside(path).exists())
    if is_shared and os.access(path.parent, os.W_OK):
        with lock(path.parent):
            _recover(path)
            yield
    else:
        yield


@contextmanager
def staging(parent: Path) -> Iterator[Path]:
    """An empty folder on `parent`'s file system, removed on exit unless it was swapped into place."""
    parent.mkdir(parents=True, exist_ok=True)
    work = parent / f"{_WORK}{uuid.uuid4().hex[:12]}"
    owner = FileLock(work / "owner")
    with lock(parent):
        _remove_abandoned(parent)
        (work / "new").mkdir(parents=True)
        owner.acquire()
    try:
        yield work / "new"
    finally:
        with lock(parent):
            owner.release()
            shutil.rmtree(work, ignore_errors=True)


def _remove_abandoned(parent: Path) -> None:
    """A draft whose lock is free belongs to a process that died."""
    for work in parent.glob(f"{_WORK}*"):
        with suppress(Timeout):
            with FileLock(work / "owner", timeout=0):
                pass
            shutil.rmtree(work, ignore_errors=True)


def swap_in(staged: Path, path: Path) -> None:
    """Move a `staging` folder to `path`, in place of whatever is there."""
    if path.exists():  # what it replaces is about to go
        for file in filter(Path.is_file, staged.rglob("*")):
            flush(file)
    with lock(path.parent):
        _recover(path)
        aside = _aside(path)
        if aside.exists():
            rename(aside, staged.with_name("older"))
        if path.exists():
            rename(path, aside)
        try:
            rename(staged, path)
        finally:
            _recover(path)
        if aside.exists():
            rename(aside, staged.with_name("old"))  # goes with the staging folder
