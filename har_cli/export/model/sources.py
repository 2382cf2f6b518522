"""Writing a program's C sources into a folder that CMake can add as a subdirectory."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from har_cli.errors import HarError
from har_cli.export.model import attention, conv, edges, frontend, tsetlin  # noqa: F401  (registers them)
from har_cli.export.model import cmsis_nn as cmsis
from har_cli.export.model.code import Code, emit
from har_cli.export.model.text import render
from har_cli.paths import FIRMWARE
from har_cli.program import Program, stream

KERNELS = ("cmsis-nn", "fused")
_RUNTIME = FIRMWARE / "runtime"


@dataclass(frozen=True)
class ModelSources:
    steps: tuple[str, ...]  # the names of the profiler's steps
    constant_bytes: int
    arena_bytes: int


def write_text(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="\n")


def template_values(program: Program, name: str) -> dict[str, Any]:
    """What every template of a model called `name` is given."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", name):
        raise HarError(
            f"--name {name!r} cannot prefix C symbols. Use up to 40 letters, digits and _, a letter first."
        )
    return {"program": program, "recipe": program.recipe, "name": name, "NAME": name.upper()}


def _copy_runtime(text: str, folder: Path) -> None:
    """The runtime headers that this text includes, and theirs in turn."""
    for header in re.findall(r'^#include "(\w+\.h)"', text, re.MULTILINE):
        if (_RUNTIME / header).is_file() and not (folder / header).exists():
            content = (_RUNTIME / header).read_text(encoding="utf-8")
            write_text(folder / header, content)
            _copy_runtime(content, folder)


def write_model(
    program: Program,
    folder: Path,
    kernels: str = "cmsis-nn",
    name: str = "har",
    cmsis_nn: Path | None = None,
) -> ModelSources:
    """Writes the static library `<name>_model`, whose public header is `include/<name>_model.h`."""
    if kernels not in KERNELS:
        raise HarError(f"There are no kernels {kernels!r}. Choose from: {', '.join(KERNELS)}.")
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
        text = render(f"model/{template}", **values, code=code, sources=columns, filtered=filtered)
        write_text(folder / path, text)
        _copy_runtime(text, folder / "runtime")
    cmake = render("model/CMakeLists.txt.j2", **values, code=code, sources=files)
    write_text(folder / "CMakeLists.txt", cmake)
    if code.cmsis_sources:
        cmsis.copy(code.cmsis_sources, folder / "cmsis-nn", cmsis_nn)
    return ModelSources(tuple(step.name for step in code.steps), code.constant_bytes, code.arena_bytes)
