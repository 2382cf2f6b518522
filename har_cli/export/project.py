"""Writing a self-contained CMake project for a board, and building it."""

from __future__ import annotations

import shutil
from dataclasses import dataclass
from pathlib import Path

from har_cli.errors import HarError
from har_cli.export import toolchain
from har_cli.export.boards import Board, board_folder, board_sources, read_board
from har_cli.export.elf import Image
from har_cli.export.firmware import ELF, Firmware, Slot
from har_cli.export.model import write_model
from har_cli.export.model.sources import write_text
from har_cli.export.model.text import render
from har_cli.export.options import ImageOptions
from har_cli.export.sensor import capture_settings, plan_live
from har_cli.export.stack import stack_bound
from har_cli.paths import FIRMWARE, TEMPLATES
from har_cli.program import Program
from har_cli.program.tasks import TaskSet

_SHUNT_OHMS = (0.005, 2.5)  # beyond these SHUNT_CAL is too coarse, or overflows


@dataclass(frozen=True)
class Budget:
    flash_bytes: int = 256 * 1024
    ram_bytes: int = 64 * 1024

    def check(self, flash: int, ram: int, board: Board | None = None, at_least: bool = False) -> None:
        chip = Budget(board.flash.bytes, board.ram.bytes) if board else Budget(flash, ram)
        fits_chip = flash <= chip.flash_bytes and ram <= chip.ram_bytes
        over_budget = flash > self.flash_bytes or ram > self.ram_bytes
        if over_budget or not fits_chip:
            limit, whose = (self, "the budget is") if over_budget else (chip, "the chip has")
            raise toolchain.DoesNotFit(
                f"The {'image' if board else 'model'} needs {'at least ' * at_least}{flash:,} bytes of flash "
                f"and {ram:,} of RAM, and {whose} {limit.flash_bytes:,} and {limit.ram_bytes:,}. "
                "Train a smaller model"
                + (", prune it, or raise --max-flash or --max-ram." if fits_chip else ", or prune it.")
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


def _copy_sources(folder: Path, place: Path, parts: set[str]) -> list[str]:
    """Copy the application's and the board's C, without the optional parts that are not in `parts`."""
    optional = {"replay", "live", "lsm6dsl", "convert", "ina228", "i2c"} - parts
    app = FIRMWARE / "app"
    copies = {f"app/{path.relative_to(app).as_posix()}": path for path in sorted(app.rglob("*.[ch]"))}
    copies |= {f"board/{path.name}": path for path in board_sources(place)}
    copies = {name: path for name, path in copies.items() if path.suffix == ".h" or path.stem not in optional}
    for name, path in copies.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, folder / name)
    return [name for name in copies if name.endswith(".c")]


def _render(folder: Path, **values: object) -> None:
    for template in sorted(path for path in (TEMPLATES / "project").rglob("*") if path.is_file()):
        name = template.relative_to(TEMPLATES / "project").as_posix()
        write_text(folder / name.removesuffix(".j2"), render(f"project/{name}", **values))


def build_project(
    program: Program | TaskSet | None,
    folder: Path,
    options: ImageOptions,
    budget: Budget | None = None,
    cmsis_nn: Path | None = None,
) -> Firmware:
    """Write the project into `folder`, with its built image. Without a program it only captures samples."""
    place = board_folder(options.board)
    board = read_board(place)
    budget = budget or Budget()
    toolchain.check_toolchain(options.toolchain)
    parts: set[str] = set()
    sensor = conversion = None
    steps: tuple[str, ...] = ()
    slots: tuple[Slot, ...] = ()
    if options.shunt_ohms is not None:
        _check_meter(board, options.shunt_ohms)
        parts |= {"ina228", "i2c"}
    if program is None:
        sensor = capture_settings(board, options.capture_hz)
        parts |= {"live", "lsm6dsl", "i2c"}
    else:
        if options.live:
            if isinstance(program, TaskSet):
                raise HarError("A --live image follows one sensor, for one task. Choose it with --task.")
            sensor, conversion = plan_live(program, board, options.axes)
            parts |= {"live", "lsm6dsl", "i2c", "convert"}
        model = write_model(program, folder / "model", kernels=options.kernels, cmsis_nn=cmsis_nn)
        budget.check(model.constant_bytes, model.arena_bytes, board, at_least=True)
        steps = model.steps[0]
        if isinstance(program, TaskSet):
            slots = tuple(map(Slot, (len(task.program.classes) for task in program.tasks), model.steps))
        parts.add("replay")

    sources = _copy_sources(folder, place, parts)
    _render(
        folder,
        board=board,
        options=options,
        program=program is not None,
        sources=sources,
        sensor=sensor,
        conversion=conversion,
    )
    image = Image(toolchain.build(folder, options.toolchain))
    built = Firmware(
        board, options, image, program.hash if program else "", steps, stack_bound(image), sensor, slots
    )
    budget.check(built.flash_bytes, built.ram_bytes, board)
    (folder / ELF).write_bytes(image.elf)
    (folder / "firmware.bin").write_bytes(image.flash)
    return built
