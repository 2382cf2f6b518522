"""Centring and scaling sensor counts."""

import numpy as np

from har_cli.operators.base import (
    Code,
    Value,
    WindowOperator,
    c_call,
    fixed_point_gains,
    saturate,
    shift_right,
)


class Standardise(WindowOperator):
    """Scales the int16 channels `source` to int8: (x - centre) × multiplier / 2**shift, saturated."""

    source: np.ndarray  # int16 [output channel]
    centre: np.ndarray  # int16 [output channel]
    multiplier: np.ndarray  # int16 [output channel], positive
    shift: int

    @classmethod
    def of(cls, name: str, x: str, source: np.ndarray, centre: np.ndarray, gain: np.ndarray) -> "Standardise":
        """From a real `centre` in counts, and a real `gain` in output steps a count."""
        centre = saturate(np.rint(centre), np.int16)
        return cls(name, (x,), source.astype(np.int16), centre, *fixed_point_gains(gain))

    def run(self, x: np.ndarray) -> np.ndarray:
        scaled = (x[..., self.source].astype(np.int32) - self.centre) * self.multiplier
        return saturate(shift_right(scaled, self.shift), np.int8)

    def graph(self, x: Value) -> Value:
        if self.source.tolist() != list(range(x.shape[2])):
            x = x.wide().take(self.source, 2)
        return (x - self.centre).rescale(self.multiplier, self.shift).clip(-128, 127)

    def emit(self, code: Code) -> None:
        _, time, channels = code.tensors[self.inputs[0]]
        code.include("har_frontend.h")
        constants = *code.arrays(self, "source", "centre", "multiplier"), self.shift
        call = c_call("har_standardise", *code.pointers(self), time, channels, len(self.source), *constants)
        code.step(self.name, "Counts, centred and scaled to int8.", call)
