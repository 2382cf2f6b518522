"""Artifacts: versioned folders with a manifest, written atomically and checked when read."""

from har_cli.artifacts.history import written_here
from har_cli.artifacts.manifest import Artifact, Manifest, file_hash
from har_cli.artifacts.store import WRITTEN_BY, Draft, check_destination, create, find, read
from har_cli.artifacts.tasks import add_task, one_task, tasks_of, windows_of, windows_role

__all__ = [
    "WRITTEN_BY",
    "Artifact",
    "Draft",
    "Manifest",
    "add_task",
    "check_destination",
    "create",
    "file_hash",
    "find",
    "one_task",
    "read",
    "tasks_of",
    "windows_of",
    "windows_role",
    "written_here",
]
