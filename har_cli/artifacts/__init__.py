"""Artifacts: versioned folders with a manifest, written atomically and checked when read."""

from har_cli.artifacts.artifact import Artifact
from har_cli.artifacts.draft import Draft
from har_cli.artifacts.history import written_here
from har_cli.artifacts.inputs import find, read
from har_cli.artifacts.lineage import lineage
from har_cli.artifacts.store import check_destination, create
from har_cli.artifacts.tasks import Task, one_task, tasks_of, windows_of

__all__ = [
    "Artifact",
    "Draft",
    "Task",
    "check_destination",
    "create",
    "find",
    "lineage",
    "one_task",
    "read",
    "tasks_of",
    "windows_of",
    "written_here",
]
