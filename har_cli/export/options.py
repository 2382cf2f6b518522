"""What goes into a firmware image besides the program."""

from pydantic import BaseModel

from har_cli.export.boards import DEFAULT_BOARD

# The INA228's current register is given about 0.5 A of range: SHUNT_CAL = 13107.2e6 × 2^-20 A × ohms.
_SHUNT_CAL_PER_OHM = 12_500


class ImageOptions(BaseModel, frozen=True):
    board: str = DEFAULT_BOARD  # a shipped board's name, or a folder
    kernels: str = "cmsis-nn"
    toolchain: str = "zig"
    live: bool = False
    axes: str = "x,y,z"  # the sensor's axes that are the model's x, y and z
    capture_hz: float = 50  # an image without a model samples at least this fast
    shunt_ohms: float | None = None  # of an INA228, if the image is to read one

    @property
    def shunt_cal(self) -> int:
        return round(_SHUNT_CAL_PER_OHM * (self.shunt_ohms or 0))
