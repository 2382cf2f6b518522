"""From a sensor's axes to a model's."""

import numpy as np

from har_cli.operators.base import State, StreamCode, StreamOperator, saturate


class Turn(StreamOperator):
    """Turns the axes: channel c of the output is channel `sources[c]` of an int16 sample, times `signs[c]`.

    The windows that a caller passes to `classify` are in the sensor's axes too, so its C also turns those.
    """

    axes: str  # as in `--axes`
    sources: np.ndarray
    signs: np.ndarray
    row_sources: np.ndarray  # the same for a row of a window
    row_signs: np.ndarray

    def describe(self) -> str:
        return f"The model's x, y and z are the sensor's {self.axes}."

    def push(self, state: State, x: np.ndarray) -> np.ndarray:
        return saturate(x[..., self.sources].astype(np.int32) * self.signs, np.int16)

    def emit(self, code: StreamCode) -> None:
        code.include("har_convert.h")
        comment = f"/* Samples and windows are in the sensor's axes. {self.describe()} */"
        code.declare(f'{comment}\n#define {code.prefix.upper()}_AXES "{self.axes}"')
        code.step(self, "har_turn", *code.arrays(self, "sources", "signs"), len(self.sources), 1)
        code.arrays(self, "row_sources", "row_signs")  # which stream.c.j2 uses for a caller's window
