"""The way on from a port whose board does not run the wanted firmware. It must not lead back to it."""

import shlex
from pathlib import Path

from har_cli.targets import Board, shipped_boards
from har_cli.targets.usb import attached_port

OTHER_BOARDS = (
    "On a board that `har boards` does not list, add the model to your own firmware with "
    "`har export --format arduino` or `--format library`, whose self-test takes the place of `har bench`."
)


def board_behind(port: str) -> Board | None:
    """The known board whose USB id this port has."""
    usb = attached_port(port)
    return next((board for board in shipped_boards() if usb and usb.usb_id in board.usb_ids), None)


def how_to_load(board: Board) -> str:
    """For a board that has no programmer."""
    return (
        f"har cannot flash the {board.name}, since its board.toml has no [probe]. Load the exported "
        "firmware.elf with the board's own tools, or with -kernel if it is QEMU."
    )


def how_to_program(
    port: str, wanted: Board | None, export: str = "har export", folder: Path | None = None
) -> str:
    """The firmware in hand lies in `folder`, and is for the board `wanted`.

    `export` would make the right kind of image.
    """
    found = board_behind(port)
    if found and (wanted is None or not set(found.usb_ids) & set(wanted.usb_ids)):
        return f"It is a {found.name}: run `{export} --board {found.name}`, then `har flash --port {port}`."
    if wanted is None:
        return f"Run `{export} --board NAME`, then `har flash --port {port}`. {OTHER_BOARDS}"
    if wanted.probe is None:
        return how_to_load(wanted)
    flash = shlex.join(["har", "flash", *([str(folder)] if folder else []), "--port", port])
    return f"Program it with `{flash}`." + ("" if found else f" {OTHER_BOARDS}")
