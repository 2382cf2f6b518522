"""Finished trials on disk, so that a sweep that was stopped does not repeat them."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import TypeAdapter, ValidationError

from har_cli import __version__, files
from har_cli.artifacts.history import ROOT

FOLDER = ROOT / "unfinished"
Key = TypeVar("Key")
Value = TypeVar("Value")


class Journal(Generic[Key, Value]):
    """A file a trial, named by the hash of all that decides its outcome."""

    def __init__(self, data_hash: str, key: type[Key], value: type[Value]) -> None:
        self._context = f"{__version__} {data_hash} ".encode()
        self._keys, self._values = TypeAdapter(key), TypeAdapter(value)
        self._used: set[Path] = set()

    def _path(self, key: Key) -> Path:
        path = FOLDER / f"{hashlib.sha256(self._context + self._keys.dump_json(key)).hexdigest()[:32]}.json"
        self._used.add(path)
        return path

    def get(self, key: Key) -> Value | None:
        """A damaged file counts as none."""
        try:
            return self._values.validate_json(self._path(key).read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    def put(self, key: Key, value: Value) -> None:
        """In place: a kill leaves at worst a cut-off entry, which the next run writes again."""
        with files.writing(FOLDER):
            FOLDER.mkdir(parents=True, exist_ok=True)
            self._path(key).write_bytes(self._values.dump_json(value))

    def discard(self) -> None:
        """Remove this sweep's entries, and leave any other's."""
        for path in self._used:
            path.unlink(missing_ok=True)
        with suppress(OSError):
            FOLDER.rmdir()
