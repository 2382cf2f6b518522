"""Recording from har's firmware, or from any board that prints rows of numbers.

Rows go to the `Take` as they come, so they are all on disk however a recording ends.
"""

import time
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from har_cli.data.formats import columns
from har_cli.device import live
from har_cli.device.lines import LineParser, Row
from har_cli.device.link import Link, Port, PortClosed
from har_cli.device.protocol import Decoder, Frame, Kind
from har_cli.device.takes import TIME, Take, even_times
from har_cli.errors import HarError
from har_cli.feedback import Advance, log

_ACCELEROMETER = tuple(f"acc_{axis} (g)" for axis in "xyz")
_GYROSCOPE = tuple(f"gyro_{axis} (deg/s)" for axis in "xyz")
_GREETINGS, _GREETING_SECONDS = 4, 0.15
_LINE_SECONDS = 0.1  # a port that is quiet for this long after opening was not in the middle of a line
_FIRST_ROW_SECONDS = (5, 30)  # the first row may take as long as the recording, within these


class SampleRecorder:
    """From har's firmware, whose samples are timed by their count."""

    def __init__(self, link: Link) -> None:
        self._link, self._hello = link, link.hello()
        self._samples = live.samples(link, self._hello)

    def skip(self) -> None:
        """Pass over what the board sends next."""
        next(self._samples)

    def record(self, take: Take, seconds: float, advance: Advance) -> None:
        damaged, rate_hz, first = self._link.damaged, self._hello.sensor_hz, None
        take.rate_hz = rate_hz
        take.channels = _ACCELEROMETER + _GYROSCOPE if self._hello.dps_per_count else _ACCELEROMETER
        try:
            for sample in self._samples:
                first = sample.number if first is None else first
                number = sample.number - first
                values = number / rate_hz, *sample.acceleration, *sample.angular_rate
                take.add((TIME, *take.channels), [[f"{value:.6f}" for value in values]])
                take.seconds, take.dropped = (number + 1) / rate_hz, number + 1 - take.rows
                advance(1 / rate_hz)
                if take.seconds >= seconds:
                    return
        finally:
            take.skipped = self._link.damaged - damaged

    def close(self) -> None:
        with suppress(HarError):
            self._link.enter(self._hello.first_mode)


class LineRecorder:
    """Rows are stamped as they arrive, and evened out at the end. A board's own time column is preferred."""

    def __init__(self, port: Port, names: Sequence[str] | None, rate_hz: float | None) -> None:
        self._port, self._names, self._rate_hz, self._opened = port, names, rate_hz, time.monotonic()
        self._overheard: list[tuple[float, bytes]] = []
        self._parser: LineParser | None = None
        self._arrivals: list[float] = []

    def _listen(self) -> tuple[float, bytes]:
        data = self._port.read(0.05)
        return time.monotonic(), data

    def hears_our_firmware(self) -> bool:
        """Greet the board. If it is another kind, what it prints meanwhile is kept for `record`."""
        decoder = Decoder()
        with suppress(PortClosed):  # it will be met again after what was heard
            for _ in range(_GREETINGS):
                self._port.write(Frame(Kind.HELLO).encode())
                until = time.monotonic() + _GREETING_SECONDS
                while time.monotonic() < until:
                    self._overheard.append(self._listen())
                    if any(frame.kind != Kind.HELLO for frame in decoder.feed(self._overheard[-1][1])):
                        return True
        return False

    def _next_rows(self) -> tuple[float, list[Row]]:
        """The time, and the rows that have come by then."""
        arrived, data = self._overheard.pop(0) if self._overheard else self._listen()
        if not data:
            return arrived, []
        self._parser = self._parser or LineParser(joined_mid_line=arrived - self._opened < _LINE_SECONDS)
        return arrived, self._parser.feed(data, arrived)

    def skip(self) -> None:
        """Pass over what the board sends next."""
        self._next_rows()

    def _keep(self, take: Take, rows: list[Row], seconds: float) -> None:
        if not rows or not self._parser:
            return
        width = len(rows[0].values)
        if self._names and len(self._names) != width:
            raise HarError(
                f"--channels has {len(self._names)} names, and {self._port.name} prints {width} columns. "
                "Give one name for each column."
            )
        take.channels = tuple(self._names or self._parser.header or (f"c{n + 1}" for n in range(width)))
        first = self._arrivals[0] if self._arrivals else rows[0].arrived
        rows = [row for row in rows if row.arrived - first < seconds]
        self._arrivals += [row.arrived for row in rows]
        take.add((TIME, *take.channels), ([f"{row.arrived - first:.6f}", *row.values] for row in rows))

    def record(self, take: Take, seconds: float, advance: Advance) -> None:
        """Until the take is long enough, or has not begun in time."""
        self._arrivals, take.rate_hz = [], self._rate_hz
        skipped = self._parser.skipped if self._parser else 0
        began = before = self._overheard[0][0] if self._overheard else time.monotonic()
        try:
            while True:
                arrived, rows = self._next_rows()
                self._keep(take, rows, seconds)
                if self._arrivals:
                    advance(arrived - before)
                    if arrived - self._arrivals[0] >= seconds:
                        return
                elif arrived - began > np.clip(seconds, *_FIRST_ROW_SECONDS):
                    return
                before = arrived
        finally:
            if self._parser:
                self._keep(take, self._parser.finish(), seconds)
                take.skipped = self._parser.skipped - skipped
            if take.rows:
                take.replace_times(self._times(take))

    def close(self) -> None:
        pass

    def _times(self, take: Take) -> np.ndarray | None:
        if any(columns.role(columns.split_unit(name)[0]) == "time" for name in take.channels):
            return None
        if not (evened := even_times(np.array(self._arrivals[: take.rows]), take.rate_hz)):
            log.warning(
                "The rows came too quickly to time. Give their rate to `har preprocess` with --source-rate."
            )
            return None
        times, take.rate_hz = evened
        take.seconds = times[-1] + 1 / take.rate_hz
        return times
