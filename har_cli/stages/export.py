"""`har export`: from an integer program to firmware, to C sources for another build, or to a graph."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from har_cli import artifacts
from har_cli.artifacts import Artifact
from har_cli.errors import HarError
from har_cli.export.boards import board_folder
from har_cli.export.firmware import ELF, Firmware
from har_cli.export.library import write_arduino, write_library
from har_cli.export.options import ImageOptions
from har_cli.export.project import Budget, build_project
from har_cli.export.sensor import without_gravity
from har_cli.feedback import progress
from har_cli.program import Program
from har_cli.stages.interchange import RUNTIMES, export_graph

# Formats that are C sources for someone else's build.
_SOURCES = ("library", "arduino")
FORMATS = ("firmware", *_SOURCES, *RUNTIMES)


@dataclass(frozen=True)
class ExportResult:
    artifact: Artifact
    budget: Budget
    firmware: Firmware | None = None  # None for the formats that are not built

    @property
    def elf(self) -> Path | None:
        return self.artifact.path / ELF if self.firmware else None


def _refuse_unused(context: str, **given: object) -> None:
    if names := [f"--{name}" for name, value in given.items() if value is not None and value is not False]:
        pronoun = "it" if len(names) == 1 else "them"
        raise HarError(f"{' and '.join(names)} cannot be used {context}. Leave {pronoun} out.")


def _load(found: Artifact, tasks: Sequence[str] | None) -> tuple[Artifact, Program]:
    """One task alone is an ordinary program, and costs nothing for the others."""
    chosen = artifacts.tasks_of(found, tasks)
    return found if len(chosen) > 1 else chosen[0], Program.load(found, tasks)


def _without_gravity(source: Artifact, program: Program | None) -> str | None:
    return (
        without_gravity(program, source.info.get("signal")) if program and len(program.tasks) == 1 else None
    )


def _export_sources(
    source: Artifact,
    program: Program,
    format: str,
    kernels: str,
    name: str,
    budget: Budget,
    cmsis_nn: Path | None,
    out: Path | None,
    force: bool,
) -> ExportResult:
    options = {"format": format, "kernels": kernels, "name": name}
    with artifacts.create(
        "firmware", out, force=force, options=options, parents=[source], inherit_from=source
    ) as draft:
        if format == "arduino":
            gravity = not _without_gravity(source, program)
            model = write_arduino(program, draft.path, kernels, name, cmsis_nn, gravity)
        else:
            model = write_library(program, draft.path, kernels, name, cmsis_nn)
        budget.check(model.constant_bytes, model.arena_bytes, at_least=True)
        draft.info.update(model_hash=program.hash)
        draft.metrics.update(constant_bytes=model.constant_bytes, arena_bytes=model.arena_bytes)
    return ExportResult(draft.artifact, budget)


def _export_image(
    source: Artifact | None,
    program: Program | None,
    image: ImageOptions,
    budget: Budget,
    cmsis_nn: Path | None,
    out: Path | None,
    force: bool,
) -> ExportResult:
    parents = [source] if source else []
    if image.live and source and (sensor := _without_gravity(source, program)):
        raise HarError(
            f"The model's {sensor} has no gravity in it, and a board's accelerometer always has. "
            "Train on total acceleration, such as `har record` saves, or export without --live."
        )
    options = image.model_dump() | {
        "format": "firmware",
        "board": Path(image.board).name,
        "capture": not source,
    }
    with (
        artifacts.create(
            "firmware", out, force=force, options=options, parents=parents, inherit_from=source
        ) as draft,
        progress("Building the firmware"),
    ):
        firmware = build_project(program, draft.path, image, budget, cmsis_nn)
        firmware.save(draft)
        if source and program:
            for task in program.tasks:  # TEMPORARY
                part = artifacts.add_task(draft, task.name) if len(program.tasks) > 1 else draft
                task.save(part)
            infos = draft.info.get("tasks") or {None: draft.info}
            for name, info in infos.items():
                known = artifacts.one_task(source, name).info
                info.update({key: known[key] for key in ("signal", "task", "first_label") if key in known})
    return ExportResult(draft.artifact, budget, firmware)


def export(
    program: Path | None = None,
    *,
    format: str = "firmware",
    tasks: Sequence[str] | None = None,
    kernels: str = "cmsis-nn",
    name: str | None = None,
    board: str | None = None,
    toolchain: str | None = None,
    live: bool = False,
    axes: str | None = None,
    capture: bool = False,
    rate_hz: float | None = None,
    shunt_ohms: float | None = None,
    max_flash: int = Budget.flash_bytes,
    max_ram: int = Budget.ram_bytes,
    cmsis_nn: Path | None = None,
    min_agreement: float | None = None,
    data: Path | None = None,
    out: Path | None = None,
    force: bool = False,
) -> ExportResult:
    """Write a CMake project for a board and build it, or write C sources whose symbols begin with `name`.

    With `live` the image follows the board's sensor. With `capture` it does, and has no model.
    `tasks` chooses among an incremental program's; by default the image serves them all.
    `onnx`, which also takes a float model, and `tflite` are checked against the host on the test windows.
    """
    if format not in FORMATS:
        raise HarError(f"There is no format {format!r}. Choose from {', '.join(FORMATS)}.")
    budget = Budget(max_flash, max_ram)
    if format != "firmware":
        sensor = {"live": live, "axes": axes, "capture": capture, "rate": rate_hz}
        _refuse_unused(
            f"with --format {format}", board=board, toolchain=toolchain, ina228=shunt_ohms, **sensor
        )
    if format in RUNTIMES:
        limits = {"max-flash": max_flash != Budget.flash_bytes, "max-ram": max_ram != Budget.ram_bytes}
        of_c = {"kernels": kernels != "cmsis-nn", "name": name, "cmsis-nn": cmsis_nn}
        _refuse_unused(f"with --format {format}", **of_c, **limits)
        return ExportResult(export_graph(program, format, tasks, min_agreement, data, out, force), budget)

    _refuse_unused("without --format onnx or tflite", **{"min-agreement": min_agreement, "data": data})
    artifacts.check_destination(
        "firmware", out, force, reads=[cmsis_nn, board_folder(board) if board else None]
    )
    if format in _SOURCES:
        source, loaded = _load(artifacts.find(program, "program"), tasks)
        return _export_sources(
            source, loaded, format, kernels, "har" if name is None else name, budget, cmsis_nn, out, force
        )

    _refuse_unused("without --format library or arduino", name=name)
    if capture and program:
        raise HarError("A --capture image has no model. Leave out the program, or use --live instead.")
    if capture:
        _refuse_unused("with --capture", live=live, ina228=shunt_ohms, task=tasks)
    else:
        _refuse_unused("without --capture", rate=rate_hz)
    if not live:
        _refuse_unused("without --live", axes=axes)
    given = {
        "board": board,
        "toolchain": toolchain,
        "axes": axes,
        "capture_hz": rate_hz,
        "shunt_ohms": shunt_ohms,
    }
    image = ImageOptions(kernels=kernels, live=live).model_copy(
        update={key: value for key, value in given.items() if value is not None}
    )
    if capture:
        return _export_image(None, None, image, budget, cmsis_nn, out, force)
    source, loaded = _load(artifacts.find(program, "program"), tasks)
    return _export_image(source, loaded, image, budget, cmsis_nn, out, force)
