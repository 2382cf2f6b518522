"""The few array operations that ONNX and TFLite both have. Each operator is written once, in these."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

Binary = Literal["add", "subtract", "multiply", "floor_divide", "minimum", "maximum"]
Reduction = Literal["sum", "max"]


@dataclass(frozen=True)
class Value:
    """A tensor of a graph, with NumPy's notation. Arithmetic is done in the graph's `wide` type.

    Unless it is a constant, its first axis counts windows, and `shape` gives that as 1.
    """

    graph: Graph
    index: int
    dtype: np.dtype
    shape: tuple[int, ...]

    def to(self, dtype: DTypeLike) -> Value:
        """The values must fit."""
        key = self.index, np.dtype(dtype)
        if key[1] != self.dtype and key not in self.graph.casts:
            self.graph.casts[key] = self.graph.cast(self, key[1])
        return self.graph.casts.get(key, self)

    def wide(self) -> Value:
        return self.to(self.graph.wide)

    def binary(self, kind: Binary, other: Value | ArrayLike) -> Value:
        b = other.wide() if isinstance(other, Value) else self.graph.constant(other)
        return self.graph.binary(kind, self.wide(), b, np.broadcast_shapes(self.shape, b.shape))

    def __add__(self, other: Value | ArrayLike) -> Value:
        return self.binary("add", other)

    def __sub__(self, other: Value | ArrayLike) -> Value:
        return self.binary("subtract", other)

    def __mul__(self, other: Value | ArrayLike) -> Value:
        return self.binary("multiply", other)

    def __floordiv__(self, other: Value | ArrayLike) -> Value:
        return self.binary("floor_divide", other)

    def shift_right(self, bits: int) -> Value:
        """Rounded, as `arithmetic.shift_right` is."""
        return (self + (1 << bits >> 1)) // (1 << bits)

    def rescale(self, multiplier: ArrayLike, bits: int) -> Value:
        """Times `multiplier`, then `shift_right`."""
        return self.graph.rescale(self, np.asarray(multiplier), bits)

    def look_up(self, table: np.ndarray, first: int) -> Value:
        """The table's entry for each value. Entry 0 is for `first`; values beyond an end get that end."""
        position = self.graph.excess(self, first).binary("minimum", len(table) - 1)
        return self.graph.constant(table, table.dtype).take(position)

    def clip(self, low: ArrayLike, high: ArrayLike) -> Value:
        return self.binary("maximum", low).binary("minimum", high)

    def reduce(self, kind: Reduction, axis: int) -> Value:
        """The axis stays, with a length of 1."""
        return self.graph.reduce(kind, self.wide(), axis, (*self.shape[:axis], 1, *self.shape[axis + 1 :]))

    def take(self, indices: Value | np.ndarray, axis: int = 0) -> Value:
        at = indices.to(np.int32) if isinstance(indices, Value) else self.graph.constant(indices, np.int32)
        return self.graph.take(self, at, axis, (*self.shape[:axis], *at.shape, *self.shape[axis + 1 :]))

    def reshape(self, *shape: int) -> Value:
        """`shape` is that of one window, and may hold a -1."""
        whole = np.empty(self.shape, np.dtype([])).reshape(1, *shape).shape
        return self if whole == self.shape else self.graph.reshape(self, whole)


class Graph(ABC):
    title: ClassVar[str]
    window: Value  # its input and its output, once a program is in it
    scores: Value

    def __init__(self, wide: DTypeLike) -> None:
        self.wide = np.dtype(wide)
        self.casts: dict[tuple[int, np.dtype], Value] = {}
        self.scope = ""  # names the tensors that are being added, for whoever views the graph
        self.names: list[str] = []
        self.values: list[Value] = []
        self.constants: dict[int, np.ndarray] = {}
        self._shared: dict[tuple[Any, ...], Value] = {}

    def value(self, dtype: DTypeLike, shape: Sequence[int]) -> Value:
        self.names.append(f"{self.scope}/{len(self.values)}")
        self.values.append(Value(self, len(self.values), np.dtype(dtype), tuple(map(int, shape))))
        return self.values[-1]

    def constant(self, values: ArrayLike, dtype: DTypeLike | None = None, shared: bool = True) -> Value:
        """By default in the wide type. Equal ones are stored once, unless one is not to be `shared`."""
        array = np.asarray(values, dtype or self.wide)
        key = array.dtype, array.shape, array.tobytes(), shared or -len(self.values)
        if key not in self._shared:
            self._shared[key] = self.value(array.dtype, array.shape)
            self.constants[self._shared[key].index] = array
        return self._shared[key]

    def concatenate(self, parts: Sequence[Value], axis: int) -> Value:
        shape = list(parts[0].shape)
        shape[axis] = sum(part.shape[axis] for part in parts)
        return self.join([part.wide() for part in parts], axis, tuple(shape))

    def rescale(self, x: Value, multiplier: np.ndarray, bits: int) -> Value:
        return (x * multiplier).shift_right(bits)

    def excess(self, x: Value, level: int) -> Value:
        """How far each value is above `level`, or 0."""
        return (x - level).binary("maximum", 0)

    def top_bit(self, x: Value) -> Value:
        """The place of the highest set bit, for one row of values from 1 to 2**32 - 1."""
        return (x // 2 ** np.arange(1, 32)[:, None]).clip(0, 1).reduce("sum", 1)

    @abstractmethod
    def cast(self, x: Value, dtype: np.dtype) -> Value: ...

    @abstractmethod
    def binary(self, kind: Binary, a: Value, b: Value, shape: tuple[int, ...]) -> Value: ...

    @abstractmethod
    def reduce(self, kind: Reduction, x: Value, axis: int, shape: tuple[int, ...]) -> Value: ...

    @abstractmethod
    def take(self, x: Value, indices: Value, axis: int, shape: tuple[int, ...]) -> Value: ...

    @abstractmethod
    def reshape(self, x: Value, shape: tuple[int, ...]) -> Value: ...

    @abstractmethod
    def join(self, parts: Sequence[Value], axis: int, shape: tuple[int, ...]) -> Value: ...

    @abstractmethod
    def whole_root(self, x: Value) -> Value:
        """The square root, rounded down."""

    @abstractmethod
    def convolve(
        self, x: Value, weight: np.ndarray, bias: np.ndarray, multiplier: np.ndarray, stride: int
    ) -> Value:
        """[window, time, group, input] to [window, position, group, output]: requantised and saturated."""

    @abstractmethod
    def write(self, path: Path, metadata: Mapping[str, str]) -> dict[str, Any]:
        """Returns what a runtime must offer, as JSON values."""

    @abstractmethod
    def run(self, path: Path, windows: np.ndarray) -> np.ndarray:
        """The written file's scores [window, class], from the format's own runtime."""
