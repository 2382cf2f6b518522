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

    name: str  # that of its folder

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
    title: Title
    clang_target: str
    flags: str  # for both compilers
    emulator_cpu: str  # the name of Unicorn's constant


class SerialRegisters(Table, frozen=True):
    base: int
    status: int  # this and the next two are offsets from `base`
    receive: int
    transmit: int
    empty: int  # the status register when the port can send and has received nothing
    received: int  # the flag of a waiting byte
    sent: int | None = None  # the offset of a register that says a byte has gone, if `status` does not


class Chip(Description, frozen=True):
    """A family of chips, which share their C and their virtual peripherals."""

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
    code: int  # what the driver is given to select it
    micro_per_count: PositiveInt  # millionths of a g, or of a degree a second


class Fifo(Table, frozen=True):
    """The currents are those of the mode that draws least, by the highest rate for which each holds."""

    block_words: int = Field(ge=6)  # the most values that the driver reads at once
    accelerometer_ua: dict[Rate, PositiveFloat]
    with_gyroscope_ua: dict[Rate, PositiveFloat] = Field(default_factory=dict)
    basis: str


class Sensor(Description, frozen=True):
    title: Title
    rates_hz: dict[Rate, int] = Field(min_length=1)  # each with the code that the driver is given
    ranges_g: dict[PositiveInt, Range] = Field(min_length=1)
    ranges_dps: dict[PositiveInt, Range] = Field(default_factory=dict)  # none without a gyroscope
    arduino_axes: str | None = None  # those of its Arduino library, if they are a mirror image
    fifo: Fifo | None = None  # if its driver can collect samples while the chip sleeps


class Memory(Table, frozen=True):
    start: int
    bytes: PositiveInt


class FlashTiming(Table, frozen=True):
    wait_states: NonNegativeInt
    code_cache_bytes: NonNegativeInt
    data_cache_bytes: NonNegativeInt


class Sleep(Table, frozen=True):
    """What a board that sleeps draws besides `active_mw` and `sleep_mw`."""

    basis: str  # of `sleep_mw`
    slow_ua_per_mhz: PositiveFloat  # of the core, below its full clock
    slow_basis: str
    oscillator_ua: NonNegativeFloat  # more, whenever the core is slow
    pll_ua: NonNegativeFloat  # and more again while the PLL runs
    wake_us: NonNegativeFloat
    pull_up_ohms: PositiveFloat  # on the sensor's bus


class Power(Table, frozen=True):
    active_mw: PositiveFloat
    sleep_mw: float = Field(ge=0)
    basis: str
    sleep: Sleep | None = None  # if its C has the sleeping functions of board.h


class Virtual(Table, frozen=True):
    serial: str  # one of a chip's `serial_ports`


class Board(Description, frozen=True):
    title: str
    chip: str  # the part's number
    core: str = "cortex-m4f"
    family: str | None = None  # a folder of `chips/`
    sensor: str | None = None
    usb_ids: tuple[Annotated[str, Field(pattern=r"^[0-9a-f]{4}:[0-9a-f]{4}$")], ...] = ()  # of its port
    programmer: str = "pyocd"
    probe: dict[str, Any] | None = None  # the programmer's settings; without them har cannot flash the board
    clock_hz: PositiveInt
    flash: Memory
    ram: Memory
    flash_timing: FlashTiming | None = None
    idles: bool = False  # Whether its C has `board_idle`, which rests the core between bytes and samples.
    meter_bus: str | None = None
    power: Power | None = None
    virtual: Virtual | None = None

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
