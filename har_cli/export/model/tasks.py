"""What joins several tasks' C into one model: their names in C, and the arena that they share."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from har_cli.export.model.code import Code
from har_cli.program.tasks import Task, TaskSet


class Slot(NamedTuple):
    """A task's place in the model."""

    task: Task
    prefix: str  # of its own symbols and files
    constant: str  # the enumerator that stands for it


def slots(tasks: TaskSet, name: str) -> list[Slot]:
    made: list[Slot] = []
    for number, task in enumerate(tasks.tasks):
        words = re.findall("[A-Z0-9]+", task.name.upper()) or [str(number)]
        constant = "_".join([name.upper(), "TASK", *words])
        while any(constant == slot.constant for slot in made):
            constant += f"_{number}"
        made.append(Slot(task, f"{name}_task{number}", constant))
    return made


def shared_values(codes: Sequence[Code]) -> dict[str, Any]:
    """For the templates: an arena and buffers that suit any one task."""
    size, recipes = max(code.arena_bytes for code in codes), [code.program.recipe for code in codes]
    dtypes: set[np.dtype] = set().union(*(code.arena_types() for code in codes))
    return {
        "arena_bytes": size,
        "arena_types": sorted(dtypes, key=str),
        "steps": [len(code.steps) for code in codes],
        "most_classes": max(len(code.program.classes) for code in codes),
        "most_sensor_channels": max(len(recipe.sensor_channels) for recipe in recipes),
    }
