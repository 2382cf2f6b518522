"""What was written from the working folder, in order. It decides a stage's default input."""

import os
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from har_cli.artifacts import swap
from har_cli.errors import HarError

ROOT = Path("artifacts")
_HISTORY = ROOT / "history.json"


class Entry(BaseModel):
    kind: str
    path: Path
    hash: str


_ENTRIES = TypeAdapter(list[Entry])


def written_here() -> list[Entry]:
    """Oldest first, each path once."""
    if not _HISTORY.exists():
        return []
    try:
        return _ENTRIES.validate_json(_HISTORY.read_bytes())
    except ValidationError as error:
        raise HarError(f"{_HISTORY} is damaged. Delete it, and name the next stage's input.") from error


def shown(path: Path) -> Path:
    """Relative when it lies under the working folder, so that the folder can move."""
    here = Path.cwd().resolve()
    return path.relative_to(here) if path.is_relative_to(here) else path


def record(entry: Entry) -> None:
    ROOT.mkdir(exist_ok=True)
    with swap.lock(ROOT.resolve()):
        entries = [old for old in written_here() if old.path != entry.path]
        draft = _HISTORY.with_suffix(".new")
        with draft.open("wb") as file:
            file.write(_ENTRIES.dump_json([*entries, entry], indent=1))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(_HISTORY)
