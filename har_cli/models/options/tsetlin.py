"""The options of the Booleanizer and of the machine, and the paper's values for them."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from har_cli.models.options.family import FamilyOptions
from har_cli.models.options.networks import Dropout, Epochs
from har_cli.models.options.variation import Gain, Rotation
from har_cli.operators.threshold import MAX_BINS, SIGNALS
from har_cli.options import Option

_KEPT_LITERALS = 2500
_PAPER_NAMES = {"T": "threshold", "t": "threshold", "s": "specificity"}

# Every name is a flag of the command line, with - for _.
PAPER_INPUT = {"bins": 5, "binning": "quantile", "encoding": "thermometer", "pool": 1, "signals": "raw"}
# The textbook machine, which is also all that pyTsetlinMachineParallel can train.
PLAIN = {
    "position_bits": True,
    "max_literals": 0,
    "dropout": 0.0,
    "rotation": 0.0,
    "gain": 0.0,
    "refit": False,
    "keep_literals": 0,
    "clip": True,
}
PAPER_MACHINE = {**PLAIN, "clauses": 100, "threshold": 9, "specificity": 3.75, "weighted": False}
PAPER = {**PAPER_INPUT, **PAPER_MACHINE, "patch": 114, "epochs": 1000}


def _signals(value: Any) -> tuple[str, ...]:
    text = value if isinstance(value, str) else ",".join(value)
    names = {name.strip().lower() for name in text.replace("+", ",").split(",")}
    if names - set(SIGNALS) or names == {"mean"}:
        raise ValueError("name one or more of raw, motion and change; you may add mean to them")
    return tuple(name for name in SIGNALS if name in names)


_Lower = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


class InputOptions(FamilyOptions, frozen=True):
    """The options of `har booleanize`."""

    presets: ClassVar = {"paper": PAPER_INPUT}
    bins: Annotated[
        int | None,
        Field(ge=2, le=MAX_BINS),
        Option(
            "The number of bins per signal; 5 bins have four thresholds. Default: 16, or as few as 4 if "
            "there are more than 40 signals."
        ),
    ] = None
    binning: Annotated[
        Literal["quantile", "mean", "median", "uniform", "kmeans"],
        _Lower,
        Option(
            "How the thresholds are placed: quantile, uniform (equal widths) or kmeans. mean and median "
            "each give a single threshold.",
            "NAME",
        ),
    ] = "quantile"
    encoding: Annotated[
        Literal["thermometer", "one-hot"],
        _Lower,
        Option(
            "thermometer has a bit for each threshold that a value passes, and one-hot has a bit for each "
            "bin."
        ),
    ] = "thermometer"
    pool: Annotated[
        int | None,
        Field(ge=1),
        Option(
            "The number of samples that are averaged into one step. Default: enough for about 25 steps per "
            "second, with at least 32 steps per window."
        ),
    ] = None
    signals: Annotated[
        tuple[str, ...],
        BeforeValidator(_signals),
        Option(
            "The signals to take from each channel: raw (the step itself), motion (the step less the "
            "window's mean), change (the step less the one before) and mean (the window's mean)."
        ),
    ] = ("motion", "change", "mean")

    @classmethod
    def implied(cls, given: Mapping[str, Any]) -> Mapping[str, Any]:
        """A single threshold makes two bins."""
        single = str(given.get("binning")).strip().lower() in ("mean", "median")
        return {"bins": 2, **given} if single else given

    @model_validator(mode="after")
    def _one_threshold(self) -> Self:
        if self.binning in ("mean", "median") and self.bins != 2:
            raise ValueError(
                f"--binning {self.binning} gives one threshold, which is --bins 2, not {self.bins}. "
                "Leave --bins out, or use --binning quantile"
            )
        return self


class TsetlinOptions(InputOptions, frozen=True):
    help_group = "Tsetlin machine"
    presets: ClassVar = {"paper": PAPER}
    engine: Annotated[
        Literal["native", "pytsetlin"],
        _Lower,
        Option(
            "native is har's own trainer. pytsetlin is the paper's library, pyTsetlinMachineParallel. It "
            "needs har's `pytsetlin` extra, and has no augmentation, dropout, literal limit, refit or seed."
        ),
    ] = "native"
    epochs: Epochs = 80
    # Even clauses start by voting for their class, and odd ones against.
    clauses: Annotated[
        int,
        Field(ge=2, le=20_000),
        Option("The number of clauses per class. Half of them start by voting against it."),
    ] = 200
    threshold: Annotated[
        int,
        Field(ge=1, le=30_000),
        Option("The sum of a class's votes that learning aims at.", flag="-T --threshold"),
    ] = 300
    specificity: Annotated[
        float,
        Field(ge=1),
        Option(
            "A clause forgets a literal one time in this many, so a higher value gives longer clauses.",
            flag="-s --specificity",
        ),
    ] = 4.0
    patch: Annotated[
        int | None,
        Field(ge=1),
        Option(
            "The length of the patch that slides along the window. Default: a quarter of the window, and at "
            "most 16 steps.",
            "STEPS",
        ),
    ] = None
    position_bits: Annotated[
        bool,
        Option(
            "Let clauses test where in the window the patch is.", flag="--position-bits/--no-position-bits"
        ),
    ] = False
    weighted: Annotated[
        bool, Option("Let each clause learn an integer weight.", flag="--weighted/--no-weighted")
    ] = True
    max_literals: Annotated[
        int, Field(ge=0), Option("A clause with more literals than this can only forget. 0 sets no limit.")
    ] = 24
    dropout: Dropout = 0.25
    rotation: Annotated[Rotation, Field(le=180)] = 14.0
    gain: Annotated[Gain, Field(le=1)] = 0.1
    fixed_variations: tuple[str, ...] = ()  # as in `Variation`
    refit: Annotated[
        bool,
        Option(
            "At the end, fit all the clauses' weights together, and remove the least useful clauses.",
            flag="--refit/--no-refit",
        ),
    ] = True
    keep_literals: Annotated[
        int,
        Field(ge=0),
        Option(
            "The mean number of literals per class that --refit keeps. Flash and cycles follow it. 0 keeps "
            "all."
        ),
    ] = _KEPT_LITERALS
    clip: Annotated[
        bool,
        Option(
            "Limit each class's sum of votes to ±T, as the paper's library does.", flag="--clip/--no-clip"
        ),
    ] = False

    @classmethod
    def implied(cls, given: Mapping[str, Any]) -> Mapping[str, Any]:
        """T and s go by those names too. The reference library starts from the paper's machine."""
        given = super().implied({_PAPER_NAMES.get(name, name): value for name, value in given.items()})
        is_reference = str(given.get("engine")).strip().lower() == "pytsetlin"
        return {**PAPER_MACHINE, **given} if is_reference else given

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.refit and self.keep_literals not in (0, _KEPT_LITERALS):
            raise ValueError("--keep-literals is part of the refit. Add --refit, or leave it out")
        lacking = [name for name, value in PLAIN.items() if getattr(self, name) != value]
        if self.engine == "pytsetlin" and lacking:
            raise ValueError(
                f"--engine pytsetlin does not support {self.label(lacking[0])}. Leave that option out, or "
                "use --engine native"
            )
        return self
