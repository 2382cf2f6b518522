"""The options of augmentation."""

from typing import Annotated

from pydantic import Field

from har_cli.options import Option, Options

NonNegative = Annotated[float, Field(ge=0)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Rotation = Annotated[
    NonNegative, Option("Random sensor rotation about each axis, a standard deviation.", "DEGREES")
]
Gain = Annotated[NonNegative, Option("Random change in motion's size.")]
KINDS = ("rotation", "swivel", "flip", "gain", "axis_gain", "stretch")


class Variation(Options, frozen=True):
    """How training windows are varied. Gains and pace are standard deviations of a logarithm."""

    help_group = "Augmentation"
    rotation: Rotation = 13.0
    swivel: Annotated[
        NonNegative, Option("The same about gravity. 0 also keeps a magnetometer's heading.", "DEGREES")
    ] = 20.0
    flip: Annotated[
        Fraction, Option("Share of windows with a sensor upside down, reversed or mirrored.", "P")
    ] = 0.15
    gain: Gain = 0.15
    axis_gain: Annotated[NonNegative, Option("The same for each channel alone.")] = 0.18
    stretch: Annotated[Fraction, Option("Random change of pace.")] = 0.15
    fixed_variations: tuple[str, ...] = ()  # those that the user gave, which are never held back


NO_VARIATION = Variation.model_validate(dict.fromkeys(KINDS, 0))
