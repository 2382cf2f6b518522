"""The options of `har sweep`: those of a grid, and the further ones of a search within a budget."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from har_cli.models.options import Family, Preset
from har_cli.options import Option, Options, Seed, Size, Threads, split
from har_cli.sweep.significance import Metric
from har_cli.targets import DEFAULT_BOARD
from har_cli.targets.image_options import DEFAULT_KERNELS, Kernels

MAX_TRIALS = 10_000
_HAVE_FLAGS = {"seed": "--seeds", "seeds": "--seeds", "channels": "--channels", "folds": "--folds"}


def _grid(entries: list[str]) -> dict[str, list[str]]:
    """`NAME=A,B` entries. A name may be typed as its flag is, and may come more than once."""
    grid: dict[str, list[str]] = {}
    for entry in entries:
        name, equals, values = entry.partition("=")
        name = name.strip().lstrip("-").replace("-", "_")
        if not name or not equals:
            raise ValueError("name an option and its values, as in --grid clauses=50,100")
        grid.setdefault(name if name == "T" else name.lower(), []).extend(split(values))
    return grid


def _channel_sets(entries: list[str]) -> list[list[str]]:
    return [names for entry in entries if (names := split(entry))]


class SweepOptions(Options, frozen=True):
    model: Family = None
    preset: Preset = None
    grid: Annotated[
        Mapping[str, list[Any]] | None,
        Option(
            "Values of a `train` or `booleanize` option; one value fixes it. Repeat for more.",
            "NAME=A,B",
            flag="-g --grid",
            parse=_grid,
        ),
    ] = None
    channels: Annotated[
        Sequence[Sequence[str]], Option("A set of channels or sensors. Repeat for more.", parse=_channel_sets)
    ] = ()
    channel_study: Annotated[bool, Option("Try each sensor, axis and combination.")] = False
    seeds: Annotated[int, Field(ge=1), Option("Seeds for each setting, counting from --seed.")] = 1
    seed: Seed = 0
    folds: Annotated[
        int, Field(ge=1), Option("Validate on K folds of all the people outside the test split.", "K")
    ] = 1
    metric: Annotated[
        Metric | None,
        Option("The validation score to rank by. Default: event_f1 with events, else accuracy."),
    ] = None
    threads: Threads = None
    cluster: Annotated[str | None, Option("Run the trials on this Dask scheduler's workers.", "ADDRESS")] = (
        None
    )

    @field_validator("grid")
    @classmethod
    def _check_grid(cls, grid: Mapping[str, list[Any]] | None) -> Mapping[str, list[Any]] | None:
        for name, values in (grid or {}).items():
            if name in _HAVE_FLAGS:
                raise ValueError(f"it does not take {name}. Use {_HAVE_FLAGS[name]}")
            if not values:
                raise ValueError(f"{name} has no values. Write it as {name}=A,B")
            if name == "unseen" and len(values) > 1:
                raise ValueError("all settings must hide the same classes. Give them as --unseen A,B")
        return grid


class SearchOptions(SweepOptions, frozen=True):
    help_group = "A search within a budget"
    max_flash: Annotated[Size | None, Field(gt=0), Option("The largest image, as in 16kB.", "SIZE")] = None
    max_ram: Annotated[Size | None, Field(gt=0), Option("The most RAM.", "SIZE")] = None
    max_latency_ms: Annotated[float | None, Field(gt=0), Option("The most time for any window.", "MS")] = None
    min_battery_days: Annotated[
        float | None, Field(gt=0), Option("The shortest estimated battery life of a --live image.", "X")
    ] = None
    trials: Annotated[int, Field(ge=1, le=MAX_TRIALS), Option("Settings to train.")] = 20
    minutes: Annotated[float, Field(gt=0, allow_inf_nan=True), Option("Stop early to end by then.")] = 30
    board: Annotated[str, Option("The board to build for, as in `har export`.")] = DEFAULT_BOARD
    kernels: Kernels = DEFAULT_KERNELS
    winner: Annotated[
        Path | None, Option("Write the winner's model, program, firmware and bench in here.", "DIR")
    ] = None

    @model_validator(mode="after")
    def _has_budget(self) -> Self:
        if not (self.max_flash or self.max_ram or self.max_latency_ms or self.min_battery_days):
            raise ValueError(
                "A search needs a budget. Give --max-flash, --max-ram, --max-latency-ms or --min-battery-days"
            )
        return self
