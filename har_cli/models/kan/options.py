"""The options of the two KAN families, and their defaults."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from har_cli.models.options import TrainingOptions


def _listed(value: Any) -> Any:
    return value.split(",") if isinstance(value, str) else [value] if isinstance(value, int) else value


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, str) and value.isdecimal() else value


Width = Annotated[int, Field(ge=1, le=4096)]
TablePoints = Annotated[Literal[5, 9, 17, 33, 65, 129, 257], BeforeValidator(_whole)]
Widths = Annotated[tuple[Width, ...], BeforeValidator(_listed), Field(min_length=1, max_length=8)]


class SplineOptions(TrainingOptions, frozen=True):
    widths: Widths
    coefficients: int = Field(8, ge=4, le=64)
    table_points: TablePoints = 17
    smoothness: float = Field(1e-4, ge=0)  # λ_smooth of eq. 24
    dropout: float = Field(0.0, ge=0, lt=1)


_SIZES: dict[str, dict[str, Any]] = {
    "small": {"widths": (12, 20, 20, 44), "epochs": 60},
    "large": {"widths": (36, 56, 60, 96), "epochs": 100},
}


class TemporalOptions(SplineOptions, frozen=True):
    size: Literal["small", "large"] = "small"  # sets the widths and epochs that are not given
    widths: Annotated[Widths, Field(min_length=2)]  # convolutions, then one dense layer
    knee: float = Field(0.15, gt=0, lt=1)  # the quantile of window motion at which companding sets in

    @model_validator(mode="before")
    @classmethod
    def _of_its_size(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {**_SIZES.get(given.get("size", ""), _SIZES["small"]), **given}


class DenseOptions(SplineOptions, frozen=True):
    widths: Widths = (96, 128, 128)
    table_points: TablePoints = 33
    dropout: float = Field(0.2, ge=0, lt=1)
    l2: float = Field(1e-4, ge=0)  # λ_lin of eq. 24
    learning_rate: float = Field(3e-3, gt=0)
    weight_decay: float = Field(0.0, ge=0)
    label_smoothing: float = Field(0.0, ge=0, lt=1)
    # A flattened model must learn every variation at every time, so it does better on milder ones.
    rotation: float = Field(10.0, ge=0)
    swivel: float = Field(0.0, ge=0)
    flip: float = Field(0.0, ge=0, le=1)
    gain: float = Field(0.1, ge=0)
    axis_gain: float = Field(0.0, ge=0)
    stretch: float = Field(0.12, ge=0, le=1)
