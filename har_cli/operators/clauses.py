"""The Tsetlin machine's clauses: rows of bits to votes.

A literal is the address of a bit in a window's rows. At patch position p it reads the bit p places further
on, so one shifted load tests it at many positions.
"""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from har_cli.operators.base import Code, Value, WindowOperator, c_call, c_struct
from har_cli.operators.threshold import TILE, unpack

# Exchanging the bits under each mask with those `shift` higher transposes a word of 8 × 8 bits.
TRANSPOSE_SWAPS = ((7, 0x00AA00AA00AA00AA), (14, 0x0000CCCC0000CCCC), (28, 0x00000000F0F0F0F0))
_MAX_ASSEMBLY_PASSES = 8  # of 48 positions, each with code of its chosen
_READ_PAST = 6  # bytes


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


class Clauses(WindowOperator):
    """Turns rows of bits into a Tsetlin machine's int32 class sums.

    A clause adds its weight to its class if all its literals hold at some position from `first` to `last`.
    """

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
        starts, position = self.starts[order], np.arange(self.positions)
        longer = len(order) - np.cumsum(np.bincount(self.lengths))[:-1]
        layers = [self.literals[starts[:count] + depth] for depth, count in enumerate(longer)]
        allowed = (self.first[order, None] <= position) & (position <= self.last[order, None])
        for first in range(0, len(rows), TILE):
            tile = rows[first : first + TILE]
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

    def run(self, rows: np.ndarray) -> np.ndarray:
        fired = self.fired(rows)
        edges = np.searchsorted(self.owner, np.arange(self.classes + 1))
        sums = np.empty((fired.shape[1], 1, self.classes), np.int32)
        for k in range(self.classes):
            chosen = slice(edges[k], edges[k + 1])
            sums[:, 0, k] = np.einsum("cn,c->n", fired[chosen], self.weights[chosen], dtype=np.int32)
        return sums.clip(-self.clip, self.clip) if self.clip else sums

    def graph(self, bits: Value) -> Value:
        """Clauses of one length are tested together."""
        graph, position = bits.graph, np.arange(self.positions)
        total = bits.take(np.zeros((1, self.classes)), 1) * 0
        for length in np.unique(self.lengths):
            chosen = np.flatnonzero(self.lengths == length)
            literals = self.literals[self.starts[chosen, None] + np.arange(length)]
            addresses = graph.constant(literals[:, :, None], np.int32) + position
            held = bits.take(addresses, 1).reduce("sum", 2)  # [window, clause, 1, position]
            allowed = (self.first[chosen, None, None] <= position) & (
                position <= self.last[chosen, None, None]
            )
            matched = (held - (length - 1)).clip(0, 1) * graph.constant(allowed, np.int8)
            votes = graph.constant(
                self.weights[chosen, None] * (self.owner[chosen, None] == np.arange(self.classes)), np.int16
            )
            total += (matched.reduce("max", 3).reshape(-1, 1) * votes).reduce("sum", 1)
        return total.clip(-self.clip, self.clip) if self.clip else total

    def emit(self, code: Code) -> None:
        """A clause is kept as its length, its weight, its range if any has one, and pairs of literals."""
        ranged = bool(((self.first > 0) | (self.last < self.positions - 1)).any())
        odd = self.lengths % 2
        ends = (self.starts + self.lengths)[odd == 1]
        literals, lengths = np.insert(self.literals, ends, self.literals[ends - 1]), self.lengths + odd
        header = [lengths, self.weights.astype(np.uint16)]
        if ranged:
            header += [self.first, self.last]
        header_starts = np.repeat(np.cumsum(lengths) - lengths, len(header))
        words = np.insert(literals, header_starts, np.stack(header, axis=1).ravel())
        wide = words.max(initial=0) > np.iinfo(np.uint16).max
        words = words.astype(np.uint32 if wide else np.uint16)
        if not len(words):  # C has no empty arrays
            words = np.zeros(1, np.uint16)
        sizes = np.bincount(self.owner, lengths + len(header), self.classes).astype(np.int32)

        code.include("har_tsetlin.h")
        code.read_past(self.inputs[0], _READ_PAST)
        rows, sums = code.pointers(self)
        constants = code.array(self, "sizes", sizes), code.array(self, "clauses", words)
        shape = {"classes": self.classes, "positions": self.positions}
        members = c_struct(**shape, wide=wide, ranged=ranged, clip=self.clip)
        vote = f"static const har_clauses_t shape = {members};\n"
        vote += c_call("har_vote", rows, sums, "&shape", *constants)
        shape["passes"] = max(1, -(-(self.positions - 1) // 48))
        if (
            not (wide or ranged or self.clip)
            and self.lengths.all()
            and shape["passes"] <= _MAX_ASSEMBLY_PASSES
        ):
            vote = code.assembly_or(
                vote, "har_tsetlin_m4.h", "har_vote", self.name, shape, rows, sums, *constants
            )
        counted = f"{len(self.owner):,} clauses of {len(self.literals):,} literals"
        code.step(self.name, f"{counted}, at {self.positions} positions.", vote)
