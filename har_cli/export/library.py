"""A program for other people's builds: a CMake library or an Arduino library, each with a self-test."""

import math
import shutil
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from har_cli.errors import HarError
from har_cli.export.model import ModelSources, write_model
from har_cli.export.model.sources import template_values, write_text
from har_cli.export.model.text import render
from har_cli.feedback import log
from har_cli.files import copy_tree
from har_cli.program import Program
from har_cli.program.arithmetic import saturate
from har_cli.program.tasks import TaskSet
from har_cli.recipe import Channel

_SWINGS = (4, 60, 700, 5000, 60000)  # counts, one a stretch: from sensor noise to beyond full scale
_MOST_CHECKS = 16
_MOST_STRIDES = 8


class Golden(NamedTuple):
    samples: np.ndarray  # int16 [time, sensor channel]
    ends: np.ndarray  # how many samples have been pushed at each checked answer
    scores: np.ndarray
    labels: np.ndarray


def golden_vectors(program: Program) -> Golden:
    """Synthetic motion, so that nobody's recordings travel inside a library's sources."""
    rng = np.random.default_rng(0)
    recipe, channels = program.recipe, len(program.units.scale)
    length = recipe.window + min(_MOST_STRIDES, max(1, 4 * recipe.window // recipe.stride)) * max(
        recipe.stride, recipe.window // 2
    )
    stretches = []
    for swing, time in zip(_SWINGS, np.array_split(np.arange(length)[:, None], len(_SWINGS)), strict=True):
        wave = np.sin(time * rng.uniform(0.05, 0.8, channels) + rng.uniform(0, 2 * math.pi, channels))
        stretches.append(rng.normal(0, 2000, channels) + swing * (wave + rng.normal(0, 0.2, wave.shape)))
    samples = saturate(np.rint(np.concatenate(stretches)), np.int16)
    starts, scores, labels = program.stream_counts(samples)
    kept = np.unique(np.linspace(0, len(starts) - 1, _MOST_CHECKS).astype(int))
    return Golden(samples, starts[kept] + recipe.window, scores[kept], labels[kept])


def _write_selftest(program: Program | TaskSet, folder: Path, name: str) -> dict[str, Any]:
    """Returns the templates' values, with the self-test's sources and how many answers it checks."""
    values, source = template_values(program, name), f"{name}_selftest.c"
    if isinstance(program, TaskSet):
        parts = [_write_selftest(slot.task.program, folder, slot.prefix) for slot in values["slots"]]
        selftests = [source, *(part["selftests"][0] for part in parts)]
        values |= {"kind": "tasks", "checks": sum(part["checks"] for part in parts), "selftests": selftests}
    else:
        golden = golden_vectors(program)
        values |= {"kind": "library", "golden": golden, "checks": len(golden.ends), "selftests": [source]}
    write_text(folder / f"include/{name}_selftest.h", render("library/selftest.h.j2", **values))
    write_text(folder / source, render(f"{values['kind']}/selftest.c.j2", **values))
    return values


def write_library(
    program: Program | TaskSet, folder: Path, kernels: str, name: str, cmsis_nn: Path | None = None
) -> ModelSources:
    sources = write_model(program, folder, kernels, name, cmsis_nn)
    values = _write_selftest(program, folder, name)
    write_text(folder / "selftest_main.c", render("library/selftest_main.c.j2", **values))
    write_text(folder / "README.md", render(f"{values['kind']}/README.md.j2", **values))
    cmake = folder / "CMakeLists.txt"
    write_text(cmake, cmake.read_text(encoding="utf-8") + render("library/CMakeLists.txt.j2", **values))
    return sources


def _nano_mapping(channels: tuple[Channel, ...]) -> list[tuple[Channel, int, float]] | None:
    """Each channel's place in a Nano 33 BLE reading and the gain to its unit, if the board has them all.

    A channel of unknown unit is taken to be as Arduino's libraries print it.
    """
    first = {"acceleration": 0, "angular_rate": 3}
    if any(channel.quantity not in first or not channel.axis for channel in channels):
        return None
    if len({channel.site for channel in channels}) > 1:
        return None
    mapping = [
        (c, first[c.quantity] + "xyz".index(c.axis), math.radians(1) if c.unit == "rad/s" else 1.0)
        for c in channels
    ]
    return mapping if len({source for _, source, _ in mapping}) == len(mapping) else None


def write_arduino(
    program: Program | TaskSet,
    folder: Path,
    kernels: str,
    name: str,
    cmsis_nn: Path | None = None,
    gravity: bool = True,
) -> ModelSources:
    """Arduino compiles all of `src` and has only it on the include path, so the library's folders merge.

    `gravity` says whether the model's acceleration has it, as the board's does.
    """
    if isinstance(program, TaskSet):
        raise HarError(
            "An Arduino sketch follows one sensor. Choose one task with --task, or use --format library."
        )
    folder.mkdir(parents=True, exist_ok=True)
    # On the folder's own disk, so that a full one is named rightly.
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        library = Path(scratch)
        sources = write_library(program, library, kernels, name, cmsis_nn)
        for part in ("include", "runtime", "cmsis-nn/Include"):
            copy_tree(library / part, folder / "src")
        for path in [*library.glob(f"{name}_*"), *library.glob("cmsis-nn/Source/*/*.c")]:
            shutil.copyfile(path, folder / "src" / path.name)

    values = template_values(program, name) | {"mapping": _nano_mapping(program.recipe.sensor_channels)}
    write_text(folder / "library.properties", render("arduino/library.properties.j2", **values))
    sketches = ["SelfTest", "Nano33BLE"]
    if values["mapping"] is None or not gravity:
        sketches.remove("Nano33BLE")
        log.warning(
            "The model needs other signals than an accelerometer with gravity and a gyroscope in one place, "
            "so there is no Nano 33 BLE sketch."
        )
    for sketch in sketches:
        write_text(
            folder / "examples" / sketch / f"{sketch}.ino", render(f"arduino/{sketch}.ino.j2", **values)
        )
    return sources
