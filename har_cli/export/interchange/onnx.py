"""Writing an ONNX graph, and running it in onnxruntime."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import DTypeLike
from onnx import ModelProto, checker, helper, numpy_helper

from har_cli import __version__
from har_cli.operators.base import MULTIPLIER_BITS
from har_cli.operators.base.graph import Binary, Graph, Reduction, Value

OPSET, IR_VERSION = 17, 8
_BINARY = {"add": "Add", "subtract": "Sub", "multiply": "Mul"}
_BATCH_VALUES = 1 << 20  # of the largest tensor, when windows are run


def save_onnx(model: ModelProto, path: Path, metadata: Mapping[str, str]) -> dict[str, Any]:
    """Returns what a runtime must offer."""
    model.producer_name, model.producer_version = "har", __version__
    helper.set_model_props(model, dict(metadata))
    checker.check_model(model, full_check=True)
    path.write_bytes(model.SerializeToString())
    operators = sorted({node.op_type for node in model.graph.node})
    return {"opset": model.opset_import[0].version, "operators": operators}


def run_onnx(path: Path, windows: np.ndarray, largest_tensor: int) -> np.ndarray:
    """`largest_tensor` counts the values of one window, and sets how many windows are run at once."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path.read_bytes(), options, ["CPUExecutionProvider"])
    batch = max(1, _BATCH_VALUES // largest_tensor)
    parts = [windows[first : first + batch] for first in range(0, len(windows), batch)]
    return np.concatenate([session.run(None, {"window": part})[0] for part in parts])


class OnnxGraph(Graph):
    """With int64 as its wide type, it computes exactly what a program does."""

    title = "ONNX"

    def __init__(self) -> None:
        super().__init__(np.int64)
        self._nodes: list[tuple[str, Sequence[Value], Value, dict[str, Any]]] = []

    def node(
        self,
        kind: str,
        inputs: Sequence[Value],
        shape: Sequence[int] | None = None,
        dtype: DTypeLike | None = None,
        **attributes: Any,
    ) -> Value:
        """By default the output has the shape and type of the first input."""
        output = self.value(dtype or inputs[0].dtype, shape or inputs[0].shape)
        self._nodes.append((kind, inputs, output, attributes))
        return output

    def cast(self, x: Value, dtype: np.dtype) -> Value:
        return self.node("Cast", [x], dtype=dtype, to=helper.np_dtype_to_tensor_dtype(dtype))

    def binary(self, kind: Binary, a: Value, b: Value, shape: tuple[int, ...]) -> Value:
        if kind == "floor_divide":  # Div rounds towards zero, and Mod has the divisor's sign
            return self.node("Div", [a - self.node("Mod", [a, b], shape), b], shape)
        if kind in _BINARY:
            return self.node(_BINARY[kind], [a, b], shape)
        return self.node("Min" if kind == "minimum" else "Max", [a, b], shape)

    def reduce(self, kind: Reduction, x: Value, axis: int, shape: tuple[int, ...]) -> Value:
        if kind == "sum":
            return self.node("ReduceSum", [x, self.constant([axis], np.int64)], shape)
        return self.node("ReduceMax", [x], shape, axes=[axis])

    def take(self, x: Value, indices: Value, axis: int, shape: tuple[int, ...]) -> Value:
        return self.node("Gather", [x, indices], shape, axis=axis)

    def reshape(self, x: Value, shape: tuple[int, ...]) -> Value:
        return self.node("Reshape", [x, self.constant([0, *shape[1:]], np.int64)], shape)

    def join(self, parts: Sequence[Value], axis: int, shape: tuple[int, ...]) -> Value:
        return self.node("Concat", parts, shape, axis=axis)

    def whole_root(self, x: Value) -> Value:
        return self.node("Sqrt", [x.to(np.float64)]).wide()

    def convolve(
        self, x: Value, weight: np.ndarray, bias: np.ndarray, multiplier: np.ndarray, stride: int
    ) -> Value:
        """It multiplies in int32, since `ConvInteger` and `MatMulInteger` saturate on x86 without VNNI."""
        (outputs, kernel, depth), (_, time, groups, _) = weight.shape, x.shape
        patches = np.arange(0, time - kernel + 1, stride)[:, None] + np.arange(kernel)
        positions = len(patches)
        rows = x.to(np.int32).take(patches, 1)  # [window, position, kernel, group, input]
        rows = self.node("Transpose", [rows], (1, positions, groups, kernel, depth), perm=(0, 1, 3, 2, 4))
        matrix = self.constant(weight.reshape(outputs, -1).T, np.int8)
        factors = [rows.reshape(positions * groups, -1), matrix.to(np.int32)]
        total = self.node("MatMul", factors, (1, positions * groups, outputs)) + bias
        y = (total * multiplier).shift_right(MULTIPLIER_BITS).clip(-128, 127)
        return y.reshape(positions, groups, -1)

    def write(self, path: Path, metadata: Mapping[str, str]) -> dict[str, Any]:
        nodes = [
            helper.make_node(kind, [self.names[x.index] for x in inputs], [self.names[y.index]], **attributes)
            for kind, inputs, y, attributes in self._nodes
        ]
        ends = [
            helper.make_tensor_value_info(
                self.names[end.index], helper.np_dtype_to_tensor_dtype(end.dtype), ["windows", *end.shape[1:]]
            )
            for end in (self.window, self.scores)
        ]
        constants = [numpy_helper.from_array(array, self.names[i]) for i, array in self.constants.items()]
        graph = helper.make_graph(nodes, "har", ends[:1], ends[1:], constants)
        model = helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION
        )
        return save_onnx(model, path, metadata)

    def run(self, path: Path, windows: np.ndarray) -> np.ndarray:
        return run_onnx(path, windows, max(int(np.prod(y.shape)) for _, _, y, _ in self._nodes))
