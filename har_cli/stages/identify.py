"""Choosing the task of a model, program or firmware that a recording is for."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from har_cli.artifacts import Task
from har_cli.data.identify import task_of_recording
from har_cli.data.settings import Reading
from har_cli.feedback import log


def task_for(
    tasks: Sequence[Task], recording: Path, reading: Reading | None, mapping: Mapping[str, str] | None
) -> Task:
    if len(tasks) == 1:
        return tasks[0]
    name = task_of_recording(recording, {task.name: task.info.recipe for task in tasks}, reading, mapping)
    log.info("Judging by its channels and rate, %s is for the task %s.", recording, name)
    return next(task for task in tasks if task.name == name)
