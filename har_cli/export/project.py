"""Writing a self-contained CMake project for a board, and building it."""

from __future__ import annotations

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2

from har_cli.errors import HarError
from har_cli.export import toolchain
from har_cli.export.boards import Board, board_folder, board_sources, read_board
from har_cli.export.elf import Image
from har_cli.export.firmware import ELF, Firmware
from har_cli.export.model import write_model
from har_cli.export.options import ImageOptions
from har_cli.export.sensor import capture_settings, plan_live
from har_cli.export.stack import stack_bound
from har_cli.paths import FIRMWARE, TEMPLATES

if TYPE_CHECKING:
    from har_cli.program import Program

_SHUNT_OHMS = (0.005, 2.5)  # beyond these SHUNT_CAL is too coarse, or overflows


@dataclass(frozen=True)
class Budget:
    flash_bytes: int = 256 * 1024
    ram_bytes: int = 64 * 1024

    def check(self, board: Board, flash: int, ram: int, at_least: bool = False) -> None:
        flash_limit, ram_limit = (
            min(self.flash_bytes, board.flash.bytes),
            min(self.ram_bytes, board.ram.bytes),
        )
        if flash > flash_limit or ram > ram_limit:
            fits_chip = flash <= board.flash.bytes and ram <= board.ram.bytes
            raise toolchain.DoesNotFit(
                f"The image needs {'at least ' * at_least}{flash:,} bytes of flash and {ram:,} of RAM, "
                f"and the budget on the {board.name} is {flash_limit:,} and {ram_limit:,}. Train "
                "a smaller model"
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
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES / "project"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    for name in templates.list_templates():
        path = folder / name.removesuffix(".j2")
        path.parent.mkdir(exist_ok=True)
        path.write_text(templates.get_template(name).render(values), encoding="utf-8", newline="\n")


def build_project(
    program: Program | None,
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
    if options.shunt_ohms is not None:
        _check_meter(board, options.shunt_ohms)
        parts |= {"ina228", "i2c"}
    if program is None:
        sensor = capture_settings(board, options.capture_hz)
        parts |= {"live", "lsm6dsl", "i2c"}
    else:
        if options.live:
            sensor, conversion = plan_live(program, board, options.axes)
            parts |= {"live", "lsm6dsl", "i2c", "convert"}
        model = write_model(program, folder / "model", kernels=options.kernels, cmsis_nn=cmsis_nn)
        budget.check(board, model.constant_bytes, model.arena_bytes, at_least=True)
        steps = tuple(model.steps)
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
        board, options, image, program.hash if program else "", steps, stack_bound(image), sensor
    )
    budget.check(board, built.flash_bytes, built.ram_bytes)
    (folder / ELF).write_bytes(image.elf)
    (folder / "firmware.bin").write_bytes(image.flash)
    return built
