"""Reading the tasks of a model, a program, firmware or a bench, in the same way for one or for several."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from har_cli.artifacts.artifact import Artifact, InfoT
from har_cli.artifacts.manifest import MANIFEST
from har_cli.errors import HarError


def task_folder(index: int) -> str:
    return f"tasks/{index}"


def windows_role(name: str) -> str:
    return f"windows/{name}"


@dataclass(frozen=True)
class Task(Artifact[InfoT]):
    """One task, shown as an ordinary artifact with the path and hash of the whole.

    Its `info` is its entry in `whole.info.tasks`. Its metrics, files and windows lie over the whole's.
    """

    whole: Artifact
    index: int
    name: str

    @classmethod
    def of(cls, whole: Artifact, index: int) -> "Task":
        info, metrics = whole.info.tasks[index], dict(whole.metrics)
        metrics |= metrics.pop("tasks", {}).get(info.name, {})
        parents = {role: link for role, link in whole.manifest.parents.items() if "/" not in role}
        if windows := whole.manifest.parents.get(windows_role(info.name)):
            parents["windows"] = windows
        manifest = whole.manifest.model_copy(update={"info": info, "metrics": metrics, "parents": parents})
        return cls(whole.path, manifest, whole, index, info.name)

    def _open(self, name: str) -> BinaryIO:
        in_folder = f"{task_folder(self.index)}/{name}"
        return super()._open(in_folder if in_folder in self.manifest.files else name)


def tasks_of(artifact: Artifact, wanted: Sequence[str] | None = None) -> list[Task]:
    """Its tasks in their stored order: all of them, or those `wanted`. A task's only task is itself."""
    if isinstance(artifact, Task):
        tasks = [artifact]
    else:
        tasks = [Task.of(artifact, index) for index in range(len(artifact.info.tasks))]
    names = [task.name for task in tasks if task.name]
    for name in wanted or ():
        if not names:
            raise HarError(
                f"{artifact.path} has no tasks to choose from, as it is not from `har incremental`. "
                "Leave --task out."
            )
        if name.casefold() not in map(str.casefold, names):
            raise HarError(f"{artifact.path} has no task {name!r}. Choose from: {', '.join(names)}.")
    return [task for task in tasks if not wanted or task.name.casefold() in map(str.casefold, wanted)]


def one_task(artifact: Artifact, wanted: str | None = None) -> Task:
    """The task `wanted`, or the only one."""
    tasks = tasks_of(artifact, [wanted] if wanted else None)
    if not tasks:
        raise HarError(f"{artifact.path} holds no intact model or program to run. Name one that does.")
    if len(tasks) > 1:
        raise HarError(
            f"{artifact.path} holds several tasks ({', '.join(task.name for task in tasks)}), and this "
            "command works on only one. Choose it with --task, here or in `har quantize`."
        )
    return tasks[0]


def windows_of(tasks: Sequence[Task], moved_to: Path | None = None) -> list[Artifact | None]:
    """Each task's windows. A task from `har incremental` may outlive its windows, and then has None.

    `moved_to` is a windows artifact, or a folder of them; they are matched to the tasks by their hashes.
    """
    if not tasks[0].name:
        return [tasks[0].parent("windows", moved_to)]
    hashes = [task.manifest.parents["windows"].hash for task in tasks]
    moved = {}
    if moved_to:
        inside = [] if (moved_to / MANIFEST).exists() else sorted(moved_to.glob(f"*/{MANIFEST}"))
        moved = {found.hash: found for found in map(Artifact.open, inside or [moved_to])}
        if not moved.keys() & hashes:
            names = ", ".join(task.name for task in tasks)
            raise HarError(f"{moved_to} holds none of the windows that {names} learned from. Check --data.")
    return [moved.get(wanted) or _in_place(task) for task, wanted in zip(tasks, hashes, strict=True)]


def _in_place(task: Task) -> Artifact | None:
    try:
        return task.parent("windows")
    except HarError:
        return None
