"""The options of the networks."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field, field_validator, model_validator

from har_cli.models.options.family import FamilyOptions
from har_cli.models.options.variation import NO_VARIATION, NonNegative, Variation
from har_cli.options import Option

ATTENTION_HEADS = 2  # of the transformer
SIZES: dict[str, dict[str, Any]] = {
    "tiny": {"widths": (8, 12, 16), "epochs": 80, "table_points": 9},
    "small": {"widths": (12, 20, 20, 44), "epochs": 60},
    "large": {"widths": (36, 56, 60, 96), "epochs": 100},
}


def _listed(value: Any) -> Any:
    """A sweep's grid gives widths as one text or one number."""
    if isinstance(value, int):
        return [value]
    return value.split(",") if isinstance(value, str) else value


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, str) and value.isdecimal() else value


Widths = Annotated[
    tuple[Annotated[int, Field(ge=1, le=4096)], ...],
    Field(min_length=1, max_length=8),
    BeforeValidator(_listed),
    Option(
        "The number of neurons in each layer, for up to 8 layers. The last is a dense layer. Default: "
        "depends on the model and on --size.",
        "N,N",
    ),
]
# Families that have no base class in common share these.
Epochs = Annotated[
    int,
    Field(ge=1),
    Option("The most passes over the training windows. Default: depends on the model and on --size."),
]
Dropout = Annotated[
    float,
    Field(ge=0, lt=1),
    Option("The share of neurons, or of a Tsetlin machine's clauses, left out at random in training.", "P"),
]
DEPTH = Option(
    "The most levels in a tree of the forest, or the number of the transformer's blocks. Default: no limit "
    "for the forest, and 2 for the transformer.",
    group="Baselines",
)


class TrainingOptions(Variation, FamilyOptions, frozen=True):
    help_group = "Training"
    epochs: Epochs = 40
    patience: Annotated[
        int,
        Field(ge=1),
        Option(
            "Stop after this many epochs with no better validation loss. Only the last third of the epochs "
            "count."
        ),
    ] = 10
    batch_size: Annotated[int, Field(ge=2), Option("The number of windows in each training step.")] = 128
    learning_rate: Annotated[
        float, Field(gt=0), Option("The peak of the one-cycle schedule of learning rates.")
    ] = 2e-2
    weight_decay: Annotated[NonNegative, Option("The decoupled decay of the weights, as in AdamW.")] = 0.2
    label_smoothing: Annotated[
        float,
        Field(ge=0, lt=1),
        Option(
            "The share of each training label that is spread over the other classes. With events, the "
            "default is 0.02.",
            "P",
        ),
    ] = 0.1


class LayerOptions(TrainingOptions, frozen=True):
    help_group = "Networks"
    widths: Widths
    dropout: Dropout = 0.0


class SplineOptions(LayerOptions, frozen=True):
    help_group = "Networks"
    coefficients: Annotated[
        int,
        Field(ge=4, le=64),
        Option("The number of B-spline coefficients per neuron, in kan and kan-dense."),
    ] = 8
    table_points: Annotated[
        Literal[5, 9, 17, 33, 65, 129, 257],
        BeforeValidator(_whole),
        Option(
            "The number of entries in each spline's table on the chip: 5, 9, 17, 33, 65, 129 or 257.", "N"
        ),
    ] = 17
    smoothness: Annotated[NonNegative, Option("The penalty on the curvature of the splines.")] = (
        1e-4  # λ_smooth of eq. 24
    )


class CompandedOptions(LayerOptions, frozen=True):
    """Of the networks that go along time, and whose front end compands the motion."""

    help_group = "Networks"
    widths: Annotated[Widths, Field(min_length=2)]  # the layers along time, then one dense layer
    knee: Annotated[
        float,
        Field(gt=0, lt=1),
        Option(
            "The network compresses motion that is larger than this quantile of the training windows' "
            "motion.",
            "P",
        ),
    ] = 0.15


class CnnOptions(CompandedOptions, frozen=True):
    help_group = "Networks"
    size: Annotated[
        Literal["tiny", "small", "large"],
        Option(
            "The size of a kan or cnn. tiny takes under half the cycles of small, and large takes about "
            "four times as many."
        ),
    ] = "small"
    level: Annotated[
        Literal["patch", "window"],
        Option(
            "A kan or cnn measures motion from the mean of each short patch, or of the whole window. Only "
            "with patch can the chip work on each sample once, as it arrives."
        ),
    ] = "patch"

    @model_validator(mode="before")
    @classmethod
    def _of_its_size(cls, given: dict[str, Any]) -> dict[str, Any]:
        size = SIZES.get(str(given.get("size")), SIZES["small"])
        return {name: value for name, value in size.items() if name in cls.model_fields} | given


class TemporalOptions(CnnOptions, SplineOptions, frozen=True):
    """The temporal KAN has the CNN's shapes, with a spline in place of each ReLU."""


class DenseOptions(SplineOptions, frozen=True):
    help_group = "Networks"
    defaults: ClassVar = {
        "widths": (96, 128, 128),
        "table_points": 33,
        "dropout": 0.2,
        "learning_rate": 3e-3,
        "weight_decay": 0,
        "label_smoothing": 0,
        # A flattened model must learn every variation at every time, so it does better on milder ones.
        "rotation": 10,
        "swivel": 0,
        "flip": 0,
        "gain": 0.1,
        "axis_gain": 0,
        "stretch": 0.12,
    }
    l2: Annotated[NonNegative, Option("The penalty on squared weights, in kan-dense.")] = (
        1e-4  # λ_lin of eq. 24
    )


class AttentionOptions(TrainingOptions, frozen=True):
    """The iKAN paper's encoder, trained as the paper does."""

    defaults: ClassVar = {
        "epochs": 100,
        "patience": 30,
        "batch_size": 512,
        "learning_rate": 0.1,
        "weight_decay": 0,
        "label_smoothing": 0,
        **NO_VARIATION.model_dump(),
    }


class LstmOptions(CompandedOptions, frozen=True):
    defaults: ClassVar = {"widths": (32, 32), "epochs": 20}


class CnnLstmOptions(LstmOptions, frozen=True):
    defaults: ClassVar = LstmOptions.defaults | {"widths": (16, 24, 32, 32)}
    widths: Annotated[Widths, Field(min_length=3)]  # convolutions, the LSTM, the dense layer


class TransformerOptions(LstmOptions, frozen=True):
    defaults: ClassVar = LstmOptions.defaults | {"learning_rate": 1e-2}
    depth: Annotated[int, Field(ge=1, le=32), DEPTH] = 2

    @field_validator("widths")
    @classmethod
    def _shared_among_heads(cls, widths: tuple[int, ...]) -> tuple[int, ...]:
        if len(widths) != 2:
            raise ValueError("give two widths, that of a token and that of the dense layer")
        if widths[0] % ATTENTION_HEADS:
            raise ValueError(
                f"the first width must be a multiple of {ATTENTION_HEADS}, the number of attention heads"
            )
        return widths
