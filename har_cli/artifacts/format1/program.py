from typing import Any

from har_cli.artifacts.format1.stored import Stored, pick

_OF_TASK = ("name", "classes", "split_by", "folds", "recipe", "signal", "first_label", "program_hash", "head")


def upgrade(old: Stored) -> dict[str, Any]:
    tasks = [pick(task, *_OF_TASK) for task in old.tasks]
    return {**pick(old.tasks[0], "family"), **pick(old.info, "program_hash"), "tasks": tasks}


def upgrade_file(name: str, data: bytes, artifact: Any) -> bytes:
    return data
