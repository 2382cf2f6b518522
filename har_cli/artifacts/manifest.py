"""The manifest format, and checked access to an artifact's files."""

from __future__ import annotations

import hashlib
import json
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from pydantic import BaseModel, ValidationError

from har_cli.artifacts import swap
from har_cli.errors import HarError

if TYPE_CHECKING:
    import numpy as np

FORMAT = 1
MANIFEST = "manifest.json"


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_text(value: object) -> None:
    """Linux lets a file's name be any bytes, and JSON holds only text."""
    text = json.dumps(value, default=str, ensure_ascii=False)
    try:
        text.encode()
    except UnicodeEncodeError as error:
        name = text[: error.start].rpartition('"')[2] + text[error.start :].partition('"')[0]
        shown = name.encode(errors="replace").decode()
        raise HarError(f"The name {shown} is not in UTF-8, so it cannot be recorded. Rename it.") from error


class Parent(BaseModel):
    path: str  # relative to the child's folder
    hash: str


class Manifest(BaseModel):
    kind: str
    format: int
    tool: str
    hash: str = ""
    options: dict[str, Any]
    seed: int | None
    info: dict[str, Any]  # what a reader needs besides the files: classes, channels, shapes
    metrics: dict[str, Any]
    files: dict[str, str]
    parents: dict[str, Parent]  # by kind
    run: dict[str, Any]  # what may differ between equal runs: date, timings, source paths

    def content_hash(self) -> str:
        """Equal for equal inputs, options and seed, wherever and whenever the stage ran."""
        content = self.model_dump(mode="json", exclude={"tool", "hash", "parents", "run"})
        content["parents"] = {kind: parent.hash for kind, parent in self.parents.items()}
        return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()

    def sealed(self) -> Manifest:
        """As a reader will see it, with its hash: JSON has no tuples, integer keys or NaN."""
        check_text([self.options, self.info, self.run, self.parents])
        plain = Manifest.model_validate_json(self.model_dump_json())
        return plain.model_copy(update={"hash": plain.content_hash()})


@dataclass(frozen=True)
class Artifact:
    path: Path
    manifest: Manifest

    @classmethod
    def parse(cls, path: Path) -> Artifact:
        """The artifact in folder `path`. Its manifest is checked now, each file when it is asked for."""
        source = path / MANIFEST
        if not source.is_file():
            cause = f"it has no {MANIFEST}" if path.exists() else "it does not exist"
            raise HarError(f"{path} is not an artifact: {cause}. `har list` shows those written here.")
        try:
            fields = json.loads(source.read_bytes())
            if fields["format"] > FORMAT:
                raise HarError(
                    f"{path} has format {fields['format']}, and this har reads up to {FORMAT}. Upgrade har."
                )
            manifest = Manifest.model_validate(fields)
        except (ValueError, KeyError, TypeError, ValidationError) as error:
            raise HarError(
                f"{source} is damaged or is not har's. Run the stage that wrote it again."
            ) from error
        if manifest.hash != manifest.content_hash():
            raise HarError(f"{source} was edited after it was written. Run the stage that wrote it again.")
        return cls(path, manifest)

    @classmethod
    def open(cls, path: Path) -> Artifact:
        """`parse`, after finishing a replacement that is under way or was killed."""
        if path.name == MANIFEST:
            path = path.parent
        with suppress(HarError, FileNotFoundError):
            return cls.parse(path)
        with swap.settled(path):
            return cls.parse(path)

    @property
    def kind(self) -> str:
        return self.manifest.kind

    @property
    def hash(self) -> str:
        return self.manifest.hash

    @property
    def info(self) -> dict[str, Any]:
        return self.manifest.info

    def _checked(self, name: str) -> BinaryIO | None:
        with suppress(FileNotFoundError, NotADirectoryError, IsADirectoryError), ExitStack() as unless_kept:
            file = unless_kept.enter_context((self.path / name).open("rb"))
            if hashlib.file_digest(file, "sha256").hexdigest() == self.manifest.files.get(name):
                file.seek(0)
                unless_kept.pop_all()
                return file
        return None

    def _open(self, name: str) -> BinaryIO:
        """What is checked and what is read are one open file, whatever another run does to the folder."""
        if file := self._checked(name):
            return file
        with swap.settled(self.path):
            if file := self._checked(name):
                return file
            if Artifact.parse(self.path).hash != self.hash:
                raise HarError(
                    f"Another command replaced {self.path} while this one used it. Run this again."
                )
        raise HarError(
            f"{self.path / name} is missing or has changed since it was written. "
            "Run the stage that wrote it again, with --force if it has -o."
        )

    def is_intact(self, name: str) -> bool:
        if file := self._checked(name):
            file.close()
        return file is not None

    def file(self, name: str) -> Path:
        """The path of one of the artifact's files, after checking its hash. To read it, use `read`."""
        with self._open(name) as file:
            return Path(file.name)

    def read(self, name: str) -> bytes:
        with self._open(name) as file:
            return file.read()

    def array(self, name: str) -> np.ndarray:
        import numpy as np

        with self._open(f"{name}.npy") as file:
            return np.load(file, allow_pickle=False)

    def parent_path(self, kind: str) -> Path:
        return (self.path.resolve() / self.manifest.parents[kind].path).resolve()

    def parent(self, kind: str, moved_to: Path | None = None) -> Artifact:
        """The parent of this kind, which must be the very one that this artifact was made from."""
        path = moved_to or self.parent_path(kind)
        remedy = "Give its new place with --data" if kind == "windows" else "Put it back"
        try:
            parent = Artifact.open(path)
        except HarError as error:
            if moved_to or path.exists():
                raise
            raise HarError(
                f"{self.path} needs its {kind} artifact, which has left {path}. {remedy}."
            ) from error
        if parent.hash != self.manifest.parents[kind].hash:
            raise HarError(
                f"{path} is not the {kind} artifact that {self.path} was made from. "
                f"{remedy}, or run the stages after it again."
            )
        return parent
