"""`har export --format onnx|tflite`: write a graph, run it in its own runtime, and compare with the host."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from har_cli import artifacts, models
from har_cli.artifacts import Artifact
from har_cli.data.windows import Windows
from har_cli.errors import CheckFailed, HarError
from har_cli.export.interchange import express_program
from har_cli.feedback import progress
from har_cli.operators.base import DecisionOperator
from har_cli.operators.base.graph import Graph, Value
from har_cli.program import TaskProgram as Program
from har_cli.recipe import Recipe

if TYPE_CHECKING:
    from har_cli.models.neural import NeuralModel

RUNTIMES = {"onnx": "onnxruntime", "tflite": "TFLite Micro"}
MIN_AGREEMENT = 0.995
_QUANTIZE = "Run `har quantize`, and export the program."


def _network(source: Artifact, format: str) -> "NeuralModel":
    """The float model, if the format has a form for it."""
    from har_cli.models.neural import NeuralModel

    model = models.load(source)
    deploys = models.family(source.info["family"]).lower is not models.Model.lower
    what = f"{source.path} is a float {model.name} model"
    if format == "tflite":
        remedy = _QUANTIZE if deploys else "It has no integer form: train a kan or a cnn."
        raise HarError(f"{what}, and --format tflite is int8. {remedy}")
    if isinstance(model, NeuralModel):
        return model
    headed = "head" in source.info
    if deploys:
        raise HarError(
            f"{what}{' with a cosine head' * headed}; only its integer form has a graph. {_QUANTIZE}"
        )
    if headed:
        raise HarError(
            f"{what} with a cosine head, which has a graph only as integers. Train a kan or a cnn."
        )
    raise HarError(f"{what}, whose features are computed in NumPy and have no graph. Train a kan or a cnn.")


def _program_graph(program: Program, format: str) -> tuple[Graph, Value, Value]:
    graph: Graph
    if format == "onnx":
        from har_cli.export.interchange.onnx import OnnxGraph

        graph = OnnxGraph()
    else:
        from har_cli.export.interchange.tflite import TfliteGraph

        graph = TfliteGraph()
    return graph, *express_program(program, graph)


def _outside(recipe: Recipe, program: Program | None) -> dict[str, list[str]]:
    """The steps that are left to the caller, in order."""
    before = [f"Sample at {recipe.rate_hz:g} Hz, in {'sensor counts' if program else 'physical units'}."]
    if parted := [channel.name for channel in recipe.channels if channel.part]:
        before.append(
            f"Make {', '.join(parted)}: gravity is a causal second-order Butterworth low-pass at "
            f"{recipe.gravity_hz:g} Hz, and body is the rest."
        )
    before.append(f"Cut a window of {recipe.window} samples every {recipe.stride}.")
    after = [
        op.describe() for op in (program.operators if program else ()) if isinstance(op, DecisionOperator)
    ]
    return {"before": before, "after": [*after, "Take the highest score; a tie goes to the earlier class."]}


def _interface(host: "Program | NeuralModel", window: Value, scores: Value) -> dict[str, Any]:
    program, recipe = host if isinstance(host, Program) else None, host.recipe
    channels: list[dict[str, Any]] = [{"name": c.name, "unit": c.unit} for c in recipe.channels]
    if program:
        for channel, scale, zero in zip(channels, *program.channel_units, strict=True):
            channel.update(units_a_count=float(scale), units_at_zero=float(zero))
    return {
        "window": {"type": window.dtype.name, "samples": recipe.window, "channels": channels},
        "scores": {"type": scores.dtype.name, "classes": host.classes},
        "rate_hz": recipe.rate_hz,
        "stride": recipe.stride,
        "outside": _outside(recipe, program),
    }


def _test_windows(source: Artifact, recipe: Recipe, data: Path | None) -> np.ndarray:
    (recorded,) = artifacts.windows_of([source], data)
    if recorded is None:
        raise HarError(
            f"The graph is checked on the windows of {source.info['task']}, which have moved. "
            "Give their new place with --data."
        )
    return Windows.load(recorded).part("test").select(recipe.names).x


def _compared(theirs: np.ndarray, ours: np.ndarray) -> dict[str, Any]:
    agreeing = int((theirs.argmax(axis=1) == ours.argmax(axis=1)).sum())
    return {
        "windows": len(ours),
        "agreeing": agreeing,
        "agreement": agreeing / len(ours),
        "identical": int((theirs == ours).all(axis=1).sum()),
        "largest_difference": np.abs(theirs - ours).max().item(),
    }


def _check(figures: dict[str, Any], format: str, exact: bool, least: float | None) -> None:
    """Among few windows one near tie is more than the default's share, so the default always allows one."""
    windows, differing = figures["windows"], figures["windows"] - figures["agreeing"]
    if exact and figures["identical"] < windows:
        raise CheckFailed(
            f"{RUNTIMES[format]} gave other scores than the host on {windows - figures['identical']:,} of "
            f"{windows:,} test windows, so nothing was written. Try another release of it."
        )
    if figures["agreement"] < (MIN_AGREEMENT if least is None else least) and differing > (least is None):
        raise CheckFailed(
            f"{RUNTIMES[format]} picked the host's class on only {figures['agreeing']:,} of {windows:,} test "
            f"windows ({figures['agreement']:.2%}), so nothing was written. --min-agreement accepts less."
        )


def export_graph(
    path: Path | None,
    format: str,
    tasks: Sequence[str] | None,
    min_agreement: float | None,
    data: Path | None,
    out: Path | None,
    force: bool,
) -> Artifact:
    if min_agreement is not None and not 0 <= min_agreement <= 1:
        raise HarError(f"--min-agreement {min_agreement:g} is not a fraction. For 99%, give 0.99.")
    if tasks and len(tasks) > 1:
        raise HarError("A graph holds one task. Export each with its own --task.")
    kinds = ("program",) if format == "tflite" and path is None else ("program", "model")
    source = artifacts.one_task(artifacts.find(path, *kinds), tasks[0] if tasks else None)
    artifacts.check_destination("firmware", out, force)
    host: Program | NeuralModel
    if source.kind == "program":
        host = Program.load(source)
        graph, window, scores = _program_graph(host, format)
        x = host.counts(_test_windows(source, host.recipe, data))
        ours, model_hash = host.run(x), host.hash
    else:
        from har_cli.export.interchange.networks import express_model

        host = _network(source, format)
        graph, window, scores = express_model(host)
        x = _test_windows(source, host.recipe, data)
        ours, model_hash = host.scores(x), source.hash

    interface = {"model_hash": model_hash, **_interface(host, window, scores)}
    with (
        artifacts.create(
            "firmware", out, force=force, options={"format": format}, parents=[source], inherit_from=source
        ) as draft,
        progress(f"Checking it in {RUNTIMES[format]}"),
    ):
        file = draft.path / f"model.{format}"
        interface |= graph.write(file, window, scores, {"har": json.dumps(interface)})
        figures = _compared(graph.run(file, x), ours)
        _check(figures, format, format == "onnx" and source.kind == "program", min_agreement)
        draft.save_json("interface.json", interface)
        draft.info.update(model_hash=model_hash, runtime=RUNTIMES[format], interface=interface)
        draft.metrics.update(figures, file_bytes=file.stat().st_size)
    return draft.artifact
