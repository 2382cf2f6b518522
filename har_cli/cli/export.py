"""`har export`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from har_cli.cli import options, output


def parse_size(text: str) -> int:
    found = re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([km])i?)?b?", text.strip().lower())
    if not found:
        raise typer.BadParameter(f"{text!r} is not a size. Write bytes, as in 20480, or 20kB.")
    return int(float(found[1]) * {None: 1, "k": 1024, "m": 1024**2}[found[2]])


def export(
    program: Annotated[Path | None, typer.Argument(help="By default, the last one written here.")] = None,
    board: Annotated[
        str, typer.Option(metavar="NAME", help="See `har boards`; or a board's folder.")
    ] = "b-l475e-iot01a",
    kernels: Annotated[
        str, typer.Option(metavar="cmsis-nn|fused", help="Both give the same scores.")
    ] = "cmsis-nn",
    format: Annotated[str, typer.Option(metavar="firmware", help="What to write.")] = "firmware",
    toolchain: Annotated[str, typer.Option(metavar="zig|gcc", help="gcc is arm-none-eabi-gcc.")] = "zig",
    live: Annotated[bool, typer.Option("--live", help="Classify what the board's sensor feels.")] = False,
    axes: Annotated[
        str | None,
        typer.Option(metavar="X,Y,Z", help="The sensor's axes that are the model's, as in --axes=-y,x,z."),
    ] = None,
    capture: Annotated[
        bool, typer.Option("--capture", help="An image with no model, for `har record`.")
    ] = False,
    rate: Annotated[
        float | None, typer.Option(metavar="HZ", help="Capture at least this fast.  [default: 50]")
    ] = None,
    ina228: Annotated[
        float | None, typer.Option(metavar="OHMS", help="Read an INA228 that has this shunt.")
    ] = None,
    max_flash: Annotated[str, typer.Option(metavar="SIZE", help="Refuse a larger image.")] = "256kB",
    max_ram: Annotated[str, typer.Option(metavar="SIZE", help="Refuse one that needs more RAM.")] = "64kB",
    cmsis_nn: Annotated[Path | None, typer.Option(metavar="DIR", help="Use this copy of CMSIS-NN.")] = None,
    out: options.Out = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Write an integer program as a C project for a board, and build it."""
    from har_cli.stages.export import export as run

    result = run(
        program,
        format=format.lower(),
        board=board,
        kernels=kernels.lower(),
        toolchain=toolchain.lower(),
        live=live,
        axes=axes,
        capture=capture,
        rate_hz=rate,
        shunt_ohms=ina228,
        max_flash=parse_size(max_flash),
        max_ram=parse_size(max_ram),
        cmsis_nn=cmsis_nn,
        out=out,
        force=force,
    )
    firmware, budget = result.firmware, result.budget
    if as_json:
        facts = {"elf": result.elf, "board": firmware.board.name, "model_hash": firmware.model_hash or None}
        return output.print_json(facts | result.artifact.manifest.metrics, result.artifact)
    rows = [("Board", firmware.board.name, firmware.board.title)]
    if firmware.model_hash:
        rows.append(("Model", firmware.model_hash[:12], f"{firmware.options.kernels} kernels"))
    if sensor := firmware.sensor:
        rows.append(("Sensor", f"{sensor.rate_hz} Hz", f"±{sensor.range_g} g, ±{sensor.range_dps}°/s"))
    rows += [
        (
            "Flash",
            output.size(firmware.flash_bytes),
            f"the whole image; budget {budget.flash_bytes / 1024:g} kB",
        ),
        (
            "RAM",
            output.size(firmware.ram_bytes),
            f"with at most {firmware.stack_bytes:,} B of stack; budget {budget.ram_bytes / 1024:g} kB",
        ),
        ("Image", result.elf.name, f"in {result.elf.parent}, built with {firmware.options.toolchain}"),
    ]
    output.print_tables(output.table("Firmware", ["", "", ""], rows, text=(0, 2)), artifact=result.artifact)


COMMANDS = (export,)
