"""`har emulate`: a virtual board behind a serial port."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from har_cli import artifacts
from har_cli.device.options import FirmwareFolder, Play, ReadingOptions
from har_cli.device.playback import Playback, motion_of
from har_cli.errors import HarError
from har_cli.export.firmware import Firmware
from har_cli.options import Option, checked

if TYPE_CHECKING:
    from har_cli.device.virtual.server import Server


def _check_link(link: Path) -> None:
    """Only what a killed emulator left may be replaced: a link to a pseudo-terminal that has gone."""
    is_users = link.is_symlink() and not re.fullmatch(r"/dev/(pts/|ttys)\d+", str(link.readlink()))
    if link.exists() or is_users:
        raise HarError(f"{link} exists already. Name another --link, or stop the emulator that made it.")
    if not link.parent.is_dir():
        raise HarError(f"{link.parent} is not a folder, so --link cannot go there. Make it first.")


@checked
@contextmanager
def emulate(
    firmware: FirmwareFolder = None,
    *,
    play: Play = None,
    speed: Annotated[
        float,
        Field(gt=0, allow_inf_nan=True),
        Option("Run this many times as fast as real time. inf runs as fast as possible.", "TIMES"),
    ] = 1,
    link: Annotated[Path | None, Option("Also give the port this fixed name, as a symbolic link.")] = None,
    **reading: ReadingOptions,
) -> Iterator["Server"]:
    """In a `with` block, give a server whose `port` is ready. Call its `serve`. `play` repeats at its end."""
    from har_cli.device.virtual.board import VirtualBoard  # Unicorn and Numba are slow to import
    from har_cli.device.virtual.server import Server

    playback = Playback.of(play, "--play", reading)
    if link:
        _check_link(link)
    loaded = Firmware.load(artifacts.find(firmware, "firmware"))
    board = VirtualBoard(loaded, motion_of(playback, loaded) if playback else None, loop=True)
    with closing(Server(board, speed)) as server:
        if link:
            link.unlink(missing_ok=True)
            link.symlink_to(server.port)
        try:
            yield server
        finally:
            if link and link.resolve() == Path(server.port):
                link.unlink()
