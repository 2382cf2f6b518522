"""The table of `har export --format onnx|tflite`."""

from typing import TYPE_CHECKING

from har_cli.cli import output

if TYPE_CHECKING:
    from har_cli.artifacts import Manifest


def graph_rows(manifest: "Manifest") -> list[tuple[str, str, str]]:
    interface, figures = manifest.info["interface"], manifest.metrics
    window, scores = interface["window"], interface["scores"]
    rows = [
        (
            "Model",
            manifest.info["model_hash"][:12],
            "interface.json lists its channels, classes and operators",
        ),
        ("File", output.size(figures["file_bytes"]), f"model.{manifest.options['format']}"),
        ("Input", f"{window['type']} [{window['samples']}, {len(window['channels'])}]", "samples, channels"),
        ("Output", f"{scores['type']} [{len(scores['classes'])}]", "class scores"),
        (
            "The host's class",
            output.percent(figures["agreement"]),
            f"{figures['agreeing']:,} of {figures['windows']:,} test windows, in {manifest.info['runtime']}",
        ),
        (
            "Identical scores",
            output.percent(figures["identical"] / figures["windows"]),
            f"the largest difference is {figures['largest_difference']:.3g}",
        ),
    ]
    for when, steps in interface["outside"].items():
        rows += [("" if place else f"You, {when} it", "", step) for place, step in enumerate(steps)]
    return rows
