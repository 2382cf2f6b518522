"""What goes into a firmware image besides the program."""

from typing import Annotated, Final, Literal

from har_cli.axes import AS_TRAINED, Axes
from har_cli.options import Option, Options
from har_cli.targets.descriptions import DEFAULT_BOARD, Table

_GROUP = "Sensor and meter"
Kernels = Annotated[
    Literal["fused", "cmsis-nn"],
    Option(
        "The code that computes the layers. fused is har's own, and is smaller and quicker. cmsis-nn is "
        "Arm's library, which is downloaded on first use. Both give the same scores."
    ),
]
DEFAULT_KERNELS: Final = "fused"


class ImageOptions(Options, frozen=True):
    board: Annotated[
        str, Option("The board to build for: a name from `har boards`, or a folder that holds a board.toml.")
    ] = DEFAULT_BOARD
    kernels: Kernels = DEFAULT_KERNELS
    toolchain: Annotated[
        Literal["zig", "gcc"],
        Option(
            "The compiler. zig is the Clang that comes with har, and gcc is the arm-none-eabi-gcc on your "
            "PATH."
        ),
    ] = "zig"
    live: Annotated[
        bool,
        Option(
            "Make the firmware read the board's own sensor and classify its motion, for `har monitor`.",
            group=_GROUP,
        ),
    ] = False
    awake: Annotated[
        bool,
        Option(
            "With --live, never sleep, and keep the sensor at full performance. Use this with a debugger.",
            group=_GROUP,
        ),
    ] = False
    axes: Annotated[
        Axes,
        Option(
            "The sensor's axes that become the model's x, y and z. With --axes=-y,x,z, the model's x is the "
            "sensor's -y. Firmware takes this only with --live.",
            "X,Y,Z",
            group=_GROUP,
        ),
    ] = AS_TRAINED
    arduino_axes: Annotated[
        bool,
        Option(
            "Give the model the mirrored axes of the Nano 33 BLE's Arduino libraries, on any board. Use this "
            "if your training logs came from your own sketch with one of them. --axes cannot stand in for "
            "it, since a true mirror also reverses the gyroscope. Default: right-handed axes, as `har "
            "record` saves them. On a Nano you must choose, if the channels have names such as aX.",
            flag="--arduino-axes/--no-arduino-axes",
            group=_GROUP,
        ),
    ] = False
    capture_hz: float = 50  # an image without a model samples at least this fast
    shunt_ohms: Annotated[
        float | None,
        Option(
            "Measure energy in `har bench` with an INA228 at I2C address 0x40, whose shunt has this "
            "resistance. It measures up to 0.5 A, or up to 163.84 mV across the shunt if that is less.",
            "OHMS",
            flag="--ina228",
            group=_GROUP,
        ),
    ] = None

    @property
    def shunt_cal(self) -> int:
        """It gives the INA228's current about 0.5 A of range: SHUNT_CAL = 13107.2e6 × 2^-20 A × ohms."""
        return round(12_500 * (self.shunt_ohms or 0))


class Blocks(Table, frozen=True):
    """What the sensor's FIFO collects while the chip sleeps. Channels are numbered as in motion_sensor.h."""

    samples: int  # The number of samples in a block.
    first_channel: int  # The first channel that is collected.
    channels: int  # The number of channels that are collected.


class SensorSettings(Table, frozen=True):
    """Keys of the sensor's `rates_hz`, `ranges_g` and `ranges_dps`."""

    rate_hz: int | float  # The sensor's rate.
    range_g: int  # The accelerometer's range.
    range_dps: int  # The gyroscope's range in degrees per second, or 0 without one.
    blocks: Blocks | None = None  # It is set in an image that sleeps.
