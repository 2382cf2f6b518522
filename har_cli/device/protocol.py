"""The serial protocol's frames and messages. `firmware/app/protocol.h` is the other half."""

import struct
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np

VERSIONS = (1, 2)  # images of the first send no confidence, events or longest push
REPLY = 0x80
NO_CONFIDENCE = NO_EVENT = -1

_END, _ESCAPE = b"\xc0", b"\xdb"
_ESCAPED_END, _ESCAPED_ESCAPE = b"\xdb\xdc", b"\xdb\xdd"
# Empty frames, which are lost in place of a request while a sleeping chip wakes. They last 0.7 ms.
WAKE_UP = _END * 64
_HEADER = struct.Struct("<BBHI")
_CRC = struct.Struct("<I")


class Kind(IntEnum):
    HELLO = 1
    MODE = 2
    CLASSIFY = 3
    PROFILE = 4
    PUSH = 5
    ENERGY = 6
    DESCRIBE = 7
    STACK = 8
    TEACH = 9
    LEARNED = 10
    # For `har emulate`, in the part of a debug probe. Firmware ignores them.
    WHICH_BOARD = 0x41
    LOAD = 0x42
    # Sent unasked.
    FAULT = 0xA0
    SAMPLE = 0xA1
    PREDICTION = 0xA2
    NO_SENSOR = 0xA3


class Status(IntEnum):
    OK = 0
    UNSUPPORTED = 1
    WRONG_MODE = 2
    BAD_REQUEST = 3
    NO_METER = 4


class Mode(IntEnum):
    IDLE = 0
    WINDOWS = 1
    STREAM = 2
    PREDICT = 3
    CAPTURE = 4


class Frame(NamedTuple):
    kind: int
    status: int = Status.OK
    sequence: int = 0
    argument: int = 0
    payload: bytes = b""

    def encode(self) -> bytes:
        body = _HEADER.pack(self.kind, self.status, self.sequence, self.argument) + self.payload
        body = _CRC.pack(zlib.crc32(body)) + body
        return _END + body.replace(_ESCAPE, _ESCAPED_ESCAPE).replace(_END, _ESCAPED_END) + _END


class Decoder:
    """Finds the intact frames in a stream of bytes, and counts the rest."""

    def __init__(self, longest: int = 1 << 16) -> None:
        self.damaged = 0
        self._longest = longest
        self._partial = bytearray()

    def feed(self, data: bytes) -> list[Frame]:
        *ended, rest = data.split(_END)
        if ended:
            ended[0] = bytes(self._partial) + ended[0]
            self._partial.clear()
        if len(self._partial) <= 2 * self._longest:
            self._partial += rest
        frames = []
        for escaped in filter(None, ended):
            raw = escaped.replace(_ESCAPED_END, _END).replace(_ESCAPED_ESCAPE, _ESCAPE)
            body = raw[_CRC.size :]
            if len(body) >= _HEADER.size and _CRC.unpack_from(raw)[0] == zlib.crc32(body):
                frames.append(Frame._make((*_HEADER.unpack_from(body), body[_HEADER.size :])))
            else:
                self.damaged += 1
        return frames


class Results(NamedTuple):
    """What the firmware answered for some windows."""

    labels: np.ndarray  # int32 [window]
    cycles: np.ndarray  # int64 [window]
    confidence: np.ndarray  # int32 [window], per cent, or NO_CONFIDENCE
    events: np.ndarray  # int32 [window, 3]: a label or NO_EVENT, its confidence, and its age in samples
    scores: np.ndarray  # int32 [window, class]


@dataclass(frozen=True)
class Hello:
    """What the firmware says of itself."""

    version: int
    image_crc: int
    unique_id: bytes
    has_counter: bool
    first_mode: Mode
    classes: int
    batch: int
    sensor_hz: float  # 0 without a sensor
    g_per_count: float
    dps_per_count: float
    model_hash: str  # empty without a model

    LAYOUT = struct.Struct("<II12s7I64s")

    @classmethod
    def parse(cls, payload: bytes) -> Self:
        version, crc, chip, counter, mode, classes, batch, rate, g, dps, model = cls.LAYOUT.unpack(payload)
        thousandths, whole = divmod(rate, 1 << 16)
        rate = whole + thousandths / 1000 if thousandths else whole
        sensor, model_hash = (rate, g / 1e6, dps / 1e6), model.rstrip(b"\0").decode("ascii")
        return cls(version, crc, chip, bool(counter), Mode(mode), classes, batch, *sensor, model_hash)

    def results(self, payloads: Sequence[bytes]) -> Results:
        """From payloads that each end in a `result_t`."""
        fields = 2 if self.version == 1 else 6
        width = fields + self.classes
        words = np.frombuffer(b"".join(each[-4 * width :] for each in payloads), "<i4").reshape(-1, width)
        if self.version == 1:
            words = np.insert(words, [2] * 4, [NO_CONFIDENCE, NO_EVENT, 0, 0], axis=1)
        cycles = words[:, 1].astype(np.int64) & 0xFFFFFFFF
        return Results(words[:, 0], cycles, words[:, 2], words[:, 3:6], words[:, 6:])

    @property
    def is_silicon(self) -> bool:
        return self.has_counter and self.unique_id not in (bytes(12), b"\xff" * 12)

    @property
    def cycles_source(self) -> str:
        return "measured" if self.is_silicon else "modelled" if self.has_counter else "none"
