"""A program for other people's builds: a library for CMake, Zephyr and PlatformIO, or one for Arduino."""

import math
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from har_cli.axes import AS_TRAINED, matrix_of
from har_cli.export.model import ModelSources, write_model
from har_cli.export.model.text import write_text
from har_cli.export.sensor import nano_axes, sensor_samples
from har_cli.export.sketch import check_axes_are_known, merge_for_arduino
from har_cli.feedback import log
from har_cli.operators.base import saturate
from har_cli.program import Program, TaskProgram
from har_cli.recipe import Channel

_SWINGS = (4, 60, 700, 5000, 60000)  # counts, one a stretch: from sensor noise to beyond full scale
_MOST_CHECKS = 16
_MOST_STRIDES = 8


class Golden(NamedTuple):
    samples: np.ndarray  # int16 [time, sensor channel]
    ends: np.ndarray  # how many samples have been pushed at each checked answer
    scores: np.ndarray
    labels: np.ndarray


def synthetic_motion(task: TaskProgram) -> np.ndarray:
    """int16 [time, sensor channel], for a few answers."""
    rng = np.random.default_rng(0)
    recipe, channels = task.recipe, len(task.units.scale)
    strides = min(_MOST_STRIDES, max(1, 4 * recipe.window // recipe.stride))
    length = recipe.window + strides * max(recipe.stride, recipe.window // 2)
    length = int(sensor_samples(task, np.array(length)))
    stretches = []
    for swing, time in zip(_SWINGS, np.array_split(np.arange(length)[:, None], len(_SWINGS)), strict=True):
        wave = np.sin(time * rng.uniform(0.05, 0.8, channels) + rng.uniform(0, 2 * math.pi, channels))
        stretches.append(rng.normal(0, 2000, channels) + swing * (wave + rng.normal(0, 0.2, wave.shape)))
    return saturate(np.rint(np.concatenate(stretches)), np.int16)


def golden_vectors(task: TaskProgram) -> Golden:
    """The motion is synthetic, so that nobody's recordings travel inside a library's sources."""
    recipe, samples = task.recipe, synthetic_motion(task)
    if task.still_window:  # rest comes first, so that the stream skips two windows and then resumes
        rest = int(sensor_samples(task, np.array(recipe.window + 2 * recipe.stride)))
        samples = np.pad(samples, ((rest, 0), (0, 0)), constant_values=1000)
    starts, scores, labels, _ = task.stream_counts(samples)
    kept = np.unique(np.linspace(0, len(starts) - 1, _MOST_CHECKS).astype(int))
    return Golden(samples, sensor_samples(task, starts[kept] + recipe.window), scores[kept], labels[kept])


def write_library(
    program: Program, folder: Path, kernels: str, name: str, cmsis_nn: Path | None = None
) -> ModelSources:
    model = write_model(program, folder, kernels, name, cmsis_nn)
    goldens = {task.prefix: golden_vectors(task.program) for task in model.tasks}
    checks = sum(len(golden.ends) for golden in goldens.values())
    model.write(folder / f"include/{name}_selftest.h", "library/selftest.h", checks=checks)
    model.write(folder / f"{name}_selftest.c", "library/selftest.c", goldens=goldens)
    model.write(folder / "selftest_main.c", "library/selftest_main.c", checks=checks)
    for path in ("README.md", "library.json", "zephyr/module.yml", "zephyr/CMakeLists.txt"):
        model.write(folder / path, f"library/{path}", has_cmsis_nn=(folder / "cmsis-nn").is_dir())
    cmake = folder / "CMakeLists.txt"
    write_text(cmake, cmake.read_text(encoding="utf-8") + model.render("library/CMakeLists.txt"))
    return model


def _nano_mapping(channels: tuple[Channel, ...], axes: str) -> list[tuple[Channel, int, float]] | None:
    """Each channel's place in a Nano 33 BLE reading and the gain to its unit, if the board has them all.

    `axes` are those of a reading that are the model's. A channel of unknown unit is taken to be as Arduino's
    libraries print it.
    """
    first = {"acceleration": 0, "angular_rate": 3}
    if any(channel.quantity not in first or not channel.axis for channel in channels):
        return None
    if len({channel.site for channel in channels}) > 1:
        return None
    mapping = []
    for channel in channels:
        row = matrix_of(axes)["xyz".index(channel.axis)]  # the libraries treat both sensors alike
        gain = math.radians(1) if channel.unit == "rad/s" else 1.0
        mapping.append((channel, first[channel.quantity] + int(abs(row).argmax()), gain * int(row.sum())))
    return mapping if len({source for _, source, _ in mapping}) == len(mapping) else None


def write_arduino(
    program: Program,
    folder: Path,
    kernels: str,
    name: str,
    cmsis_nn: Path | None = None,
    gravity: bool = True,
    arduino_axes: bool | None = None,
) -> ModelSources:
    """A library with a self-test, and an example for the Nano 33 BLE if the model suits it.

    `gravity` says whether the model's acceleration has it, as the board's does. `arduino_axes` is None if
    the user has not chosen.
    """
    task = program.only_task(
        "An Arduino sketch follows one sensor, so it holds one task. Only --format library takes several."
    )
    folder.mkdir(parents=True, exist_ok=True)
    # On the folder's own disk, so that a full one is named rightly.
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        library = Path(scratch)
        model = write_library(program, library, kernels, name, cmsis_nn)
        merge_for_arduino(library, folder / "src", name)

    model.write(folder / "library.properties", "arduino/library.properties", task=task)
    model.write(folder / "examples/SelfTest/SelfTest.ino", "arduino/SelfTest.ino")
    axes = AS_TRAINED if arduino_axes else nano_axes()
    if gravity and (mapping := _nano_mapping(task.recipe.sensor_channels, axes)):
        if arduino_axes is None:
            check_axes_are_known(task.recipe)
        example = folder / "examples/Nano33BLE/Nano33BLE.ino"
        model.write(example, "arduino/Nano33BLE.ino", mapping=mapping, arduino_axes=arduino_axes)
    else:
        log.warning(
            "There is no Nano 33 BLE sketch for this model. That board has one accelerometer, which feels "
            "gravity, and one gyroscope, and the model needs other signals."
        )
    return model
