"""Predictions and samples from an image that follows its board's sensor."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from har_cli.data.windows.continuous import NONE
from har_cli.device.link import Link, PortClosed
from har_cli.device.protocol import NO_CONFIDENCE, NO_EVENT, Frame, Hello, Kind, Mode
from har_cli.errors import HarError
from har_cli.events.timed import TimedEvent
from har_cli.feedback import log

NAME_BYTES = 32  # of a spare slot's name on the board
_GRACE_SECONDS = 3
_NO_LESSON = -1


@dataclass(frozen=True)
class Prediction:
    start_s: float
    end_s: float
    label: str
    scores: tuple[int, ...]
    cycles: int
    clipped: int  # sensor samples so far
    dropped: int
    confidence: float | None = None  # None from an image of an earlier release
    event: TimedEvent | None = None  # that fired at the window's end
    learned: bool | None = None  # in a lesson, whether the model took this window
    only_events: bool = False  # whether every class of the model but `none` is an event


class LiveModel(NamedTuple):
    """What an image says of its model."""

    window: int
    stride: int
    period: float  # seconds between its samples
    names: list[str]  # of its labels
    spares: int  # so many of the last labels are spare slots
    learned_bytes: int  # 0 if it cannot learn
    only_events: bool  # whether every class but `none` is an event

    def seconds(self, samples: int) -> float:
        return round(samples * self.period, 6)


class Lesson(NamedTuple):
    """The stream's first `windows` are `label`."""

    label: int
    windows: int


class Sample(NamedTuple):
    number: int  # a jump means that samples were lost
    acceleration: tuple[float, ...]  # g
    angular_rate: tuple[float, ...]  # degrees a second; empty without a gyroscope


def _events(link: Link, patience: float) -> Iterator[Frame]:
    while frame := link.receive(patience + _GRACE_SECONDS):
        if frame.kind == Kind.NO_SENSOR:
            raise HarError(
                f"The firmware on {link.port.name} gets nothing from the motion sensor. "
                "Unplug the board, plug it in again, and check that the image is for this board."
            )
        yield frame
    raise PortClosed(
        f"{link.port.name} has gone silent. Check the cable, and press the board's reset button."
    )


def describe(link: Link, hello: Hello) -> LiveModel:
    if not hello.sensor_hz or not hello.model_hash:
        kind = "has no model" if hello.sensor_hz else "does not read the sensor"
        raise HarError(f"The image on {link.port.name} {kind}. Run `har export --live`, then `har flash`.")
    shape = link.request(Kind.DESCRIBE).payload
    window, stride, step, phases = struct.unpack_from("<4I", shape)
    labels, spares, size, events = struct.unpack("<4I", shape[16:].ljust(16, b"\0"))  # older images say less
    labels = labels or hello.classes
    names = [link.request(Kind.DESCRIBE, label + 1).payload for label in range(labels)]
    if spares:
        given = link.request(Kind.LEARNED).payload[-spares * NAME_BYTES :]
        for label, (name,) in enumerate(struct.iter_unpack(f"{NAME_BYTES}s", given), labels - spares):
            names[label] = name.rstrip(b"\0") or names[label]
    decoded = [name.decode(errors="replace") for name in names]
    only_events = NONE in decoded and events == hello.classes - 1
    return LiveModel(window, stride, step / phases / hello.sensor_hz, decoded, spares, size, only_events)


def _prediction(hello: Hello, model: LiveModel, payload: bytes) -> Prediction:
    number, clipped, dropped, lesson = struct.unpack_from("<3Ii", payload)
    label, cycles, percent, fired, scores = (part[0].tolist() for part in hello.results([payload]))
    first, end = number * model.stride, number * model.stride + model.window
    event_label, event_percent, age = fired
    event = None
    if event_label != NO_EVENT:
        event = TimedEvent(model.seconds(end - age), model.names[event_label], event_percent / 100)
    return Prediction(
        start_s=model.seconds(first),
        end_s=model.seconds(end),
        label=model.names[label],
        scores=tuple(scores),
        cycles=cycles,
        clipped=clipped,
        dropped=dropped,
        confidence=None if percent == NO_CONFIDENCE else percent / 100,
        event=event,
        learned=None if hello.version == 1 or lesson == _NO_LESSON else lesson == 0,
        only_events=model.only_events,
    )


def predictions(link: Link, hello: Hello, lesson: Lesson | None = None) -> Iterator[Prediction]:
    """Start the board's stream afresh, and follow it."""
    model = describe(link, hello)
    link.enter(Mode.PREDICT)
    if lesson:
        link.request(Kind.TEACH, lesson.label | lesson.windows << 16)
    expected = 0
    for frame in _events(link, (model.window + model.stride) * model.period):  # a block may add a stride
        if frame.kind == Kind.PREDICTION:
            number = int.from_bytes(frame.payload[:4], "little")
            if number < expected:
                log.warning("The board was reset: its clock starts again, and anything it learned is gone.")
            elif number > expected:
                log.warning("%d answers were damaged on the serial line, and are missing.", number - expected)
            expected = number + 1
            yield _prediction(hello, model, frame.payload)


def samples(link: Link, hello: Hello) -> Iterator[Sample]:
    """The sensor's own samples, at its own rate and in its own axes."""
    if not hello.sensor_hz:
        raise HarError(
            f"The image on {link.port.name} does not read the sensor. "
            "Run `har export --capture`, then `har flash`."
        )
    link.enter(Mode.CAPTURE)
    last = -1
    for frame in _events(link, 0):
        if frame.kind == Kind.PREDICTION or (frame.kind == Kind.SAMPLE and frame.argument <= last):
            raise PortClosed(f"The board on {link.port.name} was reset.")
        if frame.kind == Kind.SAMPLE:
            last, counts = frame.argument, struct.unpack("<6h", frame.payload)
            acceleration = tuple(count * hello.g_per_count for count in counts[3:])
            angular_rate = tuple(count * hello.dps_per_count for count in counts[:3])
            yield Sample(last, acceleration, angular_rate if hello.dps_per_count else ())
