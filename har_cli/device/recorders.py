"""Recording from har's firmware, or from any board that prints rows of numbers."""

import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from har_cli.data import naming
from har_cli.device import live
from har_cli.device.lines import LineParser, Row
from har_cli.device.link import Link, Port, PortClosed
from har_cli.device.protocol import Decoder, Frame, Hello, Kind
from har_cli.device.takes import TIME, Take, even_times
from har_cli.errors import HarError
from har_cli.feedback import Advance, log

_ACCELEROMETER = tuple(f"acc_{axis} (g)" for axis in "xyz")
_GYROSCOPE = tuple(f"gyro_{axis} (deg/s)" for axis in "xyz")
_GREETINGS, _GREETING_SECONDS = 4, 0.15
_LINE_SECONDS = 0.1  # a port that is quiet for this long after opening was not in the middle of a line
_FIRST_ROW_SECONDS = (5, 30)  # the first row may take as long as the recording, within these


class Recorder(ABC):
    """What has been recorded so far, which is all on disk however `run` ends."""

    def __init__(self, take: Take, seconds: float | None) -> None:
        self.take, self.limit = take, seconds or np.inf
        self.channels: tuple[str, ...] = ()
        self.seconds: float | None = None
        self.rate_hz: float | None = None
        self.skipped = self.dropped = 0

    @abstractmethod
    def run(self, advance: Advance) -> None: ...

    @abstractmethod
    def finish(self) -> None: ...


class FromFirmware(Recorder):
    def __init__(self, take: Take, seconds: float | None, link: Link, hello: Hello) -> None:
        super().__init__(take, seconds)
        self._link, self._hello, self._damaged = link, hello, link.damaged
        self.channels = _ACCELEROMETER + _GYROSCOPE if hello.dps_per_count else _ACCELEROMETER
        self.rate_hz = hello.sensor_hz

    def run(self, advance: Advance) -> None:
        rate_hz = self._hello.sensor_hz
        for number, acceleration, angular_rate in live.samples(self._link, self._hello):
            values = number / rate_hz, *acceleration, *angular_rate
            self.take.add((TIME, *self.channels), [[f"{value:.6f}" for value in values]])
            self.seconds, self.dropped = (number + 1) / rate_hz, number + 1 - self.take.rows
            advance(1 / rate_hz)
            if self.seconds >= self.limit:
                return

    def finish(self) -> None:
        self.take.close()
        self.skipped = self._link.damaged - self._damaged
        with suppress(HarError):
            self._link.enter(self._hello.first_mode)


class FromLines(Recorder):
    """Rows are stamped as they arrive, and evened out at the end. A board's own time column is preferred."""

    def __init__(
        self,
        take: Take,
        seconds: float | None,
        port: "Overheard",
        names: Sequence[str] | None,
        rate_hz: float | None,
    ) -> None:
        super().__init__(take, seconds)
        self._port, self._names, self.rate_hz = port, names, rate_hz
        self._parser: LineParser | None = None
        self._arrivals: list[float] = []

    def _keep(self, rows: list[Row]) -> None:
        assert self._parser is not None
        if rows and not self.channels:
            width = len(rows[0].values)
            if self._names and len(self._names) != width:
                raise HarError(
                    f"--channels has {len(self._names)} names, and {self._port.name} prints "
                    f"{width} columns. Name each."
                )
            self.channels = tuple(self._names or self._parser.header or (f"c{n + 1}" for n in range(width)))
        first = (self._arrivals or [row.arrived for row in rows] or [0])[0]
        rows = [row for row in rows if row.arrived - first < self.limit]
        self._arrivals += [row.arrived for row in rows]
        self.take.add((TIME, *self.channels), ([f"{row.arrived - first:.6f}", *row.values] for row in rows))

    def run(self, advance: Advance) -> None:
        before = opened = self._port.opened
        while True:
            arrived, data = self._port.next_chunk()
            if data:
                self._parser = self._parser or LineParser(joined_mid_line=arrived - opened < _LINE_SECONDS)
                self._keep(self._parser.feed(data, arrived))
            if self._arrivals:
                advance(arrived - before)
                if arrived - self._arrivals[0] >= self.limit:
                    return
            elif arrived - opened > np.clip(self.limit, *_FIRST_ROW_SECONDS):
                return
            before = arrived

    def finish(self) -> None:
        if self._parser:
            self._keep(self._parser.finish())
            self.skipped = self._parser.skipped
        self.take.close()
        if not self.take.rows:
            return
        if any(naming.role(naming.split_unit(name)[0]) == "time" for name in self.channels):
            self.take.replace_times(None)
        elif evened := even_times(np.array(self._arrivals[: self.take.rows]), self.rate_hz):
            self.take.replace_times(evened[0])
            self.seconds, self.rate_hz = evened[0][-1] + 1 / evened[1], evened[1]
        else:
            self.take.replace_times(None)
            log.warning("The rows came too quickly to time. Give `har preprocess` their --source-rate.")


class Overheard:
    """A serial port that remembers what it heard while it was asked whether it runs har's firmware."""

    def __init__(self, port: Port) -> None:
        self._port, self.name, self.opened = port, port.name, time.monotonic()
        self._heard: list[tuple[float, bytes]] = []

    def _listen(self) -> tuple[float, bytes]:
        data = self._port.read(0.05)
        return time.monotonic(), data

    def runs_our_firmware(self) -> bool:
        decoder = Decoder()
        with suppress(PortClosed):  # it will be met again after what was heard
            for _ in range(_GREETINGS):
                self._port.write(Frame(Kind.HELLO).encode())
                until = time.monotonic() + _GREETING_SECONDS
                while time.monotonic() < until:
                    self._heard.append(self._listen())
                    if any(frame.kind != Kind.HELLO for frame in decoder.feed(self._heard[-1][1])):
                        return True
        return False

    def next_chunk(self) -> tuple[float, bytes]:
        return self._heard.pop(0) if self._heard else self._listen()
