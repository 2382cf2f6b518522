"""The TOML files that describe boards, cores, chips and sensors."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)

from har_cli.errors import HarError
from har_cli.targets.folders import folder_of, folders, module_of

DEFAULT_BOARD = "b-l475e-iot01a"
BAUD = 921_600  # of every board's serial port
SKETCH = "har_sketch"  # the folder of an Arduino board's sketch, in its export

Title = Annotated[str, Field(pattern=r"^[\w .+-]+$")]  # it is written into comments in C and CMake
Rate = PositiveInt | PositiveFloat  # Hz; a whole number stays an int


class Table(BaseModel, frozen=True, extra="forbid"):
    @classmethod
    def parse(cls, fields: dict[str, Any], place: object) -> Self:
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            first = error.errors()[0]
            key = ".".join(map(str, first["loc"]))
            raise HarError(f"{place}: {key}: {first['msg']}. Correct it.") from error


class Description(Table, frozen=True):
    """The file that is named after the class, such as `sensor.toml`."""

    name: str  # By default it is the name of the file's folder.

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / f"{cls.__name__.lower()}.toml"
        try:
            fields = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except ValueError as error:
            raise HarError(f"{path} is not TOML in UTF-8: {error}. Correct it.") from error
        return cls.parse({"name": folder.resolve().name, **fields}, path)

    @classmethod
    def named(cls, name: str) -> Self:
        return cls.read(folder_of(cls.__name__.lower(), name))


class Core(Description, frozen=True):
    """A folder `cores/NAME`, for an Arm Cortex-M.

    Its C has the start-up code and implements cpu.h. Its timing.py has `block_cost` and `unaligned_cycles`.
    """

    title: Title  # The core's name in comments.
    clang_target: str  # The target triple for Clang.
    flags: str  # The processor flags, for both compilers.
    emulator_cpu: str  # The name of Unicorn's constant for this core.


class SerialRegisters(Table, frozen=True):
    base: int  # The address of the port's registers.
    status: int  # The offset of the status register from `base`.
    receive: int  # The offset of the register that holds a received byte.
    transmit: int  # The offset of the register that sends a byte.
    empty: int  # The status register's value when the port can send and has received nothing.
    received: int  # The status flag of a waiting byte.
    sent: int | None = None  # The offset of a register that says a byte has gone, if `status` does not.


class Chip(Description, frozen=True):
    """A folder `chips/NAME`, for a family of chips. Its C has the parts of board.h that their boards share.

    Its virtual.py has a class `Chip`, derived from `VirtualChip`, with the clocks, pins and buses.
    """

    # The registers of each serial port, by name.
    serial_ports: dict[str, SerialRegisters] = Field(default_factory=dict)

    @classmethod
    def with_serial_port(cls, port: str, family: str | None) -> Self:
        """The chip of a virtual board. It need not be the board's `family`, if the board has its own C."""
        chips = [cls.named(name) for name in sorted(folders("chip"), key=lambda name: name != family)]
        for chip in chips:
            if port in chip.serial_ports:
                return chip
        ports = ", ".join(port for chip in chips for port in chip.serial_ports)
        raise HarError(f"No virtual chip has the serial port {port!r}. Choose from {ports}.")


class Range(Table, frozen=True):
    code: int  # The value that the driver is given to select this range.
    micro_per_count: PositiveInt  # What a count is worth, in millionths of a g or of a degree per second.


class Fifo(Table, frozen=True):
    """The currents are those of the mode that draws least, by the highest rate for which each holds."""

    block_words: int = Field(ge=6)  # The most values that the driver reads at once.
    accelerometer_ua: dict[Rate, PositiveFloat]  # The current in µA of the accelerometer alone, by rate.
    # The same with the gyroscope on.
    with_gyroscope_ua: dict[Rate, PositiveFloat] = Field(default_factory=dict)
    basis: str  # Where these currents come from.


class Sensor(Description, frozen=True):
    """A folder `sensors/NAME`. Its C implements motion_sensor.h, and har_config.h gives it the chosen codes.

    Its virtual.py has a class `Sensor`, derived from `VirtualSensor`, with the part's registers.
    """

    title: Title  # The part's name.
    # Each rate, with the code that the driver is given to select it.
    rates_hz: dict[Rate, int] = Field(min_length=1)
    ranges_g: dict[PositiveInt, Range] = Field(min_length=1)  # The accelerometer's ranges.
    # The gyroscope's ranges in degrees per second, if there is one.
    ranges_dps: dict[PositiveInt, Range] = Field(default_factory=dict)
    # The axes of its Arduino library, as in --axes, if they are a mirror image.
    arduino_axes: str | None = None
    fifo: Fifo | None = None  # Give it if the driver can collect samples while the chip sleeps.


class Memory(Table, frozen=True):
    start: int  # The first address.
    bytes: PositiveInt  # The size.


class FlashTiming(Table, frozen=True):
    wait_states: NonNegativeInt  # The cycles that each 8-byte read of the flash waits.
    code_cache_bytes: NonNegativeInt  # The size of the cache for instructions.
    data_cache_bytes: NonNegativeInt  # The size of the cache for constants.


class Sleep(Table, frozen=True):
    """What a board that sleeps draws besides `active_mw` and `sleep_mw`."""

    basis: str  # Where `sleep_mw` comes from.
    slow_ua_per_mhz: PositiveFloat  # The core's current below its full clock.
    slow_basis: str  # Where that figure comes from.
    oscillator_ua: NonNegativeFloat  # The current that is added whenever the core is slow.
    pll_ua: NonNegativeFloat  # The current that is added to that while the PLL runs.
    wake_us: NonNegativeFloat  # The time that waking takes.
    pull_up_ohms: PositiveFloat  # The resistance of each pull-up on the sensor's bus.


class Power(Table, frozen=True):
    active_mw: PositiveFloat  # The power while the core runs at its full clock.
    sleep_mw: float = Field(ge=0)  # The power while it sleeps.
    basis: str  # Where `active_mw` comes from.
    # It makes live images sleep. The board's C must have the sleeping functions of board.h, and its sensor a
    # `fifo`.
    sleep: Sleep | None = None


class Virtual(Table, frozen=True):
    # One of a chip's `serial_ports`: USART1 or USART2 (STM32L4), UART0 (nRF52840), CMSDK, or Serial for a
    # sketch.
    serial: str


class Board(Description, frozen=True):
    """A folder that --board names. Its C implements board.h, unless its `family` does."""

    title: str  # The board's full name.
    chip: str  # The chip's part number.
    # A folder of `cores/`. The default, and the only one that comes with har, is cortex-m4f.
    core: str = "cortex-m4f"
    # A folder of `chips/` whose C the board uses. With stm32l4 (80 MHz) or nrf52840 (64 MHz) the board needs
    # only a pins.h, and with arduino it needs no C. A file of the board's replaces one of the same name.
    family: str | None = None
    sensor: str | None = None  # A folder of `sensors/`. It allows --live and --capture.
    # The USB ids of the board's own port, as in 2341:805a. Messages name the board by them.
    usb_ids: tuple[Annotated[str, Field(pattern=r"^[0-9a-f]{4}:[0-9a-f]{4}$")], ...] = ()
    # A folder of `programmers/`: pyocd, which is the default, or arduino-cli. A new one has a programmer.py
    # with a class `Settings` and a function `program`.
    programmer: str = "pyocd"
    # The programmer's settings. Without them, har cannot flash the board.
    probe: dict[str, Any] | None = None
    clock_hz: PositiveInt  # The clock that `board_init` sets up.
    flash: Memory  # The flash that an image may use.
    ram: Memory  # The RAM that an image may use.
    flash_timing: FlashTiming | None = None  # With it, the virtual board models the flash's stalls.
    idles: bool = False  # Whether its C has `board_idle`, which rests the core between bytes and samples.
    meter_bus: str | None = None  # Where to wire an INA228, in words. It allows --ina228.
    power: Power | None = None  # The figures for estimates of energy and battery life.
    virtual: Virtual | None = None  # It allows `--port sim`.

    @property
    def is_arduino(self) -> bool:
        """Its firmware is a sketch, which the user's Arduino tools build."""
        return self.family == "arduino"


def board_folder(board: str) -> Path:
    """The folder of a known board's name, or else the user's folder."""
    known = folders("board")
    folder = known.get(board, known.get(board.lower(), Path(board)))
    if not (folder / "board.toml").is_file():
        raise HarError(
            f"There is no board {board!r}. Choose from {', '.join(known)}, "
            "or name a folder with a board.toml. For any other board, `har export --format arduino` or "
            "`--format library` gives the model for your own firmware."
        )
    return folder


def find_board(name: str) -> Board:
    """The board of this name or in this folder, after checking all that it names."""
    folder = board_folder(name)
    board = Board.read(folder)
    try:
        for description, part in ((Core, board.core), (Chip, board.family), (Sensor, board.sensor)):
            if part is not None:
                description.named(part)
        if board.virtual:
            Chip.with_serial_port(board.virtual.serial, board.family)
        if board.probe is not None:
            module_of("programmer", board.programmer, "programmer").Settings.parse(board.probe, "[probe]")
    except HarError as error:
        raise HarError(f"{folder / 'board.toml'}: {error}") from error
    return board


def shipped_boards() -> list[Board]:
    """Those that can be named without a path, including any under `HAR_TARGETS`."""
    return [Board.read(folder) for folder in folders("board").values()]
