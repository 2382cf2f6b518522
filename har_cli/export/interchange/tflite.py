"""Writing a TFLite flatbuffer of built-in operators, and running it in TensorFlow's interpreter.

The graph uses only operators and types that TFLite Micro has too. Its scores can differ from the host's,
because CONV_2D rounds twice when it rescales a sum, and the program rounds once. With that rounding put into
the host, the tests find the same scores, except that a cosine may differ by 1 in 32,768, since float32 cannot
hold its last bit.
"""

import math
import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from har_cli.errors import HarError
from har_cli.operators.base import MULTIPLIER_BITS
from har_cli.operators.base.graph import Binary, Graph, Reduction, Value

# TensorFlow reports on the processor as it loads, unless it is told not to.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
try:
    import flatbuffers
    from tensorflow import lite
    from tensorflow.lite.python import schema_py_generated as schema
except ImportError as error:
    raise HarError(
        "--format tflite needs TensorFlow. Install har with its extra: har-cli[tflite]."
    ) from error

_SCHEMA_VERSION = 3
_BINARY = {
    "add": ("ADD", "Add"),
    "subtract": ("SUB", "Sub"),
    "multiply": ("MUL", "Mul"),
    "floor_divide": ("FLOOR_DIV", "FloorDiv"),
    "minimum": ("MINIMUM", "MaximumMinimum"),
    "maximum": ("MAXIMUM", "MaximumMinimum"),
}
_VERSIONS = {"CONV_2D": 3, "GATHER": 2}  # the first of each that takes int8


def _table(name: str, /, **fields: Any) -> Any:
    table = getattr(schema, f"{name}T")()
    for field, value in fields.items():
        getattr(table, field)  # a name that the schema lacks would otherwise be dropped in silence
        setattr(table, field, value)
    return table


def _type(dtype: np.dtype) -> int:
    return getattr(schema.TensorType, dtype.name.upper())


class TfliteGraph(Graph):
    """Layers and tables are int8. TFLite Micro cannot shift or sum int32, so the rest is whole float32s."""

    title = "TFLite"

    def __init__(self) -> None:
        super().__init__(np.float32)
        self._operators: list[Any] = []
        self._kinds: list[str] = []
        self._outputs: dict[tuple[Any, ...], Value] = {}  # so that nothing is computed twice
        self._scales: dict[int, np.ndarray] = {}  # of weights and biases, by output channel

    def _add(
        self,
        kind: str,
        inputs: Sequence[Value],
        shape: Sequence[int],
        options: str | None = None,
        dtype: DTypeLike | None = None,
        **fields: Any,
    ) -> Value:
        key = kind, tuple(x.index for x in inputs), tuple(shape), *fields.items()
        if key in self._outputs:
            return self._outputs[key]
        output = self._outputs[key] = self.value(dtype or inputs[0].dtype, shape)
        if kind not in self._kinds:
            self._kinds.append(kind)
        operator = _table(
            "Operator",
            opcodeIndex=self._kinds.index(kind),
            inputs=[x.index for x in inputs],
            outputs=[output.index],
        )
        if options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options}Options")
            operator.builtinOptions = _table(f"{options}Options", **fields)
        self._operators.append(operator)
        return output

    def cast(self, x: Value, dtype: np.dtype) -> Value:
        return self._add(
            "CAST", [x], x.shape, "Cast", dtype, inDataType=_type(x.dtype), outDataType=_type(dtype)
        )

    def binary(self, kind: Binary, a: Value, b: Value, shape: tuple[int, ...]) -> Value:
        if kind == "multiply" and a is b:
            return self._add("SQUARE", [a], shape, "Square")
        divisor = self.constants.get(b.index) if kind == "floor_divide" else None
        if divisor is not None:  # FLOOR_DIV works in doubles, which a Cortex-M4F has to emulate
            if (np.log2(divisor) % 1).any():
                a = a + 0.5  # the reciprocal is rounded; with this the result is still exact below 2**22
            return self._add("FLOOR", [a if (divisor == 1).all() else a * (1 / divisor)], shape)
        return self._add(_BINARY[kind][0], [a, b], shape, _BINARY[kind][1])

    def rescale(self, x: Value, multiplier: np.ndarray, bits: int) -> Value:
        return (x * (multiplier / 2**bits) + 0.5) // 1

    def excess(self, x: Value, level: int) -> Value:
        inputs, relu = (x.wide(), self.constant(-level)), schema.ActivationFunctionType.RELU
        return self._add("ADD", inputs, x.shape, "Add", fusedActivationFunction=relu)

    def top_bit(self, x: Value) -> Value:
        """The margin keeps the logarithm of a power of two from falling just short."""
        return (self._add("LOG", [x.wide()], x.shape) * (1.0000004 / math.log(2)) // 1).binary("minimum", 31)

    def reduce(self, kind: Reduction, x: Value, axis: int, shape: tuple[int, ...]) -> Value:
        if kind == "max":
            inputs = x, self.constant([axis], np.int32)
            return self._add("REDUCE_MAX", inputs, shape, "Reducer", keepDims=True)
        # TFLite Micro's SUM takes 170 cycles a value, and its average 11.
        before, length, after = math.prod(x.shape[:axis]), x.shape[axis], math.prod(x.shape[axis + 1 :])
        rows = x.reshape(before, length, after)
        window = {"filterHeight": 1, "filterWidth": length, "padding": schema.Padding.VALID}
        mean = self._add(
            "AVERAGE_POOL_2D", [rows], (1, before, 1, after), "Pool2D", **window, strideH=1, strideW=1
        )
        total = mean.reshape(*shape[1:]) * length
        return total if length.bit_count() == 1 else (total + 0.5) // 1

    def take(self, x: Value, indices: Value, axis: int, shape: tuple[int, ...]) -> Value:
        return self._add("GATHER", [x, indices], shape, "Gather", axis=axis)

    def reshape(self, x: Value, shape: tuple[int, ...]) -> Value:
        return self._add("RESHAPE", [x, self.constant(shape, np.int32)], shape, "Reshape", newShape=shape)

    def join(self, parts: Sequence[Value], axis: int, shape: tuple[int, ...]) -> Value:
        return self._add("CONCATENATION", parts, shape, "Concatenation", axis=axis)

    def whole_root(self, x: Value) -> Value:
        return self._add("SQRT", [x], x.shape) // 1

    def convolve(
        self, x: Value, weight: np.ndarray, bias: np.ndarray, multiplier: np.ndarray, stride: int
    ) -> Value:
        """Activations have a scale of 1, so a channel's weight scale is its multiplier."""
        (outputs, kernel, _), (_, time, groups, _) = weight.shape, x.shape
        filters = self.constant(weight[:, :, None], np.int8, shared=False)
        biases = self.constant(bias, np.int32, shared=False)
        self._scales[filters.index] = self._scales[biases.index] = multiplier / 2**MULTIPLIER_BITS
        shape = 1, (time - kernel) // stride + 1, groups, outputs
        steps = {"padding": schema.Padding.VALID, "strideH": stride, "strideW": 1}
        return self._add("CONV_2D", [x.to(np.int8), filters, biases], shape, "Conv2D", **steps)

    def _tensor(self, value: Value, buffer: int) -> Any:
        tensor = _table(
            "Tensor", name=self.names[value.index], shape=value.shape, type=_type(value.dtype), buffer=buffer
        )
        if value.index in self._scales or value.dtype == np.int8:
            scale = self._scales.get(value.index, np.ones(1)).tolist()
            tensor.quantization = _table("QuantizationParameters", scale=scale, zeroPoint=[0] * len(scale))
        return tensor

    def write(self, path: Path, metadata: Mapping[str, str]) -> dict[str, Any]:
        contents = [array.tobytes() for array in self.constants.values()]
        contents += [text.encode() for text in metadata.values()]
        buffer_of = {key: place for place, key in enumerate([*self.constants, *metadata], 1)}  # 0 is empty
        codes = [getattr(schema.BuiltinOperator, kind) for kind in self._kinds]
        subgraph = _table(
            "SubGraph",
            tensors=[self._tensor(value, buffer_of.get(value.index, 0)) for value in self.values],
            inputs=[self.window.index],
            outputs=[self.scores.index],
            operators=self._operators,
        )
        model = _table(
            "Model",
            version=_SCHEMA_VERSION,
            description="har",
            operatorCodes=[
                _table(
                    "OperatorCode",
                    builtinCode=code,
                    deprecatedBuiltinCode=code,
                    version=_VERSIONS.get(kind, 1),
                )
                for kind, code in zip(self._kinds, codes, strict=True)
            ],
            subgraphs=[subgraph],
            buffers=[
                _table("Buffer"),
                *(_table("Buffer", data=np.frombuffer(c, np.uint8)) for c in contents),
            ],
            metadata=[_table("Metadata", name=key, buffer=buffer_of[key]) for key in metadata],
        )
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), b"TFL3")
        path.write_bytes(builder.Output())
        return {"operators": sorted(self._kinds)}

    def run(self, path: Path, windows: np.ndarray) -> np.ndarray:
        """With the reference kernels, which TFLite Micro shares and which are the same on every processor."""
        kernels = lite.experimental.OpResolverType.BUILTIN_REF
        with warnings.catch_warnings(action="ignore"):  # that the interpreter is moving to another package
            interpreter = lite.Interpreter(
                model_content=path.read_bytes(), experimental_op_resolver_type=kernels
            )
        interpreter.allocate_tensors()
        (input_,), (output,) = interpreter.get_input_details(), interpreter.get_output_details()
        scores = []
        for window in windows:
            interpreter.set_tensor(input_["index"], window[None])
            interpreter.invoke()
            scores.append(interpreter.get_tensor(output["index"])[0])
        return np.array(scores)
