"""The options of a network's head, and of the answer `unknown`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field

from har_cli.errors import HarError
from har_cli.models.options.networks import NonNegative
from har_cli.options import Option, Options


def _rejection_rate(rate: float | None) -> float | None:
    if rate is not None and not 0 <= rate <= 0.5:
        raise ValueError(f"{rate:g} is not a false-rejection rate from 0 to 0.5. For 5%, give 0.05")
    return rate


# `har enroll` takes these too.
Descriptions = Annotated[Path | None, Option("Your classes' descriptions and attributes, in TOML.", "FILE")]
TextModel = Annotated[Path | None, Option("A sentence encoder. Default: MiniLM from Hugging Face.", "DIR")]
Unknown = Annotated[
    float | None,
    AfterValidator(_rejection_rate),
    Option("The share of known motion that may get `unknown`. 0 turns it off. Default: up to 0.005.", "RATE"),
]


class HeadOptions(Options, frozen=True):
    help_group = "The head, zero-shot and `unknown`"
    head: Annotated[
        Literal["linear", "cosine", "edges"] | None,
        Option("Default: cosine with --unseen or --semantics, and else linear."),
    ] = None
    unknown: Unknown = None
    unseen: Annotated[tuple[str, ...], Option("Classes to hide, and recognise by their descriptions.")] = ()
    semantics: Annotated[
        Literal["attributes", "text", "hybrid"] | None,
        Option("attributes, text or hybrid (the default with --unseen).", "KIND"),
    ] = None
    descriptions: Descriptions = None
    text_model: TextModel = None
    # "paper" compares W_sem z with the semantic vectors (eqs. 28 and 31). "predicted" goes the other way:
    # it predicts from a class's semantic vector where its windows lie.
    prototypes: Annotated[Literal["predicted", "paper"], Option("How a description becomes a prototype.")] = (
        "predicted"
    )
    gamma: Annotated[
        float | None, Field(ge=0, le=2), Option("The seen classes' handicap. Default: chosen on stand-ins.")
    ] = None
    # In eq. 37 these two are λ_ZSL × λ_align and λ_ZSL × λ_sem-CE. The temperature is τ of eq. 33.
    align: Annotated[NonNegative, Option("The weight of the alignment loss.")] = 2.0
    semantic_ce: Annotated[NonNegative, Option("The weight of the semantic cross-entropy.")] = 0.3
    temperature: Annotated[float, Field(gt=0), Option("The semantic softmax's sharpness.")] = 10.0
    keep_statistics: Annotated[NonNegative, Option("The weight of keeping a window's statistics.")] = 5.0

    @classmethod
    def parse(cls, given: Mapping[str, Any], subject: str = "the head") -> Self:
        options = super().parse(given, subject)
        if "unseen" in given and not options.unseen:
            raise HarError("--unseen names no class. Give them as A,B.")
        if options.unseen and not options.semantics:
            return options.model_copy(update={"semantics": "hybrid"})
        if not options.semantics and (needless := sorted(given.keys() - {"head", "unknown"})):
            raise HarError(f"{cls.label(needless[0])} needs --unseen or --semantics. Give one.")
        return options

    @property
    def files(self) -> list[Path]:
        """The user's files that it names."""
        return [path for path in (self.descriptions, self.text_model) if path]

    @property
    def recorded(self) -> dict[str, Any]:
        """For a manifest: no paths, and nothing that had no effect."""
        if not self.semantics:
            return self.model_dump(include={"head", "unknown"}, exclude_none=True)
        return self.model_dump(exclude={"descriptions", "text_model"})
