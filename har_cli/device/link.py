"""Requests and replies over a port, with retries. The same code serves real and virtual boards."""

import time
from collections import deque
from pathlib import Path
from typing import Protocol

from har_cli.device.advice import how_to_program
from har_cli.device.protocol import REPLY, VERSIONS, WAKE_UP, Decoder, Frame, Hello, Kind, Mode, Status
from har_cli.errors import HarError
from har_cli.export.firmware import Firmware
from har_cli.targets.descriptions import BAUD, Board

# Seconds to wait for each try of a request. They add up to how long a silent port takes to report.
_PATIENCE = (0.1, 0.1, 0.2, 0.2, 0.4, 0.5, 1.0, 1.5)


class Port(Protocol):
    name: str

    def write(self, data: bytes) -> None: ...

    def read(self, timeout: float) -> bytes:
        """What has arrived, after waiting up to `timeout` seconds for the first byte."""

    def close(self) -> None: ...


class NoAnswer(HarError):
    pass


class PortClosed(HarError):
    """The port was there, and has gone."""


class RecordingEnded(PortClosed):
    """The virtual board's sensor has played all that it was given."""


class WasReset(Exception):
    """The firmware is no longer in the mode that it was put in."""


class Link:
    """For its advice, it is told the expected `board` and its `folder`, or the `export` that would serve."""

    def __init__(
        self, port: Port, board: Board | None = None, export: str = "har export", folder: Path | None = None
    ) -> None:
        self.port, self._board, self._export, self._folder = port, board, export, folder
        self.retries = 0
        self._decoder = Decoder()
        self._frames: deque[Frame] = deque()
        self._sequence = 0
        self._may_sleep = True  # an image sleeps only while it predicts, as it does after a reset
        self._heard = 0  # bytes
        self._slowness = 0.0  # seconds that the last answer took: a slow line is not pressed with repeats

    @property
    def damaged(self) -> int:
        return self._decoder.damaged

    def _remedy(self) -> str:
        return how_to_program(self.port.name, self._board, self._export, self._folder)

    def receive(self, timeout: float) -> Frame | None:
        """The next intact frame, or None if there is none within `timeout` seconds."""
        deadline = time.monotonic() + timeout
        while not self._frames:
            data = self.port.read(timeout)
            self._heard += len(data)
            self._frames.extend(self._decoder.feed(data))
            timeout = deadline - time.monotonic()
            if not self._frames and (not data or timeout <= 0):
                return None
        frame = self._frames.popleft()
        if frame.kind == Kind.FAULT:
            raise HarError(
                f"The firmware on {self.port.name} crashed (fault status {frame.argument:#010x}). "
                "Export and flash it again; if you changed its sources, look there first."
            )
        return frame

    def ask(
        self,
        kind: Kind,
        argument: int = 0,
        payload: bytes = b"",
        seconds: float = 0,
        tries: int | None = None,
    ) -> Frame:
        """The reply, whatever its status. `seconds` is how long the work itself should take."""
        self._sequence = self._sequence % 0xFFFF + 1
        request = Frame(kind, Status.OK, self._sequence, argument, payload).encode()
        heard, started = self._heard, time.monotonic()
        expected = seconds + 10 * len(request) / BAUD + 2 * self._slowness
        for attempt, patience in enumerate(_PATIENCE[:tries]):
            if attempt > 0:
                self.retries += 1
            self.port.write(WAKE_UP + request if self._may_sleep or attempt > 0 else request)
            deadline = time.monotonic() + expected + patience
            # Events, and late replies to repeated requests, are passed over.
            while frame := self.receive(max(deadline - time.monotonic(), 0)):
                if (frame.kind, frame.sequence) == (kind | REPLY, self._sequence):
                    self._slowness = min(max(time.monotonic() - started - seconds, 0), 0.5)
                    return frame
                if time.monotonic() > deadline and not self._frames:
                    break
        if self._heard == heard:
            raise NoAnswer(
                f"{self.port.name} is silent. If it runs har's firmware, check the cable and press the "
                f"board's reset button. {self._remedy()}"
            )
        raise NoAnswer(
            f"{self.port.name} sends bytes, but no intact answer. It runs other firmware, or the line is "
            f"too noisy for {BAUD:,} baud. {self._remedy()}"
        )

    def request(self, kind: Kind, argument: int = 0, payload: bytes = b"", seconds: float = 0) -> Frame:
        reply = self.ask(kind, argument, payload, seconds)
        if reply.status == Status.WRONG_MODE:
            raise WasReset
        if reply.status not in (Status.OK, Status.NO_METER):
            raise HarError(
                f"The firmware on {self.port.name} refused a {kind.name} request (status {reply.status}). "
                "Export and flash it again."
            )
        return reply

    def hello(self) -> Hello:
        payload = self.request(Kind.HELLO).payload
        if int.from_bytes(payload[:4], "little") not in VERSIONS or len(payload) != Hello.LAYOUT.size:
            raise HarError(
                f"The firmware on {self.port.name} is from another version of har. Flash it again."
            )
        return Hello.parse(payload)

    def confirm(self, firmware: Firmware) -> Hello:
        """The board's greeting, if it runs this very model in this very image."""
        self._board = firmware.board
        hello = self.hello()
        if hello.model_hash != firmware.model_hash:
            found, wanted = (
                f"model {h[:12]}" if h else "a capture-only image"
                for h in (hello.model_hash, firmware.model_hash)
            )
            raise HarError(f"{self.port.name} runs {found}, not {wanted}. {self._remedy()}")
        if hello.image_crc != firmware.checksum:
            raise HarError(
                f"{self.port.name} runs the same model in another image (other kernels, compiler "
                f"or options). {self._remedy()}"
            )
        return hello

    def enter(self, mode: Mode, task: int = 0) -> Mode:
        """Returns the mode that the firmware was in."""
        previous = Mode(self.request(Kind.MODE, mode | task << 8).argument)
        self._may_sleep = mode == Mode.PREDICT
        return previous
