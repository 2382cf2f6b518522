"""The settings of an incremental model, and their defaults."""

from typing import Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from har_cli.models.kan.options import Widths

PRESETS = {"paper": {"encoder": "paper", "grid": 30}}
# The tasks already learned depend on these, so `--from` cannot change them.
FIXED = ("method", "grid", "beta", "tasks", "cells")
OF_ENCODER = ("epochs", "learning_rate", "size", "widths")


class IncrementalOptions(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    method: Literal["ikan", "ewc", "replay"] = "ikan"
    encoder: Literal["temporal", "paper"] = "temporal"
    # Of the encoder. None is its own default.
    epochs: int | None = Field(None, ge=1)
    learning_rate: float | None = Field(None, gt=0)
    size: Literal["small", "large"] | None = None
    widths: Widths | None = None

    cells: int = Field(3, ge=1, le=16)  # of each band on a grid that grows
    grid: int | None = Field(None, ge=1, le=1000)  # cells of a fixed grid on [0, 1]
    beta: float = Field(4.0, ge=0, le=1000)  # β of eq. 2
    tasks: int | None = Field(None, ge=1, le=1000)  # N of eq. 2

    # None is chosen on validation people.
    ewc_lambda: float | None = Field(None, ge=0)
    memory: int | None = Field(None, ge=1)  # windows' features kept for each class

    @model_validator(mode="after")
    def _widths_need_the_temporal_encoder(self) -> Self:
        if (self.widths or self.size) and self.encoder == "paper":
            raise ValueError("--size and --widths do not apply to the paper's encoder. Leave them out")
        return self

    @property
    def for_encoder(self) -> dict[str, Any]:
        return self.model_dump(include=set(OF_ENCODER), exclude_none=True)

    @property
    def label(self) -> str:
        """The method and its setting, for tables and plots."""
        if self.method == "ewc":
            return f"EWC, λ = {self.ewc_lambda:g}"
        if self.method == "replay":
            return f"Replay, {self.memory} a class"
        return f"iKAN, grid {self.grid}" if self.grid else "iKAN, growing grid"
