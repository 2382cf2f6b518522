"""Writing a program's C sources into a folder that CMake can add as a subdirectory."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from har_cli.errors import HarError
from har_cli.export.model import cmsis_nn as cmsis
from har_cli.export.model.text import render, write_text
from har_cli.operators.base import Code, StreamCode, StreamOperator
from har_cli.paths import FIRMWARE
from har_cli.program import Program, TaskProgram, memory
from har_cli.program.schedule import find_schedule

# The type that holds an int8 value, by kernel set. Fused kernels keep them in halfwords, ready for SMLAD.
_ACTIVATIONS: dict[str, np.dtype] = {"cmsis-nn": np.dtype(np.int8), "fused": np.dtype(np.int16)}
_RUNTIME = FIRMWARE / "runtime"


class TaskSources(NamedTuple):
    program: TaskProgram
    prefix: str  # of its symbols and files
    enumerator: str  # stands for it among several tasks
    code: Code
    stream: StreamCode


@dataclass(frozen=True)
class ModelSources:
    name: str
    hash: str
    tasks: list[TaskSources]

    @property
    def steps(self) -> tuple[tuple[str, ...], ...]:
        """The names of the profiler's steps, for each task."""
        return tuple(tuple(step.name for step in task.code.steps) for task in self.tasks)

    @property
    def prefixes(self) -> tuple[str, ...]:
        return tuple(task.prefix for task in self.tasks)

    @property
    def constant_bytes(self) -> int:
        return sum(task.code.constant_bytes + task.stream.constant_bytes for task in self.tasks)

    @property
    def arena_bytes(self) -> int:
        """All tasks share one arena."""
        return memory.aligned(max(task.code.arena_bytes for task in self.tasks))

    def render(self, template: str, **values: Any) -> str:
        """Every template of a model is given `model`, and the prefix of its symbols as `name` and `NAME`."""
        name = values.pop("name", self.name)
        return render(f"{template}.j2", model=self, name=name, NAME=name.upper(), **values)

    def write(self, path: Path, template: str, **values: Any) -> None:
        write_text(path, self.render(template, **values))


def _emit(task: TaskProgram, kernels: str, prefix: str) -> tuple[Code, StreamCode]:
    schedule = find_schedule(task)
    halves = memory.find_halves(task) if kernels == "fused" and not schedule else None
    places = memory.plan_arena(task, _ACTIVATIONS[kernels], halves, schedule)
    code = Code(task.tensors, places, schedule, prefix, task.window_operators, halves, kernels)
    stream = StreamCode(task.tensors, places, schedule, prefix)
    for operator in task.window_operators:
        operator.emit(code)
    for stream_operator in task.operators:
        if isinstance(stream_operator, StreamOperator):
            stream_operator.emit(stream)
    return code, stream


def generate(program: Program, kernels: str, name: str) -> ModelSources:
    """A sole task's calls are the model's. Several get prefixes, and the model's calls choose among them."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", name):
        raise HarError(
            f"--name {name!r} cannot prefix C symbols. Use up to 40 letters, digits and _, a letter first."
        )
    tasks: list[TaskSources] = []
    for number, task in enumerate(program.tasks):
        prefix = f"{name}_task{number}" if len(program.tasks) > 1 else name
        words = re.findall("[A-Z0-9]+", task.name.upper()) or [str(number)]
        enumerator = "_".join([name.upper(), "TASK", *words])
        while any(enumerator == earlier.enumerator for earlier in tasks):
            enumerator += f"_{number}"
        tasks.append(TaskSources(task, prefix, enumerator, *_emit(task, kernels, prefix)))
    return ModelSources(name, program.hash, tasks)


def copy_runtime(text: str, folder: Path) -> None:
    """The runtime headers that this text includes, and theirs in turn."""
    for header in re.findall(r'^#include "(\w+\.h)"', text, re.MULTILINE):
        if (_RUNTIME / header).is_file() and not (folder / header).exists():
            content = (_RUNTIME / header).read_text(encoding="utf-8")
            write_text(folder / header, content)
            copy_runtime(content, folder)


def write_model(
    program: Program, folder: Path, kernels: str, name: str = "har", cmsis_nn: Path | None = None
) -> ModelSources:
    """Writes the static library `<name>_model`, whose public header is `include/<name>_model.h`."""
    model = generate(program, kernels, name)
    files: dict[str, str] = {}
    for task in model.tasks:
        values = {"name": task.prefix, "task": task, "activation": _ACTIVATIONS[kernels]}
        files[f"include/{task.prefix}_model.h"] = model.render("model/model.h", **values)
        for part in ("model.c", "constants.h", "stream.c"):
            files[f"{task.prefix}_{part}"] = model.render(f"model/{part}", **values)
        if task.code.assembly or task.code.aligned_assembly:
            files[f"{task.prefix}_kernels.S"] = model.render("model/kernels.S", **values)
    if name not in model.prefixes:
        files[f"include/{name}_model.h"] = model.render("model/dispatch.h")
        files[f"{name}_model.c"] = model.render("model/dispatch.c")
    for path, text in files.items():
        write_text(folder / path, text)
        copy_runtime(text, folder / "runtime")

    cmsis_sources = sorted({source for task in model.tasks for source in task.code.cmsis_sources})
    if cmsis_sources:
        cmsis_sources = cmsis.copy(cmsis_sources, folder / "cmsis-nn", cmsis_nn)
    assembly = [path for path in files if path.endswith(".S")]
    lists = {"sources": list(files), "assembly": assembly, "cmsis_sources": cmsis_sources}
    write_text(folder / "CMakeLists.txt", model.render("model/CMakeLists.txt", **lists))
    return model
