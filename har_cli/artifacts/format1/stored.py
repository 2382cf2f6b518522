"""How format 1 held tasks: one at the top of `info`, or several by name under `info["tasks"]`."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from har_cli.files import file_hash


def pick(fields: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: fields[key] for key in keys if key in fields}


@dataclass(frozen=True)
class Stored:
    """A format-1 artifact, with its manifest as plain JSON."""

    path: Path
    manifest: dict[str, Any]

    @property
    def info(self) -> dict[str, Any]:
        return self.manifest["info"]

    @property
    def tasks(self) -> list[dict[str, Any]]:
        """Each task's keys, with its `name` and the `folder` of its files."""
        listed = self.info["tasks"].values() if "tasks" in self.info else [self.info]
        return [{"folder": "", **task, "name": task.get("task") or ""} for task in listed]

    def program(self, task: Mapping[str, Any]) -> dict[str, Any]:
        """The task's program.json. It is empty if that file is missing or damaged."""
        name = Path(task["folder"], "program.json")
        with suppress(OSError):
            if file_hash(self.path / name) == self.manifest["files"].get(name.as_posix()):
                return json.loads((self.path / name).read_bytes())
        return {}

    def split_by(self, task: Mapping[str, Any]) -> str:
        """Firmware and benches did not record it, so it is taken from an ancestor that is still in place."""
        for role in ("program", "model", f"windows/{task['name']}", "windows"):
            with suppress(OSError, ValueError, LookupError, TypeError):
                link = self.manifest["parents"][role]
                parent = json.loads((self.path / link["path"] / "manifest.json").read_bytes())
                if parent["hash"] == link["hash"]:
                    named = {other["name"]: other for other in Stored(self.path, parent).tasks}
                    return (named.get(task["name"]) or parent["info"])["split_by"]
        return "unknown"
