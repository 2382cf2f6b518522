"""Artifacts that hold several tasks, each with its own channels, rate, window and classes.

Such a manifest lists them under `info["tasks"]` and `metrics["tasks"]`, their files lie in `tasks/<n>/`,
and their windows are the parents `windows/<name>`. A `Task` shows one of them as an ordinary artifact, so
whatever reads a model, a program or firmware reads a task in the same way.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from har_cli.artifacts.manifest import MANIFEST, Artifact
from har_cli.artifacts.store import Draft
from har_cli.errors import HarError


@dataclass(frozen=True)
class Task(Artifact):
    """Its own info, metrics and files lie over the whole artifact's, whose path and hash it keeps."""

    def _open(self, name: str) -> BinaryIO:
        own = f"{self.info['folder']}/{name}"
        return super()._open(own if own in self.manifest.files else name)


def windows_role(name: str) -> str:
    return f"windows/{name}"


def add_task(draft: Draft, name: str) -> Draft:
    """The part of `draft` that belongs to a further task. Write to it as to any draft."""
    listed = draft.info.setdefault("tasks", {})
    folder = f"tasks/{len(listed)}"
    part = Draft(draft.path / folder, {"task": name, "folder": folder})
    part.path.mkdir(parents=True)
    listed[name] = part.info
    draft.metrics.setdefault("tasks", {})[name] = part.metrics
    return part


def _view(whole: Artifact, name: str) -> Task:
    info, metrics = dict(whole.info), dict(whole.manifest.metrics)
    info |= info.pop("tasks")[name]
    metrics |= metrics.pop("tasks")[name]
    parents = {role: link for role, link in whole.manifest.parents.items() if "/" not in role}
    parents["windows"] = whole.manifest.parents[windows_role(name)]
    return Task(
        whole.path, whole.manifest.model_copy(update={"info": info, "metrics": metrics, "parents": parents})
    )


def tasks_of(artifact: Artifact, wanted: Sequence[str] | None = None) -> list[Artifact]:
    """Its tasks in their own order, or those `wanted`. An ordinary artifact is its own one task."""
    several = "tasks" in artifact.info
    names = list(artifact.info["tasks"]) if several else [*filter(None, [artifact.info.get("task")])]
    known = [name.casefold() for name in names]
    for name in wanted or ():
        if not names:
            raise HarError(
                f"{artifact.path} has no tasks, as it is not from `har incremental`. Leave --task out."
            )
        if name.casefold() not in known:
            raise HarError(f"{artifact.path} has no task {name!r}. Choose from: {', '.join(names)}.")
    if not several:
        return [artifact]
    chosen = [name.casefold() for name in wanted or names]
    return [_view(artifact, name) for name in names if name.casefold() in chosen]


def one_task(artifact: Artifact, wanted: str | None = None) -> Artifact:
    """The task `wanted`, or the only one."""
    first, *others = tasks_of(artifact, [wanted] if wanted else None)
    if others:
        names = ", ".join(task.info["task"] for task in (first, *others))
        raise HarError(
            f"{artifact.path} holds several tasks ({names}), and this works on one. "
            "Choose it with --task, here or in `har quantize`."
        )
    return first


def windows_of(tasks: Sequence[Artifact], moved_to: Path | None = None) -> list[Artifact | None]:
    """Each task's windows, or None for a learned task whose windows are no longer where they were.

    `moved_to` is a windows artifact, or a folder of them; they are matched to the tasks by their hashes.
    """
    if "task" not in tasks[0].info:
        return [tasks[0].parent("windows", moved_to)]
    hashes = [task.manifest.parents["windows"].hash for task in tasks]
    moved = {}
    if moved_to:
        inside = [] if (moved_to / MANIFEST).exists() else sorted(moved_to.glob(f"*/{MANIFEST}"))
        moved = {found.hash: found for found in map(Artifact.open, inside or [moved_to])}
        if not moved.keys() & hashes:
            names = ", ".join(task.info["task"] for task in tasks)
            raise HarError(f"{moved_to} holds none of the windows that {names} learned from. Check --data.")
    return [moved.get(own) or _in_place(task) for task, own in zip(tasks, hashes, strict=True)]


def _in_place(task: Artifact) -> Artifact | None:
    try:
        return task.parent("windows")
    except HarError:
        return None
