"""Serving a virtual board on a pseudo-terminal, in real time, and playing its debug probe's part."""

import os
import select
import sys
import time
from contextlib import suppress

from elftools.common.exceptions import ELFError

from har_cli.device.protocol import REPLY, Decoder, Frame, Kind, Status
from har_cli.device.virtual.board import VirtualBoard
from har_cli.errors import HarError
from har_cli.feedback import log
from har_cli.targets.elf import Image

_LONGEST_ELF = 16 << 20
_WAKE_SECONDS = 0.1  # how soon `stop` is noticed


def _pseudo_terminal() -> tuple[int, int, str]:
    """Its near end, its far end, and the far end's name."""
    if sys.platform == "win32":
        raise HarError("Windows has no pseudo-terminals. Give the other commands --port sim instead.")
    import tty

    near, far = os.openpty()
    tty.setraw(far)
    os.set_blocking(near, False)
    return near, far, os.ttyname(far)


class Server:
    """`speed` is the board's seconds in one of ours; infinity runs as fast as the reader keeps up."""

    def __init__(self, board: VirtualBoard, speed: float = 1) -> None:
        self._board, self._speed = board, speed
        # Holding the far end open keeps the port alive between one client and the next.
        self._near, self._far, self.port = _pseudo_terminal()
        self._decoder = Decoder(_LONGEST_ELF)
        self._unsent = b""
        self._stopping = False

    def stop(self) -> None:
        self._stopping = True

    def close(self) -> None:
        os.close(self._near)
        os.close(self._far)

    def serve(self) -> None:
        """Until `stop`. The board's clock waits while its output is unread, so nothing is lost."""
        next_tick = time.monotonic()
        while not self._stopping:
            wait = _WAKE_SECONDS if self._unsent else min(max(next_tick - time.monotonic(), 0), _WAKE_SECONDS)
            readable, writable, _ = select.select(
                [self._near], [self._near] if self._unsent else [], [], wait
            )
            if writable:
                with suppress(BlockingIOError):
                    self._unsent = self._unsent[os.write(self._near, self._unsent) :]
            if readable:
                self._receive(os.read(self._near, 1 << 16))
            elif not self._unsent and time.monotonic() >= next_tick:
                before = self._board.seconds
                self._board.tick()
                next_tick = max(next_tick, time.monotonic() - _WAKE_SECONDS)
                next_tick += (self._board.seconds - before) / self._speed
            self._unsent += self._board.take()

    def _receive(self, data: bytes) -> None:
        self._board.write(data)
        for frame in self._decoder.feed(data):
            if frame.kind == Kind.WHICH_BOARD:
                self._reply(frame, Status.OK, self._board.board.name.encode())
            elif frame.kind == Kind.LOAD:
                self._reply(frame, self._load(frame.payload))

    def _reply(self, request: Frame, status: Status, payload: bytes = b"") -> None:
        reply = Frame(request.kind | REPLY, status, request.sequence, 0, payload)
        self._unsent += self._board.take() + reply.encode()

    def _load(self, elf: bytes) -> Status:
        try:
            self._board.image = Image(elf)
        except (ELFError, ValueError):
            return Status.BAD_REQUEST
        self._board.reset()
        log.info("Loaded an image of %s bytes", f"{len(self._board.image.flash):,}")
        return Status.OK
