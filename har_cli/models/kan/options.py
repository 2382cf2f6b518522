"""The options of the two KAN families, and their defaults."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from har_cli.models.training import TrainingOptions


def _listed(value: Any) -> Any:
    return value.split(",") if isinstance(value, str) else [value] if isinstance(value, int) else value


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, str) and value.isdecimal() else value


Width = Annotated[int, Field(ge=1, le=4096)]
Widths = Annotated[tuple[Width, ...], BeforeValidator(_listed), Field(min_length=1, max_length=8)]


class SplineOptions(TrainingOptions, frozen=True):
    widths: Widths
    coefficients: int = Field(8, ge=4, le=64)
    table_points: Annotated[Literal[5, 9, 17, 33, 65, 129, 257], BeforeValidator(_whole)] = 17
    smoothness: float = Field(0.0, ge=0)  # λ_smooth of eq. 24
    dropout: float = Field(0.0, ge=0, lt=1)


class TemporalOptions(SplineOptions, frozen=True):
    widths: Annotated[Widths, Field(min_length=2)] = (16, 16, 24, 32)  # convolutions, then one dense layer
    knee: float = Field(0.2, gt=0, lt=1)  # the quantile of window motion at which companding sets in
    smoothness: float = Field(1e-4, ge=0)


class DenseOptions(SplineOptions, frozen=True):
    widths: Widths = (96, 128, 128)
    table_points: Annotated[Literal[5, 9, 17, 33, 65, 129, 257], BeforeValidator(_whole)] = 33
    smoothness: float = Field(1e-4, ge=0)
    dropout: float = Field(0.2, ge=0, lt=1)
    l2: float = Field(1e-4, ge=0)  # λ_lin of eq. 24
    learning_rate: float = Field(3e-3, gt=0)
    weight_decay: float = Field(0.0, ge=0)
    label_smoothing: float = Field(0.0, ge=0, lt=1)
