"""What an event model is trained on: fresh cuts of the events, and the hardest windows that hold none."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from har_cli.data.recording import UNLABELLED
from har_cli.data.windows import Windows
from har_cli.data.windows.background import estimated_rate, turned_at_random
from har_cli.data.windows.continuous import NONE, PADDING
from har_cli.models.events.invented import Inventor

Scorer = Callable[[np.ndarray], np.ndarray]
Batch = tuple[np.ndarray, np.ndarray]  # windows, and their classes or _ANY

_ANY = -1  # the label of a window that holds no event and no known activity
_WINDOWS = 4096  # in an epoch, at least
_EVENT_SHARE, _HARD_SHARE = 0.55, 0.25
_INVENTED_SHARE = 0.1  # of the windows with no event, where there is a real background
_SCANNED = 32  # windows that are looked at for each hard one that is kept
_KEPT = 0.5  # the chance that a hard window may stay, so that those it cannot learn do not stay for ever
_SPLICED = 0.3  # the share of the events that get other motion around them
_LONGEST_PAUSE_S, _FADE_S = 0.6, 0.3  # between an event and that motion
_STILL_WEIGHT = 0.03  # how often still background is drawn, beside background as lively as an event


class Examples:
    """`windows` is one epoch's worth. `renew` replaces its samples and labels in place."""

    def __init__(self, train: Windows, seed: int, pace: float, renewed_often: bool) -> None:
        """`pace` is the deviation of the logarithm of an event's pace."""
        assert train.continuous
        self.train, self.signal, self.recipe, self.pace = train, train.continuous, train.recipe, pace
        self.rng, window = np.random.default_rng([seed, 16]), train.recipe.window
        self.is_event = np.isin(train.classes, train.events)
        self.pieces = self.signal.pieces(train.recording, train.start, window)
        piece = np.searchsorted(self.pieces[:, 0], self.signal.events[:, 1], "right") - 1
        ours = (piece >= 0) & (self.signal.events[:, 1] < self.pieces[piece, 1])
        self.events, self.bounds = self.signal.events[ours], self.pieces[piece[ours]]
        self.invent = Inventor(train.x[self.is_event[train.y]], self.recipe, self.rng)
        self._find_others()
        if train.background:
            self._weigh_background()
            self.step = np.array([train.background.info.steps.get(n, 0) for n in self.recipe.names], "f4")

        self.count = max(_WINDOWS, min(len(train), 2 * _WINDOWS)) * (1 if renewed_often else 2)
        self.hard: Batch = self._without_events(round(_HARD_SHARE * self.count))
        self.windows = replace(train.take(np.zeros(self.count, int)), continuous=None)
        self.renew(None)

    def _find_others(self) -> None:
        """Every window of the recordings that holds less than half of any event, and its label."""
        window, labels = self.recipe.window, self.signal.labels
        starts = np.concatenate([np.arange(first, end - window + 1, 2) for first, end in self.pieces])
        allowed, near = np.ones(len(starts), bool), np.zeros(len(starts), bool)
        for first, middle, end, _ in self.events.tolist():
            near[slice(*np.searchsorted(starts, [first - window, end]))] = True
            allowed[slice(*np.searchsorted(starts, [middle - window, middle]))] = False
        y = labels[starts + window // 2].astype(np.int32)
        allowed &= near | (y != UNLABELLED)
        is_clear = (y >= 0) & ~near & (labels[starts + window // 8] == y) & (labels[starts + window - 1] == y)
        self.other_starts, self.other_y = starts[allowed], np.where(is_clear, y, _ANY)[allowed]
        self.near_others = np.flatnonzero(near[allowed])

    def _weigh_background(self) -> None:
        """Most of a day is too still to be taken for an event, so lively parts are drawn more often."""
        assert self.train.background
        background, window = self.train.background, self.recipe.window
        self.background_starts = background.starts(window, window // 2)
        unit = np.maximum(self.invent.size, 1e-9)

        def liveliness(x: np.ndarray) -> np.ndarray:
            return (x.var(axis=1) / unit**2).mean(axis=1)

        weak = np.quantile(liveliness(self.train.x[self.is_event[self.train.y]]), 0.1)
        blocks = np.array_split(self.background_starts, len(self.background_starts) // 8192 + 1)
        lively = np.concatenate(
            [liveliness(background.samples[b[:, None] + np.arange(0, window, 4)]) for b in blocks]
        )
        self.background_odds = np.cumsum(
            np.clip(lively / max(weak, 1e-9), _STILL_WEIGHT, 1), dtype=np.float64
        )

    def _background(self, count: int) -> np.ndarray:
        """Half of it is turned at random, so that its mounting need not match."""
        if not (background := self.train.background):
            return self.invent(count)
        window, rng, odds = self.recipe.window, self.rng, self.background_odds
        starts = self.background_starts[np.searchsorted(odds, rng.random(count) * odds[-1])]
        ends = background.spans[np.searchsorted(background.spans[:, 0], starts, "right") - 1, 1]
        starts = np.minimum(starts + rng.integers(window // 2, size=count), ends - window)
        x = background.samples.take(starts[:, None] + np.arange(window), axis=0)
        x[::2] = turned_at_random(x[::2], self.recipe.channels, rng)
        return x

    def _cut(self, starts: np.ndarray) -> np.ndarray:
        return self.signal.samples.take(starts[:, None] + np.arange(self.recipe.window), axis=0)

    def _without_events(self, count: int) -> Batch:
        """Windows from the recordings, half of them beside an event; from the background; and invented."""
        rng, eighth = self.rng, count // 8
        anywhere = rng.integers(len(self.other_y), size=eighth)
        chosen = np.append(
            anywhere, rng.choice(self.near_others, eighth) if len(self.near_others) else anywhere
        )
        invented = self.invent(round(_INVENTED_SHARE * count))
        x = [
            self._cut(self.other_starts[chosen]),
            invented,
            self._background(count - 2 * eighth - len(invented)),
        ]
        return np.concatenate(x), np.append(self.other_y[chosen], np.full(count - len(chosen), _ANY))

    def _with_events(self, count: int) -> Batch:
        """Each class equally often, a little early or late, and at another pace."""
        rng, window, stride = self.rng, self.recipe.window, self.recipe.stride
        odds = 1 / np.bincount(self.events[:, 3])[self.events[:, 3]]
        chosen = rng.choice(len(odds), count, p=odds / odds.sum())
        first, middle, end, y = self.events[chosen].T[..., None]
        pace = np.exp(rng.normal(0, self.pace, (count, 1)))
        offsets = (
            np.arange(window) - window + self.train.event_lead + stride * rng.uniform(-1.25, 1.75, (count, 1))
        )
        exact = np.clip(middle + offsets * pace, self.bounds[chosen, :1], self.bounds[chosen, 1:] - 1.001)
        places = exact.astype(int)
        x = self.signal.samples.take(places, axis=0)
        x += (self.signal.samples.take(places + 1, axis=0) - x) * (exact - places)[..., None].astype(
            np.float32
        )

        outside_s = np.maximum(first - places, places - end) / self.recipe.rate_hz
        few = slice(round(_SPLICED * count))
        self._splice(x[few], outside_s[few], self.signal.labels[places[few]] == PADDING)
        return x, y[:, 0]

    def _splice(self, x: np.ndarray, outside_s: np.ndarray, is_padding: np.ndarray) -> None:
        """Put everyday motion around events, in place, since in real life they do not start from stillness.

        It is added to a third of them, a third fade into it, and a third have it for their padding.
        """
        other, chance = self._background(len(x)), self.rng.random((len(x), 1))
        share = np.clip((outside_s - _LONGEST_PAUSE_S * chance) / _FADE_S, 0, 1)
        share[::3] = chance[::3] * np.clip(outside_s[::3] / _FADE_S, 0, 1)
        other[::3] += x[::3] - other[::3].mean(axis=1, keepdims=True)
        share[1::3] = is_padding[1::3]
        x += (other - x) * share[..., None].astype(np.float32)

    def _as_one_device(self, x: np.ndarray, is_event: np.ndarray) -> None:
        """Hide, in place, which device a window came from: by its noise, its steps, and its gyroscope."""
        rng, background = self.rng, self.train.background
        noise = rng.standard_normal(x.shape, np.float32) * rng.random((len(x), 1, 1), np.float32) ** 2
        x += noise * np.maximum(self.step if background else 0, 0.02 * self.invent.size)
        if not background:
            return
        coarse, stepped = rng.random(len(x)) < 0.3, self.step > 0
        step = np.where(stepped, self.step, 1)
        x[coarse] = np.where(stepped, np.rint(x[coarse] / step) * step, x[coarse])
        if any(name in background.info.estimated for name in self.recipe.names) and self.invent.gravity:
            # Events get an estimated gyroscope too, and other windows get the real one of some event.
            for gyroscope in self.invent.gyroscopes:
                swapped = np.flatnonzero(rng.random(len(x)) < 0.4)
                events, others = swapped[is_event[swapped]], swapped[~is_event[swapped]]
                real = x[rng.choice(np.flatnonzero(is_event), len(others))][..., gyroscope]
                x[np.ix_(others, range(x.shape[1]), gyroscope)] = real
                acceleration = x[events][..., self.invent.gravity[0][0]]
                x[np.ix_(events, range(x.shape[1]), gyroscope)] = estimated_rate(
                    acceleration, self.recipe.rate_hz
                )

    def _mine(self, scores: Scorer, scans: int) -> None:
        """Of the hard windows and new ones, keep those in which the model sees most of an event."""
        count = len(self.hard[1])
        kept = self.rng.random(count) < _KEPT
        self.hard = self.hard[0][kept], self.hard[1][kept]
        for _ in range(scans):
            x, y = map(np.concatenate, zip(self.hard, self._without_events(_SCANNED * count), strict=True))
            found = scores(x)
            leads = found[:, self.is_event].max(axis=1) - found[:, ~self.is_event].max(axis=1)
            hardest = np.argsort(-leads, kind="stable")[:count]
            self.hard = x[hardest], y[hardest]

    def renew(self, scores: Scorer | None, scans: int = 1) -> None:
        """`scores` gives the class scores of the model so far, if there is one."""
        train, rng = self.train, self.rng
        if scores:
            self._mine(scores, scans)
        batches = [self._with_events(round(_EVENT_SHARE * self.count)), self.hard]
        rest = self.count - sum(len(y) for _, y in batches)
        if has_activities := list(np.array(train.classes)[~self.is_event]) != [NONE]:
            chosen = rng.choice(np.flatnonzero(~self.is_event[train.y]), rest * 3 // 4)
            batches.append((train.x[chosen], train.y[chosen]))
            rest -= len(chosen)
        batches.append(self._without_events(rest))
        x, y = (np.concatenate(each) for each in zip(*batches, strict=True))
        self._as_one_device(x, (y != _ANY) & self.is_event[y])
        # A window with no known class is taught as the activity that the model finds most like it.
        others, free = np.flatnonzero(~self.is_event), y == _ANY
        if has_activities and scores and len(others) > 1:
            y[free] = others[scores(x[free])[:, others].argmax(axis=1)]
        else:
            y[free] = rng.choice(others, free.sum())
        self.windows.x[:], self.windows.y[:] = x, y
