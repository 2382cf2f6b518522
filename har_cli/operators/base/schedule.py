"""When a device does each part of a streaming network's work.

Each convolution computes a column once, when its patch is complete, and the pooling and the statistics are
running sums. The push that ends a window then adds only the dense layer and the head.

Each sum is kept in segments of one stride, and an answer adds up the segments of its window. Nothing is ever
subtracted from a sum, so none can drift, but RAM grows with the number of windows that overlap.
"""

from collections.abc import Mapping
from typing import NamedTuple


class Schedule(NamedTuple):
    """The operators up to the pooling run on each patch of samples, and the rest once for each answer."""

    window: int  # samples, as are the next three
    stride: int
    patch: int
    period: int  # between two columns of the last convolution
    rows: Mapping[str, int]  # how many are kept of each tensor that is made patch by patch

    @property
    def used(self) -> int:
        """The samples that count. Whole patches end with the window, so its first few may be left over."""
        return self.window - self.window % self.patch

    @property
    def restarts(self) -> bool:
        """Windows do not overlap, so each begins afresh."""
        return self.stride >= self.used

    @property
    def shares(self) -> bool:
        """Windows overlap, and have their columns in common."""
        return not self.restarts and self.stride % self.period == 0

    @property
    def streams(self) -> bool:
        """If not, a stream buffers each window, and takes its patches when it is whole."""
        return self.restarts or self.shares

    def segments(self, count: int, samples_each: int) -> tuple[int, int]:
        """For a running sum of `count` values a window: its segments, and the values between two answers."""
        hop = self.stride // samples_each if self.shares else count
        return -(-count // hop), hop
