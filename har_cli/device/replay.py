"""Running a board's model on windows or samples from the host, across damaged frames and resets."""

import struct
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from har_cli.device.link import Link, NoAnswer, WasReset
from har_cli.device.protocol import NO_EVENT, Frame, Kind, Mode, Results
from har_cli.errors import HarError
from har_cli.events.detect import Event
from har_cli.export.firmware import Firmware
from har_cli.feedback import log, progress

_MOST_RESETS = 3
_OVERFLOWED = 0xFFFFFFFF

T = TypeVar("T")


class Streamed(NamedTuple):
    results: Results  # their cycles are those of the push that ended each window
    ends: np.ndarray  # [window], how many samples had been pushed when it was answered
    cycles_between: int  # of all the pushes that ended no window
    longest_push: int  # cycles

    @property
    def events(self) -> list[Event]:
        fired = self.results.events[:, 0] != NO_EVENT
        rows = np.column_stack([self.ends, self.results.events])[fired].tolist()
        return [Event(end - age, label, percent / 100, end) for end, label, percent, age in rows]


class Replay:
    """`task` is a place in `firmware.tasks`."""

    def __init__(self, link: Link, firmware: Firmware, task: int = 0) -> None:
        self.link, self.firmware, self.task = link, firmware, task
        self.hello = link.confirm(firmware)
        self.resets = 0
        self._mode: Mode | None = None

    def _results(self, payloads: list[bytes]) -> Results:
        """A reply has room for the scores of the task with the most classes."""
        results = self.hello.results(payloads)
        return results._replace(scores=results.scores[:, : len(self.firmware.tasks[self.task].classes)])

    def _in_mode(self, mode: Mode, work: Callable[[], T]) -> T:
        while True:
            try:
                if self._mode != mode or mode == Mode.STREAM:
                    previous = self.link.enter(mode, self.task)
                    if self._mode is not None and previous not in (self._mode, mode):
                        raise WasReset
                    self._mode = mode
                return work()
            # After a reset the firmware has no room for a window, and takes one for noise.
            except (WasReset, NoAnswer):
                self.link.confirm(self.firmware)
                self._mode = None
                self.resets += 1
                if self.resets > _MOST_RESETS:
                    raise HarError(
                        f"The board on {self.link.port.name} keeps resetting. Check its power and its cable."
                    ) from None
                log.warning("The board was reset. It still runs this image, so the run goes on.")

    def on_window(self, kind: Kind, window: np.ndarray, argument: int = 0, seconds: float = 0) -> Frame:
        payload = window.astype("<i2", copy=False).tobytes()
        return self._in_mode(Mode.WINDOWS, lambda: self.link.request(kind, argument, payload, seconds))

    def classify(self, windows: np.ndarray) -> Results:
        """`windows`: int16 [window, time, channel]."""
        results = []
        with progress("Classifying on the board", len(windows)) as advance:
            for window in windows:
                results.append(self.on_window(Kind.CLASSIFY, window).payload)
                advance(1)
        return self._results(results)

    def profile(self, windows: np.ndarray) -> np.ndarray:
        """Cycles [window, step]."""
        replies = (self.on_window(Kind.PROFILE, window).payload for window in windows)
        steps = len(self.firmware.tasks[self.task].steps)
        return np.array([np.frombuffer(reply, "<u4", steps) for reply in replies])

    def stream(self, samples: np.ndarray) -> Streamed:
        """`samples`: int16 [time, sensor channel]. A reset empties the stream, so it starts again."""
        return self._in_mode(Mode.STREAM, lambda: self._stream(samples.astype("<i2")))

    def _stream(self, samples: np.ndarray) -> Streamed:
        payloads: list[bytes] = []
        ends: list[int] = []
        pushed = between = longest = 0
        stride, batch = self.firmware.tasks[self.task].recipe.stride, self.hello.batch
        with progress("Streaming to the board", len(samples)) as advance:
            while pushed < len(samples):
                sent = samples[pushed : pushed + min(batch, stride)]  # the firmware stops after a window
                reply = self.link.request(Kind.PUSH, pushed, sent.tobytes()).payload
                total, windows, counter, longest = struct.unpack_from("<4I", reply)
                if not 0 < total - pushed <= batch or not 0 <= windows - len(ends) <= 1:
                    raise WasReset
                if windows > len(ends):
                    payloads.append(reply)
                    ends.append(total)
                between += (counter - between) % 2**32
                advance(total - pushed)
                pushed = total
        results = self._results(payloads)
        if self.hello.version == 1:  # such an image does all its work in the push that ends a window
            longest = int(results.cycles.max(initial=0))
        return Streamed(results, np.array(ends, np.int64), between, longest)

    def stack_peak(self, windows: np.ndarray, samples: np.ndarray | None = None) -> int:
        """The most stack used, in bytes. A reset erases the mark, so each kind of request is made again."""
        resets = None
        while resets != self.resets:
            self.classify(windows)
            resets = self.resets
            self.link.confirm(self.firmware)
            if samples is not None:
                self.stream(samples)
            self.profile(windows)
            peak = self.link.request(Kind.STACK).argument
            self.classify(windows)  # this notices a reset just before the mark was read
        if peak == _OVERFLOWED:
            raise HarError(
                f"The stack on {self.link.port.name} has run into static data, so its answers "
                "cannot be trusted. Use a smaller model, or a board with more RAM."
            )
        return peak

    def finish(self) -> None:
        """Leave the board doing what it does after a reset."""
        self.link.enter(self.hello.first_mode)
        self._mode = None
