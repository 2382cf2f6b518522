"""The edge-spline layer's C, which both kernel sets share: CMSIS-NN has no such operator."""

import numpy as np

from har_cli.export.model.code import Code, emit
from har_cli.export.model.text import c_call
from har_cli.program.edges import EdgeSplines

_TOGETHER = 7  # HAR_EDGES_TOGETHER


@emit.register
def _edges(op: EdgeSplines, code: Code) -> None:
    inputs, points, outputs = op.table.shape
    code.include("har_edges.h")
    x, y = code.pointer(op.inputs[0]), code.pointer(op.name)
    table, bias = code.array(op, "table", op.table), code.array(op, "bias", op.bias)
    calls = []
    for group in np.array_split(np.arange(outputs), -(-outputs // _TOGETHER)):
        past = f" + {group[0]}" if group[0] else ""
        calls.append(
            c_call("har_edges", x, y + past, inputs, outputs, len(group), table + past, op.bits, bias + past)
        )
    code.step(
        op.name, f"{inputs} inputs to {outputs} scores, with a {points}-point spline on each edge.", *calls
    )
