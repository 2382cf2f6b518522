"""The one way from options and windows to a fitted model, whatever its family and head."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import median_low
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from har_cli.data.windows import Windows
from har_cli.data.windows.balance import balanced, dominant
from har_cli.errors import HarError
from har_cli.models.base import Fit, Job
from har_cli.models.decision.fitting import chosen_by_validation, rate_of_unknown, with_decision
from har_cli.models.families import NETWORKS, family
from har_cli.models.options import HeadOptions, parse_options
from har_cli.names import find_class
from har_cli.options import Option

if TYPE_CHECKING:
    from har_cli.models.heads.cosine import CosineFitter
    from har_cli.zeroshot.text import TextEncoder

FALSE_PER_HOUR = 0.5
FalsePerHour = Annotated[
    float | None,
    Field(gt=0),
    Option(
        "For a model with events, the false triggers per hour to allow on the validation people's "
        f"background. Showing a rate of X takes at least 3.7 / X hours of it. Default: {FALSE_PER_HOUR}.",
        "X",
    ),
]


@dataclass(frozen=True)
class Trainer:
    """Checked options. Making one imports no torch, and it can be sent to another process."""

    name: str
    options: Any  # the family's
    head: HeadOptions
    as_in_paper: bool = False  # whether the preset is `paper`
    false_per_hour: float | None = None  # as asked for
    cosine: CosineFitter | None = None  # set by `prepared`

    @classmethod
    def of(
        cls,
        name: str,
        options: Mapping[str, Any] | None = None,
        head: Mapping[str, Any] | None = None,
        preset: str | None = None,
        false_per_hour: float | None = None,
    ) -> Trainer:
        """`options` and `head` are named as on the command line: `{"epochs": 10}`, `{"unknown": 0.05}`."""
        if name == "ikan":
            raise HarError(
                "An ikan model learns several data sets in turn, so it comes from `har incremental "
                "WINDOWS...`. To train its classifier on one data set, give --head edges."
            )
        checked, head_options = parse_options(name, options or {}, preset), HeadOptions.parse(head or {})
        if name not in NETWORKS and {*(head or {})} - {"unknown"}:
            raise HarError(f"The {name} model is not a network, so it cannot take a head. Use --model kan.")
        if name not in (*NETWORKS, "tsetlin") and head_options.unknown:
            raise HarError(
                f"The {name} model cannot answer `unknown`. Leave --unknown out, or use --model kan."
            )
        if head_options.semantics and head_options.head not in (None, "cosine"):
            raise HarError("--unseen and --semantics need the cosine head. Leave --head out.")
        return cls(name, checked, head_options, preset == "paper", false_per_hour)

    @property
    def head_name(self) -> str:
        return self.head.head or ("cosine" if self.head.semantics else "linear")

    @property
    def recorded(self) -> dict[str, Any]:
        """The options for a manifest."""
        rate = {"false_per_hour": self.false_per_hour} if self.false_per_hour else {}
        return {"model": self.name, **self.options.model_dump(), **self.head.recorded, **rate}

    def select(self, windows: Windows, channels: Sequence[str] | None) -> Windows:
        """With the channels asked for, else the preset's, else the data set's."""
        if self.false_per_hour is not None and not windows.events:
            raise HarError(
                "--false-per-hour is for events, and these windows have none. Leave it out, or run `har "
                "preprocess` with --events."
            )
        if windows.events and self.name not in (*NETWORKS, "tsetlin"):
            raise HarError(f"--model {self.name} cannot be trained on events. Use kan, cnn or tsetlin.")
        if self.head.unseen and windows.events:
            raise HarError("A model with events cannot have --unseen classes. Leave that option out.")
        for name in self.head.unseen:
            find_class(name, windows.classes, "--unseen")
        every_channel = self.as_in_paper and self.name == "tsetlin"
        return windows.select(channels or (windows.recipe.names if every_channel else None))

    def prepared(self, train: Windows, encode: TextEncoder | None = None) -> Trainer:
        """With a cosine head's descriptions read and embedded. `fit` does it if the caller has not."""
        if self.cosine or self.head_name != "cosine":
            return self
        from har_cli.models.zero_shot import cosine_fitter

        return replace(self, cosine=cosine_fitter(self.head, train, encode))

    def fit(self, job: Job) -> Fit:
        if not job.train.events:
            return self._fit(job)
        from har_cli.models.events.fitting import fit_events, options_for_events

        options, pace = options_for_events(self.options, len(job.train.events))
        fit = replace(self, options=options)._fit
        return fit_events(fit, job, self.false_per_hour or FALSE_PER_HOUR, pace, self.name in NETWORKS)

    def _fit(self, job: Job) -> Fit:
        implementation = family(self.name)
        rate = rate_of_unknown(self.head.unknown, job.train, implementation.deploys)
        fit = self._fit_scores(implementation, replace(job, strange=bool(rate) and not self.as_in_paper))
        model = with_decision(fit.model, job, self.head.unknown)
        return Fit(model, fit.seconds, fit.details | chosen_by_validation(model))

    def _fit_scores(self, implementation: Any, job: Job) -> Fit:
        if self.name not in NETWORKS:
            if dominant(job.train.y) is not None:  # the networks' training loop does this for itself
                job = replace(job, train=job.train.take(balanced(job.train.y)))
            return implementation.fit(job, self.options)
        from har_cli.models import zero_shot
        from har_cli.models.heads.base import HeadFitter
        from har_cli.models.heads.edges import GrowingGrid
        from har_cli.models.neural import NeuralModel

        if cosine := self.prepared(job.train).cosine:
            return zero_shot.fit(implementation, self.options, job, cosine)
        fitter = GrowingGrid() if self.head_name == "edges" else HeadFitter()
        return NeuralModel.fit(implementation, self.options, job, fitter)

    def fit_on_everyone(self, job: Job, folds: Sequence[Mapping[str, Any]]) -> Fit:
        """Fit with no validation people. `folds` are the `details` of fits that had some.

        What those people chose (the last epoch, k, C, γ, the temperature and thresholds) takes its median.
        """
        numbers = [key for key, value in folds[0].items() if isinstance(value, int | float)] if folds else []
        chosen = {key: median_low(fold[key] for fold in folds) for key in numbers}
        return self.fit(replace(job, val=None, chosen=chosen))
