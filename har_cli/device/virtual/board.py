"""A whole virtual board, which is also the port to it."""

from __future__ import annotations

from functools import partial

from har_cli.device.link import RecordingEnded
from har_cli.device.virtual.core import Core
from har_cli.device.virtual.parts import Ina228, Lsm6dsl, Motion, lying_flat
from har_cli.device.virtual.stm32l4 import I2cPart, Stm32l4
from har_cli.device.virtual.uart import LAYOUTS, Uart
from har_cli.errors import HarError
from har_cli.export.boards import Board
from har_cli.export.elf import Image

_HUNG_SECONDS = 10  # of the board's own time without a look at the serial port
_TICKS_A_SECOND = 10  # how often an idle board wakes when no sample is due


class VirtualBoard:
    """It runs only inside calls, and its clock jumps over the time in which it would be idle.

    `motion` is played into the sensor, once unless `loop` is set. `shunt_ohms` attaches a simulated meter.
    """

    name = "the virtual board"

    def __init__(
        self,
        image: Image,
        board: Board,
        motion: Motion | None = None,
        loop: bool = False,
        shunt_ohms: float | None = None,
    ) -> None:
        self.image, self.board = image, board
        self._motion, self._loop, self._shunt_ohms = motion or lying_flat, loop or not motion, shunt_ohms
        self.reset()

    def reset(self) -> None:
        board = self.board
        if board.virtual is None:
            raise HarError(
                f"There is no virtual {board.name}. Name the real board's serial port with --port."
            )
        self.core = Core(self.image, board)
        self.sensor = Lsm6dsl(self._motion, board.clock_hz, lambda: self.core.counter.cycles, self._loop)
        self.buses: dict[str, dict[int, I2cPart]] = {"I2C1": {}, "I2C2": {}}
        if board.sensor:
            self.buses["I2C2"][Lsm6dsl.ADDRESS] = self.sensor
        if self._shunt_ohms and board.power:
            meter = Ina228(self._shunt_ohms, board.power.active_mw / 1000, lambda: self.seconds)
            self.buses["I2C1"][Ina228.ADDRESS] = meter
        layout = LAYOUTS[board.virtual.serial]
        if board.virtual.serial == "CMSDK":
            self._uart = Uart(self.core, layout, lambda registers: None)
        else:
            chip = Stm32l4(self.core, self.buses, self.sensor.interrupt_pin)
            self._uart = Uart(self.core, layout, partial(chip.check_usart, board.virtual.serial))
        self._settle()

    @property
    def seconds(self) -> float:
        """The board's own time since its last reset."""
        return self.core.counter.cycles / self.board.clock_hz

    def _settle(self) -> None:
        """Run until the firmware has nothing to do."""
        self._uart.empty_polls = 0
        self.core.run(_HUNG_SECONDS * self.board.clock_hz)
        if self.core.counter.deadline:
            raise self.core.crash(f"it has not looked at its serial port for {_HUNG_SECONDS} s")

    def tick(self) -> None:
        """Let the time pass until the sensor's next sample, and let the firmware deal with it."""
        counter = self.core.counter
        # A sample that came while the firmware was busy gets its turn before the clock moves on.
        if self.sensor.interrupt_pin():
            self._settle()
        counter.cycles = self.sensor.next_sample_at or counter.cycles + self.board.clock_hz // _TICKS_A_SECOND
        self._settle()

    def take(self) -> bytes:
        """What the firmware has sent."""
        data = bytes(self._uart.sent)
        self._uart.sent.clear()
        return data

    def write(self, data: bytes) -> None:
        self._uart.queue(data)
        self._settle()

    def read(self, timeout: float) -> bytes:
        """`timeout` is in the board's own time."""
        until = self.seconds + timeout
        while not self._uart.sent and self.seconds < until:
            if self.sensor.has_ended:
                raise RecordingEnded("The recording that was played into the virtual board has ended.")
            self.tick()
        return self.take()

    def close(self) -> None:
        pass
