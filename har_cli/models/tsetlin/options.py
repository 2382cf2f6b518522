"""The options of the Booleanizer and of the machine, and the paper's values for them."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, model_validator

from har_cli.program.tsetlin import MAX_BINS, SIGNALS

_KEPT_LITERALS = 2500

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
    given = value.replace("+", ",").split(",") if isinstance(value, str) else value
    names = {name.strip().lower() for name in given}
    if not names or names - set(SIGNALS) or names == {"mean"}:
        raise ValueError("name one or more of raw, motion and change, and mean if you like")
    return tuple(name for name in SIGNALS if name in names)


_Lower = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


class InputOptions(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    bins: int | None = Field(None, ge=2, le=MAX_BINS)  # None gives 16, or fewer with very many signals
    binning: Annotated[Literal["quantile", "mean", "median", "uniform", "kmeans"], _Lower] = "quantile"
    encoding: Annotated[Literal["thermometer", "one-hot"], _Lower] = "thermometer"
    pool: int | None = Field(None, ge=1)  # samples averaged into a step; None gives about 25 steps a second
    signals: Annotated[tuple[str, ...], BeforeValidator(_signals)] = ("motion", "change", "mean")

    @model_validator(mode="after")
    def _one_threshold(self) -> Self:
        if self.binning in ("mean", "median") and self.bins != 2:
            raise ValueError(
                f"--binning {self.binning} gives one threshold, which is --bins 2, not {self.bins}. "
                "Leave --bins out, or use --binning quantile"
            )
        return self


def implied_bins(given: dict[str, Any]) -> dict[str, Any]:
    """`given`, with the two bins that a single threshold makes, unless it says otherwise."""
    single = str(given.get("binning")).strip().lower() in ("mean", "median")
    return {"bins": 2, **given} if single else given


class TsetlinOptions(InputOptions, frozen=True):
    engine: Annotated[Literal["native", "pytsetlin"], _Lower] = "native"
    epochs: int = Field(80, ge=1)
    clauses: int = Field(200, ge=2, le=20_000)  # a class; even ones start by voting for it, odd ones against
    threshold: int = Field(300, ge=1, le=30_000)  # T
    specificity: float = Field(4.0, ge=1)  # s
    patch: int | None = Field(None, ge=1)  # steps; None gives a quarter of the window, up to 16
    position_bits: bool = False
    weighted: bool = True
    max_literals: int = Field(24, ge=0)  # a longer clause only forgets; 0 is no limit
    dropout: float = Field(0.25, ge=0, lt=1)  # the share of clauses that sit out each epoch
    rotation: float = Field(14.0, ge=0, le=180)
    gain: float = Field(0.1, ge=0, le=1)
    refit: bool = True
    keep_literals: int = Field(_KEPT_LITERALS, ge=0)  # a class, on average, that the refit keeps; 0 keeps all
    clip: bool = False  # class sums saturate at ±T, as the reference library's do

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.refit and self.keep_literals not in (0, _KEPT_LITERALS):
            raise ValueError("--keep-literals is part of the refit. Add --refit, or leave it out")
        lacking = [name for name, value in PLAIN.items() if getattr(self, name) != value]
        if self.engine == "pytsetlin" and lacking:
            raise ValueError(
                f"--engine pytsetlin has no choice of --{lacking[0].replace('_', '-')}. "
                "Leave that out, or use --engine native"
            )
        return self
