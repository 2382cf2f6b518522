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
Descriptions = Annotated[
    Path | None,
    Option(
        "A TOML file that describes your classes, in lines such as shuffling = 'Walking with short steps.' "
        "A class may instead be a table, with a description, attributes from 0 to 1, and other names as "
        "classes. An attribute that is left out is 0, and a class with none borrows those of the activities "
        "that read most like it. A [vocabulary] table of name = 'meaning' lines replaces har's attributes. "
        "Default: har's description of a class of the same name, or else the name itself.",
        "FILE",
    ),
]
TextModel = Annotated[
    Path | None,
    Option(
        "A folder with the tokenizer.json and model.onnx of a sentence encoder. Default: MiniLM (90 MB), "
        "which is downloaded from Hugging Face on first use.",
        "DIR",
    ),
]
Unknown = Annotated[
    float | None,
    AfterValidator(_rejection_rate),
    Option(
        "The share of the validation windows that may get the answer `unknown`, from 0 to 0.5. A higher "
        "share catches more unfamiliar motion, and 0 turns the answer off. Default: up to 0.005, or off for "
        "a model that has events or a class named unknown, or that cannot run on a chip.",
        "RATE",
    ),
]


class HeadOptions(Options, frozen=True):
    help_group = "The head, and classes known only by description"
    head: Annotated[
        Literal["linear", "cosine", "edges"] | None,
        Option(
            "The network's last layer. cosine compares a window with each class's prototypes, and edges has "
            "iKAN's splines. Default: cosine with --unseen or --semantics, and otherwise linear."
        ),
    ] = None
    unknown: Unknown = None
    unseen: Annotated[
        tuple[str, ...], Option("Hide these classes from training, and recognise them by their descriptions.")
    ] = ()
    semantics: Annotated[
        Literal["attributes", "text", "hybrid"] | None,
        Option(
            "What describes a class: its graded attributes, its text, or both (hybrid). Without --unseen, "
            "this prepares a model for `har enroll --describe`. Default: hybrid with --unseen.",
            "KIND",
        ),
    ] = None
    descriptions: Descriptions = None
    text_model: TextModel = None
    # "paper" compares W_sem z with the semantic vectors (eqs. 28 and 31). "predicted" goes the other way:
    # it predicts from a class's semantic vector where its windows lie.
    prototypes: Annotated[
        Literal["predicted", "paper"],
        Option(
            "How a described class is scored. predicted works out where its windows would lie. paper "
            "compares each window with the description, as TinyKAN-HAR does."
        ),
    ] = "predicted"
    gamma: Annotated[
        float | None,
        Field(ge=0, le=2),
        Option(
            "The amount taken off the trained classes' cosines, so that described classes can win. Default: "
            "chosen in two short rehearsals, which add half to the training time."
        ),
    ] = None
    # In eq. 37 these two are λ_ZSL × λ_align and λ_ZSL × λ_sem-CE. The temperature is τ of eq. 33.
    align: Annotated[
        NonNegative, Option("The weight of the loss that aligns a window with its class's description.")
    ] = 2.0
    semantic_ce: Annotated[
        NonNegative, Option("The weight of the cross-entropy over the classes' descriptions.")
    ] = 0.3
    temperature: Annotated[float, Field(gt=0), Option("The sharpness of the softmax in --semantic-ce.")] = (
        10.0
    )
    keep_statistics: Annotated[
        NonNegative,
        Option("The weight of the loss that keeps each channel's mean, size and roughness in the features."),
    ] = 5.0

    @classmethod
    def parse(cls, given: Mapping[str, Any], subject: str = "the head") -> Self:
        options = super().parse(given, subject)
        if "unseen" in given and not options.unseen:
            raise HarError(
                "--unseen names no class. List the classes to hide, as in --unseen rowing,jumping."
            )
        if options.unseen and not options.semantics:
            return options.model_copy(update={"semantics": "hybrid"})
        if not options.semantics and (needless := sorted(given.keys() - {"head", "unknown"})):
            raise HarError(
                f"{cls.label(needless[0])} needs --unseen or --semantics. Add one of those, or leave it out."
            )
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
