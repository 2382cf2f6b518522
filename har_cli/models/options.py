"""The options that every network's training shares. They load without torch."""

from pydantic import BaseModel, Field


class Variation(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """How training windows are varied. All but `flip` are standard deviations."""

    rotation: float = Field(default=13.0, ge=0)  # degrees about each axis
    swivel: float = Field(default=20.0, ge=0)  # degrees about gravity; any at all frees the compass heading
    flip: float = Field(default=0.15, ge=0, le=1)  # the share of windows with a site's axes signed at random
    gain: float = Field(default=0.15, ge=0)  # of the logarithm of the motion's size
    axis_gain: float = Field(default=0.18, ge=0)  # the same, for each channel alone
    stretch: float = Field(default=0.15, ge=0, le=1)  # of the logarithm of the pace


NO_VARIATION = Variation.model_validate(dict.fromkeys(Variation.model_fields, 0))


class TrainingOptions(Variation, frozen=True):
    epochs: int = Field(default=40, ge=1)
    patience: int = Field(default=10, ge=1)  # epochs without a better validation loss before stopping
    batch_size: int = Field(default=128, ge=2)
    learning_rate: float = Field(default=2e-2, gt=0)
    weight_decay: float = Field(default=0.2, ge=0)  # decoupled, as in AdamW
    label_smoothing: float = Field(default=0.1, ge=0, lt=1)
