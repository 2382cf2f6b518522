"""The options of `har incremental`, and of the classifier that its tasks share. They load without torch."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from har_cli.errors import HarError
from har_cli.models.families import NETWORKS
from har_cli.models.options import FAMILY_OPTIONS
from har_cli.models.options.head import Unknown
from har_cli.options import Option, Options

PAPER_GRID = 30
PRESETS = {"paper": {"encoder": "paper", "grid": PAPER_GRID}}
# The tasks already learned depend on these, so `--from` cannot change them.
FIXED = ("method", "grid", "beta", "tasks", "cells")
_ENCODERS = {"temporal": "kan", "paper": "attention"} | {name: name for name in NETWORKS}


class ClassifierOptions(Options, frozen=True):
    method: Annotated[
        Literal["ikan", "ewc", "replay"],
        Option(
            "How earlier tasks are protected. ikan gives each task its own band of the splines' grid. ewc "
            "and replay are baselines, which can forget. With replay, the model holds features of real "
            "windows."
        ),
    ] = "ikan"
    cells: Annotated[
        int,
        Field(ge=1, le=16),
        Option("The number of cells in each task's band, on the grid that grows with the tasks."),
    ] = 3
    grid: Annotated[
        int | None,
        Field(ge=1, le=1000),
        Option(
            "Use a fixed grid of N cells, as the iKAN paper does. Tasks can then forget a little. Default: "
            "a grid that grows with the tasks."
        ),
    ] = None
    # β and N of eq. 2.
    beta: Annotated[
        float, Field(ge=0, le=1000), Option("With --grid, the room between two tasks' bands (the paper's β).")
    ] = 4.0
    tasks: Annotated[
        int | None,
        Field(ge=1, le=1000),
        Option("With --grid, the number of tasks to leave room for. Default: the number given."),
    ] = None
    ewc_lambda: Annotated[
        float | None,
        Field(ge=0),
        Option(
            "With --method ewc, how strongly earlier weights are held (λ). Default: the best of 10, 80, 300 "
            "and 1,000 on the validation people."
        ),
    ] = None
    memory: Annotated[
        int | None,
        Field(ge=1),
        Option(
            "With --method replay, the number of windows kept per class. Default: the best of 10, 200 and "
            "800 on the validation people."
        ),
    ] = None

    @property
    def method_label(self) -> str:
        """The method and its setting, for tables and plots."""
        if self.method == "ewc":
            return f"EWC, λ = {self.ewc_lambda:g}"
        if self.method == "replay":
            return f"Replay, {self.memory} a class"
        return f"iKAN, grid {self.grid}" if self.grid else "iKAN, growing grid"


class IncrementalOptions(ClassifierOptions, frozen=True):
    encoder: Annotated[
        str,
        Option(
            "The network that is trained for each task. temporal is the kan of `har train`, and paper is "
            f"the iKAN paper's encoder. It can also be any of {', '.join(NETWORKS)}.",
            "NAME",
        ),
    ] = "temporal"
    unknown: Unknown = None
    training: Mapping[str, Any] = {}  # those of the encoder's options that were given

    @classmethod
    def parse(cls, given: Mapping[str, Any], subject: str = "this command") -> Self:
        """Whatever is not one of its fields is an option of the encoder."""
        fields = {key: value for key, value in given.items() if key in cls.model_fields}
        training = {key: value for key, value in given.items() if key not in fields}
        options = super().parse(fields | {"training": training}, subject)
        if options.encoder not in _ENCODERS:
            raise HarError(f"There is no encoder {options.encoder!r}. Choose from: {', '.join(_ENCODERS)}.")
        checked = options.encoder_options().model_dump(mode="json", include=set(options.training))
        return options.model_copy(update={"training": checked})

    @property
    def network(self) -> str:
        """The encoder's name in `har train`."""
        return _ENCODERS[self.encoder]

    def encoder_options(self) -> Any:
        subject = "the paper's encoder" if self.encoder == "paper" else f"--encoder {self.encoder}"
        return FAMILY_OPTIONS[self.network].parse(self.training, subject)
