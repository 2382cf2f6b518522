"""boards.md: the boards and sensors that come with har, and what a new one must declare."""

from collections.abc import Iterable, Iterator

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


def _shipped_parts() -> Iterator[str]:
    boards = [Board.named(name) for name in _shipped("board")]
    yield "## Boards"
    yield table(
        ("`--board`", "Board", "Chip", "Flash", "RAM", "Sensor", "Flashed by"), map(_board_row, boards)
    )
    yield "An Arduino board's sketch is built with this core and these libraries:"
    rows = [
        (f"`{board.name}`", f"`{board.probe['fqbn']}`", ", ".join(board.probe.get("libraries", ())))
        for board in boards
        if board.is_arduino and board.probe
    ]
    yield table(("`--board`", "Arduino's name for it", "Libraries"), rows)
    yield "Estimates of energy rest on these figures:"
    yield table(
        ("`--board`", "Running, mW", "Basis", "Sleeps", "Bus for `--ina228`"),
        [
            (
                f"`{b.name}`",
                f"{b.power.active_mw:g}",
                b.power.basis,
                "yes" if b.power.sleep else "no",
                b.meter_bus or "none",
            )
            for b in boards
            if b.power
        ],
    )
    yield "## Chip families"
    yield table(
        ("`family`", "Serial ports", "Boards"),
        [
            (
                f"`{chip.name}`",
                ticked(chip.serial_ports),
                ticked(b.name for b in boards if b.family == chip.name),
            )
            for chip in map(Chip.named, _shipped("chip"))
            if any(b.family == chip.name for b in boards)
        ],
    )
    yield "## Sensors"
    yield table(
        ("Sensor", "Part", "Rates, Hz", "Ranges, ±g", "Ranges, ±°/s"),
        [
            (
                f"`{sensor.name}`",
                sensor.title,
                *map(_numbers, (sensor.rates_hz, sensor.ranges_g, sensor.ranges_dps)),
            )
            for sensor in map(Sensor.named, _shipped("sensor"))
        ],
    )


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
    return document("Boards and sensors", source, [*_shipped_parts(), *_adding()])
