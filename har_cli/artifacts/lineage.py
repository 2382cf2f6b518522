"""What an artifact was made from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from har_cli.artifacts.artifact import Artifact
from har_cli.artifacts.history import shown
from har_cli.artifacts.kinds import WRITTEN_BY
from har_cli.errors import HarError


@dataclass(frozen=True)
class Ancestor:
    kind: str  # The kind of artifact.
    path: Path  # Its folder.
    hash: str  # The hash that it had when it was used.
    state: Literal["present", "missing", "replaced"]  # Whether that folder still holds it.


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
    stage = {kind: place for place, kind in enumerate(WRITTEN_BY)}
    return sorted(ancestors.values(), key=lambda ancestor: -stage.get(ancestor.kind, 0))
