"""The Tsetlin machine's input: counts to rows of bits.

A row holds one Boolean feature at every step of a window, the first step in the lowest bit, padded to whole
32-bit words.

Rounding to a sensor's counts can move a sample across a threshold. That is the only way in which a Tsetlin
machine's program differs from the trained model.
"""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from har_cli.errors import HarError
from har_cli.operators.base import Code, Value, WindowOperator, c_call, c_struct

SIGNALS = ("raw", "motion", "change", "mean")
MAX_BINS = 64
TILE = 256  # windows worked on at once: their bits stay in the cache


def pack(flags: np.ndarray) -> np.ndarray:
    """Along the last axis, the first flag in the lowest bit."""
    return np.packbits(flags, axis=-1, bitorder="little")


def unpack(packed: np.ndarray, count: int | None = None) -> np.ndarray:
    return np.unpackbits(packed, axis=-1, count=count, bitorder="little").view(bool)


def row_bytes(steps: int) -> int:
    return 4 * -(-steps // 32)


def pooled(x: np.ndarray, pool: int) -> np.ndarray:
    """[window, time, channel] to sums of `pool` samples, [window, step, channel], less any remainder."""
    end = x.shape[1] // pool * pool
    return sum((x[:, first:end:pool] for first in range(1, pool)), start=x[:, :end:pool])


def signal(kind: str, sums: np.ndarray) -> np.ndarray:
    """One channel's sums [window, step] as a signal, times `gain` so that integers need no division."""
    if kind == "raw":
        return sums
    if kind == "change":
        return np.diff(sums, axis=1, prepend=sums[:, :1])
    total = sums.sum(axis=1, keepdims=True, dtype=sums.dtype)
    return total if kind == "mean" else sums * sums.shape[1] - total


def _graph_signal(kind: str, sums: Value) -> Value:
    """`signal`, of every channel."""
    steps = sums.shape[1]
    if kind == "raw":
        return sums
    if kind == "change":
        return sums - sums.take(np.maximum(np.arange(steps) - 1, 0), 1)
    total = sums.reduce("sum", 1)
    return total.take(np.zeros(steps), 1) if kind == "mean" else sums * steps - total


def gain(kind: str, pool: int, steps: int) -> int:
    return pool * steps if kind in ("motion", "mean") else pool


def threshold_rows(
    sums: np.ndarray, kinds: Sequence[str], source: Sequence[int], thresholds: np.ndarray, one_hot: bool
) -> np.ndarray:
    """Sums [window, step, channel] to uint8 [window, row, byte], a few rows for each signal.

    A thermometer has a row for each of the signal's ascending `thresholds`, set where the signal is above it.
    One-hot has a row for each bin. A window's mean fills whole rows.
    """
    count, steps, _ = sums.shape
    size, levels = row_bytes(steps), thresholds.shape[1]
    rows = np.empty((count, len(kinds), levels + one_hot, size // 4), np.uint32)
    for first in range(0, count, TILE):
        channels = np.ascontiguousarray(sums[first : first + TILE].transpose(2, 0, 1))
        padded = np.zeros((channels.shape[1], 8 * size), sums.dtype)
        for index, (kind, channel) in enumerate(zip(kinds, source, strict=True)):
            padded[:, :steps] = signal(kind, channels[channel])
            above = pack(padded.reshape(1, -1) > thresholds[index, :, None]).view(np.uint32)
            if one_hot:
                above = np.vstack([~above[:1], above[:-1] & ~above[1:], above[-1:]])
            rows[first : first + TILE, index] = above.reshape(len(above), -1, size // 4).swapaxes(0, 1)
    rows &= pack(np.arange(8 * size) < steps).view(np.uint32)
    return rows.view(np.uint8).reshape(count, len(kinds) * (levels + one_hot), size)


def with_negations(rows: np.ndarray) -> np.ndarray:
    return np.concatenate([rows, ~rows], axis=1)


class Threshold(WindowOperator):
    """Turns int16 counts into rows of bits, uint8 [row, byte]: `threshold_rows`, then each one's negation."""

    pool: int
    signals: Sequence[str]
    source: np.ndarray  # int16 [signal]: the channel
    thresholds: np.ndarray  # int32 [signal, bins - 1], ascending
    one_hot: bool

    def run(self, x: np.ndarray) -> np.ndarray:
        sums = pooled(x.astype(np.int32), self.pool)
        rows = threshold_rows(sums, self.signals, self.source.tolist(), self.thresholds, self.one_hot)
        return with_negations(rows)

    def graph(self, x: Value) -> Value:
        """To [window, bit address], where a bit is a whole number, 0 or 1."""
        graph, steps, channels = x.graph, x.shape[1] // self.pool, x.shape[2]
        if graph.wide.kind == "f":
            raise HarError(
                f"A Tsetlin machine has no {graph.title} form: it works on packed bits, and no built-in "
                "operator does. Use --format onnx or --format library."
            )
        sums = (
            x.take(np.arange(steps * self.pool).reshape(steps, self.pool), 1)
            .reduce("sum", 2)
            .reshape(steps, -1)
        )
        kinds = list(dict.fromkeys(self.signals))
        every = graph.concatenate([_graph_signal(kind, sums).reshape(-1) for kind in kinds], 1)
        first = np.array([kinds.index(kind) * steps * channels for kind in self.signals]) + self.source
        step = np.arange(8 * row_bytes(steps))
        signals = every.take(first[:, None, None] + channels * np.minimum(step, steps - 1), 1)
        rows = (signals - self.thresholds[:, :, None]).clip(0, 1)  # [window, signal, level, step]
        if self.one_hot:
            none = rows.take(np.zeros(1), 2) * 0
            rows = graph.concatenate([none + 1, rows], 2) - graph.concatenate([rows, none], 2)
        bits = (rows * (step < steps)).reshape(-1)
        return graph.concatenate([bits, bits * -1 + 1], 1)

    def emit(self, code: Code) -> None:
        (_, time, channels), (_, rows, size) = code.tensors[self.inputs[0]], code.tensors[self.name]
        signals, bins = len(self.signals), self.thresholds.shape[1] + 1
        code.include("har_tsetlin.h")
        pooling = {"channels": channels, "pool": self.pool, "steps": time // self.pool}
        shape = c_struct(
            **pooling, bins=bins, one_hot=self.one_hot, row_bytes=size, negations=rows // 2 * size
        )
        (x, y), (source, thresholds) = code.pointers(self), code.arrays(self, "source", "thresholds")
        calls, done = [f"static const har_booleanizer_t shape = {shape};"], 0
        for kind, group in groupby(self.signals):
            count = len(list(group))
            out = f"{y} + {done * (rows // 2 // signals) * size}"
            constants = f"&{source}[{done}]", f"&{thresholds}[{done * (bins - 1)}]"
            calls.append(c_call("har_threshold", x, out, "&shape", f"HAR_{kind.upper()}", count, *constants))
            done += count
        comment = f"{signals} signals in {bins} bins: {rows // 2} rows of bits, and their negations."
        code.step(self.name, comment, *calls)
