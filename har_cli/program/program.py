"""A whole program: what one image or library holds."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from har_cli.artifacts import Artifact, tasks_of
from har_cli.errors import HarError
from har_cli.program.task import TaskProgram


@dataclass(frozen=True, eq=False)
class Program:
    tasks: tuple[TaskProgram, ...]  # one, unless the model is from `har incremental`

    @classmethod
    def load(cls, artifact: Artifact, wanted: Sequence[str] | None = None) -> Self:
        """From a program artifact, or from firmware, which carries a copy."""
        return cls(tuple(map(TaskProgram.load, tasks_of(artifact, wanted))))

    @property
    def hash(self) -> str:
        """The name by which firmware says which model it holds. A task alone goes by the task's hash."""
        if len(self.tasks) == 1:
            return self.tasks[0].hash
        listed = [(task.name, task.first_label, task.hash) for task in self.tasks]
        return hashlib.sha256(json.dumps(listed).encode()).hexdigest()

    def only_task(self, reason: str) -> TaskProgram:
        """For what cannot serve several tasks. The `reason` is a sentence that says why not."""
        if len(self.tasks) > 1:
            raise HarError(f"{reason} Choose one with --task: {', '.join(task.name for task in self.tasks)}.")
        return self.tasks[0]
