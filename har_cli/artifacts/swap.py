"""Replacing a folder so that a kill at any moment leaves the old one or the new one."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

_WORK = ".har-draft-"


def lock(folder: Path) -> FileLock:
    """The lock on every swap among the children of `folder`."""
    return FileLock(folder / ".har.lock", is_singleton=True)


def _aside(path: Path) -> Path:
    return path.with_name(f".har-old-{path.name}")


def recover(path: Path) -> None:
    """Put `path` back if a swap was killed after moving it aside."""
    path = path.resolve()
    if path.name and _aside(path).exists():
        with lock(path.parent):
            if _aside(path).exists() and not path.exists():
                _aside(path).rename(path)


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
    with lock(path.parent):
        recover(path)
        aside = _aside(path)
        if aside.exists():
            aside.rename(staged.with_name("older"))
        if path.exists():
            path.rename(aside)
        staged.rename(path)
        if aside.exists():
            aside.rename(staged.with_name("old"))  # goes with the staging folder
