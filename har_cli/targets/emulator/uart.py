"""The serial port of a virtual board."""

import ctypes
from collections.abc import Callable

from har_cli.targets.descriptions import SerialRegisters
from har_cli.targets.emulator import hooks
from har_cli.targets.emulator.processor import Processor

# Polls of an empty receiver, with nothing sent between them, after which the firmware counts as idle.
# Two are not enough: the poll that follows a reply, and the transmitter's own, look the same.
_IDLE_POLLS = 3


class Uart:
    """Bytes take no time on this line. `check` is called on the first poll, to look over the set-up."""

    def __init__(
        self, processor: Processor, layout: SerialRegisters, check: Callable[[dict[int, int]], None]
    ) -> None:
        self.sent = bytearray()
        self.empty_polls = 0
        self._processor, self._layout = processor, layout
        self._check: Callable[[dict[int, int]], None] | None = check
        self._registers: dict[int, int] = {}
        self._queue = ctypes.create_string_buffer(0)
        self._receiver = hooks.Receiver(0, 0, layout.status, layout.receive, layout.empty | layout.received)
        processor.map(layout.base, self._read, self._write, self._receiver)

    def queue(self, data: bytes) -> None:
        receiver = self._receiver
        data = ctypes.string_at(receiver.next, receiver.end - receiver.next) + data
        self._queue = ctypes.create_string_buffer(data, len(data))
        receiver.next = ctypes.addressof(self._queue)
        receiver.end = receiver.next + len(data)
        self.empty_polls = 0

    def _read(self, address: int) -> int:
        offset = address - self._layout.base
        if offset != self._layout.status:
            return self._registers.get(offset, 0)
        if self._check:
            self._check(self._registers)
            self._check = None
        self.empty_polls += 1
        if self.empty_polls >= _IDLE_POLLS:
            self._processor.pause()
        return self._layout.empty

    def _write(self, address: int, value: int) -> None:
        offset = address - self._layout.base
        if offset == self._layout.transmit:
            self.sent.append(value & 0xFF)
            self.empty_polls = 0
        else:
            self._registers[offset] = value
