"""Several programs that are deployed together, each for a task with its own input and classes."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from har_cli.artifacts import Artifact, Draft, add_task
from har_cli.program.program import Program


class Task(NamedTuple):
    name: str
    first_label: int  # a class's global label is this plus its place among the task's classes
    program: Program


@dataclass(frozen=True, eq=False)
class TaskSet:
    tasks: tuple[Task, ...]

    @cached_property
    def hash(self) -> str:
        """The name by which firmware says which tasks it holds."""
        listed = [(task.name, task.first_label, task.program.hash) for task in self.tasks]
        return hashlib.sha256(json.dumps(listed).encode()).hexdigest()

    def save(self, draft: Draft) -> None:
        for slot, (name, first_label, program) in enumerate(self.tasks):
            part = add_task(draft, name)
            program.save(part)
            part.info.update(slot=slot, first_label=first_label, recipe=program.recipe.model_dump())

    @classmethod
    def load(cls, tasks: Sequence[Artifact]) -> TaskSet:
        return cls(tuple(Task(t.info["task"], t.info["first_label"], Program.load(t)) for t in tasks))
