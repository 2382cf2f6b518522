"""`har emulate`: a virtual board behind a serial port."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from har_cli import artifacts
from har_cli.device.playback import Playback, motion_of
from har_cli.device.virtual.board import VirtualBoard
from har_cli.device.virtual.server import Server
from har_cli.errors import HarError
from har_cli.export.firmware import Firmware


@contextmanager
def emulate(
    firmware: Path | None = None,
    *,
    play: Path | Playback | None = None,
    speed: float = 1,
    link: Path | None = None,
) -> Iterator[Server]:
    """A server whose `port` is ready; call its `serve`. `play` is fed to the sensor, round and round."""
    if not speed > 0:
        raise HarError(f"--speed must be above zero, not {speed:g}. `inf` is as fast as the reader keeps up.")
    if link and link.exists():
        raise HarError(f"{link} exists already. Name another --link, or stop the emulator that made it.")
    if link and not link.parent.is_dir():
        raise HarError(f"{link.parent} is not a folder, so --link cannot go there. Make it first.")
    loaded = Firmware.load(artifacts.find(firmware, "firmware"))
    motion = motion_of(play, loaded) if play else None
    board = VirtualBoard(loaded.image, loaded.board, motion, loop=True, shunt_ohms=loaded.options.shunt_ohms)
    with closing(Server(board, speed)) as server:
        if link:
            link.unlink(missing_ok=True)  # one that leads nowhere, left by a killed emulator
            link.symlink_to(server.port)
        try:
            yield server
        finally:
            if link:
                link.unlink(missing_ok=True)
