"""`har export`: from an integer program to firmware, to C sources for another build, or to a graph."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from har_cli import artifacts
from har_cli.artifacts import Artifact, Draft, Task
from har_cli.artifacts.kinds import FirmwareInfo
from har_cli.data.settings import Hertz
from har_cli.errors import HarError
from har_cli.export.firmware import ELF, Firmware
from har_cli.export.library import write_arduino, write_library
from har_cli.export.project import Budget, build_project
from har_cli.export.sensor import (
    check_has_gravity,
    for_sensor,
    sensor_of,
    without_gravity,
)
from har_cli.export.sketch import check_axes_are_known
from har_cli.export.standalone import library_size
from har_cli.feedback import progress
from har_cli.options import Data, Force, Option, Out, Size, Spread, Tasks, checked, last_written
from har_cli.program import Program
from har_cli.stages.interchange import MIN_AGREEMENT, RUNTIMES, export_graph
from har_cli.targets import ImageOptions, board_folder, find_board

_SENSOR = "Sensor and meter"
_OF_IMAGES = ("--board", "--toolchain", "--ina228", "--live", "--awake", "--capture", "--rate")
_OF_C = ("--kernels", "--name", "--sensor-rate", "--cmsis-nn", "--max-flash", "--max-ram")


@dataclass(frozen=True)
class ExportResult:
    artifact: Artifact[FirmwareInfo]
    budget: Budget
    firmware: Firmware | None = None  # None for the formats that are not built

    @property
    def elf(self) -> Path | None:
        return self.artifact.path / ELF if self.firmware else None


def _check_combination(format: str, given: Collection[str]) -> None:
    """Refuses those of the `given` flags that would have no effect."""

    def refuse(flags: Iterable[str], context: str) -> None:
        if unused := [flag for flag in flags if flag in given]:
            pronoun = "it" if len(unused) == 1 else "them"
            raise HarError(f"{' and '.join(unused)} cannot be used {context}. Leave {pronoun} out.")

    if format in RUNTIMES:
        return refuse([*_OF_IMAGES, *_OF_C, "--arduino-axes"], f"with --format {format}")
    refuse(["--min-agreement", "--data"], "without --format onnx or tflite")
    if format == "library":
        refuse(["--arduino-axes"], "with --format library")
    if format != "firmware" and "--board" in given:
        raise HarError(
            f"--format {format} is for your own firmware on any board, so leave out --board. For har's "
            "firmware, which is a sketch on an Arduino board, leave out --format instead."
        )
    if format != "firmware":
        return refuse(_OF_IMAGES, f"with --format {format}")
    refuse(["--name", "--sensor-rate"], "without --format library or arduino")
    if "--capture" in given:
        refuse(["--live", "--ina228", "--task"], "with --capture")
    else:
        refuse(["--rate"], "without --capture")
    if "--live" not in given:
        refuse(["--axes"], "without --live or --format")
        refuse(["--awake"], "without --live")
        if "--capture" not in given:
            refuse(["--arduino-axes"], "without --live or --capture")


def _write_sources(
    draft: Draft, program: Program, sources: Sequence[Task], options: dict[str, Any], cmsis_nn: Path | None
) -> None:
    arguments = program, draft.path, options["kernels"], options["name"], cmsis_nn
    if options["format"] == "arduino":
        gravity = not without_gravity(program.tasks[0], sources[0].info.signal)
        model = write_arduino(*arguments, gravity=gravity, arduino_axes=options["arduino_axes"])
    else:
        model = write_library(*arguments)
        draft.metrics.update(library_size(draft.path, model)._asdict())
    draft.info = FirmwareInfo(model_hash=program.hash)
    draft.metrics.update(constant_bytes=model.constant_bytes, arena_bytes=model.arena_bytes)


@checked
def export(
    program: Annotated[Path | None, last_written("PROGRAM")] = None,
    *,
    tasks: Tasks = None,
    format: Annotated[
        Literal["firmware", "library", "arduino", "onnx", "tflite"],
        Option(
            "What to write. firmware is a whole image for --board. library is C for CMake, Zephyr or "
            "PlatformIO, and arduino is a library for the Arduino IDE. onnx and tflite are graphs that give "
            "only the class scores; onnx also takes a float model.",
            "NAME",
        ),
    ] = "firmware",
    name: Annotated[
        str | None,
        Option(
            "The prefix of a library's C symbols, so that several models can be linked together. Default: "
            "har.",
            "PREFIX",
        ),
    ] = None,
    capture: Annotated[
        bool,
        Option(
            "Make firmware with no model, which sends the sensor's samples to `har record`.", group=_SENSOR
        ),
    ] = False,
    rate_hz: Annotated[
        float | None,
        Option(
            "With --capture, use the sensor's slowest rate that is at least this. Default: 50.",
            "HZ",
            flag="--rate",
            group=_SENSOR,
        ),
    ] = None,
    sensor_rate: Annotated[
        Hertz | None,
        Option(
            "The rate of your sensor, if it is faster than the model's. The library then takes every "
            "sample, and converts the rate itself.",
            "HZ",
            group=_SENSOR,
        ),
    ] = None,
    max_flash: Annotated[
        Size, Option("Refuse an image or a library that needs more flash than this.", "SIZE")
    ] = Budget.flash_bytes,
    max_ram: Annotated[
        Size, Option("Refuse an image or a library that needs more RAM than this, with its stack.", "SIZE")
    ] = Budget.ram_bytes,
    cmsis_nn: Annotated[
        Path | None,
        Option(
            "Build with this copy of CMSIS-NN, instead of downloading release 5.0. It implies --kernels "
            "cmsis-nn. Any release from 4.1 works, and 7.0 or later is the quickest for a network that "
            "streams.",
            "DIR",
        ),
    ] = None,
    min_agreement: Annotated[
        float | None,
        Option(
            "The share of the test windows on which a TFLite or float ONNX graph must choose the same class "
            f"as the host. An integer ONNX graph must equal it in every score. Default: {MIN_AGREEMENT}."
        ),
    ] = None,
    data: Data = None,
    out: Out = None,
    force: Force = False,
    **image_options: Annotated[Any, Spread(ImageOptions)],
) -> ExportResult:
    """Write a CMake project for a board and build it, or write C sources, or write a graph and check it."""
    image_options["capture_hz"] = rate_hz
    chosen = {key: value for key, value in image_options.items() if value is not None and value is not False}
    implied = {"kernels": "cmsis-nn"} if cmsis_nn else {}
    image, budget = ImageOptions.parse(implied | chosen), Budget(max_flash, max_ram)
    arduino_axes = image_options.get("arduino_axes")  # None if the user has not chosen
    flags = {ImageOptions.label(key): True for key in chosen} | {
        "--rate": rate_hz is not None,
        "--max-flash": max_flash != Budget.flash_bytes,
        "--max-ram": max_ram != Budget.ram_bytes,
        "--name": name is not None,
        "--min-agreement": min_agreement is not None,
        "--sensor-rate": sensor_rate,
        "--task": tasks,
        "--capture": capture,
        "--cmsis-nn": cmsis_nn,
        "--data": data,
    }
    _check_combination(format, [flag for flag, given in flags.items() if given])
    if format in RUNTIMES:
        return ExportResult(
            export_graph(program, format, image.axes, tasks, min_agreement, data, out, force), budget
        )
    if capture and program:
        raise HarError("A --capture image has no model. Leave out the program, or use --live instead.")
    artifacts.check_destination("firmware", out, force, reads=[cmsis_nn, board_folder(image.board)])

    loaded, sources = None, []
    lineage: dict[str, Any] = {}
    if not capture:
        found = artifacts.find(program, "program")
        loaded, sources = Program.load(found, tasks), artifacts.tasks_of(found, tasks)
        lineage = {"parents": [found], "inherit_from": sources[0] if len(sources) == 1 else found}
    if loaded and format != "firmware":
        options: dict[str, Any] = {
            "format": format,
            "kernels": image.kernels,
            "name": "har" if name is None else name,
            "axes": image.axes,
            "arduino_axes": arduino_axes,
            "sensor_rate": sensor_rate,
        }
        loaded = Program(tuple(for_sensor(task, image.axes, sensor_rate) for task in loaded.tasks))
        with artifacts.create("firmware", out, force=force, options=options, **lineage) as draft:
            _write_sources(draft, loaded, sources, options, cmsis_nn)
            budget.check(draft.metrics["constant_bytes"], draft.metrics["arena_bytes"], at_least=True)
            if format == "library":
                budget.check(draft.metrics["flash_bytes"], draft.metrics["ram_bytes"])
        return ExportResult(draft.artifact, budget)

    if loaded and image.live:
        for task, source in zip(loaded.tasks, sources, strict=True):
            check_has_gravity(task, source.info.signal)
        if arduino_axes is None:
            check_axes_are_known(
                loaded.tasks[0].recipe, bool(sensor_of(find_board(image.board)).arduino_axes)
            )
    options = image.model_dump() | {"format": format, "board": Path(image.board).name, "capture": capture}
    with (
        artifacts.create("firmware", out, force=force, options=options, **lineage) as draft,
        progress("Building the firmware"),
    ):
        firmware = build_project(loaded, draft.path, image, budget, cmsis_nn)
        firmware.save(draft, loaded, sources)
    return ExportResult(draft.artifact, budget, firmware)
