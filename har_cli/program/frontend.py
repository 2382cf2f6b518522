"""Operators that take int16 sensor counts to int8, and the two that only average or join."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from har_cli.program.arithmetic import saturate, shift_right
from har_cli.program.operator import Operator

MAX_SHIFT = 16  # keeps a 17-bit difference times an int16 multiplier, rounded, inside int32


@dataclass(frozen=True, eq=False)
class Mean(Operator):
    """Each channel's rounded mean over time, in the input's type."""

    def run(self, *inputs: np.ndarray) -> np.ndarray:
        (x,) = inputs
        time = x.shape[1]
        return ((np.einsum("ntc->nc", x, dtype=np.int64)[:, None] + time // 2) // time).astype(x.dtype)


@dataclass(frozen=True, eq=False)
class Concat(Operator):
    """The channels of one-row tensors of one type, side by side."""

    def run(self, *inputs: np.ndarray) -> np.ndarray:
        return np.concatenate(inputs, axis=2)


def _gains(gain: np.ndarray) -> tuple[np.ndarray, int]:
    """Positive real gains as int16 multipliers over one power of two, as large as fits."""
    shift = int(np.clip(np.floor(np.log2(32767 / gain.max())), 0, MAX_SHIFT))
    return np.clip(np.rint(gain * 2.0**shift), 1, 32767).astype(np.int16), shift


@dataclass(frozen=True, eq=False)
class Standardise(Operator):
    """int16 to int8: (x - centre) × multiplier / 2**shift, saturated, for the channels `source`."""

    source: np.ndarray  # int16 [output channel]
    centre: np.ndarray  # int16 [output channel]
    multiplier: np.ndarray  # int16 [output channel], positive
    shift: int

    @classmethod
    def of(cls, name: str, x: str, source: np.ndarray, centre: np.ndarray, gain: np.ndarray) -> "Standardise":
        """From a real `centre` in counts, and a real `gain` in output steps a count."""
        return cls(name, (x,), source.astype(np.int16), saturate(np.rint(centre), np.int16), *_gains(gain))

    def run(self, *inputs: np.ndarray) -> np.ndarray:
        (x,) = inputs
        scaled = (x[..., self.source].astype(np.int32) - self.centre) * self.multiplier
        return saturate(shift_right(scaled, self.shift), np.int8)


@dataclass(frozen=True, eq=False)
class Compand(Operator):
    """int16 to int8: a curve, by table, of each sample's scaled distance from its channel's mean.

    The distance saturates at ±RANGE. The table has one entry a step near zero, where the curve is
    steep, and one for every 16 steps beyond ±256. Its index costs two SSAT instructions and an add.
    """

    multiplier: np.ndarray  # int16 [channel], positive
    shift: int
    table: np.ndarray  # int8 [1023]

    RANGE = 4096

    @staticmethod
    def index(distance: np.ndarray) -> np.ndarray:
        return np.clip(distance, -256, 255) + np.clip(distance >> 4, -256, 255) + 512

    @classmethod
    def of(
        cls, name: str, x: str, mean: str, gain: np.ndarray, curve: Callable[[np.ndarray], np.ndarray]
    ) -> "Compand":
        """`gain` takes a count to [-1, 1], on which `curve` gives real output steps."""
        distance = np.arange(-cls.RANGE, cls.RANGE)
        entry = cls.index(distance)
        table = np.bincount(entry, curve(distance / cls.RANGE)) / np.bincount(entry).clip(min=1)
        return cls(name, (x, mean), *_gains(gain * cls.RANGE), saturate(np.rint(table), np.int8))

    def run(self, *inputs: np.ndarray) -> np.ndarray:
        x, mean = inputs
        distance = shift_right((x.astype(np.int32) - mean) * self.multiplier, self.shift)
        return self.table[self.index(distance)]
