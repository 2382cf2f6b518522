"""What every window operator is. Its `run` is the specification that the C must equal bit for bit."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any, ClassVar, NamedTuple

import numpy as np

INPUT = "window"  # the name of the program's input tensor: int16 [time, channel]


class Tensor(NamedTuple):
    """The type of one window's value on an edge of the program."""

    dtype: np.dtype
    time: int
    channels: int

    @property
    def size(self) -> int:
        return self.time * self.channels


@dataclass(frozen=True, eq=False)
class Operator(ABC):
    """Reads the tensors `inputs` and writes the tensor `name`, which is also a C identifier.

    Further fields are NumPy arrays or JSON values; they are stored as they are.
    """

    name: str
    inputs: tuple[str, ...]

    kinds: ClassVar[dict[str, type["Operator"]]] = {}

    def __init_subclass__(cls) -> None:
        Operator.kinds[cls.__name__] = cls

    @abstractmethod
    def run(self, *inputs: np.ndarray) -> np.ndarray:
        """Integer arrays [window, time, channel] in, one out."""

    def multiply_accumulates(self, output: Tensor) -> int:
        return 0

    def parameters(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}
