"""What goes into a firmware image besides the program."""

from typing import Annotated, Final, Literal

from har_cli.axes import AS_TRAINED, Axes
from har_cli.options import Option, Options
from har_cli.targets.descriptions import DEFAULT_BOARD, Table

_GROUP = "Sensor and meter"
Kernels = Annotated[
    Literal["fused", "cmsis-nn"],
    Option("Both give the same scores. har's fused kernels are smaller and quicker than Arm's CMSIS-NN."),
]
DEFAULT_KERNELS: Final = "fused"


class ImageOptions(Options, frozen=True):
    board: Annotated[str, Option("One of `har boards`, or a board's folder.")] = DEFAULT_BOARD
    kernels: Kernels = DEFAULT_KERNELS
    toolchain: Annotated[Literal["zig", "gcc"], Option("The compiler; gcc is arm-none-eabi-gcc.")] = "zig"
    live: Annotated[bool, Option("Classify what the board's sensor feels.", group=_GROUP)] = False
    awake: Annotated[bool, Option("Never sleep, and keep the sensor at full performance.", group=_GROUP)] = (
        False
    )
    axes: Annotated[
        Axes, Option("The sensor's axes that are the model's, as in --axes=-y,x,z.", "X,Y,Z", group=_GROUP)
    ] = AS_TRAINED
    arduino_axes: Annotated[
        bool, Option("Keep the mirrored axes of logs made with a Nano's Arduino library.", group=_GROUP)
    ] = False
    capture_hz: float = 50  # an image without a model samples at least this fast
    shunt_ohms: Annotated[
        float | None, Option("Read an INA228 that has this shunt.", "OHMS", flag="--ina228", group=_GROUP)
    ] = None

    @property
    def shunt_cal(self) -> int:
        """It gives the INA228's current about 0.5 A of range: SHUNT_CAL = 13107.2e6 × 2^-20 A × ohms."""
        return round(12_500 * (self.shunt_ohms or 0))


class Blocks(Table, frozen=True):
    """What the sensor's FIFO collects while the chip sleeps. Channels are numbered as in motion_sensor.h."""

    samples: int
    first_channel: int
    channels: int


class SensorSettings(Table, frozen=True):
    """Keys of the sensor's `rates_hz`, `ranges_g` and `ranges_dps`."""

    rate_hz: int | float
    range_g: int
    range_dps: int  # 0 without a gyroscope
    blocks: Blocks | None = None  # in an image that sleeps
