"""What an event model is trained on: fresh cuts of the events, and the hardest windows that hold none."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from har_cli.data.windows import Windows
from har_cli.data.windows.background import estimated_rate
from har_cli.data.windows.continuous import NONE
from har_cli.models.events.sources import ANY, Sources

Scorer = Callable[[np.ndarray], np.ndarray]

_WINDOWS = 4096  # in an epoch, at least
_EVENT_SHARE, _HARD_SHARE = 0.55, 0.25
_SCANNED = 32  # windows that are looked at for each hard one that is kept
_KEPT = 0.5  # the chance that a hard window may stay, so that those it cannot learn do not stay for ever
_LEAST_NOISE = 0.02  # of the events' motion
_ROUNDED, _SWAPPED = 0.3, 0.4  # the shares of the windows that get the other device's steps and gyroscope


class Examples:
    """`windows` is one epoch's worth. `renew` replaces its samples and labels in place."""

    def __init__(self, train: Windows, seed: int, pace: float, renewed_often: bool) -> None:
        self.train, self.rng = train, np.random.default_rng([seed, 16])
        self.sources, self.is_event = Sources(train, pace, self.rng), np.isin(train.classes, train.events)
        self.count = max(_WINDOWS, min(len(train), 2 * _WINDOWS)) * (1 if renewed_often else 2)
        self.hard = self.sources.without_events(round(_HARD_SHARE * self.count))
        self.windows = replace(train.take(np.zeros(self.count, int)), continuous=None)
        self.renew(None)

    def _mine(self, scores: Scorer, scans: int) -> None:
        """Of the hard windows and new ones, keep those in which the model sees most of an event."""
        count = len(self.hard[1])
        kept = self.rng.random(count) < _KEPT
        self.hard = self.hard[0][kept], self.hard[1][kept]
        for _ in range(scans):
            new = self.sources.without_events(_SCANNED * count)
            x, y = map(np.concatenate, zip(self.hard, new, strict=True))
            found = scores(x)
            leads = found[:, self.is_event].max(axis=1) - found[:, ~self.is_event].max(axis=1)
            hardest = np.argsort(-leads, kind="stable")[:count]
            self.hard = x[hardest], y[hardest]

    def _hide_the_device(self, x: np.ndarray, is_event: np.ndarray) -> None:
        """So that neither a window's noise, nor its steps, nor its gyroscope tells its source. In place."""
        rng, background, recipe, invent = (
            self.rng,
            self.train.background,
            self.train.recipe,
            self.sources.invent,
        )
        steps = np.array([background.info.steps.get(name, 0) if background else 0 for name in recipe.names])
        noise = rng.standard_normal(x.shape, np.float32) * rng.random((len(x), 1, 1), np.float32) ** 2
        x += noise * np.maximum(steps, _LEAST_NOISE * invent.size).astype(np.float32)
        rounded = rng.random(len(x)) < _ROUNDED
        for channel in np.flatnonzero(steps):
            x[rounded, :, channel] = np.rint(x[rounded, :, channel] / steps[channel]) * steps[channel]
        if not background or not set(background.info.estimated) & set(recipe.names):
            return
        # Some events get an estimated gyroscope too, and some other windows get the real one of an event.
        for gyroscope, (gravity, _) in zip(invent.gyroscopes, invent.gravity, strict=False):
            rate, swapped = x[..., gyroscope], rng.random(len(x)) < _SWAPPED
            rate[swapped & ~is_event] = rng.choice(rate[is_event], (swapped & ~is_event).sum())
            rate[swapped & is_event] = estimated_rate(x[swapped & is_event][..., gravity], recipe.rate_hz)
            x[..., gyroscope] = rate

    def renew(self, scores: Scorer | None, scans: int = 1) -> None:
        """`scores` gives the class scores of the model so far, if there is one."""
        train, rng = self.train, self.rng
        if scores:
            self._mine(scores, scans)
        batches = [self.sources.with_events(round(_EVENT_SHARE * self.count)), self.hard]
        rest = self.count - sum(len(y) for _, y in batches)
        if train.classes != (*train.events, NONE):
            chosen = rng.choice(np.flatnonzero(~self.is_event[train.y]), rest * 3 // 4)
            batches.append((train.x[chosen], train.y[chosen]))
            rest -= len(chosen)
        x, y = map(np.concatenate, zip(*batches, self.sources.without_events(rest), strict=True))
        self._hide_the_device(x, (y != ANY) & self.is_event[y])
        # A window with no known class is taught as the activity that the model finds most like it.
        others, free = np.flatnonzero(~self.is_event), y == ANY
        if scores and len(others) > 1:
            y[free] = others[scores(x[free])[:, others].argmax(axis=1)]
        else:
            y[free] = rng.choice(others, free.sum())
        self.windows.x[:], self.windows.y[:] = x, y
