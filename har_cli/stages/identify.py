"""Choosing the task of a model, program or firmware that a recording is for."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from har_cli.artifacts import Artifact
from har_cli.data.settings import Reading
from har_cli.feedback import log
from har_cli.recipe import Recipe


def task_for(
    tasks: Sequence[Artifact], recording: Path, reading: Reading | None, mapping: Mapping[str, str] | None
) -> Artifact:
    if len(tasks) == 1:
        return tasks[0]
    from har_cli.data.identify import task_of_recording  # the readers are slow to import

    named = {task.info["task"]: task for task in tasks}
    recipes = {name: Recipe.model_validate(task.info["recipe"]) for name, task in named.items()}
    name = task_of_recording(recording, recipes, reading, mapping)
    log.info("Going by its channels and rate, %s is for the task %s.", recording, name)
    return named[name]
