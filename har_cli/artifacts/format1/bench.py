from typing import Any

from har_cli.artifacts.format1.stored import Stored, pick


def upgrade(old: Stored) -> dict[str, Any]:
    tasks = [{**pick(task, "name", "classes"), "split_by": old.split_by(task)} for task in old.tasks]
    return {**pick(old.info, "board", "kernels"), "tasks": tasks}
