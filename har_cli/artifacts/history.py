"""What was written from the working folder, in order. It decides a stage's default input."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, PlainSerializer, TypeAdapter, ValidationError

from har_cli import files
from har_cli.artifacts import swap
from har_cli.artifacts.artifact import Artifact
from har_cli.errors import CannotWrite, HarError

ROOT = Path("artifacts")
_HISTORY = ROOT / "history.json"


class Entry(BaseModel):
    kind: str
    path: Annotated[Path, PlainSerializer(Path.as_posix)]
    hash: str
    contents: str = ""  # the `digest` of its files, by which it is known without its manifest

    @classmethod
    def of(cls, artifact: Artifact) -> Self:
        contents = digest(artifact.manifest.files)
        return cls(kind=artifact.kind, path=artifact.path, hash=artifact.hash, contents=contents)


_ENTRIES = TypeAdapter(list[Entry])


def digest(hashes: Mapping[str, str]) -> str:
    return hashlib.sha256(json.dumps(hashes, sort_keys=True).encode()).hexdigest()


def written_here() -> list[Entry]:
    """Oldest first, each path once."""
    if not _HISTORY.exists():
        return []
    try:
        return _ENTRIES.validate_json(_HISTORY.read_bytes())
    except ValidationError as error:
        raise HarError(
            f"{_HISTORY} is damaged. Delete it, and give the next command the path of its input."
        ) from error


def shown(path: Path) -> Path:
    """Relative when it lies under the working folder, so that the folder can move."""
    here = Path.cwd().resolve()
    return path.relative_to(here) if path.is_relative_to(here) else path


def can_record() -> bool:
    """A read-only working folder does without a history, unless it has one that would go stale."""
    try:
        files.check_writable(ROOT)
    except CannotWrite:
        if written_here():
            raise
        return False
    return True


def record(entry: Entry) -> None:
    if not can_record():
        return
    try:
        with files.writing(_HISTORY):
            ROOT.mkdir(exist_ok=True)
            with swap.lock(ROOT.resolve()), files.replacing(_HISTORY) as draft:
                entries = [old for old in written_here() if old.path != entry.path]
                draft.write_bytes(_ENTRIES.dump_json([*entries, entry], indent=1))
    except CannotWrite as error:
        whole = f"{entry.path} itself is whole, so you can give that path to the next command."
        raise CannotWrite(error.errno, f"{error} {whole}") from error
