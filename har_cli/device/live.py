"""Predictions and samples from an image that follows its board's sensor."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from har_cli.device.link import Link, PortClosed
from har_cli.device.protocol import Frame, Hello, Kind, Mode
from har_cli.errors import HarError
from har_cli.feedback import log

_GRACE_SECONDS = 3


@dataclass(frozen=True)
class Prediction:
    start_s: float
    end_s: float
    label: str
    scores: tuple[int, ...]
    cycles: int
    clipped: int  # sensor samples so far
    dropped: int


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


def predictions(link: Link, hello: Hello) -> Iterator[Prediction]:
    """Start the board's stream afresh, and follow it."""
    if not hello.sensor_hz or not hello.model_hash:
        kind = "has no model" if hello.sensor_hz else "does not read the sensor"
        raise HarError(f"The image on {link.port.name} {kind}. Run `har export --live`, then `har flash`.")
    window, stride, step, phases = struct.unpack("<4I", link.request(Kind.DESCRIBE).payload)
    names = [
        link.request(Kind.DESCRIBE, n + 1).payload.decode(errors="replace") for n in range(hello.classes)
    ]
    period = step / phases / hello.sensor_hz
    link.enter(Mode.PREDICT)
    expected = 0
    for frame in _events(link, max(window, stride) * period):
        if frame.kind == Kind.PREDICTION:
            number, clipped, dropped = struct.unpack_from("<3I", frame.payload)
            label, cycles, _, _, scores = (part[0].tolist() for part in hello.results([frame.payload]))
            if number < expected:
                log.warning("The board was reset, and its clock starts again.")
            elif number > expected:
                log.warning("%d predictions were damaged on the way and are missing.", number - expected)
            expected = number + 1
            start, end = (round(sample * period, 6) for sample in (number * stride, number * stride + window))
            yield Prediction(start, end, names[label], tuple(scores), cycles, clipped, dropped)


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
