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
_ONLY_IN_TRAIN = ("mounting", "false_per_hour")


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
            "The values to try for --model, for an option of the model or its head, or for an option of "
            "`har booleanize`, as in epochs=20,40. One value fixes the option. Put a value that holds "
            "commas in double quotes, and give a switch as true or false. Repeat it for each option.",
            "NAME=A,B",
            flag="-g --grid",
            parse=_grid,
        ),
    ] = None
    channels: Annotated[
        Sequence[Sequence[str]],
        Option(
            "A set of channels or sensors to train on. Repeat it to compare several sets.",
            parse=_channel_sets,
        ),
    ] = ()
    channel_study: Annotated[
        bool,
        Option(
            "Try every subset of each sensor's axes, and every combination of whole sensors. With more than "
            "four sensors, try each sensor, each body site and all together."
        ),
    ] = False
    seeds: Annotated[
        int, Field(ge=1), Option("Train each setting with this many seeds, counting up from --seed.")
    ] = 1
    seed: Seed = 0
    folds: Annotated[
        int,
        Field(ge=1),
        Option(
            "Divide all but the test people into K groups, and validate on each in turn. This ranks close "
            "settings more reliably. 1 uses the usual validation people.",
            "K",
        ),
    ] = 1
    metric: Annotated[
        Metric | None,
        Option(
            "The validation score to rank by. Default: event_f1 for windows with events, macro_f1 if one "
            "class has over two thirds of the windows, and otherwise accuracy."
        ),
    ] = None
    threads: Threads = None
    cluster: Annotated[
        str | None,
        Option(
            "Run the trials on the workers of this Dask scheduler, as in tcp://HOST:8786. They need the "
            "same version of har. Dask runs whatever it is sent, so use a network that you trust. A search "
            "trains a sixth of --trials at a time, and at least four, so further workers stand idle.",
            "ADDRESS",
        ),
    ] = None

    @field_validator("grid")
    @classmethod
    def _check_grid(cls, grid: Mapping[str, list[Any]] | None) -> Mapping[str, list[Any]] | None:
        for name, values in (grid or {}).items():
            if name in _HAVE_FLAGS:
                raise ValueError(f"it does not take {name}. Use {_HAVE_FLAGS[name]}")
            if name in _ONLY_IN_TRAIN:
                raise ValueError(f"a sweep cannot set {name}. Train each value, and run `har compare`")
            if not values:
                raise ValueError(f"{name} has no values. Write it as {name}=A,B")
            if name == "unseen" and len(values) > 1:
                raise ValueError("all settings must hide the same classes. Give them as --unseen A,B")
        return grid


class SearchOptions(SweepOptions, frozen=True):
    help_group = "A search within a budget"
    max_flash: Annotated[
        Size | None, Field(gt=0), Option("The most flash that the whole image may take, as in 16kB.", "SIZE")
    ] = None
    max_ram: Annotated[
        Size | None,
        Field(gt=0),
        Option("The most RAM that the image may take, with its stack, as in 4kB.", "SIZE"),
    ] = None
    max_latency_ms: Annotated[
        float | None,
        Field(gt=0),
        Option(
            "The most time that the slowest window may take. The modelled time must leave 4% spare.", "MS"
        ),
    ] = None
    min_battery_days: Annotated[
        float | None,
        Field(gt=0),
        Option(
            "The shortest estimated battery life that a live image may have, on a 225 mAh cell. The "
            "estimate must leave 4% spare. The search then tries each of the sensor's rates up to the "
            "windows' own and, unless you give --channels, the accelerometer with and without the gyroscope.",
            "X",
        ),
    ] = None
    trials: Annotated[
        int,
        Field(ge=1, le=MAX_TRIALS),
        Option(
            "The number of settings that a search trains. Unless --grid fixes them, it varies a network's "
            "widths, table points, learning rate and rotation, or a Tsetlin machine's literals, clauses, "
            "specificity and bins."
        ),
    ] = 20
    minutes: Annotated[
        float,
        Field(gt=0, allow_inf_nan=True),
        Option(
            "Start no round of trials that would end later than this. The same command then goes on from "
            "there."
        ),
    ] = 30
    board: Annotated[str, Option("The board to build for, as in `har export`.")] = DEFAULT_BOARD
    kernels: Kernels = DEFAULT_KERNELS
    winner: Annotated[
        Path | None,
        Option(
            "Write the winner's model, program, firmware and bench result into this folder. Default: the "
            "next versions under artifacts/.",
            "DIR",
        ),
    ] = None

    @model_validator(mode="after")
    def _has_budget(self) -> Self:
        if not (self.max_flash or self.max_ram or self.max_latency_ms or self.min_battery_days):
            raise ValueError(
                "A search needs a budget. Give --max-flash, --max-ram, --max-latency-ms or --min-battery-days"
            )
        return self
