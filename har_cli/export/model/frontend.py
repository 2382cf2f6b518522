"""The C calls of the front-end operators, which both kernel sets share."""

from har_cli.export.model.code import Code, emit
from har_cli.export.model.text import c_call, c_values
from har_cli.program.frontend import Compand, Concat, Mean, Standardise
from har_cli.program.spread import Spread

_ASSEMBLY = "har_frontend_m4.h"
_MOST_ASSEMBLY_CHANNELS = 127
_REACH = 4095  # bytes that an immediate offset covers


@emit.register
def _mean(op: Mean, code: Code) -> None:
    dtype, time, channels = code.tensors[op.inputs[0]]
    x, mean = code.pointer(op.inputs[0]), code.pointer(op.name)
    code.include("har_frontend.h")
    function = "har_mean_counts" if dtype == "int16" else "har_mean_activations"
    statements = [c_call(function, x, mean, time, channels)]
    if dtype == "int16" and channels <= _MOST_ASSEMBLY_CHANNELS:
        shape = {"time": time, "channels": channels}
        statements = code.assembly_or(statements, _ASSEMBLY, "har_mean", op.name, shape, x, mean)
    code.step(op.name, f"Each channel's mean over {time} rows.", *statements)


@emit.register
def _compand(op: Compand, code: Code) -> None:
    _, time, channels = code.tensors[op.name]
    x, mean, y = map(code.pointer, (*op.inputs, op.name))
    if code.halves and code.halves.compand == op.name:
        x += f" + half * {code.halves.second * code.halves.stride * channels}"
    code.include("har_frontend.h")
    code.define(
        f"static const HAR_COMPANDER({channels}) {op.name} = {{\n"
        f"    .table = {c_values(op.table, 4)},\n    .multiplier = {c_values(op.multiplier, 4)},\n}};",
        op.table.nbytes + op.multiplier.nbytes,
    )
    constants = f"{op.name}.multiplier", op.shift, f"{op.name}.table"
    statements = [c_call("har_compand", x, mean, y, time, channels, *constants)]
    if channels <= _MOST_ASSEMBLY_CHANNELS:
        shape = {
            "time": time,
            "channels": channels,
            "shift": op.shift,
            "width": code.storage(op.name).itemsize,
        }
        statements = code.assembly_or(
            statements, _ASSEMBLY, "har_compand", op.name, shape, x, y, mean, f"&{op.name}"
        )
    code.step(op.name, "Motion about the mean, compressed to int8.", *statements)


@emit.register
def _spread(op: Spread, code: Code) -> None:
    _, time, channels = code.tensors[op.inputs[0]]
    x, mean = map(code.pointer, op.inputs)
    shape = {"channels": channels, "pairs": op.pairs, "hop": time // op.pairs}
    code.include("har_spread.h")
    squares = [c_call("har_squares", x, "sums", mean, *shape.values())]
    if channels > 1 and op.pairs % 4 == 0 and 8 * channels * shape["hop"] <= _REACH:
        squares = code.assembly_or(squares, "har_spread_m4.h", "har_squares", op.name, shape, x, "sums", mean)
    floor = code.array(op, "floor", op.floor)
    code.step(
        op.name,
        f"Each channel's mean, size and roughness, from {op.pairs} pairs of rows.",
        f"uint64_t sums[{channels}][2];",
        *squares,
        c_call("har_spread", "sums", code.pointer(op.name), mean, channels, floor),
    )


@emit.register
def _standardise(op: Standardise, code: Code) -> None:
    (x,) = op.inputs
    shape = code.tensors[x]
    code.include("har_frontend.h")
    call = c_call(
        "har_standardise",
        code.pointer(x),
        code.pointer(op.name),
        shape.time,
        shape.channels,
        len(op.source),
        *(code.array(op, role, getattr(op, role)) for role in ("source", "centre", "multiplier")),
        op.shift,
    )
    code.step(op.name, "Counts, centred and scaled to int8.", call)


@emit.register
def _concat(op: Concat, code: Code) -> None:
    statements, done = [], 0
    for x in op.inputs:
        size = code.tensors[x].size
        statements += [
            f"for (int i = 0; i < {size}; i++) {{",
            f"    ({code.pointer(op.name)})[{done} + i] = ({code.pointer(x)})[i];",
            "}",
        ]
        done += size
    code.step(op.name, f"{' and '.join(op.inputs)}, side by side.", *statements)
