"""The C calls of the Tsetlin machine's operators, which both kernel sets share."""

from itertools import groupby

import numpy as np

from har_cli.export.model.code import Code, emit
from har_cli.export.model.text import c_call
from har_cli.program.operator import Operator
from har_cli.program.tsetlin import Clauses, Threshold

_HEADER = "har_tsetlin.h"
_READ_PAST = 6


def _shape(code: Code, op: Operator, kind: str, **fields: int) -> str:
    """A struct that the compiler folds into the inlined kernel, and so takes no flash."""
    members = "".join(f"    .{name} = {int(value)},\n" for name, value in fields.items())
    code.define(f"static const {kind} {op.name}_shape = {{\n{members}}};", 0)
    return f"&{op.name}_shape"


@emit.register
def _threshold(op: Threshold, code: Code) -> None:
    (x,) = op.inputs
    _, time, channels = code.tensors[x]
    _, rows, size = code.tensors[op.name]
    signals, bins = len(op.signals), op.thresholds.shape[1] + 1
    code.include(_HEADER)
    shape = _shape(
        code,
        op,
        "har_booleanizer_t",
        channels=channels,
        pool=op.pool,
        steps=time // op.pool,
        bins=bins,
        one_hot=op.one_hot,
        row_bytes=size,
        negations=rows // 2 * size,
    )
    source, thresholds = code.array(op, "source", op.source), code.array(op, "thresholds", op.thresholds)
    calls, done = [], 0
    for kind, group in groupby(op.signals):
        count = len(list(group))
        out = f"{code.pointer(op.name)} + {done * (rows // 2 // signals) * size}"
        constants = f"&{source}[{done}]", f"&{thresholds}[{done * (bins - 1)}]"
        calls.append(
            c_call("har_threshold", code.pointer(x), out, shape, f"HAR_{kind.upper()}", count, *constants)
        )
        done += count
    code.step(
        op.name, f"{signals} signals in {bins} bins: {rows // 2} rows of bits, and their negations.", *calls
    )


@emit.register
def _clauses(op: Clauses, code: Code) -> None:
    (x,) = op.inputs
    ranged = bool(((op.first > 0) | (op.last < op.positions - 1)).any())
    header = np.stack([op.lengths, op.weights.astype(np.uint16), *([op.first, op.last] * ranged)], axis=1)
    stream = np.insert(op.literals, np.repeat(op.starts, header.shape[1]), header.ravel())
    wide = stream.max(initial=0) > np.iinfo(np.uint16).max
    stream = stream.astype(np.uint32 if wide else np.uint16)
    code.include(_HEADER)
    code.read_past(x, _READ_PAST)
    call = c_call(
        "har_vote",
        code.pointer(x),
        code.pointer(op.name),
        _shape(
            code,
            op,
            "har_clauses_t",
            classes=op.classes,
            positions=op.positions,
            wide=wide,
            ranged=ranged,
            clip=op.clip,
        ),
        code.array(op, "sizes", np.bincount(op.owner, minlength=op.classes).astype(np.int32)),
        code.array(op, "clauses", stream) if len(stream) else "NULL",
    )
    comment = f"{len(op.owner):,} clauses of {len(op.literals):,} literals, at {op.positions} positions."
    code.step(op.name, comment, call)
