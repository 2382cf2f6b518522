"""Labelled windows, split by person: the content of a `windows` artifact."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from har_cli.artifacts import Artifact, Draft
from har_cli.artifacts.kinds import WindowsInfo
from har_cli.data.windows.background import Background
from har_cli.data.windows.balance import dominant
from har_cli.data.windows.continuous import NONE, Continuous
from har_cli.data.windows.turning import for_any_mounting
from har_cli.invariants import invariant_channel
from har_cli.recipe import Recipe

SPLITS = ("train", "val", "test")
_ARRAYS = ("x", "y", "subject", "split", "recording", "start")


@dataclass(frozen=True)
class Windows:
    x: np.ndarray  # float32 [window, time, channel], in physical units
    y: np.ndarray  # int32 [window], an index into `classes`
    subject: np.ndarray  # int32 [window], an index into `subjects`
    split: np.ndarray  # int8 [window], an index into SPLITS
    recording: np.ndarray  # int32 [window]; equal for windows cut from one unbroken stretch
    start: np.ndarray  # int32 [window], the first sample's place in that stretch
    recipe: Recipe
    classes: tuple[str, ...]
    subjects: tuple[str, ...]  # people, or whatever stands in for them (see `split_by`)
    inputs: tuple[str, ...]  # the channels that models use unless told otherwise
    name: str = ""  # the catalogue's name for the data set; "" for a user's own recordings
    split_by: str = "person"
    source_rates_hz: tuple[float, ...] = ()  # as measured, commonest first
    files: tuple[str, ...] = ()  # the file of each stretch; empty if the artifact does not record them
    offsets_s: tuple[float, ...] = ()  # the second in that file at which the stretch starts
    events: tuple[str, ...] = ()  # the classes that are events; the others are activities
    episodes: tuple[str, ...] = ()  # those of the events that can last for any length of time
    event_lead: int = 0  # samples from an event's middle to the end of its window
    continuous: Continuous | None = None  # with events: the stretches that the windows were cut from
    background: Background | None = None

    def __len__(self) -> int:
        return len(self.y)

    def origin(self, index: int) -> tuple[str, float]:
        """A window's file, and the second in it at which the window starts."""
        stretch, seconds = int(self.recording[index]), float(self.start[index] / self.recipe.rate_hz)
        if not self.files:
            return f"recording {stretch + 1}", seconds
        return self.files[stretch], self.offsets_s[stretch] + seconds

    def score_caveats(self, in_folds: bool = False) -> dict[str, Any]:
        """The fields of a `ScoredTask` that say how far scores on these windows can be trusted."""
        tested = self.y if in_folds else self.y[self.split == SPLITS.index("test")]
        caveats: dict[str, Any] = {"split_by": self.split_by}
        caveats["untested"] = tuple(self.classes[label] for label in np.setdiff1d(self.y, tested))
        label = dominant(self.y)
        if label is not None and not (self.events and self.classes[label] == NONE) and len(tested):
            caveats["dominant"] = self.classes[label], round(float(np.mean(tested == label)), 4)
        return caveats

    def take(self, which: np.ndarray) -> Windows:
        """The windows at these indices, or under this mask."""
        return replace(self, **{name: getattr(self, name)[which] for name in _ARRAYS})

    def part(self, split: str) -> Windows:
        number = SPLITS.index(split)
        background = self.background and self.background.part(number)
        return replace(self.take(self.split == number), background=background)

    def with_split(self, split: np.ndarray, fold: int = 0, folds: int = 4) -> Windows:
        """Under another split, which is one of so many `folds`. The background's people are dealt afresh."""
        people = {self.subjects[person]: part for person, part in zip(self.subject, split, strict=True)}
        background = self.background and self.background.dealt(people, fold, folds)
        return replace(self, split=split, background=background)

    def select(self, channels: Sequence[str] | None = None) -> Windows:
        """Only these channels or sensor groups; by default, `inputs`. It makes those of `--mounting any`."""
        names = channels or self.inputs
        measured = {invariant_channel(c).name: c.name for c in self.recipe.channels if not c.part}
        if any(name in measured and name not in self.recipe.names for name in names):
            return for_any_mounting(self.select([measured.get(name, name) for name in names]))
        recipe = self.recipe.select(names)
        if recipe == self.recipe:
            return replace(self, inputs=tuple(recipe.names))
        return replace(
            self,
            x=self.x.take(self.recipe.indices(names), axis=2),
            recipe=recipe,
            inputs=tuple(recipe.names),
            continuous=self.continuous and self.continuous.select(self.recipe.indices(names)),
            background=self.background and self.background.select(recipe),
        )

    def save(self, draft: Draft, blocks: Iterable[np.ndarray] | None = None) -> None:
        """`blocks` gives `x` a part at a time, so that it need never be whole in memory."""
        with (draft.path / "x.npy").open("wb") as file:
            header = {"descr": "<f4", "fortran_order": False, "shape": self.x.shape}
            np.lib.format.write_array_header_1_0(file, header)
            for block in (self.x,) if blocks is None else blocks:
                file.write(np.ascontiguousarray(block, "<f4").data)
        for name in _ARRAYS[1:]:
            draft.save_array(name, getattr(self, name))
        info = {name: getattr(self, name) for name in WindowsInfo.model_fields}
        if self.continuous:
            for name, array in vars(self.continuous).items():
                draft.save_array(f"continuous_{name}", array)
        if self.background:
            draft.save_array("background_samples", self.background.samples)
            draft.save_array("background_spans", self.background.spans)
            info["background"] = self.background.info
        draft.info = WindowsInfo(**info)

    @classmethod
    def load(cls, artifact: Artifact[WindowsInfo]) -> Windows:
        arrays: dict[str, Any] = {name: artifact.array(name) for name in _ARRAYS}
        info = artifact.info
        if info.events:
            parts = (artifact.array(f"continuous_{field.name}") for field in fields(Continuous))
            arrays["continuous"] = Continuous(*parts)
        if info.background:
            samples, spans = artifact.array("background_samples"), artifact.array("background_spans")
            arrays["background"] = Background(info.background, info.recipe, samples, spans)
        return cls(**dict(info) | arrays)
