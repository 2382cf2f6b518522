"""Linking a library with no application around it, to measure it."""

from pathlib import Path
from typing import NamedTuple

from har_cli import files
from har_cli.export import toolchain
from har_cli.export.model import ModelSources
from har_cli.export.model.text import render, write_text
from har_cli.export.stack import stack_bound
from har_cli.paths import FIRMWARE
from har_cli.targets import DEFAULT_BOARD, Board, find_board
from har_cli.targets.descriptions import Core, Memory
from har_cli.targets.elf import Image

_ROOM = 16 << 20  # of flash and of RAM: a library may be meant for a larger chip than any board's
_CALLER = ("Reset_Handler", "vectors")


class LibrarySize(NamedTuple):
    flash_bytes: int
    ram_bytes: int  # with one stream's state and the stack
    stack_bytes: int


def link(library: Path, model: ModelSources, main: str, core: Core, board: Board, compiler: str) -> Image:
    """The library in this folder with the C text `main`, at the board's addresses."""
    with files.scratch() as project:
        files.copy_tree(library, project / "model")
        files.copy_tree(FIRMWARE / "app/libc", project / "app/libc")
        for name in ("link.ld", f"cmake/{compiler}.cmake"):
            text = render(f"project/{name}.j2", core=core, board=board)
            write_text(project / name, text)
        model.write(project / "CMakeLists.txt", "library/standalone/CMakeLists.txt")
        write_text(project / "main.c", main)
        return Image(toolchain.build(project, compiler))


def library_size(library: Path, model: ModelSources) -> LibrarySize:
    """What `stream_init`, `stream_push` and the class names add to a program for a Cortex-M4F."""
    board = find_board(DEFAULT_BOARD)
    memories = {name: Memory(start=getattr(board, name).start, bytes=_ROOM) for name in ("flash", "ram")}
    main = model.render("library/standalone/main.c")
    image = link(library, model, main, Core.named("cortex-m4f"), board.model_copy(update=memories), "zig")
    caller_bytes = sum(symbol.size for symbol in image.symbols if symbol.name in _CALLER)
    stack_bytes = stack_bound(image)
    return LibrarySize(len(image.flash) - caller_bytes, image.static_bytes + stack_bytes, stack_bytes)
