"""Compressing the motion in sensor counts to eight bits."""

from collections.abc import Callable

import numpy as np

from har_cli.operators.base import Code, Value, WindowOperator, c_call, c_struct
from har_cli.operators.base.arithmetic import fixed_point_gains, saturate, shift_right
from har_cli.operators.mean import MAX_ASSEMBLY_CHANNELS


class Compand(WindowOperator):
    """Compresses int16 samples to int8, by a table of each one's scaled distance from its channel's mean.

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
        return cls(name, (x, mean), *fixed_point_gains(gain * cls.RANGE), saturate(np.rint(table), np.int8))

    def run(self, x: np.ndarray, mean: np.ndarray) -> np.ndarray:
        distance = shift_right((x.astype(np.int32) - mean) * self.multiplier, self.shift)
        return self.table[self.index(distance)]

    def graph(self, x: Value, mean: Value) -> Value:
        """The table is written out for every distance, so that no index has to be worked out."""
        table = self.table[self.index(np.arange(-self.RANGE, self.RANGE))]
        return (x - mean).rescale(self.multiplier, self.shift).look_up(table, -self.RANGE)

    def emit(self, code: Code) -> None:
        name, (_, time, channels) = self.name, code.tensors[self.name]
        x, mean, y = code.pointers(self)
        if code.halves and code.halves.compand == name:
            time = code.halves.rows
            x += f" + half * {code.halves.second * code.halves.stride * channels}"
        code.include("har_frontend.h")
        members = c_struct(table=self.table, multiplier=self.multiplier)
        size = self.table.nbytes + self.multiplier.nbytes
        code.define(f"static const HAR_COMPANDER({channels}) {name} = {members};", size)
        constants = f"{name}.multiplier", self.shift, f"{name}.table"
        call = c_call("har_compand", x, mean, y, time, channels, *constants)
        if channels <= MAX_ASSEMBLY_CHANNELS:
            width = code.places[name].dtype.itemsize
            shape = {"time": time, "channels": channels, "shift": self.shift, "width": width}
            call = code.assembly_or(
                call, "har_frontend_m4.h", "har_compand", name, shape, x, y, mean, f"&{name}"
            )
        code.step(name, "Motion about the mean, compressed to int8.", call)
