"""`har export`."""

from collections.abc import Iterator
from typing import Any

from har_cli.artifacts import Artifact
from har_cli.artifacts.kinds.firmware import FirmwareInfo, GraphInfo
from har_cli.cli.command import Json, command
from har_cli.cli.output import percent, print_json, print_tables, size, table
from har_cli.export.firmware import Firmware
from har_cli.export.sensor import plan_filter
from har_cli.stages.export import ExportResult, export
from har_cli.targets.descriptions import SKETCH

Rows = Iterator[tuple[str, str, str]]


def _image_rows(firmware: Firmware, result: ExportResult) -> Rows:
    flash_budget, ram_budget = result.budget.flash_bytes / 1024, result.budget.ram_bytes / 1024
    yield "Board", firmware.board.name, firmware.board.title
    if firmware.model_hash:
        yield "Model", firmware.model_hash[:12], f"{firmware.options.kernels} kernels"
    if names := [task.name for task in firmware.tasks if task.name]:
        yield "Tasks", str(len(names)), f"{', '.join(names)}, which share their working memory"
    if sensor := firmware.sensor:
        blocks, ranges = sensor.blocks, []
        if not blocks or blocks.first_channel + blocks.channels == 6:
            ranges.append(f"accelerometer at ±{sensor.range_g} g")
        if sensor.range_dps and not (blocks and blocks.first_channel):
            ranges.append(f"gyroscope at ±{sensor.range_dps}°/s")
        yield "Sensor", f"{sensor.rate_hz} Hz", ", ".join(ranges)
        if blocks and plan_filter(recipe := firmware.tasks[0].recipe, sensor):
            note = "for a slower sensor and a longer battery life, preprocess with --unfiltered"
            yield "Filtered to", f"{recipe.rate_hz:g} Hz", note
        if blocks:
            yield "Sleeps", "yes", f"between blocks of {blocks.samples} samples"
    counted = "without the Arduino core and libraries" if firmware.board.is_arduino else "the whole image"
    yield "Flash", size(firmware.flash_bytes), f"{counted}; budget {flash_budget:g} kB"
    stack = f"with the most stack that it can use: {firmware.stack_bytes:,} B"
    yield "RAM", size(firmware.ram_bytes), f"{stack}; budget {ram_budget:g} kB"
    if firmware.board.is_arduino:
        yield "Sketch", SKETCH, f"in {result.artifact.path}; `har flash` builds it with arduino-cli"
    else:
        yield "Image", "firmware.elf", f"in {result.artifact.path}, built with {firmware.options.toolchain}"


def _source_rows(artifact: Artifact[FirmwareInfo]) -> Rows:
    options, sizes = artifact.manifest.options, artifact.metrics
    yield "Model", artifact.info.model_hash[:12], f"{options['kernels']} kernels"
    if options["format"] == "library":
        yield "Flash", size(sizes["flash_bytes"]), "the library alone, built with zig for a Cortex-M4F"
        yield "RAM", size(sizes["ram_bytes"]), f"with one stream and {sizes['stack_bytes']:,} B of stack"
    else:
        yield "Constants", size(sizes["constant_bytes"]), "in flash; your compiler decides the code's size"
        yield "Working memory", size(sizes["arena_bytes"]), "in RAM, besides the stream and the stack"
    yield "Header", f"{options['name']}_model.h", f"and {options['name']}_selftest.h"


def _graph_rows(graph: GraphInfo, artifact: Artifact[FirmwareInfo]) -> Rows:
    window, scores, figures = graph.interface["window"], graph.interface["scores"], artifact.metrics
    yield "Model", artifact.info.model_hash[:12], "interface.json lists its channels, classes and operators"
    yield "File", size(figures["file_bytes"]), f"model.{artifact.manifest.options['format']}"
    yield "Input", f"{window['type']} [{window['samples']}, {len(window['channels'])}]", "samples, channels"
    yield "Output", f"{scores['type']} [{len(scores['classes'])}]", "class scores"
    checked = f"{figures['agreeing']:,} of {figures['windows']:,} test windows, in {graph.runtime}"
    yield "The host's class", percent(figures["agreement"]), checked
    largest = f"the largest difference is {figures['largest_difference']:.3g}"
    yield "Identical scores", percent(figures["identical"] / figures["windows"]), largest
    for when, steps in graph.interface["outside"].items():
        for index, step in enumerate(steps):
            yield "" if index else f"You, {when} it", "", step


@command(export)
def export_command(as_json: Json = False, **given: Any) -> None:
    result = export(**given)
    artifact, firmware = result.artifact, result.firmware
    format = artifact.manifest.options["format"]
    if as_json:
        facts = {"format": format, "model_hash": artifact.info.model_hash or None}
        if firmware:
            facts |= {"elf": result.elf, "board": firmware.board.name}
            facts["sketch"] = artifact.path / SKETCH if firmware.board.is_arduino else None
        return print_json(facts | artifact.metrics, artifact)
    if firmware:
        rows = _image_rows(firmware, result)
    elif artifact.info.graph:
        rows = _graph_rows(artifact.info.graph, artifact)
    else:
        rows = _source_rows(artifact)
    title = {"onnx": "ONNX", "tflite": "TFLite"}.get(format, format.capitalize())
    print_tables(table(title, ["", "", ""], rows, text=(0, 2)), artifact=artifact)
