"""Taking a data set's files out of an archive or a folder, however it was wrapped."""

import gzip
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO, Any, cast

from har_cli.errors import HarError
from har_cli.feedback import Advance, progress

MAX_UNPACKED_BYTES = 8 * 2**30
MAX_MEMBERS = 200_000
_MAX_NESTING = 2
ARCHIVES = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.xz", ".tar.bz2")
_ONE_TABLE = re.compile(r"(?i)\.(csv|tsv|txt|log|dat|json|npy|xlsx|parquet|mat)(\.gz)?$")  # and no archive
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, lzma.LZMAError, zlib.error, EOFError)


@dataclass(frozen=True)
class _Member:
    name: str
    size: int
    open: Callable[[], IO[Any]]


def is_clutter(parts: Sequence[str]) -> bool:
    """Whether a path is one that an operating system or an editor added."""
    return any(part.startswith((".", "~$")) or part == "__MACOSX" for part in parts)


def _members(source: Path, name: str) -> Iterator[_Member]:
    """Plain files only: an archive's links and devices are never made."""
    if source.is_dir():
        for path in sorted(source.rglob("*")):
            if path.is_file():
                inside = path.relative_to(source).as_posix()
                yield _Member(inside, path.stat().st_size, partial(path.open, "rb"))
    elif _ONE_TABLE.search(name):
        yield _Member(name, source.stat().st_size, partial(source.open, "rb"))
    elif tarfile.is_tarfile(source):
        with tarfile.open(source) as tar:
            for entry in tar:
                if entry.isfile():
                    opener = cast(Callable[[], IO[bytes]], partial(tar.extractfile, entry))
                    yield _Member(entry.name, entry.size, opener)
            # tarfile ends quietly at a cut between members, and never reads the compression's checksum.
            if not cast(IO[bytes], tar.fileobj).read(2**20):
                raise EOFError
    else:
        with zipfile.ZipFile(source) as archive:
            for info in archive.infolist():
                if info.flag_bits & 1:
                    raise HarError(f"{source} needs a password. Unpack it, and give the folder.")
                if not info.is_dir():
                    yield _Member(info.filename, info.file_size, partial(archive.open, info))


def _place(parts: tuple[str, ...], patterns: Sequence[str]) -> str | None:
    """The end of a path that one of the patterns matches."""
    for pattern in patterns:
        wanted = pattern.split("/")
        tail = parts[-len(wanted) :]
        if len(tail) == len(wanted) and all(map(fnmatchcase, tail, wanted)):
            return "/".join(tail)
    return None


@dataclass
class _Unpacker:
    source: str
    patterns: Sequence[str]
    target: Path
    advance: Advance
    written: set[str] = field(default_factory=set)
    members: int = 0
    size: int = 0

    def take(self, source: Path, depth: int = 0, inside: tuple[str, ...] = ()) -> None:
        # A folder's own name may be part of a pattern: `--from RawData`.
        above = source.resolve().parts[1:] if source.is_dir() and self.patterns else ()
        name = source.name if depth else re.split(r"[/\\]", self.source.partition("?")[0])[-1]
        for member in _members(source, name):
            self.members += 1
            if self.members > MAX_MEMBERS:
                raise HarError(
                    f"{self.source} holds more than {MAX_MEMBERS:,} files, the limit. Unpack it yourself."
                )
            parts = PurePosixPath(member.name.replace("\\", "/")).parts
            if not parts or parts[0].startswith("/") or any(p == ".." or re.match(".:", p) for p in parts):
                raise HarError(
                    f"{self.source} holds the path {member.name!r}, which leads outside its folder. "
                    "Get the archive from a source that you trust."
                )
            if is_clutter(parts):
                continue
            if member.name.lower().endswith(ARCHIVES) and depth < _MAX_NESTING:
                with TemporaryDirectory(dir=self.target) as scratch:
                    self._copy(member, inner := Path(scratch) / parts[-1])
                    self.take(inner, depth + 1, (*inside, *parts[:-1], inner.stem))
            elif place := _place(above + parts, self.patterns) if self.patterns else "/".join(inside + parts):
                self._keep(member, place)
            elif not source.is_dir():
                self._count(member)  # a compressed stream must be unpacked to be skipped

    def _keep(self, member: _Member, place: str) -> None:
        path = self.target / place
        earlier = path.read_bytes() if path.exists() else None  # on macOS, letter case does not count
        self._copy(member, path)
        if earlier is not None and earlier != path.read_bytes():
            raise HarError(
                f"{self.source} holds two different files called {place}. Give one copy of the set."
            )
        if earlier is None:
            self.written.add(place)

    def _count(self, member: _Member) -> None:
        self.size += member.size
        if self.size > MAX_UNPACKED_BYTES:
            raise HarError(
                f"{self.source} unpacks to more than {MAX_UNPACKED_BYTES / 2**30:g} GiB, the limit. "
                "Unpack it yourself."
            )

    def _copy(self, member: _Member, path: Path) -> None:
        self._count(member)
        path.parent.mkdir(parents=True, exist_ok=True)
        with member.open() as reader, path.open("wb") as writer:
            while block := reader.read(2**20):
                writer.write(block)
                self.advance(len(block))


def unpack(source: Path, patterns: Sequence[str], target: Path, shown_as: str) -> list[str]:
    """Copy into `target` the files whose paths end as one of the patterns does, or all if there are none.

    What comes before the matched end is dropped, and archives inside `source` are opened too.
    """
    with progress("Unpacking") as advance:
        unpacker = _Unpacker(shown_as, patterns, target, advance)
        try:
            unpacker.take(source)
        except _DAMAGE as error:
            raise HarError(
                f"{shown_as} is cut off, damaged, or not a zip or tar archive. Download it again."
            ) from error
        except NotImplementedError as error:
            raise HarError(f"{shown_as}: {error}. Unpack it, and give the folder.") from error
    return sorted(unpacker.written)
