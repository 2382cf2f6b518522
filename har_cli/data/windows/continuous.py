"""The unbroken recordings of a set with events, on which a trigger is trained and scored."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from har_cli.data.recording import runs

NONE = "none"  # the class of everything else, in a set that has events and no activities
# A sample's label is a class, UNLABELLED (an event may hide there, so it is not scored), or one of these.
QUIET = -2  # no event, and no known activity
PADDING = -3  # rest that was added before or after a take


@dataclass(frozen=True)
class Continuous:
    """Places count samples from the start of the first stretch."""

    samples: np.ndarray  # float32 [time, channel]: every stretch, end to end
    labels: np.ndarray  # int16 [time]
    edges: np.ndarray  # int64 [stretch + 1]: where each stretch begins, and the last one ends
    events: np.ndarray  # int64 [event, 4]: its first sample, its middle, its end and its class
    places: np.ndarray  # int64 [window]: where each of the set's windows begins, in order

    def select(self, channels: Sequence[int]) -> Continuous:
        return replace(self, samples=self.samples.take(channels, axis=1))

    def pieces(self, stretch: np.ndarray, start: np.ndarray, window: int) -> np.ndarray:
        """[piece, 2]: the first sample and the end of each unbroken part that these windows stand for.

        That is a whole stretch, unless some of its windows are in another split. Windows of two splits are
        at least half a window apart, so each may take a quarter more.
        """
        places = self.edges[stretch] + start
        index, pieces = np.searchsorted(self.places, places), []
        for run in runs((np.diff(index) > 1) | (np.diff(stretch) != 0)) if len(places) else ():
            begin, end = self.edges[stretch[run.start] : stretch[run.start] + 2]
            first, last = index[run.start], index[run.stop - 1]
            if first > 0 and self.places[first - 1] >= begin:
                begin = max(begin, self.places[first] - window // 4)
            if last + 1 < len(self.places) and self.places[last + 1] < end:
                end = min(end, self.places[last] + window + window // 4)
            pieces.append((begin, end))
        return np.array(pieces, np.int64).reshape(-1, 2)
