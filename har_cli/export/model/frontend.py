"""The C calls of the front-end operators, which both kernel sets share."""

from har_cli.export.model.code import Code, emit
from har_cli.export.model.text import c_call
from har_cli.program.frontend import Compand, Concat, Mean, Standardise


@emit.register
def _mean(op: Mean, code: Code) -> None:
    (x,) = op.inputs
    shape = code.tensors[x]
    function = "har_mean_counts" if shape.dtype == "int16" else "har_mean_activations"
    code.include("har_frontend.h")
    call = c_call(function, code.pointer(x), code.pointer(op.name), shape.time, shape.channels)
    code.step(op.name, f"Each channel's mean over {shape.time} rows.", call)


@emit.register
def _compand(op: Compand, code: Code) -> None:
    shape = code.tensors[op.name]
    code.include("har_frontend.h")
    call = c_call(
        "har_compand",
        *map(code.pointer, (*op.inputs, op.name)),
        shape.time,
        shape.channels,
        code.array(op, "multiplier", op.multiplier),
        op.shift,
        code.array(op, "table", op.table),
    )
    code.step(op.name, "Motion about the mean, compressed to int8.", call)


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
