"""`har list` and `har show`: what was written here, and what an artifact was made from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from har_cli import artifacts
from har_cli.artifacts import Artifact
from har_cli.artifacts.kinds import KINDS
from har_cli.artifacts.lineage import Ancestor, lineage
from har_cli.errors import HarError
from har_cli.feedback import log
from har_cli.options import Argument, checked, last_written


@dataclass(frozen=True)
class Shown:
    artifact: Artifact
    lineage: list[Ancestor]  # nearest first
    changed: list[str]  # files that no longer match the manifest


@checked
def list_artifacts(
    kind: Annotated[
        str | None,
        Argument("List only this kind of artifact, such as windows, model, program or firmware.", "[KIND]"),
    ] = None,
) -> list[Artifact]:
    """List those written from this folder that still exist, oldest first."""
    kind = kind and kind.lower()
    if kind not in (None, *KINDS):
        raise HarError(f"There is no kind {kind!r} of artifact. Choose from: {', '.join(KINDS)}.")
    found = []
    for entry in artifacts.written_here():
        if kind in (None, entry.kind):
            try:
                found.append(Artifact.open(entry.path))
            except HarError as error:
                if entry.path.exists():
                    log.warning("%s", error)
    return found


@checked
def show(source: Annotated[Path | None, last_written("ARTIFACT")] = None) -> Shown:
    artifact = artifacts.find(source)
    changed = [name for name in artifact.manifest.files if not artifact.is_intact(name)]
    return Shown(artifact, lineage(artifact), changed)
