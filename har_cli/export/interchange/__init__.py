"""Models as ONNX and TFLite graphs, for other runtimes."""

import numpy as np

from har_cli.axes import AS_TRAINED, rearrangement
from har_cli.operators import INPUT
from har_cli.operators.base.graph import Graph
from har_cli.program import TaskProgram


def express_program(task: TaskProgram, graph: Graph, axes: str = AS_TRAINED) -> Graph:
    """Adds the window operators, from an int16 window in the sensor's `axes` to its int32 scores."""
    window = task.tensors[INPUT]
    graph.window = graph.value(window.dtype, (1, window.time, window.channels))
    values = {INPUT: graph.window}
    if axes != AS_TRAINED:
        graph.scope, (sources, signs) = "axes", rearrangement(axes, task.recipe.channels)
        values[INPUT] = (graph.window.take(sources, axis=2) * signs).clip(-32768, 32767).to(np.int16)
    needed = {task.window_operators[-1].name}  # what only the decision part reads is left out
    for operator in reversed(task.window_operators):
        needed.update(operator.inputs if operator.name in needed else ())
    for operator in (each for each in task.window_operators if each.name in needed):
        graph.scope = operator.name
        values[operator.name] = operator.graph(*(values[name] for name in operator.inputs))
    graph.scores = values[graph.scope].reshape(-1).to(np.int32)
    graph.names[graph.window.index], graph.names[graph.scores.index] = "window", "scores"
    return graph
