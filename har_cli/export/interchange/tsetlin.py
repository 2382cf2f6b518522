"""The Tsetlin machine's operators as graph operations. A bit is a whole number here, 0 or 1."""

import numpy as np

from har_cli.errors import HarError
from har_cli.export.interchange.graph import Value
from har_cli.export.interchange.operators import express
from har_cli.program.tsetlin import Clauses, Threshold, row_bytes


def _signal(kind: str, sums: Value) -> Value:
    """`program.tsetlin.signal`, of every channel."""
    steps = sums.shape[1]
    if kind == "raw":
        return sums
    if kind == "change":
        return sums - sums.take(np.maximum(np.arange(steps) - 1, 0), 1)
    total = sums.reduce("sum", 1)
    return total.take(np.zeros(steps), 1) if kind == "mean" else sums * steps - total


@express.register
def _threshold(op: Threshold, x: Value) -> Value:
    """To [window, bit address]."""
    graph, steps, channels = x.graph, x.shape[1] // op.pool, x.shape[2]
    if graph.wide.kind == "f":
        raise HarError(
            f"A Tsetlin machine has no {graph.title} form: it works on packed bits, and no built-in operator "
            "does. Use --format onnx or --format library."
        )
    sums = x.take(np.arange(steps * op.pool).reshape(steps, op.pool), 1).reduce("sum", 2).reshape(steps, -1)
    kinds = list(dict.fromkeys(op.signals))
    every = graph.concatenate([_signal(kind, sums).reshape(-1) for kind in kinds], 1)
    first = np.array([kinds.index(kind) * steps * channels for kind in op.signals]) + op.source
    place = np.arange(8 * row_bytes(steps))
    signals = every.take(first[:, None, None] + channels * np.minimum(place, steps - 1), 1)
    rows = (signals - op.thresholds[:, :, None]).clip(0, 1)  # [window, signal, level, step]
    if op.one_hot:
        none = rows.take(np.zeros(1), 2) * 0
        rows = graph.concatenate([none + 1, rows], 2) - graph.concatenate([rows, none], 2)
    bits = (rows * (place < steps)).reshape(-1)
    return graph.concatenate([bits, bits * -1 + 1], 1)


@express.register
def _clauses(op: Clauses, bits: Value) -> Value:
    """Clauses of one length are tested together."""
    graph, place = bits.graph, np.arange(op.positions)
    total = bits.take(np.zeros((1, op.classes)), 1) * 0
    for length in np.unique(op.lengths):
        own = np.flatnonzero(op.lengths == length)
        literals = op.literals[op.starts[own, None] + np.arange(length)]
        addresses = graph.constant(literals[:, :, None], np.int32) + place
        held = bits.take(addresses, 1).reduce("sum", 2)  # [window, clause, 1, position]
        allowed = (op.first[own, None, None] <= place) & (place <= op.last[own, None, None])
        matched = (held - (length - 1)).clip(0, 1) * graph.constant(allowed, np.int8)
        votes = graph.constant(
            op.weights[own, None] * (op.owner[own, None] == np.arange(op.classes)), np.int16
        )
        total += (matched.reduce("max", 3).reshape(-1, 1) * votes).reduce("sum", 1)
    return total.clip(-op.clip, op.clip) if op.clip else total
