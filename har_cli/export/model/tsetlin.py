"""The C calls of the Tsetlin machine's operators, which both kernel sets share."""

from itertools import groupby

import numpy as np

from har_cli.export.model.code import Code, emit
from har_cli.export.model.text import c_call
from har_cli.program.tsetlin import Clauses, Threshold

_HEADER = "har_tsetlin.h"
_ASSEMBLY = "har_tsetlin_m4.h"
_MOST_ASSEMBLY_PASSES = 8  # of 48 positions, each with code of its own
_READ_PAST = 6


def _shape(kind: str, **fields: int) -> tuple[str, str]:
    """The declaration and address of a struct that the compiler folds into the inlined kernel."""
    members = "".join(f"    .{name} = {int(value)},\n" for name, value in fields.items())
    return f"static const {kind} shape = {{\n{members}}};", "&shape"


@emit.register
def _threshold(op: Threshold, code: Code) -> None:
    (x,) = op.inputs
    _, time, channels = code.tensors[x]
    _, rows, size = code.tensors[op.name]
    signals, bins = len(op.signals), op.thresholds.shape[1] + 1
    code.include(_HEADER)
    declared, shape = _shape(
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
    calls, done = [declared], 0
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
    odd = op.lengths % 2
    ends = (op.starts + op.lengths)[odd == 1]
    literals, lengths = np.insert(op.literals, ends, op.literals[ends - 1]), op.lengths + odd
    header = np.stack([lengths, op.weights.astype(np.uint16), *([op.first, op.last] * ranged)], axis=1)
    stream = np.insert(literals, np.repeat(np.cumsum(lengths) - lengths, header.shape[1]), header.ravel())
    wide = stream.max(initial=0) > np.iinfo(np.uint16).max
    stream = stream.astype(np.uint32 if wide else np.uint16)
    code.include(_HEADER)
    code.read_past(x, _READ_PAST)
    sizes = np.bincount(op.owner, lengths + header.shape[1], op.classes).astype(np.int32)
    rows, sums = code.pointer(x), code.pointer(op.name)
    if not len(stream):  # C has no empty arrays
        stream = np.zeros(1, np.uint16)
    constants = code.array(op, "sizes", sizes), code.array(op, "clauses", stream)
    fields = {"classes": op.classes, "positions": op.positions}
    declared, shape = _shape("har_clauses_t", **fields, wide=wide, ranged=ranged, clip=op.clip)
    statements = [declared, c_call("har_vote", rows, sums, shape, *constants)]
    passes = max(1, -(-(op.positions - 1) // 48))
    if not (wide or ranged or op.clip) and op.lengths.all() and passes <= _MOST_ASSEMBLY_PASSES:
        fields["passes"] = passes
        statements = code.assembly_or(
            statements, _ASSEMBLY, "har_vote", op.name, fields, rows, sums, *constants
        )
    comment = f"{len(op.owner):,} clauses of {len(op.literals):,} literals, at {op.positions} positions."
    code.step(op.name, comment, *statements)
