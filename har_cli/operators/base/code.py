"""What the operators write their C into, and the templates read it from."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from har_cli.operators.base.c_text import c_call, c_values
from har_cli.operators.base.operator import DecisionOperator, Operator, StreamOperator
from har_cli.operators.base.schedule import Schedule
from har_cli.operators.base.tensor import INPUT, SAMPLE, Tensor


class Step(NamedTuple):
    name: str
    comment: str
    body: str
    halved: bool = False  # it takes `half`, 0 or 1, and runs once for each
    per_patch: bool = False  # it runs for each patch of a streaming network
    wait: str = ""  # a condition under which the later steps wait for another patch

    @property
    def parameters(self) -> dict[str, str]:
        """The declaration of each variable of `classify` that the body uses, by its name."""
        variables = {"work": "workspace_t *work", INPUT: f"const int16_t *{INPUT}", "half": "int half"}
        if self.per_patch:
            variables["patch"] = "const int16_t *patch"
        return {name: text for name, text in variables.items() if re.search(rf"\b{name}\b", self.body)}


class Place(NamedTuple):
    """Where a tensor lies in the arena. `dtype` may be wider than the tensor's."""

    dtype: np.dtype
    offset: int  # bytes
    size: int  # bytes

    @property
    def element(self) -> str:
        """Its first element, as a member of the workspace."""
        return f"arena.{self.dtype}[{self.offset // self.dtype.itemsize}]"


class Halves(NamedTuple):
    """The companded window is the largest tensor. Made and used half at a time, it needs half the RAM."""

    compand: str
    conv: str
    rows: int  # companded rows in a half
    positions: int  # the layer's positions in a half
    second: int  # the position at which the second half begins
    stride: int


@dataclass
class _SourceFile:
    tensors: Mapping[str, Tensor]
    places: Mapping[str, Place]
    schedule: Schedule | None  # of a streaming network
    prefix: str  # of global symbols
    includes: list[str] = field(init=False, default_factory=lambda: ["har_arith.h"])
    constants: list[str] = field(init=False, default_factory=list)
    constant_bytes: int = field(init=False, default=0)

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
            f"static const {values.dtype}_t {name}[{values.size}] = {c_values(values)};", values.nbytes
        )
        return name

    def arrays(self, operator: Operator, *fields: str) -> list[str]:
        """`array` for each of these fields of the operator."""
        return [self.array(operator, name, getattr(operator, name)) for name in fields]


@dataclass
class Code(_SourceFile):
    """The window operators' C. Each step becomes a function, and a row of the profile."""

    operators: Sequence[Operator]
    halves: Halves | None
    kernels: str
    steps: list[Step] = field(default_factory=list)
    assembly: dict[str, list[str]] = field(default_factory=dict)  # the macros to expand, by header
    aligned_assembly: dict[str, list[str]] = field(default_factory=dict)  # those with no unaligned access
    m0_assembly: dict[str, list[str]] = field(default_factory=dict)
    running_members: dict[str, np.ndarray] = field(default_factory=dict)
    cmsis_sources: list[str] = field(default_factory=list)
    read_until: int = 0  # the end of what kernels read in the arena

    @property
    def arena_bytes(self) -> int:
        return max(self.read_until, *(offset + size for _, offset, size in self.places.values()))

    def pointer(self, tensor: str) -> str:
        """A C expression for the tensor's first element."""
        if tensor == INPUT:
            return INPUT
        return f"&work->{self.places[tensor].element}"

    def pointers(self, operator: Operator) -> list[str]:
        """Those of its inputs, and then that of its output."""
        return [self.pointer(tensor) for tensor in (*operator.inputs, operator.name)]

    def read_past(self, tensor: str, extra_bytes: int) -> None:
        """Keeps inside the arena a kernel that reads, and ignores, a little more than the tensor."""
        _, offset, size = self.places[tensor]
        self.read_until = max(self.read_until, offset + size + extra_bytes)

    def assembly_or(
        self, portable: str, header: str, macro: str, step: str, shape: Mapping[str, int], *pointers: str
    ) -> str:
        """Statements that call an expansion of an assembler `macro` where they can, else run `portable`."""
        symbol = f"{self.prefix}_{step}_m4"
        arguments = ", ".join(f"{key}={value}" for key, value in shape.items())
        self.assembly.setdefault(header, []).append(f"{macro} {symbol}, {arguments}")
        parameters = ["const void *"] * len(pointers)
        parameters[1] = "void *"  # the output
        declaration = f"extern void {symbol}({', '.join(parameters)});"
        return f"#if HAR_ASSEMBLY\n{declaration}\n{c_call(symbol, *pointers)}\n#else\n{portable}\n#endif"

    def step(self, name: str, comment: str, *statements: str) -> None:
        body = textwrap.indent("\n".join(statements), "    ", lambda line: not line.startswith("#"))
        halved = self.halves is not None and name in (self.halves.compand, self.halves.conv)
        self.steps.append(Step(name, comment, body, halved))

    def patch_step(self, name: str, comment: str, *statements: str, wait: str = "") -> None:
        """A step that runs for each `patch`, unless an earlier one's condition `wait` holds."""
        self.step(name, comment, *statements)
        self.steps[-1] = self.steps[-1]._replace(per_patch=True, wait=wait)

    def running(self, name: str, zeros: np.ndarray) -> str:
        """A variable or a flat array of the workspace that lasts from patch to patch, and starts as zeros."""
        self.running_members[name] = zeros
        return f"work->running.{name}"


class Member(NamedTuple):
    """A member of the stream's struct."""

    name: str
    zeros: np.ndarray
    cleared: bool  # when the stream starts


class Function(NamedTuple):
    """A function of the model's public interface."""

    comment: str
    signature: str
    body: str


@dataclass
class StreamCode(_SourceFile):
    """The stream and decision operators' C, which runs for each sample that is pushed."""

    members: list[Member] = field(default_factory=list)
    stream_steps: list[Step] = field(default_factory=list)
    at_start: list[str] = field(default_factory=list)  # statements
    scoring: list[str] = field(default_factory=list)  # statements that set `scores` and declare `label`
    after_classifying: list[str] = field(default_factory=list)  # statements
    decision_steps: list[Step] = field(default_factory=list)
    declarations: list[str] = field(default_factory=list)
    functions: list[Function] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)  # the names of the int32 values beside each answer
    chooser: Step | None = None  # sets `label` in a stream, after the decision steps
    window_chooser: str = ""  # the same for a window on its own

    @property
    def scores(self) -> str:
        """The name of the last window operator's output."""
        return list(self.places)[-1]

    def pointer(self, tensor: str, workspace: str = "work->") -> str:
        """A window operator's output that a decision operator reads. It lasts only until the next push.

        int8 values have the type `har_activation_t`. A public function finds it in `stream->workspace.`.
        """
        return f"&{workspace}{self.places[tensor].element}"

    def choose(self, operator: DecisionOperator, in_stream: str, alone: str) -> None:
        """Statements that set `label` from `scores`: in a push, and in `classify`, which has no `stream`."""
        self.chooser, self.window_chooser = Step(operator.name, operator.describe(), in_stream), alone

    def declare(self, text: str) -> None:
        """Adds macros or types to the public header. Begin their names with `prefix`."""
        self.declarations.append(text)

    def function(self, comment: str, signature: str, *statements: str) -> None:
        """Adds a public function. Name its stream `stream`, so that it can use what `state` returns."""
        self.functions.append(Function(comment, signature, "\n".join(statements)))

    def output(self, name: str, comment: str) -> str:
        """A pointer to the int32 in which a step leaves `name`, which `<prefix>_stream_<name>` returns."""
        self.outputs.append(name)
        self.members.append(Member(name, np.zeros((), np.int32), cleared=True))
        signature = f"int32_t {self.prefix}_stream_{name}(const {self.prefix}_stream_t *stream)"
        self.function(comment, signature, f"return stream->{name};")
        return f"&stream->{name}"

    def state(self, operator: StreamOperator, role: str, name: str = "", cleared: bool = True) -> str:
        """Puts an array of the operator's state into the struct, and returns a pointer to it.

        An array whose values are written before they are read need not be `cleared`.
        """
        zeros = operator.initial_state(*(self.tensors[tensor] for tensor in operator.inputs))[role]
        member = Member(name or f"{operator.name}_{role}", zeros, cleared)
        self.members.append(member)
        return f"stream->{member.name}" if zeros.ndim else f"&stream->{member.name}"

    def step(self, operator: StreamOperator, function: str, *arguments: object, output: bool = True) -> None:
        """Calls function(inputs..., output, arguments...), which returns whether it wrote an output.

        It is called only when every input is new. One that keeps its result in its state takes no `output`.
        """
        if isinstance(operator, DecisionOperator):
            body = c_call(function, "scores", *arguments)
            self.decision_steps.append(Step(operator.name, operator.describe(), body))
            return
        name, tensor, tensors = operator.name, self.tensors[operator.name], list(operator.inputs)
        declaration = ""
        if output:
            declaration = f"{tensor.dtype}_t {name}[{tensor.size}];\n"
            tensors.append(name)
        conditions = "".join(f"{source}_is_new && " for source in operator.inputs if source != SAMPLE)
        call = textwrap.indent(c_call(conditions + function, *tensors, *arguments), "    ")
        body = f"{declaration}const int {name}_is_new =\n{call}"
        self.stream_steps.append(Step(name, operator.describe(), body))
