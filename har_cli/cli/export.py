"""`har export`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from har_cli.cli import options, output
from har_cli.cli.interchange import graph_rows

if TYPE_CHECKING:
    from har_cli.artifacts import Manifest
    from har_cli.export.firmware import Firmware
    from har_cli.stages.export import ExportResult

_SENSOR = "Sensor and meter"


def _image_rows(firmware: "Firmware", result: "ExportResult") -> list[tuple[str, str, str]]:
    budget = result.budget
    rows = [("Board", firmware.board.name, firmware.board.title)]
    if firmware.model_hash:
        rows.append(("Model", firmware.model_hash[:12], f"{firmware.options.kernels} kernels"))
    if tasks := result.artifact.info.get("tasks"):
        rows.append(("Tasks", str(len(tasks)), f"{', '.join(tasks)}; they share one arena"))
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
        ("Image", "firmware.elf", f"in {result.artifact.path}, built with {firmware.options.toolchain}"),
    ]
    return rows


def _source_rows(manifest: "Manifest") -> list[tuple[str, str, str]]:
    name, sizes = manifest.options["name"], manifest.metrics
    return [
        ("Model", manifest.info["model_hash"][:12], f"{manifest.options['kernels']} kernels"),
        (
            "Constants",
            output.size(sizes["constant_bytes"]),
            "in flash; your compiler decides the code's size",
        ),
        ("Arena", output.size(sizes["arena_bytes"]), "in RAM, besides the window and the stack"),
        ("Header", f"{name}_model.h", f"and {name}_selftest.h"),
    ]


def export(
    program: Annotated[Path | None, options.last_written("PROGRAM")] = None,
    task: options.Tasks = None,
    board: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="One of `har boards`, or a board's folder. Default: b-l475e-iot01a."
        ),
    ] = None,
    kernels: Annotated[
        str,
        typer.Option(
            metavar="cmsis-nn|fused",
            help="Arm's, or har's smaller and quicker ones. The scores are the same.",
        ),
    ] = "cmsis-nn",
    format: Annotated[
        str,
        typer.Option(
            metavar="NAME", help="firmware; library or arduino, for your own build; onnx or tflite."
        ),
    ] = "firmware",
    name: Annotated[
        str | None,
        typer.Option(metavar="PREFIX", help="What a library's C symbols start with. Default: har."),
    ] = None,
    toolchain: Annotated[
        str | None, typer.Option(metavar="zig|gcc", help="gcc is arm-none-eabi-gcc. Default: zig.")
    ] = None,
    live: Annotated[
        bool, typer.Option("--live", help="Classify what the board's sensor feels.", rich_help_panel=_SENSOR)
    ] = False,
    axes: Annotated[
        str | None,
        options.valued("X,Y,Z", "The sensor's axes that are the model's, as in --axes=-y,x,z.", _SENSOR),
    ] = None,
    capture: Annotated[
        bool,
        typer.Option("--capture", help="An image with no model, for `har record`.", rich_help_panel=_SENSOR),
    ] = False,
    rate: Annotated[
        float | None, options.valued("HZ", "Capture at least this fast. Default: 50.", _SENSOR)
    ] = None,
    ina228: Annotated[
        float | None, options.valued("OHMS", "Read an INA228 that has this shunt.", _SENSOR)
    ] = None,
    max_flash: Annotated[str, typer.Option(metavar="SIZE", help="Refuse a larger image.")] = "256kB",
    max_ram: Annotated[str, typer.Option(metavar="SIZE", help="Refuse one that needs more RAM.")] = "64kB",
    cmsis_nn: Annotated[Path | None, typer.Option(metavar="DIR", help="Use this copy of CMSIS-NN.")] = None,
    min_agreement: Annotated[
        float | None,
        typer.Option(
            metavar="X",
            help="onnx, tflite: the least share of windows that must get the host's class. Default: 0.995.",
        ),
    ] = None,
    data: options.Data = None,
    out: options.Out = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Write an integer program as firmware for a board and build it, as a C library, or as a graph.

    --format onnx also takes a float model.
    """
    from har_cli.stages.export import export as run

    result = run(
        program,
        format=format.lower(),
        tasks=options.tasks(task),
        board=board,
        kernels=kernels.lower(),
        name=name,
        toolchain=toolchain and toolchain.lower(),
        live=live,
        axes=axes,
        capture=capture,
        rate_hz=rate,
        shunt_ohms=ina228,
        max_flash=options.parse_size(max_flash, "--max-flash"),
        max_ram=options.parse_size(max_ram, "--max-ram"),
        cmsis_nn=cmsis_nn,
        min_agreement=min_agreement,
        data=data,
        out=out,
        force=force,
    )
    manifest = result.artifact.manifest
    if as_json:
        facts = {"format": manifest.options["format"], "model_hash": manifest.info["model_hash"] or None}
        facts |= {"elf": result.elf, "board": result.firmware.board.name} if result.firmware else {}
        return output.print_json(facts | manifest.metrics, result.artifact)
    others = graph_rows if "interface" in manifest.info else _source_rows
    rows = _image_rows(result.firmware, result) if result.firmware else others(manifest)
    title = {"onnx": "ONNX", "tflite": "TFLite"}.get(format.lower(), format.capitalize())
    output.print_tables(output.table(title, ["", "", ""], rows, text=(0, 2)), artifact=result.artifact)


COMMANDS = (export,)
