"""`har flash`, `emulate`, `monitor`, `record` and `boards`."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from har_cli.cli import options, output, playing
from har_cli.errors import CheckFailed, HarError
from har_cli.feedback import log

if TYPE_CHECKING:
    from har_cli.device.live import Prediction

FirmwareFolder = Annotated[Path | None, options.last_written("FIRMWARE")]
SimFirmware = Annotated[
    Path | None,
    typer.Argument(metavar="[FIRMWARE]", help="For --port sim. Default: the last written from this folder."),
]
PortName = Annotated[str, typer.Option(metavar="PORT|sim", help="A serial port, or the virtual board.")]
Play = Annotated[
    Path | None, typer.Option(metavar="RECORDING", help=f"For the virtual board's sensor. {playing.HELP}")
]
Seconds = Annotated[
    float | None, typer.Option(metavar="S", help="Stop after this long, instead of at Ctrl-C.")
]


@contextmanager
def _stopping_as_for_ctrl_c() -> Iterator[None]:
    """A job in the background inherits an ignored Ctrl-C, and `kill` and `timeout` send another signal."""
    before = {n: signal.signal(n, signal.default_int_handler) for n in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def flash(
    port: PortName,
    firmware: FirmwareFolder = None,
    probe: Annotated[
        str | None, typer.Option(metavar="ID", help="A debug probe other than the one behind the port.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Program a board, and confirm over its serial port that it runs the image."""
    from har_cli.stages.flash import flash as run

    result = run(firmware, port=port, probe=probe)
    board, hello = result.firmware.board, result.hello
    if as_json:
        facts = {"firmware": result.source.path, "port": port, "board": board.name, "probe": result.probe}
        return output.print_json(
            facts
            | {"model_hash": hello.model_hash or None, "flash_bytes": result.firmware.flash_bytes}
            | {"emulated": not hello.is_silicon}
        )
    rows = [
        ("Board", f"{board.name} on {port}" + ("" if hello.is_silicon else " (emulated)")),
        *([("Probe", result.probe)] if result.probe else []),
        ("Image", f"{output.size(result.firmware.flash_bytes)}; the board's checksum of it agrees"),
        (
            "Model",
            f"{hello.model_hash[:12]}, confirmed by the board" if hello.model_hash else "none: capture only",
        ),
    ]
    output.print_tables(output.table("Flashed", ["", ""], rows, text=(0, 1)))


@playing.plays
@_stopping_as_for_ctrl_c()
def emulate(
    firmware: FirmwareFolder = None,
    play: Play = None,
    *,
    how: dict[str, Any],
    speed: Annotated[
        float, typer.Option(metavar="TIMES", help="A multiple of real time; inf waits for nothing.")
    ] = 1,
    link: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Give the port this fixed name too.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Serve the virtual board on a serial port, whose name is printed, until Ctrl-C."""
    from har_cli.stages.emulate import emulate as run

    with (
        suppress(KeyboardInterrupt),
        run(firmware, play=playing.playback(play, "--play", how), speed=speed, link=link) as server,
    ):
        if as_json:
            output.print_json({"port": server.port})
        else:
            print(server.port)
        sys.stdout.flush()
        log.info("The virtual board is on %s. Press Ctrl-C to stop.", link or server.port)
        server.serve()


@playing.plays
@_stopping_as_for_ctrl_c()
def monitor(
    port: PortName,
    firmware: SimFirmware = None,
    count: Annotated[int | None, typer.Option(min=1, metavar="N", help="Stop after N predictions.")] = None,
    seconds: Seconds = None,
    play: Play = None,
    *,
    how: dict[str, Any],
    as_json: options.Json = False,
) -> None:
    """Show what a board with a --live image recognises, as it happens."""
    from har_cli.stages.monitor import monitor as run

    seen: list[Prediction] = []
    failure, playback = None, playing.playback(play, "--play", how)
    try:
        with suppress(KeyboardInterrupt):
            for each in run(firmware, port=port, count=count, seconds=seconds, play=playback):
                if not as_json:
                    if not seen:
                        print(
                            f"{'Start s':>9} {'End s':>9} {'Cycles':>10} {'Clipped':>8} "
                            f"{'Dropped':>8}  Activity"
                        )
                    label = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in each.label)
                    counts = f"{each.cycles:>10,} {each.clipped:>8,} {each.dropped:>8,}"
                    print(f"{each.start_s:>9.2f} {each.end_s:>9.2f} {counts}  {label}", flush=True)
                seen.append(each)
    except HarError as error:
        if not seen:
            raise
        failure = error
    if as_json:
        totals = {key: getattr(seen[-1], key) if seen else 0 for key in ("clipped", "dropped")}
        output.print_json({"predictions": [asdict(each) for each in seen], **totals})
    if failure:
        raise failure


@playing.plays
@_stopping_as_for_ctrl_c()
def record(
    port: PortName,
    label: Annotated[str, typer.Option(metavar="TEXT", help="The activity.")],
    subject: Annotated[str, typer.Option(metavar="TEXT", help="Who does it.")],
    firmware: SimFirmware = None,
    seconds: Seconds = None,
    out: Annotated[
        Path, typer.Option("-o", "--out", metavar="DIR", help="Add a file to this folder.")
    ] = Path("recordings"),
    baud: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="The speed of a board that prints lines. Default: 115200."),
    ] = None,
    channels: Annotated[
        str | None, typer.Option(metavar="A,B", help="Names of the printed columns, as in 'acc_x (g),...'.")
    ] = None,
    rate: Annotated[
        float | None, typer.Option(metavar="HZ", help="The rate of the printed lines. Default: measured.")
    ] = None,
    play: Play = None,
    *,
    how: dict[str, Any],
    as_json: options.Json = False,
) -> None:
    """Save a labelled recording from har's firmware, or from any board that prints rows of numbers."""
    from har_cli.stages.record import record as run

    result = run(
        firmware,
        port=port,
        label=label,
        subject=subject,
        out=out,
        seconds=seconds,
        baud=baud,
        channels=options.split(channels),
        rate_hz=rate,
        play=playing.playback(play, "--play", how),
    )
    if as_json:
        output.print_json(asdict(result))
    else:
        timing = f", {result.seconds:.1f} s at {result.rate_hz:.4g} Hz" if result.seconds else ""
        rows = [
            ("File", result.path),
            ("Rows", f"{result.rows:,}{timing}"),
            ("Channels", ", ".join(result.channels)),
            ("Skipped", f"{result.skipped:,} banners, half rows or damaged lines"),
            *([("Dropped", f"{result.dropped:,} samples, left as gaps")] if result.dropped else []),
        ]
        output.print_tables(output.table(f"Recorded {label}, by {subject}", ["", ""], rows, text=(0, 1)))
    if result.cut_short:
        message = f"{result.cut_short} What was recorded is in {result.path}."
        if seconds:
            raise CheckFailed(f"The recording is shorter than {seconds:g} s. {message}")
        log.warning("%s", message)


def boards(as_json: options.Json = False) -> None:
    """List the boards that firmware can be exported for, and the attached serial ports."""
    from har_cli.stages.boards import boards as run

    result = run()
    if as_json:
        return output.print_json(
            {
                "boards": [board.model_dump() for board in result.boards],
                "ports": list(map(asdict, result.ports)),
            }
        )
    known = [
        (
            b.name,
            b.title,
            b.sensor.upper() if b.sensor else "none",
            f"{b.clock_hz / 1e6:g} MHz",
            f"{b.flash.bytes // 1024:,} kB",
            f"{b.ram.bytes // 1024:,} kB",
        )
        for b in result.boards
    ]
    ports = [(p.device, p.description, p.serial_number if p.is_st_link else "") for p in result.ports]
    ports.append(("sim", "the virtual board", ""))
    output.print_tables(
        output.table("Boards", ["Name", "Board", "Sensor", "Clock", "Flash", "RAM"], known, text=(0, 1, 2)),
        output.table("Ports", ["Port", "What it is", "ST-LINK"], ports, text=(0, 1, 2)),
    )


COMMANDS = (flash, monitor, record, emulate, boards)
