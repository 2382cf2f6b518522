"""An Arduino board's firmware: a sketch, and the stand-ins with which the virtual board runs it."""

import re
import shutil
import zlib
from pathlib import Path
from typing import Any

from har_cli.artifacts import Artifact
from har_cli.errors import HarError
from har_cli.export.model.cmsis_nn import make_private
from har_cli.export.model.text import render, write_text
from har_cli.feedback import log
from har_cli.files import copy_tree
from har_cli.recipe import Recipe
from har_cli.targets import Board
from har_cli.targets.descriptions import SKETCH
from har_cli.targets.folders import folder_of, module_of

# Adafruit's and Seeed's cores give loop() 4 kB. The rest of it is for the core and for interrupts.
STACK_BYTES = 3072
_LIBRARY_STACK_BYTES = 768  # an allowance for Serial, Wire and the sensor's library
_PRINTED_BY_A_SKETCH = re.compile(r"[ag][xyz]", re.IGNORECASE)


def check_axes_are_known(recipe: Recipe, is_for_a_nano: bool = True) -> None:
    """For a user who has not said which frame the model's logs were in.

    Logs that are used on another board most likely came from that board, so it only warns of those.
    """
    names = [channel.name for channel in recipe.sensor_channels]
    if recipe.any_mounting or not all(map(_PRINTED_BY_A_SKETCH.fullmatch, names)):
        return
    question = (
        f"The channels {', '.join(names)} look like a sketch's logs, and the Nano 33 BLE's IMU libraries "
        "give mirrored axes. If the logs came from one of those libraries, add --arduino-axes. If they "
        "came from another board or library, add --no-arduino-axes."
    )
    if is_for_a_nano:
        raise HarError(question)
    log.warning("%s", question)


def merge_for_arduino(library: Path, source: Path, name: str) -> None:
    """Arduino compiles all of one folder and takes no include paths, so a model's folders become one."""
    if (library / "cmsis-nn").is_dir():
        make_private(library / "cmsis-nn", name)
    for part in ("include", "runtime", "cmsis-nn/Include"):
        copy_tree(library / part, source)
    for path in [*library.glob(f"{name}_*"), *library.glob("cmsis-nn/Source/*/*.c")]:
        shutil.copyfile(path, source / path.name)


def _write_id(sketch: Path) -> int:
    """The user's compiler makes the image, so the board names its sources and cannot checksum its flash."""
    checksum = 0
    for path in sorted(sketch.rglob("*.*"), key=Path.as_posix):
        checksum = zlib.crc32(path.name.encode() + path.read_bytes(), checksum)
    text = f"/* A checksum of the sketch's other files. */\n#define HAR_SKETCH_ID {checksum:#010x}u\n"
    write_text(sketch / "src" / "har_sketch_id.h", text)
    return checksum


def make_sketch(folder: Path, board: Board, **values: Any) -> int:
    """Rearrange the project in `folder`, since Arduino takes no include paths or flags. Returns its id."""
    sketch, source = folder / SKETCH, folder / SKETCH / "src"
    source.mkdir(parents=True)
    for pattern in ("har_*.h", "app/*.*", "board/*", "sensor/*"):
        for path in list(folder.glob(pattern)):
            path.replace((sketch if path.suffix == ".ino" else source) / path.name)
    for header in folder.glob("model/include/*.h"):
        write_text(header, "#define HAR_PROFILE\n" + header.read_text(encoding="utf-8"))
    merge_for_arduino(folder / "model", source, "har")
    for part in ("board", "sensor", "core", "model"):
        shutil.rmtree(folder / part, ignore_errors=True)

    copy_tree(folder_of("chip", "arduino") / "stand_in", folder / "stand_in")
    if board.sensor and values["sensor"]:
        copy_tree(folder_of("sensor", board.sensor) / "stand_in", folder / "stand_in")
    sketch_id = _write_id(sketch)
    paths = [*sketch.glob("*.ino"), *source.glob("*.[cS]"), *folder.glob("*/**/*.cpp")]
    values["sources"] = sorted(path.relative_to(folder).as_posix() for path in paths)
    programmer = module_of("programmer", board.programmer, "programmer")
    values["arduino"] = programmer.Settings.model_validate(board.probe) if board.probe else None
    for name in ("CMakeLists.txt", "README.md"):
        write_text(folder / name, render(f"sketch/{name}.j2", board=board, **values))
    return sketch_id


def check_stack(stack_bytes: int) -> None:
    if stack_bytes > (most := STACK_BYTES - _LIBRARY_STACK_BYTES):
        raise HarError(
            f"The model needs {stack_bytes:,} bytes of stack, and a sketch can count on {most:,}. "
            "Train a smaller model, or use --format arduino and call it from a task of your own."
        )


def read_sketch(artifact: Artifact) -> dict[str, bytes]:
    """The sketch's files as they were exported. Other boards have none."""
    names = [name for name in artifact.manifest.files if re.fullmatch(rf"{SKETCH}/(\w+/)*\w+\.\w+", name)]
    return {name: artifact.read(name) for name in names}
