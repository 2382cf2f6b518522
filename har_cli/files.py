"""Writing files, on any system, so that a failure names its place and leaves what was there."""

import errno
import hashlib
import os
import shutil
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from har_cli.errors import CannotWrite, HarError
from har_cli.paths import cache_dir

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_NEXT_TO_NO_ROOM = 1 << 20  # bytes
_RENAME_WAITS = (0.01, 0.05, 0.2, 0.5, 1, 2)  # seconds


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_inside(path: Path, folder: Path) -> bool:
    """Whether `path` is `folder` or lies under it. On macOS, names that differ in case are one folder."""
    path, folder = path.resolve(), folder.resolve()
    if not folder.exists():
        return path.is_relative_to(folder)
    return any(place.exists() and place.samefile(folder) for place in (path, *path.parents))


def _failure(place: Path, code: int) -> CannotWrite:
    remedy = "Make room there" if code in _NO_ROOM else "Use a place that you may write to"
    if is_inside(place, cache_dir()):
        remedy += ". You can move the cache by setting HAR_CACHE"
    elif tempfile.tempdir and place == Path(tempfile.tempdir):
        remedy += ". You can move the temporary folder by setting TMPDIR"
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


def _is_stdout(path: Path) -> bool:
    with suppress(OSError):
        return os.path.samestat(path.stat(), os.fstat(1))
    return False


@dataclass(frozen=True)
class OutputFile:
    """The file that an output option names. Make it before the long work: it refuses to replace anything
    but what har wrote there as this `kind` of output.

    A hidden file beside the output holds its hash, so an edited output is safe too.
    """

    path: Path
    kind: str  # as a message names it: "a table of predictions"
    force: bool | None = None  # None if the command has no --force
    mark: bytes | None = None  # text near the start of every such output, which then needs no hidden file

    def __post_init__(self) -> None:
        self._check()

    @property
    def _is_stream(self) -> bool:
        return self.path.is_char_device() or self.path.is_fifo() or _is_stdout(self.path)

    @property
    def _receipt(self) -> Path:
        path = self.path.resolve()
        return path.with_name(f".{path.name}.har-hash")

    def _entry(self, file: Path) -> bytes:
        return f"{file_hash(file)} {self.kind}\n".encode()

    def _is_ours(self) -> bool:
        if not self.path.is_file():
            return False
        if self.mark:
            with self.path.open("rb") as file:
                return self.mark in file.read(1024)
        return self._receipt.is_file() and self._entry(self.path) in self._receipt.read_bytes()

    def _check(self) -> None:
        path = self.path
        if self._is_stream:
            return
        if path.exists() and not path.is_file():
            raise HarError(f"{path} is a folder or a device, and {self.kind} is a file. Name a file.")
        if not path.parent.is_dir():
            raise HarError(f"{path.parent} is not a folder, so {path.name} cannot go there. Make it first.")
        check_writable(path.resolve().parent)
        if path.exists() and path.stat().st_size and not self.force and not self._is_ours():
            remedy = "move this one away" if self.force is None else "replace it with --force"
            raise HarError(
                f"{path} was not written by har as {self.kind}, or was edited since, so it is kept. "
                f"Name another file, or {remedy}."
            )

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Where to write the output. It takes its place, whole, when the block ends."""
        if self._is_stream:
            with scratch() as folder:
                yield (draft := folder / self.path.name)
                data = draft.read_bytes()
            if _is_stdout(self.path):  # opening it again would overwrite a file that it is redirected to
                sys.stdout.flush()
                sys.stdout.buffer.write(data)
                sys.stdout.buffer.flush()
            else:
                with writing(self.path):
                    self.path.write_bytes(data)
            return
        with replacing(self.path) as draft:
            yield draft
            self._check()
            if not self.mark:
                # The old output stays listed, in case this process is killed before the new one is in place.
                old = self._entry(self.path) if self._is_ours() else b""
                with replacing(self._receipt) as receipt:
                    receipt.write_bytes(old + self._entry(draft))
