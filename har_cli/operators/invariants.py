"""The integer form of `har_cli.invariants`: inputs that no turn or mirror of the sensor changes."""

import numpy as np

from har_cli.invariants import sites_of
from har_cli.operators.base import SAMPLE, State, StreamCode, StreamOperator, saturate, shift_right
from har_cli.operators.gravity import Gravity
from har_cli.recipe import Recipe

DIRECTION_BITS = 14
_NO_GRAVITY = -1


def _length(vectors: np.ndarray) -> np.ndarray:
    """Rounded down."""
    return np.sqrt((vectors * vectors).sum(axis=1)).astype(np.int64)


def _direction(vectors: np.ndarray) -> np.ndarray:
    """In Q14, rounded towards zero. A vector of no length has the direction 0."""
    return np.sign(vectors) * ((np.abs(vectors) << DIRECTION_BITS) // _length(vectors).clip(min=1)[:, None])


def _along(vectors: np.ndarray, direction: np.ndarray) -> np.ndarray:
    return shift_right((vectors * direction).sum(axis=1), DIRECTION_BITS)


def _cross(a: np.ndarray, b: np.ndarray, limit: int) -> np.ndarray:
    return shift_right(np.cross(a, b), DIRECTION_BITS).clip(-limit, limit - 1)


class Invariants(StreamOperator):
    """Makes the inputs of `train --mounting any`, which no turn or mirror of the sensor changes.

    It takes int16 rows of a sample and then each accelerometer's gravity, and gives `channels` int16 values.
    A sensor named acc gives acc_vertical, acc_horizontal and acc_size, and one named gyro gives gyro_yaw,
    gyro_roll and gyro_pitch. `har_cli.invariants` defines them.
    """

    channels: int
    # int16 [sensor, 4]: the places of its x, y and z, and that of its gravity's x. A sensor that has no
    # gravity has -1 there, and follows the accelerometer of its site.
    sensors: np.ndarray

    @classmethod
    def with_gravity(cls, recipe: Recipe, cutoff_hz: float) -> list[StreamOperator]:
        """The operators from a sample to a row of the recipe's channels."""
        count = len(recipe.channels)
        source, sensors = list(range(count)), []
        for accelerometer, *others in sites_of(recipe.sensor_channels):
            sensors += [[*accelerometer, len(source)], *([*triad, _NO_GRAVITY] for triad in others)]
            source += accelerometer
        parts = [None if place < count else "gravity" for place in range(len(source))]
        coefficients = Gravity.coefficients(cutoff_hz, recipe.rate_hz)
        return [
            Gravity("gravity", (SAMPLE,), source, parts, cutoff_hz, *coefficients),
            cls("invariants", ("gravity",), count, np.array(sensors, np.int16)),
        ]

    def describe(self) -> str:
        return "Take each sensor's parts along and across gravity, as har's module `invariants` defines them."

    def push(self, state: State, x: np.ndarray) -> np.ndarray:
        rows = x[:, 0].astype(np.int64)
        y = x[:, 0, : self.channels].copy()
        for *triad, gravity in self.sensors.tolist():
            vectors = rows[:, triad]
            if gravity != _NO_GRAVITY:
                up = _direction(rows[:, gravity : gravity + 3])
                across = _cross(up, vectors, 32768)
                side = _direction(across)
                forward = _cross(side, up, 1 << DIRECTION_BITS)
                parts = [_along(vectors, up), _length(across), _length(vectors)]
            else:
                parts = [np.abs(_along(vectors, up)), np.abs(_along(vectors, forward)), _along(vectors, side)]
            y[:, triad] = saturate(np.column_stack(parts), np.int16)
        return y[:, None]

    def emit(self, code: StreamCode) -> None:
        code.include("har_invariants.h")
        sensors = code.array(self, "sensors", self.sensors)
        code.step(self, "har_invariants_push", self.channels, sensors, len(self.sensors))
