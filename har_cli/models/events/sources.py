"""Where an event model's training windows are drawn from: events, the time around them, and background."""

import numpy as np

from har_cli.data.recording import UNLABELLED
from har_cli.data.windows import Windows
from har_cli.data.windows.background import Background, turned_at_random
from har_cli.data.windows.continuous import PADDING
from har_cli.data.windows.segment import cut
from har_cli.models.events.invented import Inventor

Batch = tuple[np.ndarray, np.ndarray]  # windows [window, time, channel], and their classes or ANY
ANY = -1  # the label of a window that holds no event and no known activity

_JITTER = (-1.25, 1.75)  # strides by which an event's window may be early or late
_INVENTED_SHARE = 0.1  # of the windows with no event, where there is a real background
_SPLICED = 0.3  # the share of the events that get other motion around them
_LONGEST_PAUSE_S, _FADE_S = 0.6, 0.3  # between an event and that motion
_STILL_WEIGHT = 0.03  # how often still background is drawn, beside background as lively as an event


class LivelyBackground:
    """Most of a day is too still to be taken for an event, so its lively parts are drawn more often."""

    def __init__(self, background: Background, events: np.ndarray, unit: np.ndarray) -> None:
        """`events` are windows of them, and `unit` is the usual size of each channel's motion."""
        self.background, self.window = background, events.shape[1]
        self.starts = background.starts(self.window, self.window // 2)

        def liveliness(x: np.ndarray) -> np.ndarray:
            return (x[:, ::4].var(axis=1) / np.maximum(unit, 1e-9) ** 2).mean(axis=1)

        blocks = np.array_split(self.starts, len(self.starts) // 8192 + 1)
        lively = np.concatenate([liveliness(cut(background.samples, block, self.window)) for block in blocks])
        weak = max(np.quantile(liveliness(events), 0.1), 1e-9)
        self.odds = np.clip(lively / weak, _STILL_WEIGHT, 1).cumsum(dtype=np.float64)

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Half of the windows are turned at random, so that the background's mounting need not match."""
        background, window = self.background, self.window
        starts = self.starts[np.searchsorted(self.odds, rng.random(count) * self.odds[-1])]
        ends = background.spans[np.searchsorted(background.spans[:, 0], starts, "right") - 1, 1]
        starts = np.minimum(starts + rng.integers(window // 2, size=count), ends - window)
        x = cut(background.samples, starts, window)
        x[::2] = turned_at_random(x[::2], background.recipe.channels, rng)
        return x


class Sources:
    def __init__(self, train: Windows, pace: float, rng: np.random.Generator) -> None:
        """`pace` is the deviation of the logarithm of an event's pace."""
        assert train.continuous
        self.signal, self.recipe, self.lead = train.continuous, train.recipe, train.event_lead
        self.pace, self.rng = pace, rng
        pieces = self.signal.pieces(train.recording, train.start, self.recipe.window)
        piece = np.searchsorted(pieces[:, 0], self.signal.events[:, 1], "right") - 1
        ours = (piece >= 0) & (self.signal.events[:, 1] < pieces[piece, 1])
        self.events, self.bounds = self.signal.events[ours], pieces[piece[ours]]
        self.other_starts, self.other_y, self.near_others = self._others(pieces)
        x = train.x[np.isin(train.classes, train.events)[train.y]]
        self.invent = Inventor(x, self.recipe, rng)
        self.background = train.background and LivelyBackground(train.background, x, self.invent.size)

    def _others(self, pieces: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The starts and labels of the recordings' windows with no event, and which of them are beside one.

        Such a window holds less than half of any event, and is less than half filled by it.
        """
        window, labels = self.recipe.window, self.signal.labels
        starts = np.concatenate([np.arange(first, end - window + 1, 2) for first, end in pieces])
        allowed, near = np.ones(len(starts), bool), np.zeros(len(starts), bool)
        for first, middle, end, _ in self.events.tolist():
            near[slice(*np.searchsorted(starts, [first - window, end]))] = True
            reach = min(middle - window, first - window // 2), max(middle, end - window // 2)
            allowed[slice(*np.searchsorted(starts, reach))] = False
        early, y, late = (labels[starts + offset] for offset in (window // 8, window // 2, window - 1))
        allowed &= near | (y != UNLABELLED)
        is_one_activity = (y >= 0) & (early == y) & (late == y) & ~near
        return starts[allowed], np.where(is_one_activity, y, ANY)[allowed], np.flatnonzero(near[allowed])

    def _everyday(self, count: int) -> np.ndarray:
        return self.background.draw(self.rng, count) if self.background else self.invent(count)

    def without_events(self, count: int) -> Batch:
        """A quarter from the recordings, half of those beside an event; the rest invented, or background."""
        chosen = self.rng.integers(len(self.other_y), size=count // 4)
        if len(self.near_others):
            chosen[::2] = self.rng.choice(self.near_others, len(chosen[::2]))
        recorded = cut(self.signal.samples, self.other_starts[chosen], self.recipe.window)
        invented = self.invent(round(_INVENTED_SHARE * count))
        x = np.concatenate([recorded, invented, self._everyday(count - len(recorded) - len(invented))])
        return x, np.append(self.other_y[chosen], np.full(count - len(chosen), ANY))

    def with_events(self, count: int) -> Batch:
        """Each class equally often, a little early or late, and at another pace."""
        rng, window, samples = self.rng, self.recipe.window, self.signal.samples
        odds = 1 / np.bincount(self.events[:, 3])[self.events[:, 3]]
        chosen = rng.choice(len(odds), count, p=odds / odds.sum())
        first, middle, end, y = self.events[chosen].T[..., None]
        # Any part of an event that is longer than the window will do.
        middle = middle + np.maximum(end - first - window, 0) * rng.uniform(-0.5, 0.5, (count, 1))
        late = self.recipe.stride * rng.uniform(*_JITTER, (count, 1))
        offsets = (np.arange(-window, 0) + self.lead + late) * np.exp(rng.normal(0, self.pace, (count, 1)))
        exact = np.clip(middle + offsets, self.bounds[chosen, :1], self.bounds[chosen, 1:] - 1.001)
        places = exact.astype(int)
        x, fraction = samples.take(places, axis=0), (exact - places).astype(np.float32)
        x += (samples.take(places + 1, axis=0) - x) * fraction[..., None]

        outside_s = np.maximum(first - places, places - end) / self.recipe.rate_hz
        few = slice(round(_SPLICED * count))
        self._splice(x[few], outside_s[few], self.signal.labels[places[few]] == PADDING)
        return x, y[:, 0]

    def _splice(self, x: np.ndarray, outside_s: np.ndarray, is_padding: np.ndarray) -> None:
        """Put everyday motion around events, in place, since in real life they do not start from stillness.

        It is added to a third of them, a third fade into it, and a third have it for their padding.
        """
        other, chance = self._everyday(len(x)), self.rng.random((len(x), 1))
        share = np.clip((outside_s - _LONGEST_PAUSE_S * chance) / _FADE_S, 0, 1)
        share[::3] = chance[::3] * np.clip(outside_s[::3] / _FADE_S, 0, 1)
        other[::3] += x[::3] - other[::3].mean(axis=1, keepdims=True)
        share[1::3] = is_padding[1::3]
        x += (other - x) * share[..., None].astype(np.float32)
