from typing import Any

from har_cli.artifacts.format1.stored import Stored, pick

_OF_TASK = ("name", "classes", "split_by", "folds", "recipe", "signal", "first_label")
_OF_FAMILY = ("architecture", "head", "booleanizer", "clauses", "encoder", "number")


def upgrade(old: Stored) -> dict[str, Any]:
    tasks = [pick(task, *_OF_TASK, *_OF_FAMILY) for task in old.tasks]
    return {**pick(old.info, "family", "settings"), "tasks": tasks}


def upgrade_file(name: str, data: bytes, artifact: Any) -> bytes:
    return data
