"""Unlabelled everyday motion, split by person like the windows that it goes with."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from har_cli.artifacts.kinds.windows import BackgroundInfo
from har_cli.axes import triads_in
from har_cli.data.signal.align import Stretch
from har_cli.recipe import Channel, Recipe

_POSTURE_S = 0.3  # acceleration averaged over this long shows which way is up
_TRAIN, _VAL, _TEST = 0, 1, 2


def turned_at_random(x: np.ndarray, channels: Sequence[Channel], rng: np.random.Generator) -> np.ndarray:
    """Windows [window, time, channel] as a sensor mounted in any other way would have seen them."""
    from scipy.spatial.transform import Rotation

    mix = np.tile(np.eye(len(channels), dtype=np.float32), (len(x), 1, 1))
    if len(x):
        turn = Rotation.from_quat(rng.normal(size=(len(x), 4))).as_matrix()
        for triad in triads_in(channels):
            mix[:, np.array(triad)[:, None], triad] = turn
    return x @ mix


def estimated_rate(acceleration: np.ndarray, rate_hz: float) -> np.ndarray:
    """The angular rate in rad/s that would tilt gravity as it tilts in [..., time, 3].

    It stands in for a gyroscope. Turns about the vertical leave no trace in it.
    """
    from scipy.ndimage import uniform_filter1d

    up = uniform_filter1d(acceleration, max(round(_POSTURE_S * rate_hz), 1), axis=-2, mode="nearest")
    up /= np.maximum(np.linalg.norm(up, axis=-1, keepdims=True), 1e-9)
    return np.cross(np.gradient(up, axis=-2) * np.float32(rate_hz), up)


@dataclass(frozen=True)
class Background:
    info: BackgroundInfo
    recipe: Recipe
    samples: np.ndarray  # float32 [time, channel]: every stretch, end to end
    spans: np.ndarray  # int64 [stretch, 4]: its first sample, its end, its person and its split

    @classmethod
    def of(cls, stretches: Sequence[Stretch], recipe: Recipe, **info: object) -> Background:
        """With everyone in training, until they are `dealt`."""
        people = tuple(dict.fromkeys(stretch.subject for stretch in stretches))
        ends = np.cumsum([len(stretch.samples) for stretch in stretches])
        spans = [
            (end - len(stretch.samples), end, people.index(stretch.subject), _TRAIN)
            for stretch, end in zip(stretches, ends, strict=True)
        ]
        samples = np.concatenate([stretch.samples for stretch in stretches], dtype=np.float32)
        folder = os.path.commonpath([Path(stretch.recording).parent for stretch in stretches])
        origins = [
            (span[0], Path(one.recording).relative_to(folder).as_posix(), one.start_s)
            for span, one in zip(spans, stretches, strict=True)
        ]
        described = BackgroundInfo.model_validate({"subjects": people, "origins": origins, **info})
        return cls(described, recipe, samples, np.array(spans, np.int64))

    @property
    def hours(self) -> float:
        return float((self.spans[:, 1] - self.spans[:, 0]).sum() / self.recipe.rate_hz / 3600)

    @property
    def people(self) -> list[str]:
        return [self.info.subjects[person] for person in np.unique(self.spans[:, 2])]

    def part(self, split: int) -> Background | None:
        spans = self.spans[self.spans[:, 3] == split]
        return replace(self, spans=spans) if len(spans) else None

    def select(self, recipe: Recipe) -> Background:
        if recipe == self.recipe:
            return self
        return replace(self, recipe=recipe, samples=self.samples.take(self.recipe.indices(recipe.names), 1))

    def with_splits(self, splits: np.ndarray) -> Background:
        """`splits` has one for each person."""
        return replace(self, spans=np.column_stack([self.spans[:, :3], splits[self.spans[:, 2]]]))

    def dealt(self, labelled: Mapping[str, int], fold: int, folds: int) -> Background:
        """One in `folds` people tests, and a third of the others validate: a low rate takes many hours.

        Someone who also made labelled recordings goes to the split that `labelled` gives for them.
        """
        count = len(self.info.subjects)
        tested = np.arange(count) % min(folds, count) == fold % min(folds, count)
        others = np.roll(np.flatnonzero(~tested), -fold)
        splits = np.where(tested, _TEST, _TRAIN)
        splits[others[1::3]] = _VAL
        if self.info.shares_people:
            splits = np.array([labelled.get(*each) for each in zip(self.info.subjects, splits, strict=True)])
        return self.with_splits(splits)

    def origin(self, stretch: int) -> tuple[str, float]:
        """A stretch's file, and the second in it at which the stretch starts."""
        first, _, person, _ = self.spans[stretch]
        origins = {sample: (file, start_s) for sample, file, start_s in self.info.origins}
        return origins.get(first, (self.info.subjects[person], 0.0))

    def stretches(self) -> Iterator[np.ndarray]:
        return (self.samples[first:end] for first, end in self.spans[:, :2])

    def starts(self, window: int, stride: int) -> np.ndarray:
        """The places in `samples` at which windows begin."""
        return np.concatenate([np.arange(a, b - window + 1, stride) for a, b in self.spans[:, :2]])

    def draw(self, rng: np.random.Generator, count: int, window: int, turned: float = 0.5) -> np.ndarray:
        """Random windows [count, window, channel], of which the share `turned` is mounted at random."""
        room = np.maximum(self.spans[:, 1] - self.spans[:, 0] - window + 1, 0)
        stretch = rng.choice(len(room), count, p=room / room.sum())
        starts = self.spans[stretch, 0] + rng.integers(room[stretch])
        x = self.samples.take(starts[:, None] + np.arange(window), axis=0)
        chosen = rng.random(count) < turned
        x[chosen] = turned_at_random(x[chosen], self.recipe.channels, rng)
        return x
