"""Which task of a model, program or firmware a recording is for, and in whose axes it is."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from har_cli.artifacts import Artifact, Task
from har_cli.axes import AS_TRAINED
from har_cli.data.identify import task_of_recording
from har_cli.data.settings import Reading
from har_cli.data.sources.folders import root_at
from har_cli.errors import HarError
from har_cli.feedback import log


def task_for(
    tasks: Sequence[Task], recording: Path, reading: Reading | None, mapping: Mapping[str, str] | None
) -> Task:
    if len(tasks) == 1:
        return tasks[0]
    name = task_of_recording(recording, {task.name: task.info.recipe for task in tasks}, reading, mapping)
    log.info("Judging by its channels and rate, %s is for the task %s.", recording, name)
    return next(task for task in tasks if task.name == name)


def check_frame_is_known(source: Artifact, task: Task, recording: Path, reading: Reading) -> None:
    """For an image that turns its sensor's axes. A recording may be from that sensor, or from training.

    Wrong axes show in an activity model's answers, but an event model merely stays silent.
    """
    axes = source.info.image.options.axes if source.kind == "firmware" and source.info.image else AS_TRAINED
    if axes == AS_TRAINED or root_at(recording, reading).reading.axes:
        return
    question = (
        f"The image turns its sensor's axes. If {recording} comes from that sensor, give --axes={axes}. If "
        f"it has the axes of the training recordings, give --axes={AS_TRAINED}."
    )
    if task.info.events:
        raise HarError(question)
    log.warning("%s", question)
