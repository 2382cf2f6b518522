"""The values that pass between operators."""

from typing import NamedTuple

import numpy as np

SAMPLE = "sample"  # the name of a stream's input: one row of int16 sensor counts
INPUT = "window"  # the name of the window operators' input: int16 [time, channel]


class Tensor(NamedTuple):
    """The type of one value that an operator reads or writes. A row is a tensor whose time is 1."""

    dtype: np.dtype
    time: int
    channels: int

    @property
    def size(self) -> int:
        return self.time * self.channels
