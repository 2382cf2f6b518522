"""Writing a program's C sources into a folder that CMake can add as a subdirectory."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from har_cli.errors import HarError
from har_cli.export.model import attention, conv, cosine, edges, frontend, tsetlin  # noqa: F401
from har_cli.export.model import cmsis_nn as cmsis
from har_cli.export.model.code import Code, emit
from har_cli.export.model.tasks import shared_values, slots
from har_cli.export.model.text import render
from har_cli.paths import FIRMWARE
from har_cli.program import Program, stream
from har_cli.program.tasks import TaskSet

KERNELS = ("cmsis-nn", "fused")
_RUNTIME = FIRMWARE / "runtime"


@dataclass(frozen=True)
class ModelSources:
    steps: tuple[tuple[str, ...], ...]  # the names of the profiler's steps, for each task
    constant_bytes: int
    arena_bytes: int


def write_text(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="\n")


def template_values(program: Program | TaskSet, name: str) -> dict[str, Any]:
    """What every template of a model called `name` is given."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", name):
        raise HarError(
            f"--name {name!r} cannot prefix C symbols. Use up to 40 letters, digits and _, a letter first."
        )
    if isinstance(program, TaskSet):
        return {"slots": slots(program, name), "hash": program.hash, "name": name, "NAME": name.upper()}
    return {"program": program, "recipe": program.recipe, "name": name, "NAME": name.upper()}


def _copy_runtime(text: str, folder: Path) -> None:
    """The runtime headers that this text includes, and theirs in turn."""
    for header in re.findall(r'^#include "(\w+\.h)"', text, re.MULTILINE):
        if (_RUNTIME / header).is_file() and not (folder / header).exists():
            content = (_RUNTIME / header).read_text(encoding="utf-8")
            write_text(folder / header, content)
            _copy_runtime(content, folder)


def _write_program(
    program: Program, folder: Path, kernels: str, name: str, shared: str | None = None
) -> tuple[Code, list[str]]:
    """Returns its code and its files. With `shared`, it uses the arena of the model of that name."""
    values = template_values(program, name)
    code = Code(program, kernels, name)
    for operator in program.operators:
        emit(operator, code)

    columns = stream.sources(program.recipe)
    filtered = sorted({columns[i] for i, channel in enumerate(program.recipe.channels) if channel.part})
    files = {
        f"include/{name}_model.h": "model.h.j2",
        f"{name}_model.c": "model.c.j2",
        f"{name}_constants.h": "constants.h.j2",
        f"{name}_stream.c": "stream.c.j2",
    }
    if code.assembly:
        files[f"{name}_kernels.S"] = "kernels.S.j2"
    for path, template in files.items():
        text = render(
            f"model/{template}", **values, code=code, sources=columns, filtered=filtered, shared=shared
        )
        write_text(folder / path, text)
        _copy_runtime(text, folder / "runtime")
    return code, list(files)


def write_model(
    program: Program | TaskSet,
    folder: Path,
    kernels: str = "cmsis-nn",
    name: str = "har",
    cmsis_nn: Path | None = None,
) -> ModelSources:
    """Writes the static library `<name>_model`, whose public header is `include/<name>_model.h`."""
    if kernels not in KERNELS:
        raise HarError(f"There are no kernels {kernels!r}. Choose from: {', '.join(KERNELS)}.")
    values = template_values(program, name)
    if isinstance(program, TaskSet):
        parts = [_write_program(s.task.program, folder, kernels, s.prefix, name) for s in values["slots"]]
        codes, files = [code for code, _ in parts], [path for _, paths in parts for path in paths]
        for path in (f"include/{name}_model.h", f"{name}_model.c", f"{name}_arena.h"):
            template = f"tasks/{path.rpartition('_')[2]}.j2"
            write_text(folder / path, render(template, **values, **shared_values(codes)))
            files.append(path)
    else:
        code, files = _write_program(program, folder, kernels, name)
        codes = [code]

    cmsis_sources = list(dict.fromkeys(source for code in codes for source in code.cmsis_sources))
    lists = {"sources": files, "assembly": [path for path in files if path.endswith(".S")]}
    cmake = render("model/CMakeLists.txt.j2", **values, **lists, cmsis_sources=cmsis_sources)
    write_text(folder / "CMakeLists.txt", cmake)
    if cmsis_sources:
        cmsis.copy(cmsis_sources, folder / "cmsis-nn", cmsis_nn)
    return ModelSources(
        tuple(tuple(step.name for step in code.steps) for code in codes),
        sum(code.constant_bytes for code in codes),
        max(code.arena_bytes for code in codes),
    )
