"""Teaching a live image over the serial port, and keeping what it has learned."""

import math
import re

from har_cli.device import live
from har_cli.device.link import Link
from har_cli.device.protocol import Hello, Kind, Mode
from har_cli.errors import HarError
from har_cli.names import class_named

_MOST_WINDOWS = 0xFFFF
_FREE_SLOT = re.compile(r"spare \d+")  # the name of one that was never taught


class Learner:
    """A live image that can learn. What it has learned is its `har_wearer_t`, then its spare slots' names."""

    def __init__(self, link: Link, hello: Hello) -> None:
        self._link, self._hello, self._size = link, hello, live.describe(link, hello).learned_bytes
        if not self._size:
            raise HarError(
                f"The model on {link.port.name} cannot learn. Train and quantize a network with this "
                "version of har, then run `har export --live` and `har flash`."
            )

    def learned(self) -> bytes:
        return self._link.request(Kind.LEARNED).payload

    def to_store(self) -> bytes:
        """With the names of the slots that `har enroll` filled, which another image does not know."""
        model = live.describe(self._link, self._hello)
        slots = model.names[len(model.names) - model.spares :]
        names = (b"" if _FREE_SLOT.fullmatch(name) else name.encode() for name in slots)
        kept = b"".join(name[: live.NAME_BYTES].ljust(live.NAME_BYTES, b"\0") for name in names)
        return self.learned()[: self._size - len(kept)] + kept

    def _write(self, data: bytes, offset: int = 0) -> None:
        """The board checks what it holds when it starts to predict, and forgets all if that is damaged."""
        self._link.enter(Mode.IDLE)
        size = 2 * self._hello.batch
        for first in range(0, len(data), size):
            self._link.request(Kind.LEARNED, offset + first, data[first : first + size])
        self._link.enter(Mode.PREDICT)

    def forget(self) -> None:
        self._write(bytes(self._size))

    def restore(self, data: bytes, origin: str) -> None:
        """If the board refuses `data`, it keeps what it had."""
        if len(data) == self._size:
            before = self.learned()
            self._write(data)
            if self.learned() == data:
                return
            self._write(before)
        raise HarError(
            f"{origin} is damaged, or was not stored from the model on {self._link.port.name}. "
            "Give a file that `har monitor --store` wrote for this model."
        )

    def _label_for(self, name: str, model: live.LiveModel) -> int:
        from har_cli.operators.reject import UNKNOWN

        names = model.names
        if (known := class_named(name, names)) == UNKNOWN:
            raise HarError(f"{UNKNOWN!r} is the answer for all other motion, and cannot be taught.")
        if known:
            return names.index(known)
        slots = range(len(names) - model.spares, len(names))
        if not (free := [label for label in slots if _FREE_SLOT.fullmatch(names[label])]):
            taken = ", ".join(each for each in names if each != UNKNOWN)
            raise HarError(
                f"There is no spare slot left for {name!r}. Teach one of {taken}, or clear the slots with "
                "--forget, or quantize with more --spares."
            )
        if len(text := name.encode()) > live.NAME_BYTES:
            raise HarError(
                f"--teach: {name!r} is longer than the {live.NAME_BYTES} bytes that a board keeps. Give a "
                "shorter name."
            )
        self._write(text.ljust(live.NAME_BYTES, b"\0"), self._size - live.NAME_BYTES * (len(names) - free[0]))
        return free[0]

    def lesson(self, name: str, seconds: float, count: int | None) -> live.Lesson:
        """For `count` windows or `seconds`, whichever ends first. A new name takes a free spare slot."""
        model = live.describe(self._link, self._hello)
        strides = min(round(seconds / model.period - model.window, 3) / model.stride, _MOST_WINDOWS - 1)
        windows = min(max(math.ceil(strides), 0) + 1, count or _MOST_WINDOWS)
        return live.Lesson(self._label_for(name, model), windows)

    def end_lesson(self) -> None:
        self._link.request(Kind.TEACH, 0)
