"""The manifest: what an artifact holds, what it was made from, and the hash that names it."""

import hashlib
import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from har_cli.artifacts import format1
from har_cli.artifacts.kinds import KINDS
from har_cli.errors import HarError

FORMAT = 2
MANIFEST = "manifest.json"
HASHED = ("kind", "format", "options", "seed", "info", "metrics", "files")


def check_text(value: object) -> None:
    """Linux lets a file's name be any bytes, and JSON holds only text."""
    text = json.dumps(value, default=str, ensure_ascii=False)
    try:
        text.encode()
    except UnicodeEncodeError as error:
        name = text[: error.start].rpartition('"')[2] + text[error.start :].partition('"')[0]
        shown = name.encode(errors="replace").decode()
        raise HarError(f"The name {shown} is not in UTF-8, so it cannot be recorded. Rename it.") from error


def content_hash(stored: dict[str, Any]) -> str:
    """Equal for equal inputs, options and seed, wherever and whenever the stage ran.

    It is taken of the JSON as it was written, so that no migration or new field changes an artifact's hash.
    """
    content = {key: stored[key] for key in HASHED}
    content["parents"] = {role: parent["hash"] for role, parent in stored["parents"].items()}
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


class Parent(BaseModel):
    path: str  # The parent's folder, relative to the child's.
    hash: str  # The parent's hash.


class Manifest(BaseModel):
    kind: str  # The kind of artifact, such as windows or model.
    format: int  # The version of the format on the disk. An older one is converted when it is opened.
    tool: str  # The version of har that wrote it.
    hash: str = ""  # The SHA-256 that names it. Equal inputs, options and seed give an equal hash.
    options: dict[str, Any]  # The options of the command that wrote it, with the defaults filled in.
    seed: int | None  # The seed of that command's random numbers.
    info: Any  # What a reader needs besides the files. Each kind has its own keys.
    metrics: dict[str, Any]  # What the command measured, under the same keys as in its --json.
    files: dict[str, str]  # The SHA-256 of each file, which is checked whenever the file is read.
    # The artifacts that it was made from, by kind, or as windows/TASK with several tasks.
    parents: dict[str, Parent]
    run: dict[str, Any]  # What may differ between equal runs: the date, timings and source paths.

    def sealed(self) -> str:
        """The text of manifest.json, with the hash."""
        check_text(self.model_dump())
        sealed = self.model_copy(update={"hash": content_hash(json.loads(self.model_dump_json()))})
        return sealed.model_dump_json(indent=1) + "\n"

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        """The manifest in `folder`, checked against its hash and brought to the present format."""
        source = folder / MANIFEST
        if not source.is_file():
            cause = f"it has no {MANIFEST}" if folder.exists() else "it does not exist"
            raise HarError(
                f"{folder} is not an artifact: {cause}. `har list` shows the artifacts that were written "
                "from this folder."
            )
        remedy = "Run the command that wrote it again."
        try:
            stored = json.loads(source.read_bytes())
            if (found := stored["format"]) > FORMAT:
                raise HarError(
                    f"{folder} has format {found}, and this version of har reads only up to format "
                    f"{FORMAT}. Upgrade har."
                )
            manifest = cls.model_validate(stored)
            if manifest.hash != content_hash(stored):
                raise HarError(f"{source} was edited after it was written. {remedy}")
            info = format1.upgrade(folder, stored) if found == 1 else stored["info"]
            manifest.info = KINDS[manifest.kind].model_validate(info)
        except (ValueError, KeyError, TypeError) as error:
            raise HarError(f"{source} is damaged, or was not written by har. {remedy}") from error
        return manifest
