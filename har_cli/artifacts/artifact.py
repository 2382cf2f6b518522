"""An artifact on the disk, with checked access to its files and its parents."""

from __future__ import annotations

import hashlib
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Generic, TypeVar

from har_cli.artifacts import format1, swap
from har_cli.artifacts.kinds import Info
from har_cli.artifacts.manifest import MANIFEST, Manifest
from har_cli.errors import HarError

if TYPE_CHECKING:
    import numpy as np

InfoT = TypeVar("InfoT", bound=Info, covariant=True)


@dataclass(frozen=True)
class Artifact(Generic[InfoT]):
    path: Path
    manifest: Manifest

    @classmethod
    def parse(cls, path: Path) -> Artifact:
        """The artifact in folder `path`. Its manifest is checked now, each file when it is asked for."""
        return cls(path, Manifest.read(path))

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
    def info(self) -> InfoT:
        return self.manifest.info

    @property
    def metrics(self) -> dict[str, Any]:
        return self.manifest.metrics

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
                    f"Another command replaced {self.path} while this one was reading it. Run this command "
                    "again."
                )
        raise HarError(
            f"{self.path / name} is missing or has changed since it was written. Run the command that wrote "
            "it again, and add --force if you gave it -o."
        )

    def is_intact(self, name: str) -> bool:
        if file := self._checked(name):
            file.close()
        return file is not None

    def file(self, name: str) -> Path:
        """The path of one of the artifact's files, after checking its hash. To read it, use `read`."""
        with self._open(name) as file:
            return Path(file.name)

    def read_as_stored(self, name: str) -> bytes:
        with self._open(name) as file:
            return file.read()

    def read(self, name: str) -> bytes:
        """The file's content, in the present format."""
        data = self.read_as_stored(name)
        return format1.upgrade_file(name, data, self) if self.manifest.format == 1 else data

    def array(self, name: str) -> np.ndarray:
        import numpy as np

        with self._open(f"{name}.npy") as file:
            return np.load(file, allow_pickle=False)

    def parent_path(self, kind: str) -> Path:
        return (self.path.resolve() / self.manifest.parents[kind].path).resolve()

    def parent(self, kind: str, moved_to: Path | None = None) -> Artifact:
        """The parent of this kind, which must be the very one that this artifact was made from."""
        path = moved_to or self.parent_path(kind)
        remedy = "Give its new location with --data" if kind == "windows" else "Put it back"
        try:
            parent = Artifact.open(path)
        except HarError as error:
            if moved_to or path.exists():
                raise
            raise HarError(
                f"{self.path} needs its {kind} artifact, which is no longer at {path}. {remedy}."
            ) from error
        if parent.hash != self.manifest.parents[kind].hash:
            raise HarError(
                f"{path} is not the {kind} artifact that {self.path} was made from. {remedy}, or run the "
                "later commands again."
            )
        return parent
