"""`har export --format onnx|tflite`: write a graph, run it in its runtime, and compare with the host."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from har_cli import artifacts, models
from har_cli.artifacts import Artifact, Task
from har_cli.artifacts.kinds.firmware import FirmwareInfo, GraphInfo
from har_cli.axes import turned, undoing
from har_cli.data.windows import Windows
from har_cli.errors import CheckFailed, HarError
from har_cli.export.interchange import expected_scores, express_program, score_names
from har_cli.feedback import progress
from har_cli.operators.base import DecisionOperator, StreamOperator, saturate
from har_cli.operators.base.graph import Graph
from har_cli.operators.decide import Decide
from har_cli.program import TaskProgram
from har_cli.program.task import complete

if TYPE_CHECKING:
    from har_cli.export.interchange.network import OnnxNetwork

RUNTIMES = {"onnx": "onnxruntime", "tflite": "TensorFlow Lite"}
MIN_AGREEMENT = 0.995


def _float_graph(task: Task, format: str, axes: str) -> "OnnxNetwork":
    from har_cli.export.interchange.network import OnnxNetwork
    from har_cli.models.neural import NeuralModel

    model = models.load(task)
    if format == "onnx" and isinstance(model, NeuralModel):
        return OnnxNetwork(model, axes)
    if format == "tflite":
        reason = "and --format tflite takes only an integer program"
    elif model.deploys:
        reason = "and only its integer form has a graph"
    else:
        reason = "whose features are computed in NumPy and have no graph"
    remedy = "It has no integer form, so train a kan or a cnn instead."
    if model.deploys:
        remedy = "Run `har quantize`, and export the program."
    raise HarError(f"{task.path} is a float {model.name} model, {reason}. {remedy}")


def _integer_graph(program: TaskProgram, format: str, axes: str) -> Graph:
    if format == "onnx":
        from har_cli.export.interchange.onnx import OnnxGraph

        return express_program(program, OnnxGraph(), axes)
    from har_cli.export.interchange.tflite import TfliteGraph

    return express_program(program, TfliteGraph(), axes)


def _interface(task: Task, program: TaskProgram | None, axes: str) -> dict[str, Any]:
    """The graph's input and output, and the steps that are left to its user. A float model has no program."""
    recipe = task.info.recipe
    channels: list[dict[str, Any]] = [{"name": c.name, "unit": c.unit} for c in recipe.channels]
    if program:
        units = program.channel_units.turned(undoing(axes), recipe.channels)
        for channel, scale, zero in zip(channels, *units, strict=True):
            channel.update(units_a_count=float(scale), units_at_zero=float(zero))
    before = [f"Sample at {recipe.rate_hz:g} Hz, in {'sensor counts' if program else 'physical units'}."]
    after: list[str] = []
    for operator in program.operators if program else complete(recipe, []):
        if isinstance(operator, StreamOperator) and not isinstance(operator, Decide):  # a graph has no label
            (after if isinstance(operator, DecisionOperator) else before).append(operator.describe())
    after.append("Take the highest score; a tie goes to the earlier class.")
    if not program and task.info.decision.unknown:
        after.append("To get `unknown` too, run `har quantize` and export the program instead.")
    return {
        "model_hash": program.hash if program else task.hash,
        "window": {"type": "int16" if program else "float32", "samples": recipe.window, "channels": channels},
        "scores": {
            "type": "int32" if program else "float32",
            "classes": score_names(program) if program else task.info.classes,
        },
        "axes": axes,
        "rate_hz": recipe.rate_hz,
        "stride": recipe.stride,
        "outside": {"before": before, "after": after},
    }


def _compare(
    theirs: np.ndarray, ours: np.ndarray, runtime: str, exact: bool, least: float | None
) -> dict[str, Any]:
    windows, identical = len(ours), int((theirs == ours).all(axis=1).sum())
    agreeing = int((theirs.argmax(axis=1) == ours.argmax(axis=1)).sum())
    if exact and identical < windows:
        raise CheckFailed(
            f"{runtime} gave other scores than the host on {windows - identical:,} of {windows:,} test "
            "windows, so nothing was written. Try another release of that runtime."
        )
    if least is None:  # among few windows, one near tie is more than the default's share
        least = min(MIN_AGREEMENT, (windows - 1) / windows)
    if agreeing / windows < least:
        raise CheckFailed(
            f"{runtime} picked the host's class on only {agreeing:,} of {windows:,} test windows "
            f"({agreeing / windows:.2%}), so nothing was written. To accept that, lower --min-agreement."
        )
    counts = {
        "windows": windows,
        "agreeing": agreeing,
        "agreement": agreeing / windows,
        "identical": identical,
    }
    return counts | {"largest_difference": np.abs(theirs - ours).max().item()}


def export_graph(
    path: Path | None,
    format: str,
    axes: str,
    tasks: Sequence[str] | None,
    min_agreement: float | None,
    data: Path | None,
    out: Path | None,
    force: bool,
) -> Artifact[FirmwareInfo]:
    if min_agreement is not None and not 0 <= min_agreement <= 1:
        raise HarError(f"--min-agreement {min_agreement:g} is not a fraction. For 99%, give 0.99.")
    if tasks and len(tasks) > 1:
        raise HarError("A graph holds one task. Export each with its own --task.")
    kinds = ("program",) if format == "tflite" and path is None else ("program", "model")
    task = artifacts.one_task(artifacts.find(path, *kinds), tasks[0] if tasks else None)
    if task.info.decision.lessons:
        raise HarError(
            f"{task.path} has learned from a wearer, and a graph cannot hold those lessons. Export it with "
            "--format library, or export the one from before `har enroll`."
        )
    artifacts.check_destination("firmware", out, force)
    (recorded,) = artifacts.windows_of([task], data)
    if recorded is None:
        raise HarError(
            f"The graph is checked on the windows of {task.name}, which were not found. Give their location "
            "with --data."
        )
    x = Windows.load(recorded).part("test").select(task.info.recipe.names).x
    channels = task.info.recipe.channels
    felt = turned(x, undoing(axes), channels)  # as the sensor would give them

    graph: Graph | OnnxNetwork
    program = TaskProgram.load(task) if task.kind == "program" else None
    if program:
        graph = _integer_graph(program, format, axes)
        felt = program.channel_units.turned(undoing(axes), channels).counts(felt)
        ours = expected_scores(program, saturate(turned(felt.astype(np.int32), axes, channels), np.int16))
    else:
        graph = network = _float_graph(task, format, axes)
        ours = network.model.scores(x)

    interface, runtime = _interface(task, program, axes), RUNTIMES[format]
    lineage: dict[str, Any] = {"parents": [task], "inherit_from": task}
    with (
        artifacts.create(
            "firmware", out, force=force, options={"format": format, "axes": axes}, **lineage
        ) as draft,
        progress(f"Checking the graph in {runtime}"),
    ):
        file, exact = draft.path / f"model.{format}", format == "onnx" and program is not None
        interface |= graph.write(file, {"har": json.dumps(interface)})
        draft.metrics.update(_compare(graph.run(file, felt), ours, runtime, exact, min_agreement))
        draft.metrics["file_bytes"] = file.stat().st_size
        draft.save_json("interface.json", interface)
        graph_info = GraphInfo(runtime=runtime, interface=interface)
        draft.info = FirmwareInfo(model_hash=interface["model_hash"], graph=graph_info)
    return draft.artifact
