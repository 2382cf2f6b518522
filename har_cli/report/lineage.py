"""The artifacts that a page describes: its subject, and what that was made from."""

from dataclasses import dataclass, field
from pathlib import Path

from har_cli import artifacts
from har_cli.artifacts import Artifact, Task, tasks_of
from har_cli.artifacts.lineage import Ancestor
from har_cli.data.windows import Windows
from har_cli.errors import HarError


@dataclass(frozen=True)
class Lineage:
    subject: Artifact
    ancestors: list[Ancestor]  # the nearest of each kind first
    present: dict[str, Artifact]  # by hash, with the subject
    _loaded: dict[str, Windows] = field(default_factory=dict)  # by hash

    @classmethod
    def of(cls, subject: Artifact, data: Path | None) -> "Lineage":
        """`data` is where windows are that have moved."""
        ancestors = artifacts.lineage(subject)
        present = [subject, *(artifacts.read(each.path) for each in ancestors if each.state == "present")]
        if data:
            present.append(moved := artifacts.read(data, "windows"))
            if moved.hash not in (each.hash for each in ancestors):
                raise HarError(
                    f"{data} is not the windows artifact that {subject.path} was made from. Check --data."
                )
        return cls(subject, ancestors, {each.hash: each for each in present})

    def nearest(self, kind: str) -> Artifact | None:
        """None if there is no such ancestor, or it is no longer present."""
        if self.subject.kind == kind:
            return self.subject
        return self.present.get(next((each.hash for each in self.ancestors if each.kind == kind), ""))

    def parent(self, child: Artifact, kind: str) -> Artifact | None:
        link = child.manifest.parents.get(kind)
        return self.present.get(link.hash) if link else None

    def load(self, windows: Artifact) -> Windows:
        """Several sections need the samples, and they are read and checked only once."""
        if windows.hash not in self._loaded:
            self._loaded[windows.hash] = Windows.load(windows)
        return self._loaded[windows.hash]

    @property
    def scored(self) -> Artifact | None:
        return self.nearest("program") or self.nearest("model")

    @property
    def tasks(self) -> list[Task]:
        """An image may hold only some of its program's."""
        firmware = self.nearest("firmware")
        held = [task.name for task in firmware.info.tasks if task.name] if firmware else None
        return tasks_of(self.scored, held) if self.scored else []

    @property
    def windows(self) -> dict[str, Artifact]:
        """Each task's, by its name. Before there is a model, the nearest."""
        found = {task.name: self.parent(task, "windows") for task in self.tasks}
        return {name: each for name, each in (found or {"": self.nearest("windows")}).items() if each}
