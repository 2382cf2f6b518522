"""The edge-spline layer: every input reaches every output through a table of its own."""

import numpy as np

from har_cli.operators.base import Code, Tensor, Value, WindowOperator, c_call
from har_cli.operators.conv import segment_bits

_OUTPUTS_A_CALL = 7  # HAR_EDGES_TOGETHER


def _hats(points: int) -> np.ndarray:
    """The integer weight of each table entry at each int8 input: [256, points]. A row sums to the spacing."""
    spacing = 256 // (points - 1)
    return np.maximum(spacing - np.abs(np.arange(256)[:, None] - spacing * np.arange(points)), 0)


class EdgeSplines(WindowOperator):
    """Turns an int8 row into an int32 row. An output is its bias plus an interpolated table of each input.

    The interpolation is not divided by the entries' spacing, so nothing is rounded and nothing saturates.
    """

    table: np.ndarray  # int8 [input, 2**n + 1, output], n from 1 to 8; the points span -128 to 128
    bias: np.ndarray  # int32 [output]

    @classmethod
    def of(cls, name: str, x: str, curves: np.ndarray, points: int) -> "EdgeSplines":
        """From real `curves` [input, 256, output], at every int8 value, whose sums are class scores.

        What all classes share at an input changes no ranking, and an edge's level can go into the bias.
        Without either, the entries spend their eight bits on differences alone.
        """
        hats = _hats(points)
        entries = np.linalg.pinv(hats / hats[0, 0]) @ curves
        entries -= (entries.max(axis=2, keepdims=True) + entries.min(axis=2, keepdims=True)) / 2
        level = (entries.max(axis=1, keepdims=True) + entries.min(axis=1, keepdims=True)) / 2
        bias = level.sum(axis=(0, 1))
        step = max(np.abs(entries - level).max() / 127, np.abs(bias).max() / 2**15, 1e-12)
        table = np.rint((entries - level) / step).astype(np.int8)
        return cls(name, (x,), table, np.rint(bias / step * hats[0, 0]).astype(np.int32))

    def run(self, x: np.ndarray) -> np.ndarray:
        weights = _hats(self.table.shape[1]).astype(np.float64)[x[:, 0].astype(np.intp) + 128]
        # Doubles hold these sums exactly, and BLAS has no integer product.
        total = weights.reshape(len(x), -1) @ self.table.reshape(-1, len(self.bias))
        return (total.astype(np.int32) + self.bias)[:, None]

    def multiply_accumulates(self, output: Tensor) -> int:
        return 2 * len(self.table) * len(self.bias)

    def graph(self, x: Value) -> Value:
        (inputs, points, outputs), spacing = self.table.shape, 1 << segment_bits(self.table)
        position = x.reshape(inputs) + 128
        segment = position // spacing
        fraction = (position - segment * spacing).reshape(inputs, 1)
        rows, first = x.graph.constant(self.table.reshape(-1, outputs), np.int8), points * np.arange(inputs)
        left, right = rows.take(segment + first), rows.take(segment + (first + 1))
        return (left * spacing + (right - left) * fraction).reduce("sum", 1) + self.bias

    def emit(self, code: Code) -> None:
        (inputs, points, outputs), bits = self.table.shape, segment_bits(self.table)
        code.include("har_edges.h")
        (x, y), (table, bias) = code.pointers(self), code.arrays(self, "table", "bias")
        calls = []
        for group in np.array_split(np.arange(outputs), -(-outputs // _OUTPUTS_A_CALL)):
            past = f" + {group[0]}" if group[0] else ""
            calls.append(
                c_call("har_edges", x, y + past, inputs, outputs, len(group), table + past, bits, bias + past)
            )
        comment = f"{inputs} inputs to {outputs} scores, with a {points}-point spline on each edge."
        code.step(self.name, comment, *calls)
