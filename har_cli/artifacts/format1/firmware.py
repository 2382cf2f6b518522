from typing import Any

from har_cli.artifacts.format1.stored import Stored, pick


def _tasks(old: Stored) -> list[dict[str, Any]]:
    """An image's recipes and classes stood only in its copies of the programs."""
    programs = [old.program(task) for task in old.tasks]
    if not all(programs):  # it only captures samples, or it is damaged
        return []
    steps = [steps for _, steps in old.info["slots"]] or [old.info["steps"]]
    return [
        {
            **pick(task, "name", "signal", "first_label"),
            **pick(program, "recipe", "classes"),
            "split_by": old.split_by(task),
            "steps": task_steps,
        }
        for task, program, task_steps in zip(old.tasks, programs, steps, strict=True)
    ]


def upgrade(old: Stored) -> dict[str, Any]:
    info = pick(old.info, "model_hash")
    if "interface" in old.info:
        info["graph"] = pick(old.info, "runtime", "interface")
    if "image" in old.info:
        info["image"] = {**pick(old.info, "board", "sensor"), "options": old.info["image"]}
        info["tasks"] = _tasks(old)
    return info
