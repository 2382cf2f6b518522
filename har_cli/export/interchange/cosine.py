"""The zero-shot head's operators as graph operations."""

import numpy as np

from har_cli.export.interchange.graph import Value
from har_cli.export.interchange.operators import express
from har_cli.program import cosine
from har_cli.program.cosine import Cosine, Project, Reject, Rerank


def _product(row: Value, weight: np.ndarray) -> Value:
    """[window, 1, feature] and int16 [output, feature] to [window, 1, output]."""
    return (row * row.graph.constant(weight, np.int16)).reduce("sum", 2).reshape(1, -1)


@express.register
def _project(op: Project, *inputs: Value) -> Value:
    total = _product(inputs[0].graph.concatenate(inputs, 2), op.weight) + op.bias
    return total.shift_right(op.shift).clip(-cosine.PLACE_LIMIT, cosine.PLACE_LIMIT - 1)


@express.register
def _cosine(op: Cosine, place: Value) -> Value:
    graph = place.graph
    norm = graph.whole_root((place * place).reduce("sum", 2) + op.lift**2).binary("maximum", 1)
    products = _product(place, op.prototypes[:, :-1]) + op.lift * op.prototypes[:, -1].astype(np.int64)
    # A class with fewer prototypes than the most repeats its last. One with none is multiplied by zero.
    counts = op.counts.astype(np.int64)[:, None]
    own = np.cumsum(counts, axis=0) - counts + np.minimum(np.arange(counts.max()), counts - 1)
    best = products.take(own.clip(0), 2).reduce("max", 3).reshape(1, -1) * (op.counts > 0)
    return best * (graph.constant(2**31 - 1) // norm) // (1 << (31 + cosine.PROTOTYPE_BITS - 15)) + op.offsets


@express.register
def _reject(op: Reject, scores: Value) -> Value:
    unknown = scores.reduce("max", 2) - (scores - op.thresholds).reduce("max", 2)
    return scores.graph.concatenate([scores, unknown], 2)


@express.register
def _rerank(op: Rerank, scores: Value, logits: Value) -> Value:
    trained, classes = logits.shape[2], scores.shape[2]
    behind = logits.reduce("max", 2) - logits
    own = scores.take(np.arange(trained), 2).reduce("max", 2) - behind * cosine.RERANK_STEP
    if trained == classes:
        return own
    return scores.graph.concatenate([own, scores.take(np.arange(trained, classes), 2)], 2)
