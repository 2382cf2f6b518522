"""Writing files, on any system, so that a failure names its place and leaves what was there."""

import errno
import os
import shutil
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from har_cli.errors import CannotWrite
from har_cli.paths import cache_dir

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_NEXT_TO_NO_ROOM = 1 << 20  # bytes
_RENAME_WAITS = (0.01, 0.05, 0.2, 0.5, 1, 2)  # seconds


def is_inside(path: Path, folder: Path) -> bool:
    """Whether `path` is `folder` or lies under it. On macOS, names that differ in case are one folder."""
    path, folder = path.resolve(), folder.resolve()
    if not folder.exists():
        return path.is_relative_to(folder)
    return any(place.exists() and place.samefile(folder) for place in (path, *path.parents))


def _failure(place: Path, code: int) -> CannotWrite:
    remedy = "Make room there" if code in _NO_ROOM else "Use a place that you may write to"
    if is_inside(place, cache_dir()):
        remedy += "; HAR_CACHE moves the cache"
    elif tempfile.tempdir and place == Path(tempfile.tempdir):
        remedy += "; TMPDIR moves the temporary folder"
    return CannotWrite(code, f"Could not write to {place}: {os.strerror(code)}. {remedy}.")


@contextmanager
def writing(place: Path) -> Iterator[None]:
    """A full or read-only disk is reported as that of `place`. The system's own error names no file."""
    try:
        yield
    except OSError as error:
        if isinstance(error, CannotWrite) or error.errno not in (*_NO_ROOM, errno.EROFS):
            raise
        raise _failure(place, error.errno) from error


def check_writable(folder: Path) -> None:
    """Refuse a folder that cannot be made or written to, before the work that would fill it."""
    nearest = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    if not nearest.is_dir():
        raise _failure(folder, errno.ENOTDIR)
    if not os.access(nearest, os.W_OK):
        is_mount = sys.platform != "win32" and os.statvfs(nearest).f_flag & os.ST_RDONLY
        raise _failure(folder.absolute(), errno.EROFS if is_mount else errno.EACCES)


def has_room(folder: Path) -> bool:
    return shutil.disk_usage(folder).free >= _NEXT_TO_NO_ROOM


def check_room(folder: Path, said: str) -> None:
    """After another program has failed in `folder`: CMake and pip do not report a full disk as one."""
    if os.strerror(errno.ENOSPC) in said or not has_room(folder):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@contextmanager
def scratch() -> Iterator[Path]:
    """A temporary folder. Windows may not let it go while a virus scanner reads it, which is no error."""
    try:
        place = Path(tempfile.gettempdir())
    except FileNotFoundError as error:
        message = "Every temporary folder is full or read-only. Make room, or set TMPDIR to another."
        raise CannotWrite(error.errno, message) from error
    with writing(place), tempfile.TemporaryDirectory(prefix="har-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def copy_tree(source: Path, target: Path) -> None:
    """`shutil.copytree` would copy permissions, and gather its errors in a list that has no `errno`."""
    for path in source.rglob("*"):
        if path.is_file():
            copy = target / path.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)


def flush(path: Path) -> None:
    """Put a file's bytes on the disk. Otherwise a power cut may keep a later rename, and lose them."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def rename(source: Path, target: Path) -> None:
    """Windows refuses while any program has a file of either open, as a scanner does with each new one."""
    for wait in _RENAME_WAITS:
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(wait)
    source.replace(target)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Where to write the one file `path`, which is at every moment the old file or the whole new one."""
    with writing(path):
        if path.exists() and not path.is_file():  # /dev/stdout, or a pipe
            yield path
            return
        path = path.resolve()
        check_writable(path.parent)
        draft = path.with_name(f".har-{uuid.uuid4().hex[:12]}{path.suffix}")
        try:
            yield draft
            flush(draft)
            if path.exists():
                shutil.copymode(path, draft)
            rename(draft, path)
        finally:
            draft.unlink(missing_ok=True)
