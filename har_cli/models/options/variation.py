"""The options of augmentation."""

from typing import Annotated

from pydantic import Field

from har_cli.options import Option, Options

NonNegative = Annotated[float, Field(ge=0)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Rotation = Annotated[
    NonNegative,
    Option(
        "The standard deviation of a random tilt of the sensor about each axis. 0 turns it off.", "DEGREES"
    ),
]
Gain = Annotated[
    NonNegative,
    Option(
        "The standard deviation of a random change in the logarithm of the motion's size. With several "
        "event classes, the default is 0.3."
    ),
]
KINDS = ("rotation", "swivel", "flip", "gain", "axis_gain", "stretch")


class Variation(Options, frozen=True):
    """How training windows are varied. Gains and pace are standard deviations of a logarithm."""

    help_group = "Augmentation"
    rotation: Rotation = 13.0
    swivel: Annotated[
        NonNegative,
        Option(
            "The standard deviation of a random turn about the vertical. Unless it is 0, a magnetometer "
            "also gets a random compass heading.",
            "DEGREES",
        ),
    ] = 20.0
    flip: Annotated[
        Fraction,
        Option(
            "The share of windows in which a sensor is upside down, back to front or mirrored. With events, "
            "the default is 0.",
            "P",
        ),
    ] = 0.15
    gain: Gain = 0.15
    axis_gain: Annotated[NonNegative, Option("Like --gain, but drawn for each channel separately.")] = 0.18
    stretch: Annotated[
        Fraction,
        Option(
            "The standard deviation of a random change in the logarithm of the pace. With several event "
            "classes, the default is 0.22."
        ),
    ] = 0.15
    fixed_variations: tuple[str, ...] = ()  # those that the user gave, which are never held back


NO_VARIATION = Variation.model_validate(dict.fromkeys(KINDS, 0))
