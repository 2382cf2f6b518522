"""What the operators' emitters write into, and the templates read from."""

import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from functools import singledispatch
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from har_cli.errors import HarError
from har_cli.export.model.text import c_call, c_type, c_values
from har_cli.program import Program, arena
from har_cli.program.conv import Conv
from har_cli.program.frontend import Compand
from har_cli.program.operator import INPUT, Operator


class Step(NamedTuple):
    name: str
    comment: str
    body: str
    halved: bool = False  # it takes `half`, 0 or 1, and runs once for each

    @property
    def reads_window(self) -> bool:
        return re.search(rf"\b{INPUT}\b", self.body) is not None


class Halves(NamedTuple):
    """The companded window is the largest tensor. Made and used half at a time, it needs half the RAM."""

    compand: str
    conv: str
    rows: int  # companded rows in a half
    positions: int  # the layer's positions in a half
    second: int  # the position at which the second half begins
    stride: int

    @classmethod
    def of(cls, program: Program) -> "Halves | None":
        """Where a layer follows the compander, is its only reader, and is long enough to lose little."""
        for compand, conv in pairwise(program.operators):
            readers = [op for op in program.operators if compand.name in op.inputs]
            if isinstance(compand, Compand) and isinstance(conv, Conv) and readers == [conv]:
                positions = program.tensors[conv.name].time
                half = -(-positions // 2)
                rows = (half - 1) * conv.stride + conv.weight.shape[1]
                if positions >= 16:
                    return cls(compand.name, conv.name, rows, half, positions - half, conv.stride)
        return None


class Code:
    """One model's C. Each operator adds constants and steps; a step becomes a function and a profile row."""

    def __init__(self, program: Program, kernels: str, prefix: str) -> None:
        self.program, self.kernels, self.prefix = program, kernels, prefix
        self.tensors = dict(program.tensors)
        self.halves = Halves.of(program) if kernels == "fused" else None
        if halves := self.halves:
            self.tensors[halves.compand] = self.tensors[halves.compand]._replace(time=halves.rows)
        self.includes = ["har_arith.h", "har_target.h"]
        self.constants: list[str] = []
        self.constant_bytes = 0
        self.steps: list[Step] = []
        self.assembly_includes: list[str] = []
        self.assembly: list[str] = []
        self.cmsis_sources: list[str] = []
        self._buffers = list(self._lifetimes())
        self._plan = arena.plan(self._buffers)
        self._read_until = 0

    def storage(self, tensor: str) -> np.dtype:
        """Fused kernels keep int8 values in halfwords, ready for SMLAD."""
        dtype = self.tensors[tensor].dtype
        return np.dtype(np.int16) if dtype == np.int8 and self.kernels == "fused" else dtype

    @property
    def activation_type(self) -> str:
        return "int16_t" if self.kernels == "fused" else "int8_t"

    def _lifetimes(self) -> Iterator[arena.Buffer]:
        operators = self.program.operators
        for first, operator in enumerate(operators):
            readers = [step for step, other in enumerate(operators) if operator.name in other.inputs]
            size = self.tensors[operator.name].size * self.storage(operator.name).itemsize
            last = max(readers, default=len(operators))
            if self.halves and last < len(operators) and operators[last].name == self.halves.compand:
                last += 1  # the second half reads it after the first has been through the layer
            if self.halves and operator.name == self.halves.conv:
                first -= 1
            yield arena.Buffer(operator.name, size, first, last)

    def pointer(self, tensor: str) -> str:
        """A C expression for the tensor's first element."""
        if tensor == INPUT:
            return INPUT
        dtype = self.storage(tensor)
        return f"&arena.{dtype.name}[{self._plan.offsets[tensor] // dtype.itemsize}]"

    def read_past(self, tensor: str, extra_bytes: int) -> None:
        """Keep inside the arena a kernel that reads, and ignores, a little more than the tensor."""
        size = next(buffer.size for buffer in self._buffers if buffer.name == tensor)
        self._read_until = max(self._read_until, self._plan.offsets[tensor] + size + extra_bytes)

    @property
    def arena_bytes(self) -> int:
        return -(-max(self._plan.size, self._read_until) // arena.ALIGNMENT) * arena.ALIGNMENT

    def arena_types(self) -> set[np.dtype]:
        return {np.dtype(np.int32), *(self.storage(buffer.name) for buffer in self._buffers)}

    def arena_members(self) -> list[str]:
        dtypes = self.arena_types()
        return sorted(
            f"{c_type(dtype)} {dtype.name}[{self.arena_bytes // dtype.itemsize}]" for dtype in dtypes
        )

    def arena_map(self) -> list[str]:
        lines = []
        for name, size, _, _ in self._buffers:
            tensor, offset = self.tensors[name], self._plan.offsets[name]
            shape = f"[{tensor.time}][{tensor.channels}]"
            lines.append(f"{name:<12} {shape:<10} bytes {offset} to {offset + size - 1}")
        return lines

    def include(self, header: str) -> None:
        """A header of CMSIS-NN, or of `firmware/runtime`, which is copied with those it includes."""
        if header not in self.includes:
            self.includes.append(header)

    def define(self, definition: str, size: int) -> None:
        self.constants.append(definition)
        self.constant_bytes += size

    def array(self, operator: Operator, role: str, values: np.ndarray) -> str:
        """Defines a flat constant array of the values' type, and returns its name."""
        name = f"{operator.name}_{role}"
        self.define(
            f"static const {c_type(values.dtype)} {name}[{values.size}] = {c_values(values)};", values.nbytes
        )
        return name

    def assembly_or(
        self,
        portable: Sequence[str],
        header: str,
        macro: str,
        step: str,
        shape: Mapping[str, int],
        *pointers: str,
    ) -> list[str]:
        """Statements that call an expansion of an assembler `macro` where they can, else run `portable`."""
        if header not in self.assembly_includes:
            self.assembly_includes.append(header)
        symbol = f"{self.prefix}_{step}_m4"
        self.assembly.append(
            ", ".join([f"{macro} {symbol}", *(f"{key}={value}" for key, value in shape.items())])
        )
        parameters = ["const void *"] * len(pointers)
        parameters[1] = "void *"  # the output
        declaration = f"extern void {symbol}({', '.join(parameters)});"
        return ["#if HAR_ASSEMBLY", declaration, c_call(symbol, *pointers), "#else", *portable, "#endif"]

    def step(self, name: str, comment: str, *statements: str) -> None:
        body = textwrap.indent("\n".join(statements), "    ", lambda line: not line.startswith("#"))
        self.steps.append(Step(name, comment, body, bool(self.halves and name in self.halves[:2])))


@singledispatch
def emit(operator: Operator, code: Code) -> None:
    """Adds an operator's C. Each kind of operator registers its own."""
    raise HarError(f"The operator {type(operator).__name__} has no C kernel. Upgrade har.")
