"""Artifacts: versioned folders with a manifest, written atomically and checked when read."""

from har_cli.artifacts.history import written_here
from har_cli.artifacts.manifest import Artifact, Manifest, file_hash
from har_cli.artifacts.store import WRITTEN_BY, Draft, check_destination, create, find, read

__all__ = [
    "WRITTEN_BY",
    "Artifact",
    "Draft",
    "Manifest",
    "check_destination",
    "create",
    "file_hash",
    "find",
    "read",
    "written_here",
]
