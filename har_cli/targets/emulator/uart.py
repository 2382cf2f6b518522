"""The serial port of a virtual board."""

import ctypes
from collections.abc import Callable

from har_cli.targets.descriptions import SerialRegisters
from har_cli.targets.emulator import hooks
from har_cli.targets.emulator.processor import PAGE, Processor

# Polls of an empty receiver, with nothing sent between them, after which the firmware counts as idle.
# Two are not enough: the poll that follows a reply, and the transmitter's own, look the same.
_IDLE_POLLS = 3
_BUFFER_BYTES = 1024


class Uart:
    """Bytes take no time on this line. `check` is called on the first poll, to look over the set-up."""

    def __init__(
        self, processor: Processor, layout: SerialRegisters, check: Callable[[dict[int, int]], None]
    ) -> None:
        self._processor, self._layout = processor, layout
        self._check: Callable[[dict[int, int]], None] | None = check
        self.registers: dict[int, int] = {}
        self._queue, self._buffer = ctypes.create_string_buffer(0), ctypes.create_string_buffer(_BUFFER_BYTES)
        self._sent = bytearray()
        self.line = hooks.Line(
            sent=ctypes.addressof(self._buffer),
            sent_end=ctypes.addressof(self._buffer) + _BUFFER_BYTES,
            status_offset=layout.status,
            receive_offset=layout.receive,
            transmit_offset=layout.transmit,
            status=layout.empty | layout.received,
            empty_status=layout.empty,
        )
        pages = max(layout.status, layout.receive, layout.transmit) // PAGE + 1
        processor.map(layout.base, self._read, self._write, self.line, pages * PAGE)

    @property
    def sent(self) -> bytearray:
        """What the firmware has sent. The reader clears it."""
        start = ctypes.addressof(self._buffer)
        self._sent += ctypes.string_at(start, self.line.sent - start)
        self.line.sent = start
        return self._sent

    @property
    def has_waiting(self) -> bool:
        return self.line.next != self.line.end

    def queue(self, data: bytes) -> None:
        line = self.line
        data = ctypes.string_at(line.next, line.end - line.next) + data
        self._queue = ctypes.create_string_buffer(data, len(data))
        line.next = ctypes.addressof(self._queue)
        line.end = line.next + len(data)

    def _read(self, address: int) -> int:
        offset = address - self._layout.base
        if offset == self._layout.sent:
            return 1
        if offset != self._layout.status:
            return self.registers.get(offset, 0)
        if self._check:
            self._check(self.registers)
            self._check, self.line.quiet_polls = None, _IDLE_POLLS - 1
        self.line.empty_polls += 1
        if self.line.empty_polls >= _IDLE_POLLS:
            self._processor.pause()
        return self._layout.empty

    def _write(self, address: int, value: int) -> None:
        offset = address - self._layout.base
        if offset == self._layout.transmit:
            self.sent.append(value & 0xFF)
            self.line.empty_polls = 0
        else:
            self.registers[offset] = value
