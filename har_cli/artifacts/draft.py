"""An artifact while a stage writes it."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NamedTuple

from har_cli.artifacts.artifact import Artifact
from har_cli.artifacts.kinds import Info
from har_cli.artifacts.tasks import Task, task_folder, windows_role

if TYPE_CHECKING:
    import numpy as np


class Link(NamedTuple):
    """A parent's place and hash."""

    path: Path
    hash: str

    @classmethod
    def to(cls, parent: Artifact) -> Link:
        return cls(parent.path.resolve(), parent.hash)

    @classmethod
    def inherited(cls, child: Artifact, role: str) -> Link:
        """To a parent of `child`, whether or not that is still there."""
        return cls(child.parent_path(role), child.manifest.parents[role].hash)


@dataclass
class Draft:
    """Put files under `path` and JSON values in `metrics` and `run`, and set `info` to the kind's type."""

    path: Path
    info: Info = field(default_factory=Info)
    metrics: dict[str, Any] = field(default_factory=dict)
    run: dict[str, Any] = field(default_factory=dict)
    links: dict[str, Link] = field(default_factory=dict)  # by role
    tasks: dict[str, Draft] = field(default_factory=dict)
    artifact: Artifact = field(init=False)  # set once `create`'s block has ended

    def add_tasks(self, windows: Mapping[str, Artifact]) -> list[Draft]:
        """A draft for the files and metrics of each task. List them in the same order in `info.tasks`.

        `windows` gives each task's name with its windows, or with the earlier `Task` that had the same ones.
        A sole task is stored at the top of the artifact.
        """
        self.links = {role: link for role, link in self.links.items() if not role.startswith("windows")}
        sole = len(windows) == 1
        for index, (name, source) in enumerate(windows.items()):
            link = Link.inherited(source, "windows") if isinstance(source, Task) else Link.to(source)
            self.links["windows" if sole else windows_role(name)] = link
            self.tasks[name] = Draft(self.path if sole else self.path / task_folder(index))
            self.tasks[name].path.mkdir(parents=True, exist_ok=True)
        return list(self.tasks.values())

    def all_metrics(self) -> dict[str, Any]:
        """Named tasks' metrics go under "tasks". Those of a sole task are also the whole artifact's."""
        metrics = dict(self.metrics)
        for name, task in self.tasks.items():
            if len(self.tasks) == 1:
                metrics.update(task.metrics)
            if name:
                metrics.setdefault("tasks", {})[name] = task.metrics
        return metrics

    def save_array(self, name: str, array: np.ndarray) -> None:
        import numpy as np

        # Through `write`, because NumPy's own path to a file loses the reason for a failure.
        with (self.path / f"{name}.npy").open("wb") as file:
            np.save(SimpleNamespace(write=file.write), array, allow_pickle=False)

    def save_text(self, name: str, text: str) -> None:
        """The same bytes, and so the same hash, on every system."""
        (self.path / name).write_bytes(text.encode())

    def save_json(self, name: str, value: object) -> None:
        self.save_text(name, json.dumps(value, indent=1) + "\n")
