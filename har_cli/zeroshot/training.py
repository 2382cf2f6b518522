"""Training with classes hidden, and choosing γ without them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field, ValidationError

from har_cli.data.windows import Windows
from har_cli.errors import HarError
from har_cli.feedback import log
from har_cli.models import Fit, Job, Model
from har_cli.models.cosine.model import CosineModel
from har_cli.models.cosine.plan import HeadOptions, Plan, only
from har_cli.models.neural import NeuralModel
from har_cli.names import find_class
from har_cli.program.cosine import UNKNOWN
from har_cli.zeroshot.evaluation import Outcome, harmonic_mean
from har_cli.zeroshot.semantics import Meanings
from har_cli.zeroshot.text import TextEncoder

_LEAST_SEEN = 3  # one stands in for the unseen, and two are left to train on
_STAND_IN_EVERY, _REHEARSALS = 4, 2
_SHORTER = 4  # a rehearsal takes a quarter of the epochs
_NEARLY_BEST = 0.02


class ZeroShotOptions(HeadOptions, frozen=True):
    """The options of `har train` that ask for a cosine head."""

    unseen: tuple[str, ...] = ()
    semantics: str | None = None  # "hybrid" if there are unseen classes
    descriptions: Path | None = None
    text_model: Path | None = None
    gamma: float | None = Field(None, ge=0, le=2)  # by default, from stand-ins
    unknown: float | None = None

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> ZeroShotOptions:
        try:
            options = cls(**given)
        except ValidationError as error:
            problem = error.errors()[0]
            raise HarError(f"--{str(problem['loc'][0]).replace('_', '-')}: {problem['msg']}.") from error
        if "unseen" in given and not options.unseen:
            raise HarError("--unseen names no class. Give them as A,B.")
        if options.unseen and not options.semantics:
            return options.model_copy(update={"semantics": "hybrid"})
        if not options.semantics and (needless := sorted(given.keys() - {"unknown"})):
            raise HarError(f"--{needless[0].replace('_', '-')} needs --unseen or --semantics. Give one.")
        return options

    @property
    def recorded(self) -> dict[str, Any]:
        """For a manifest: no paths, and nothing that had no effect."""
        if not self.semantics:
            return {"unknown": self.unknown}
        return self.model_dump(exclude={"descriptions", "text_model"})


def check_unknown(rate: float | None, classes: Sequence[str]) -> None:
    if rate is None:
        return
    if not 0 < rate <= 0.5:
        raise HarError(
            f"--unknown {rate:g} is not a false-rejection rate above 0, up to 0.5. For 5%, give 0.05."
        )
    if taken := [name for name in classes if name.casefold() == UNKNOWN]:
        raise HarError(f"A class is already called {taken[0]}. Rename it, or leave out --unknown.")


def _seen(windows: Windows, unseen: Sequence[str]) -> tuple[str, ...]:
    hidden = {find_class(name, windows.classes, "--unseen") for name in unseen}
    recorded = {windows.classes[label] for label in np.unique(windows.y[windows.split == 0])}
    if absent := [name for name in windows.classes if name not in recorded | hidden]:
        log.info("No training person has %s, which is therefore unseen too.", ", ".join(absent))
    seen = tuple(name for name in windows.classes if name in recorded - hidden)
    if len(seen) < _LEAST_SEEN:
        raise HarError(
            f"Zero-shot training needs {_LEAST_SEEN} seen classes or more, and this leaves {len(seen)}. "
            "Hide fewer, or record more activities."
        )
    return seen


@dataclass(frozen=True, eq=False)
class Request:
    """A training whose options have been checked, and whose classes have their semantic vectors."""

    family: type[NeuralModel]
    options: Any  # the family's
    seen: tuple[str, ...]
    plan: Plan
    choose_gamma: bool

    @classmethod
    def of(
        cls,
        family: type[Model],
        options: Any,
        windows: Windows,
        asked: ZeroShotOptions,
        encode: TextEncoder | None = None,
    ) -> Request:
        """Of `windows` it reads only the labels."""
        if not issubclass(family, NeuralModel):
            raise HarError(f"The {family.name} model has no latent to put a cosine head on. Use --model kan.")
        check_unknown(asked.unknown, windows.classes)
        plan = Plan(windows.classes, unknown=asked.unknown)
        if not asked.semantics:
            return cls(family, options, windows.classes, plan, False)
        if windows.recipe.window < 2:
            raise HarError(
                "A window of one sample has no motion to describe. Preprocess with a longer --window."
            )
        seen = _seen(windows, asked.unseen)
        meanings = Meanings.of(windows.classes, windows.name, asked.semantics, asked.descriptions)
        plan = replace(
            plan,
            semantics=meanings.vectors(seen, encode or TextEncoder(asked.text_model)),
            meanings=meanings.model_dump(mode="json"),
            gamma=asked.gamma or 0.0,
            options=HeadOptions(**asked.model_dump(include=set(HeadOptions.model_fields))),
        )
        return cls(family, options, seen, plan, asked.gamma is None)

    @property
    def unseen(self) -> list[str]:
        return [name for name in self.plan.classes if name not in self.seen]

    def _rehearse(self, job: Job, stand_ins: Sequence[str]) -> tuple[Outcome, float] | None:
        """A shorter training from which `stand_ins` are hidden too, scored on the validation people."""
        seen = tuple(name for name in self.seen if name not in stand_ins)
        val = only(job.val, self.seen)
        hidden = np.isin(val.y, [self.seen.index(name) for name in stand_ins])
        if hidden.all() or not hidden.any():
            return None
        plan = Plan(
            self.seen, {name: self.plan.semantics[name] for name in self.seen}, options=self.plan.options
        )
        options = self.options.model_copy(update={"epochs": -(-self.options.epochs // _SHORTER)})
        fit = CosineModel.fit(job, (self.family, options, seen, plan))
        return Outcome.of(fit.model.scores(val.x), val.y, self.seen, stand_ins, 0.0), fit.seconds

    def _gamma(self, job: Job) -> tuple[float, float]:
        """The middle of the γ that give stand-ins nearly their best harmonic mean; and the time taken."""
        firsts = range(0, _STAND_IN_EVERY, _STAND_IN_EVERY // _REHEARSALS)
        rehearsals = [found for i in firsts if (found := self._rehearse(job, self.seen[i::_STAND_IN_EVERY]))]
        if not rehearsals:
            raise HarError(
                "The validation people have too few of the seen classes to choose γ on. Give --gamma."
            )
        outcomes, seconds = zip(*rehearsals, strict=True)
        gammas = np.linspace(0, max(max(outcome.lead.max() for outcome in outcomes), 0), 201)
        harmonic = harmonic_mean(*np.mean([outcome.curve(gammas) for outcome in outcomes], axis=0))
        return round(float(np.median(gammas[harmonic >= harmonic.max() - _NEARLY_BEST])), 4), sum(seconds)

    def fit(self, job: Job) -> Fit:
        if not len(only(job.val, self.seen)):
            raise HarError("The validation people have none of the seen classes. Hide fewer with --unseen.")
        gamma, seconds = self._gamma(job) if self.choose_gamma else (self.plan.gamma, 0.0)
        fit = CosineModel.fit(job, (self.family, self.options, self.seen, replace(self.plan, gamma=gamma)))
        details = {"gamma": gamma, "unseen": self.unseen} if self.plan.semantics else {}
        return Fit(fit.model, fit.seconds + seconds, fit.details | details)
