"""TEMPORARY: readers and writers that still take `info` for a format-1 dictionary."""

from pathlib import Path
from typing import Any

from har_cli.artifacts import format1
from har_cli.artifacts.format1.stored import Stored, pick
from har_cli.artifacts.kinds import KINDS, Info


def _task(task: dict[str, Any]) -> dict[str, Any]:
    task = {key: value for key, value in task.items() if value is not None}
    name = task.pop("name")
    if "cosine" in task:
        task["head"] = task["cosine"] | task["decision"]
    if not name:
        task.pop("first_label", None)
    return task | ({"task": name} if name else {})


def as_format_1(info: Info, whole: Info | None) -> dict[str, Any]:
    old = {key: value for key, value in (whole or info).model_dump(mode="json").items() if value is not None}
    tasks = old.pop("tasks", [])
    old |= old.pop("graph", {})
    if image := old.pop("image", None):
        old |= {key: value for key, value in image.items() if key != "options"}
        old |= {"image": image.get("options"), "steps": [], "slots": []}
        if len(tasks) > 1:
            old["slots"] = [(len(task["classes"]), task.get("steps", [])) for task in tasks]
    listed = [_task(task) | {"slot": slot} for slot, task in enumerate(tasks)]
    if whole:
        return old | listed[[task["name"] for task in tasks].index(getattr(info, "name"))]  # noqa: B009
    if len(listed) > 1 or (type(info).__name__ == "ModelInfo" and "task" in listed[0]):
        return old | {"tasks": {task["task"]: task for task in listed}}
    return old | (listed[0] if listed else {})


def typed(kind: str, path: Path, info: dict[str, Any], parents: dict[str, Any]) -> Info:
    import json

    from pydantic_core import to_json

    manifest = {"kind": kind, "info": json.loads(to_json(info)), "parents": {}}
    if kind == "program":
        old = Stored(path, manifest)
        listed = manifest["info"].get("tasks", {"": manifest["info"]})  # type: ignore[attr-defined]
        for task, seen in zip(listed.values(), old.tasks, strict=True):
            task.update(pick(old.program(seen), "recipe", "classes") | task)
    fields = format1.upgrade(path, manifest)
    if kind in ("firmware", "bench"):
        for task in fields.get("tasks", []):
            role = next((r for r in (f"windows/{task['name']}", "windows") if r in parents), None)
            source = parents[role][0] / "manifest.json" if role else None
            if source and source.exists():
                task["split_by"] = json.loads(source.read_bytes())["info"].get("split_by", "unknown")
    return KINDS[kind].model_validate(fields)


def add_task(draft: Any, name: str) -> Any:
    listed = draft.info.setdefault("tasks", {})
    folder = f"tasks/{len(listed)}"
    part = type(draft)(draft.path / folder, {"task": name, "folder": folder})
    part.path.mkdir(parents=True)
    listed[name] = part.info
    draft.metrics.setdefault("tasks", {})[name] = part.metrics
    return part
