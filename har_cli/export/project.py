"""Writing a self-contained CMake project for a board, and building it."""

import shutil
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from har_cli.artifacts.kinds import FirmwareTask
from har_cli.errors import HarError
from har_cli.export import sketch, toolchain
from har_cli.export.firmware import ELF, Firmware
from har_cli.export.model import copy_runtime, write_model
from har_cli.export.model.text import render, write_text
from har_cli.export.sensor import plan_filter, plan_live, sensor_of, sensor_settings
from har_cli.export.stack import stack_bound
from har_cli.paths import FIRMWARE, TEMPLATES
from har_cli.program import Program
from har_cli.targets import Board, ImageOptions, board_folder, find_board
from har_cli.targets.descriptions import Core
from har_cli.targets.elf import Image
from har_cli.targets.folders import folder_of

_SHUNT_OHMS = (0.005, 2.5)  # beyond these SHUNT_CAL is too coarse, or overflows


@dataclass(frozen=True)
class Budget:
    flash_bytes: int = 256 * 1024
    ram_bytes: int = 64 * 1024

    def check(self, flash: int, ram: int, board: Board | None = None, at_least: bool = False) -> None:
        needs = f"The {'image' if board else 'model'} needs{' at least' if at_least else ''} {flash:,} bytes"
        limits = [(self, "the budget is", "prune it, or raise --max-flash or --max-ram")]
        if board:
            limits.insert(0, (Budget(board.flash.bytes, board.ram.bytes), "the chip has", "or prune it"))
        for limit, whose, remedy in limits:
            if flash > limit.flash_bytes or ram > limit.ram_bytes:
                raise toolchain.DoesNotFit(
                    f"{needs} of flash and {ram:,} of RAM, and {whose} {limit.flash_bytes:,} and "
                    f"{limit.ram_bytes:,}. Train a smaller model, {remedy}."
                )


def _check_meter(board: Board, shunt_ohms: float) -> None:
    if not board.meter_bus:
        raise HarError(
            f"The {board.name} has no bus for a meter. Leave out --ina228, or choose another board."
        )
    if not _SHUNT_OHMS[0] <= shunt_ohms <= _SHUNT_OHMS[1]:
        raise HarError(
            f"--ina228 takes the shunt's resistance, from {_SHUNT_OHMS[0]} to {_SHUNT_OHMS[1]} ohms, "
            f"not {shunt_ohms:g}. A shunt marked R015 is 0.015."
        )


def _check_arduino_axes(board: Board) -> None:
    if not sensor_of(board).arduino_axes:
        raise HarError(
            f"The {board.name} always records right-handed axes. Leave --arduino-axes out, or use --board "
            "nano-33-ble."
        )


def _copy_sources(
    folder: Path, board: Board, options: ImageOptions, has_model: bool, sleeps: bool
) -> list[str]:
    """Copy the C that this image needs, and list it. A board's files replace its chip's of the same name."""
    has_sensor, has_meter = options.live or not has_model, options.shunt_ohms is not None
    needed = {"replay.c": has_model, "live.c": has_sensor, "ina228.c": has_meter, "sleep.c": sleeps}
    needed["conversion.c"] = options.live
    needed["i2c.c"] = has_sensor or has_meter
    suffixes = (".c", ".h", ".cpp", ".ino") if board.is_arduino else (".c", ".h")
    app = FIRMWARE / "app"
    origins = [("app", app), ("app/libc", app / "libc"), ("core", folder_of("core", board.core))]
    if board.sensor and has_sensor:
        origins.append(("sensor", folder_of("sensor", board.sensor)))
    if board.family:
        origins.append(("board", folder_of("chip", board.family)))
    origins.append(("board", board_folder(options.board)))
    copies = {
        f"{place}/{path.name}": path
        for place, origin in origins
        for path in sorted(origin.glob("*"))
        if path.suffix in suffixes and needed.get(path.name, True)
    }
    for name, path in copies.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, folder / name)
    return [name for name in copies if name.endswith(".c")]


def _check_has_bus(folder: Path, board: Board) -> None:
    if not board.is_arduino and not any(
        b"board_i2c(" in path.read_bytes() for path in folder.glob("board/*.c")
    ):
        raise HarError(
            f"har has no I2C code for the {board.name}'s chip, so it cannot reach a sensor or a meter there. "
            "Add a C file to the board's folder, with board_i2c_init, board_i2c and board_sensor_ready as "
            "firmware/app/board.h describes them."
        )


def _most(tasks: Collection[FirmwareTask]) -> dict[str, int]:
    """The sizes of the buffers that the tasks share."""
    return {
        "classes": max((len(task.classes) for task in tasks), default=0),
        "sensor_channels": max((len(task.recipe.sensor_channels) for task in tasks), default=0),
        "steps": max((len(task.steps) for task in tasks), default=0),
    }


def _render(folder: Path, **values: object) -> None:
    for template in (TEMPLATES / "project").rglob("*.j2"):
        name = template.relative_to(TEMPLATES / "project").as_posix()
        write_text(folder / name.removesuffix(".j2"), render(f"project/{name}", **values))


def build_project(
    program: Program | None,
    folder: Path,
    options: ImageOptions,
    budget: Budget | None = None,
    cmsis_nn: Path | None = None,
) -> Firmware:
    """Write the project into `folder`, with its built image. Without a program it only captures samples."""
    board, budget = find_board(options.board), budget or Budget()
    if options.shunt_ohms is not None:
        _check_meter(board, options.shunt_ohms)
    if options.arduino_axes and not options.live:
        _check_arduino_axes(board)
    settings = conversion = low_pass = blocks = None
    tasks: dict[str, FirmwareTask] = {}  # by the prefix of their C names
    if program is None:
        settings = sensor_settings(board, options.capture_hz)
    else:
        if options.live:
            followed = program.only_task("A --live image follows one sensor, so it holds one task.")
            settings, conversion = plan_live(
                followed, board, options.axes, options.awake, options.arduino_axes
            )
            low_pass, blocks = plan_filter(followed.recipe, settings), settings.blocks
            copy_runtime((FIRMWARE / "app" / "conversion.c").read_text(encoding="utf-8"), folder / "app")
        model = write_model(program, folder / "model", kernels=options.kernels, cmsis_nn=cmsis_nn)
        budget.check(model.constant_bytes, model.arena_bytes, board, at_least=True)
        for task, prefix, steps in zip(program.tasks, model.prefixes, model.steps, strict=True):
            tasks[prefix] = FirmwareTask(
                name=task.name, classes=task.classes, recipe=task.recipe, steps=steps
            )
    values: dict[str, Any] = {
        "board": board,
        "core": Core.named(board.core),
        "options": options,
        "tasks": list(tasks),
        "most": _most(tasks.values()),
        "sources": _copy_sources(folder, board, options, has_model=bool(tasks), sleeps=bool(blocks)),
        "sensor": sensor_of(board) if settings else None,
        "settings": settings,
        "conversion": conversion,
        "low_pass": low_pass,
        "sketch_stack_bytes": sketch.STACK_BYTES,
    }
    if settings or options.shunt_ohms:
        _check_has_bus(folder, board)
    _render(folder, **values)
    sketch_id = sketch.make_sketch(folder, **values) if board.is_arduino else None
    image, model_hash = Image(toolchain.build(folder, options.toolchain)), program.hash if program else ""
    built = Firmware(
        board, options, settings, image, stack_bound(image), model_hash, list(tasks.values()), sketch_id
    )
    budget.check(built.flash_bytes, built.ram_bytes, board)
    (folder / ELF).write_bytes(image.elf)
    if board.is_arduino:
        sketch.check_stack(built.stack_bytes)
    else:
        (folder / "firmware.bin").write_bytes(image.flash)
    return built
