"""What a cosine head is to know, besides the classes that its network was trained on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from har_cli.data.windows import SPLITS, Windows


class HeadOptions(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    # "paper" compares W_sem z with the semantic vectors (eqs. 28 and 31). "predicted" goes the other way:
    # it predicts from a class's semantic vector where its windows lie.
    prototypes: Literal["predicted", "paper"] = "predicted"
    align: float = Field(default=2.0, ge=0)  # λ_ZSL × λ_align of eq. 37
    semantic_ce: float = Field(default=0.3, ge=0)  # λ_ZSL × λ_sem-CE
    temperature: float = Field(default=10.0, gt=0)  # τ of eq. 33
    keep_statistics: float = Field(default=5.0, ge=0)  # weighs the latent's error on the window's statistics


@dataclass(frozen=True, eq=False)
class Plan:
    classes: tuple[str, ...]  # the data set's, then those added; `unknown` is not among them
    semantics: Mapping[str, np.ndarray] = field(default_factory=dict)  # s_y of eq. 26; empty without
    meanings: Mapping[str, Any] = field(default_factory=dict)  # what those were made from, as JSON values
    examples: Mapping[str, np.ndarray] = field(default_factory=dict)  # each enrolled class's windows
    strictness: Mapping[str, float] = field(default_factory=dict)  # by which its distances are multiplied
    gamma: float = 0.0  # eq. 40
    unknown: float | None = None  # the share of validation windows that may be rejected
    options: HeadOptions = field(default_factory=HeadOptions)

    def vectors(self, names: Sequence[str]) -> np.ndarray:
        return np.stack([self.semantics[name] for name in names])


def only(windows: Windows, classes: Sequence[str]) -> Windows:
    """The windows of these classes, numbered in this order."""
    numbers = np.array([classes.index(name) if name in classes else -1 for name in windows.classes], np.int32)
    kept = windows.take(numbers[windows.y] >= 0)
    return replace(kept, y=numbers[kept.y], classes=tuple(classes))


def without(windows: Windows, hidden: Sequence[str]) -> Windows:
    """The windows, less those of the `hidden` classes among the training and validation people."""
    held = np.isin(windows.y, [i for i, name in enumerate(windows.classes) if name in hidden])
    return windows.take(~held | (windows.split == SPLITS.index("test"))) if held.any() else windows
