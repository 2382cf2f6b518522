"""A whole virtual board, which is also the port to it."""

from __future__ import annotations

from functools import partial

from har_cli.device.virtual.core import Core
from har_cli.device.virtual.stm32l4 import Stm32l4
from har_cli.device.virtual.uart import LAYOUTS, Uart
from har_cli.errors import HarError
from har_cli.export.boards import Board
from har_cli.export.elf import Image

_HUNG_SECONDS = 10  # of the board's own time without a look at the serial port


class VirtualBoard:
    """It runs only inside `read`, and its clock jumps over the time in which it would be idle."""

    name = "the virtual board"

    def __init__(self, image: Image, board: Board) -> None:
        self.image, self.board = image, board
        self.reset()

    def reset(self) -> None:
        board = self.board
        if board.virtual is None:
            raise HarError(
                f"There is no virtual {board.name}. Name the real board's serial port with --port."
            )
        self.core = Core(self.image, board)
        layout = LAYOUTS[board.virtual.serial]
        if board.virtual.serial == "CMSDK":
            self._uart = Uart(self.core, layout, lambda registers: None)
        else:
            chip = Stm32l4(self.core, {}, lambda: False)
            self._uart = Uart(self.core, layout, partial(chip.check_usart, board.virtual.serial))
        self._settle()

    def _settle(self) -> None:
        """Run until the firmware has nothing to do."""
        self._uart.empty_polls = 0
        self.core.run(_HUNG_SECONDS * self.board.clock_hz)
        if self.core.counter.deadline:
            raise self.core.crash(f"it has not looked at its serial port for {_HUNG_SECONDS} s")

    def write(self, data: bytes) -> None:
        self._uart.queue(data)
        self._settle()

    def read(self, timeout: float) -> bytes:
        data = bytes(self._uart.sent)
        self._uart.sent.clear()
        return data

    def close(self) -> None:
        pass
