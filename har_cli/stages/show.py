"""`har list` and `har show`: what was written here, and what an artifact was made from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from har_cli import artifacts
from har_cli.artifacts import Artifact
from har_cli.artifacts.history import shown
from har_cli.errors import HarError
from har_cli.feedback import log

KINDS = (*artifacts.WRITTEN_BY, "bench", "zsl", "sweep", "explanation", "report")


@dataclass(frozen=True)
class Ancestor:
    kind: str
    path: Path
    hash: str
    state: Literal["present", "missing", "replaced"]


@dataclass(frozen=True)
class Shown:
    artifact: Artifact
    lineage: list[Ancestor]  # nearest first
    changed: list[str]  # files that no longer match the manifest


def list_artifacts(kind: str | None = None) -> list[Artifact]:
    """Those written from this folder that still exist, oldest first."""
    if kind not in (None, *KINDS):
        raise HarError(f"There is no kind {kind!r}. Choose from: {', '.join(KINDS)}.")
    found = []
    for entry in artifacts.written_here():
        if kind in (None, entry.kind):
            try:
                found.append(Artifact.open(entry.path))
            except HarError as error:
                if entry.path.exists():
                    log.warning("%s", error)
    return found


def lineage(artifact: Artifact) -> list[Ancestor]:
    """Every ancestor that the manifests lead to, once each."""
    ancestors: dict[str, Ancestor] = {}
    children = [artifact]
    for child in children:
        for role, link in child.manifest.parents.items():
            if link.hash in ancestors:
                continue
            path = shown(child.parent_path(role))
            try:
                children.append(child.parent(role))
                ancestors[link.hash] = Ancestor(children[-1].kind, path, link.hash, "present")
            except HarError:
                ancestors[link.hash] = Ancestor(
                    role, path, link.hash, "replaced" if path.exists() else "missing"
                )
    stage = {kind: place for place, kind in enumerate(artifacts.WRITTEN_BY)}
    return sorted(ancestors.values(), key=lambda ancestor: -stage.get(ancestor.kind, 0))


def show(source: Path | None = None) -> Shown:
    artifact = artifacts.find(source)
    return Shown(
        artifact,
        lineage(artifact),
        [name for name in artifact.manifest.files if not artifact.is_intact(name)],
    )
