"""One position of a `Conv` in the fused kernel that all the layers of a streaming network share."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from har_cli.operators.base import Code, c_call, c_values

if TYPE_CHECKING:
    from har_cli.operators.conv import Conv

GROUP = 4  # output channels that the kernel computes together, and taps in one of its steps
_LARGE_WEIGHTS = 3000


def _grouped(values: np.ndarray) -> np.ndarray:
    """[channel, ...] to [group, channel, ...], padded with zeros."""
    padding = np.zeros((-len(values) % GROUP, *values.shape[1:]), values.dtype)
    return np.concatenate([values, padding]).reshape(-1, GROUP, *values.shape[1:])


def _macro(name: str, values: np.ndarray) -> str:
    return f"{name}({', '.join(map(str, values.tolist()))})"


def _define_groups(op: Conv, code: Code) -> tuple[int, int]:
    """Defines the layer's HAR_GROUP array, and returns its groups and steps."""
    weight = op.weight.reshape(len(op.weight), -1)
    weights = _grouped(np.pad(weight, ((0, 0), (0, -weight.shape[1] % GROUP))))
    groups, steps = len(weights), weights.shape[2] // GROUP
    members = {"bias": op.bias, "multiplier": op.multiplier}
    kind = f"HAR_LINEAR_GROUP({steps})"
    if op.table is not None:
        members["table"], kind = op.table, f"HAR_GROUP({steps}, {op.table.shape[1]})"
    members = {name: _grouped(values) for name, values in members.items()}
    lines = [f"static const {kind} {op.name}[{groups}] = {{"]
    for group in range(groups):
        lines += ["    {", "        .weight = {"]
        lines += [f"            {_macro('HAR_STEP', step)}," for step in weights[group].T.reshape(steps, -1)]
        lines.append("        },")
        lines.append(f"        .bias = {_macro('HAR_BIASES', members['bias'][group])},")
        lines.append(f"        .multiplier = {_macro('HAR_MULTIPLIERS', members['multiplier'][group])},")
        if op.table is not None:
            lines.append(f"        .table = {c_values(members['table'][group], 8)},")
        lines.append("    },")
    code.define("\n".join([*lines, "};"]), weights.nbytes + sum(values.nbytes for values in members.values()))
    return groups, steps


def _unrolled(code: Code, points: int) -> int:
    """The steps in the Cortex-M4's loop. Each takes 52 bytes, too many for a head or a tiny network."""
    weights = sum(op.weight.size for op in code.operators if hasattr(op, "weight"))
    return 8 if points and weights > _LARGE_WEIGHTS else 2


def column(op: Conv, code: Code, x: str, y: str, bits: int) -> str:
    """Statements that compute one row at `y`. They write whole groups, and read whole steps."""
    code.include("har_column.h")
    groups, steps = _define_groups(op, code)
    code.read_past(op.inputs[0], 2 * (-op.weight[0].size % GROUP))
    points = 0 if op.table is None else op.table.shape[1]
    arguments = x, y, op.name, f"HAR_COLUMN_SHAPE({groups}, {steps})"
    calls = {}
    for core, macros in (("m4", code.aligned_assembly), ("m0", code.m0_assembly)):
        symbol, expansions = (
            f"{code.prefix}_column{points}_{core}",
            macros.setdefault(f"har_column_{core}.h", []),
        )
        expansion = f"har_column_{core} {symbol}, points={points}, bits={bits}"
        if core == "m4":
            expansion += f", unrolled={_unrolled(code, points)}"
        if expansion not in expansions:
            expansions.append(expansion)
            code.define(f"extern void {symbol}(const int16_t *, int16_t *, const void *, uint32_t);", 0)
        calls[core] = c_call(symbol, *arguments)
    portable = c_call("har_column", *arguments, bits if points else -1)
    lines = "#if HAR_ALIGNED_ASSEMBLY", calls["m4"], "#elif HAR_M0_ASSEMBLY", calls["m0"], "#else", portable
    return "\n".join([*lines, "#endif"])
