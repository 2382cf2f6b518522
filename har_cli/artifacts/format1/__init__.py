"""The migration from format 1. It runs in memory when an artifact is opened, and changes no folder."""

from pathlib import Path
from typing import Any

from har_cli.artifacts.format1 import bench, firmware, model, program
from har_cli.artifacts.format1.stored import Stored

# The other kinds' `info` has not changed.
_UPGRADES = {
    "model": model.upgrade,
    "program": program.upgrade,
    "firmware": firmware.upgrade,
    "bench": bench.upgrade,
}
_FILE_UPGRADES = {
    "model": model.upgrade_file,
    "program": program.upgrade_file,
    "firmware": program.upgrade_file,  # for its copy of the program
}


def upgrade(path: Path, manifest: dict[str, Any]) -> dict[str, Any]:
    """The `info` of the format-1 artifact in folder `path`, in its kind's present shape."""
    upgrade_kind = _UPGRADES.get(manifest["kind"])
    return upgrade_kind(Stored(path, manifest)) if upgrade_kind else manifest["info"]


def upgrade_file(name: str, data: bytes, artifact: Any) -> bytes:
    """The file `name` of a format-1 artifact or task, as the present format would have stored it."""
    upgrade_kind = _FILE_UPGRADES.get(artifact.kind)
    return upgrade_kind(name, data, artifact) if upgrade_kind else data
