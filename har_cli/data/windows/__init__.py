"""Labelled windows, split by person: the content of a `windows` artifact."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from har_cli.artifacts import Artifact, Draft
from har_cli.artifacts.kinds import WindowsInfo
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

    def __len__(self) -> int:
        return len(self.y)

    def origin(self, index: int) -> tuple[str, float]:
        """A window's file, and the second in it at which the window starts."""
        stretch, seconds = int(self.recording[index]), float(self.start[index] / self.recipe.rate_hz)
        if not self.files:
            return f"recording {stretch + 1}", seconds
        return self.files[stretch], self.offsets_s[stretch] + seconds

    def take(self, which: np.ndarray) -> Windows:
        """The windows at these indices, or under this mask."""
        return replace(self, **{name: getattr(self, name)[which] for name in _ARRAYS})

    def part(self, split: str) -> Windows:
        return self.take(self.split == SPLITS.index(split))

    def select(self, channels: Sequence[str] | None = None) -> Windows:
        """Only these channels or sensor groups; by default, `inputs`."""
        names = channels or self.inputs
        recipe = self.recipe.select(names)
        x = self.x if recipe == self.recipe else self.x.take(self.recipe.indices(names), axis=2)
        return replace(self, x=x, recipe=recipe, inputs=tuple(recipe.names))

    def save(self, draft: Draft, blocks: Iterable[np.ndarray] | None = None) -> None:
        """`blocks` gives `x` a part at a time, so that it need never be whole in memory."""
        with (draft.path / "x.npy").open("wb") as file:
            header = {"descr": "<f4", "fortran_order": False, "shape": self.x.shape}
            np.lib.format.write_array_header_1_0(file, header)
            for block in (self.x,) if blocks is None else blocks:
                file.write(np.ascontiguousarray(block, "<f4").data)
        for name in _ARRAYS[1:]:
            draft.save_array(name, getattr(self, name))
        draft.info = WindowsInfo(**{name: getattr(self, name) for name in WindowsInfo.model_fields})

    @classmethod
    def load(cls, artifact: Artifact[WindowsInfo]) -> Windows:
        arrays: dict[str, Any] = {name: artifact.array(name) for name in _ARRAYS}
        return cls(**arrays, **dict(artifact.info))
