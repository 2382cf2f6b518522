"""The stream operator between a board's sensor and a program: axes, units and rate.

`firmware/app/convert.c` equals it bit for bit.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from har_cli.operators.base import saturate

GAIN_BITS = 16
SENSOR_LIMIT = 32700  # a sensor that is beyond its range stops a little short of 32767
_PHASE_BITS = 12


class Converted(NamedTuple):
    samples: np.ndarray  # int16 [time, channel], at the model's rate
    clipped: np.ndarray  # bool [sensor time]: the sensor, or the output that it completed, was at its limit


@dataclass(frozen=True)
class SensorConversion:
    """Output k is the Catmull-Rom cubic at sensor sample k × step / phases, times each channel's gain.

    A straight line between samples would take up to 18% off a 10 Hz movement at 52 Hz; the cubic takes 4%.
    """

    sources: tuple[int, ...]  # the sensor's channel for each of the model's
    gains: tuple[int, ...]  # the model's counts in one of the sensor's, signed, in Q16
    step: int  # at least `phases`: the sensor is never slower than the model
    phases: int

    def run(self, sensor: np.ndarray) -> Converted:
        """`sensor`: int16 [time, sensor channel]. An output waits for the two samples after it."""
        chosen = sensor[:, self.sources].astype(np.int64)
        index, phase = np.divmod(np.arange(0, (len(sensor) - 2) * self.phases, self.step), self.phases)
        t = ((phase << _PHASE_BITS) // self.phases)[:, None]
        p0, p1, p2, p3 = (chosen[np.maximum(index + offset, 0)] for offset in (-1, 0, 1, 2))

        def times_t(value: np.ndarray) -> np.ndarray:
            return (value * t + (1 << (_PHASE_BITS - 1))) >> _PHASE_BITS

        cubic, square = 3 * (p1 - p2) + p3 - p0, 2 * p0 - 5 * p1 + 4 * p2 - p3
        twice = 2 * p1 + times_t(p2 - p0 + times_t(square + times_t(cubic)))
        values = (twice * np.array(self.gains) + (1 << GAIN_BITS)) >> (GAIN_BITS + 1)
        samples = saturate(values, np.int16)
        clipped = np.abs(chosen).max(axis=1) >= SENSOR_LIMIT
        clipped[index + 2] |= (samples != values).any(axis=1)
        return Converted(samples, clipped)
