"""boards.md: the boards and sensors that come with har, and what a new one must declare."""

from collections.abc import Iterable, Iterator, Sequence

from har_cli.targets import DEFAULT_BOARD, Board
from har_cli.targets.descriptions import Chip, Core, Sensor
from har_cli.targets.folders import folders, module_of
from tools.reference.c_source import header_section, read
from tools.reference.fields import Objects
from tools.reference.markdown import ROOT, code, docstring, document, file_link, table, ticked


def _shipped(kind: str) -> list[str]:
    """Without those that HAR_TARGETS adds."""
    return [name for name, folder in folders(kind).items() if folder.is_relative_to(ROOT / "har_cli")]


def _numbers(values: Iterable[float]) -> str:
    return ", ".join(f"{value:g}" for value in values)


def _board_row(board: Board) -> tuple[str, ...]:
    return (
        f"`{board.name}`" + (" (default)" if board.name == DEFAULT_BOARD else ""),
        board.title,
        f"{board.chip} at {board.clock_hz / 1e6:g} MHz",
        f"{board.flash.bytes // 1024:,} kB",
        f"{board.ram.bytes // 1024:,} kB",
        f"`{board.sensor}`" if board.sensor else "none",
        board.programmer if board.probe else "not by `har`",
    )


def _boards(boards: Sequence[Board]) -> Iterator[str]:
    yield "## Boards"
    columns = "`--board`", "Board", "Chip", "Flash", "RAM", "Sensor", "Flashed by"
    yield table(columns, map(_board_row, boards))
    sketches, powers = [], []
    for board in boards:
        name = f"`{board.name}`"
        if board.is_arduino and board.probe:
            sketches.append((name, f"`{board.probe['fqbn']}`", ", ".join(board.probe.get("libraries", ()))))
        if power := board.power:
            sleeps = "yes" if power.sleep else "no"
            powers.append((name, f"{power.active_mw:g}", power.basis, sleeps, board.meter_bus or "none"))
    yield "An Arduino board's sketch is built with this core and these libraries:"
    yield table(("`--board`", "Arduino's name for it", "Libraries"), sketches)
    yield "Estimates of energy rest on these figures:"
    yield table(("`--board`", "Running, mW", "Basis", "Sleeps", "Bus for `--ina228`"), powers)


def _families(boards: Sequence[Board]) -> Iterator[str]:
    rows = []
    for chip in map(Chip.named, _shipped("chip")):
        if members := [board.name for board in boards if board.family == chip.name]:
            rows.append((f"`{chip.name}`", ticked(chip.serial_ports), ticked(members)))
    yield from ("## Chip families", table(("`family`", "Serial ports", "Boards"), rows))


def _sensors() -> Iterator[str]:
    rows = []
    for sensor in map(Sensor.named, _shipped("sensor")):
        ranges = _numbers(sensor.ranges_g), _numbers(sensor.ranges_dps)
        rows.append((f"`{sensor.name}`", sensor.title, _numbers(sensor.rates_hz), *ranges))
    yield from ("## Sensors", table(("Sensor", "Part", "Rates, Hz", "Ranges, ±g", "Ranges, ±°/s"), rows))


def _adding() -> Iterator[str]:
    objects = Objects(is_toml=True)
    yield "## Adding a board"
    yield "A board of a known chip family needs only two files. These are the default board's."
    for name, language in (("board.toml", "toml"), ("pins.h", "c")):
        path = f"har_cli/targets/boards/{DEFAULT_BOARD}/{name}"
        yield from (f"{file_link(path)}:", code(language, read(path)))
    for description in (Board, Sensor, Chip, Core):
        yield from (f"### {description.__name__.lower()}.toml", docstring(description))
        yield objects.table(description)
    for name in _shipped("programmer"):
        settings = module_of("programmer", name, "programmer").Settings
        yield from (f"### The probe table of {name}", docstring(settings), objects.table(settings))
    yield from objects.sections()
    yield "## The C of a new target"
    for header in ("board.h", "motion_sensor.h", "cpu.h"):
        yield from header_section(f"firmware/app/{header}")


def page() -> str:
    source = "the TOML files and their types in `har_cli/targets`, and from the headers in `firmware/app`"
    boards = [Board.named(name) for name in _shipped("board")]
    return document(
        "Boards and sensors", source, [*_boards(boards), *_families(boards), *_sensors(), *_adding()]
    )
