"""The Tsetlin machine's operators: counts to rows of bits, and rows of bits to votes.

A row holds one Boolean feature at every step of a window, the first step in the lowest bit, padded to whole
32-bit words. A literal is the address of a bit in a window's rows. At patch position p it reads the bit p
places further on, so one shifted load tests it at many positions.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from har_cli.program.operator import Operator

SIGNALS = ("raw", "motion", "change", "mean")
MAX_BINS = 64
# Exchanging the bits under each mask with those `shift` higher transposes a word of 8 × 8 bits.
TRANSPOSE_SWAPS = ((7, 0x00AA00AA00AA00AA), (14, 0x0000CCCC0000CCCC), (28, 0x00000000F0F0F0F0))
_TILE = 256  # windows tested at once: their bits stay in the cache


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
    for first in range(0, count, _TILE):
        channels = np.ascontiguousarray(sums[first : first + _TILE].transpose(2, 0, 1))
        padded = np.zeros((channels.shape[1], 8 * size), sums.dtype)
        for index, (kind, channel) in enumerate(zip(kinds, source, strict=True)):
            padded[:, :steps] = signal(kind, channels[channel])
            above = pack(padded.reshape(1, -1) > thresholds[index, :, None]).view(np.uint32)
            if one_hot:
                above = np.vstack([~above[:1], above[:-1] & ~above[1:], above[-1:]])
            rows[first : first + _TILE, index] = above.reshape(len(above), -1, size // 4).swapaxes(0, 1)
    rows &= pack(np.arange(8 * size) < steps).view(np.uint32)
    return rows.view(np.uint8).reshape(count, len(kinds) * (levels + one_hot), size)


def with_negations(rows: np.ndarray) -> np.ndarray:
    return np.concatenate([rows, ~rows], axis=1)


@dataclass(frozen=True, eq=False)
class Threshold(Operator):
    """int16 counts to uint8 [row, byte]: `threshold_rows`, then the negation of each row."""

    pool: int
    signals: Sequence[str]
    source: np.ndarray  # int16 [signal]: the channel
    thresholds: np.ndarray  # int32 [signal, bins - 1], ascending
    one_hot: bool

    def run(self, *inputs: np.ndarray) -> np.ndarray:
        sums = pooled(inputs[0].astype(np.int32), self.pool)
        rows = threshold_rows(sums, self.signals, self.source.tolist(), self.thresholds, self.one_hot)
        return with_negations(rows)


def across_windows(rows: np.ndarray) -> np.ndarray:
    """uint8 [window, row, byte] to uint64 [bit address, word]: one bit for each window."""
    count, size = len(rows), rows.shape[1] * rows.shape[2]
    tiles = np.zeros((size, -(-count // 64) * 64), np.uint8)
    tiles[:, :count] = rows.reshape(count, size).T
    words = tiles.view("<u8")  # each is 8 windows by 8 steps
    for shift, mask in TRANSPOSE_SWAPS:
        moved = (words ^ (words >> shift)) & mask
        words ^= moved ^ (moved << shift)
    return (
        np.ascontiguousarray(tiles.reshape(size, -1, 8).swapaxes(1, 2)).reshape(8 * size, -1).view(np.uint64)
    )


@dataclass(frozen=True, eq=False)
class Clauses(Operator):
    """Rows of bits to int32 class sums. A clause adds its weight to its class if, at some position from its
    `first` to its `last`, all its literals hold."""

    classes: int
    positions: int
    literals: np.ndarray  # uint32 [literal]: bit addresses, clause after clause
    lengths: np.ndarray  # int32 [clause]
    owner: np.ndarray  # int32 [clause], ascending
    weights: np.ndarray  # int16 [clause]
    first: np.ndarray  # int32 [clause]
    last: np.ndarray  # int32 [clause]
    clip: int  # sums saturate at ±clip; 0 leaves them

    @property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.lengths) - self.lengths

    def matches(self, rows: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """Each tile of windows: its size, and uint64 [clause, position, word] with a bit a window."""
        order = np.argsort(-self.lengths, kind="stable")
        starts, place = self.starts[order], np.arange(self.positions)
        longer = len(order) - np.cumsum(np.bincount(self.lengths))[:-1]
        layers = [self.literals[starts[:count] + depth] for depth, count in enumerate(longer)]
        allowed = (self.first[order, None] <= place) & (place <= self.last[order, None])
        for first in range(0, len(rows), _TILE):
            tile = rows[first : first + _TILE]
            bits = across_windows(tile)
            words = bits.shape[1]
            truth = sliding_window_view(bits.ravel(), self.positions * words)[::words]
            alive = np.repeat(-allowed.astype(np.uint64), words, axis=1)
            for layer in layers:
                alive[: len(layer)] &= truth[layer]
            yield len(tile), alive[np.argsort(order)].reshape(len(order), self.positions, words)

    def fired(self, rows: np.ndarray) -> np.ndarray:
        """bool [clause, window]."""
        tiles = [
            unpack(np.bitwise_or.reduce(alive, axis=1).view(np.uint8), count)
            for count, alive in self.matches(rows)
        ]
        return np.hstack(tiles) if tiles else np.empty((len(self.owner), 0), bool)

    def run(self, *inputs: np.ndarray) -> np.ndarray:
        fired = self.fired(inputs[0])
        edges = np.searchsorted(self.owner, np.arange(self.classes + 1))
        sums = np.empty((fired.shape[1], 1, self.classes), np.int32)
        for k in range(self.classes):
            own = slice(edges[k], edges[k + 1])
            sums[:, 0, k] = np.einsum("cn,c->n", fired[own], self.weights[own], dtype=np.int32)
        return sums.clip(-self.clip, self.clip) if self.clip else sums
