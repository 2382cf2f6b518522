"""Artifacts: versioned folders with a manifest, written atomically and checked when read."""

from har_cli.artifacts.artifact import Artifact
from har_cli.artifacts.bridge import add_task  # TEMPORARY
from har_cli.artifacts.draft import Draft
from har_cli.artifacts.history import written_here
from har_cli.artifacts.inputs import find, read
from har_cli.artifacts.kinds import WRITTEN_BY
from har_cli.artifacts.lineage import lineage
from har_cli.artifacts.manifest import Manifest
from har_cli.artifacts.store import check_destination, create
from har_cli.artifacts.tasks import Task, one_task, tasks_of, windows_of, windows_role
from har_cli.files import file_hash  # TEMPORARY

__all__ = [
    "WRITTEN_BY",
    "Artifact",
    "Draft",
    "Manifest",
    "Task",
    "add_task",
    "check_destination",
    "create",
    "file_hash",
    "find",
    "lineage",
    "one_task",
    "read",
    "tasks_of",
    "windows_of",
    "windows_role",
    "written_here",
]
