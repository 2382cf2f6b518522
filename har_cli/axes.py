"""How one sensor's axes lie in another's, as `--axes` says it."""

import itertools
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import AfterValidator

from har_cli.errors import HarError
from har_cli.recipe import Channel

AS_TRAINED = "x,y,z"
AXIAL = ("angular_rate", "magnetic_field")  # in a mirror these point the other way
# All 48 ways to swap and reverse three axes, beginning with `AS_TRAINED`.
EVERY_MOUNTING = tuple(
    ",".join(sign + axis for sign, axis in zip(signs, order, strict=True))
    for order in itertools.permutations("xyz")
    for signs in itertools.product(("", "-"), repeat=3)
)
EVERY_FLIP = EVERY_MOUNTING[1:8]  # those that only reverse axes


def _spelled_plainly(text: str) -> str:
    if (plain := re.sub(r"[\s+]", "", text.lower())) not in EVERY_MOUNTING:
        raise ValueError(f"{text} does not name x, y and z once each. Write it like --axes=-y,x,z")
    return plain


Axes = Annotated[str, AfterValidator(_spelled_plainly)]


def matrix_of(axes: str) -> np.ndarray:
    """The matrix that takes a sensor's vector to the model's: `-y,x,z` makes (x, y, z) into (-y, x, z)."""
    matrix = np.zeros((3, 3), int)
    for row, item in enumerate(axes.split(",")):
        matrix[row, "xyz".index(item[-1])] = -1 if item[0] == "-" else 1
    return matrix


def _named(matrix: np.ndarray) -> str:
    return next(axes for axes in EVERY_MOUNTING if (matrix_of(axes) == matrix).all())


def followed_by(first: str, second: str) -> str:
    """The one `--axes` that does both."""
    return _named(matrix_of(second) @ matrix_of(first))


def undoing(axes: str) -> str:
    """The `--axes` that takes the model's axes back to the sensor's."""
    return _named(matrix_of(axes).T)


def source_axis(axes: str, channel: Channel) -> tuple[str, int]:
    """The sensor's axis that gives this channel of the model, and its sign."""
    item = axes.split(",")["xyz".index(channel.axis)]
    sign = -1 if item[0] == "-" else 1
    if channel.quantity in AXIAL:  # a mirror reverses every rotation
        sign *= round(np.linalg.det(matrix_of(axes)))
    return item[-1], sign


def sensors_in(channels: Sequence[Channel]) -> list[dict[str, int]]:
    """For each sensor that has axes, the place of each axis among `channels`."""
    sensors: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    for index, channel in enumerate(channels):
        if channel.axis and not channel.is_invariant:
            sensors[channel.site, channel.sensor + (channel.part or "")][channel.axis] = index
    return list(sensors.values())


def triads_in(channels: Sequence[Channel]) -> list[list[int]]:
    """The places of x, y and z, for each sensor that has all three."""
    return [[found[axis] for axis in "xyz"] for found in sensors_in(channels) if len(found) == 3]


def rearrangement(axes: str, channels: Sequence[Channel]) -> tuple[np.ndarray, np.ndarray]:
    """`sources` and `signs`, such that `sample[sources] * signs` is a sensor's sample in the model's axes."""
    sources, signs = np.arange(len(channels), dtype=np.int16), np.ones(len(channels), np.int8)
    for sensor in sensors_in(channels):
        for index in sensor.values():
            axis, signs[index] = source_axis(axes, channels[index])
            if axis not in sensor:
                raise HarError(
                    f"--axes={axes} takes {channels[index].name} from the sensor's {axis} axis, and there is "
                    "no such channel. Use all three axes of that sensor."
                )
            sources[index] = sensor[axis]
    return sources, signs


def turned(x: np.ndarray, axes: str, channels: Sequence[Channel]) -> np.ndarray:
    """From values [..., channel] in a sensor's axes to those in the model's."""
    sources, signs = rearrangement(axes, channels)
    return x[..., sources] * signs
