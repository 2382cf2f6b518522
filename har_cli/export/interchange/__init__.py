"""Models as ONNX and TFLite graphs, for other runtimes.

A graph gives only scores. So that the highest is still the program's answer, `unknown` gets a last score of
its own: the highest class's, plus the logit of `unknown`.
"""

import numpy as np

from har_cli.axes import AS_TRAINED, rearrangement
from har_cli.operators import INPUT
from har_cli.operators.base.graph import Graph
from har_cli.operators.reject import UNKNOWN
from har_cli.program import TaskProgram


def _results(task: TaskProgram) -> list[str]:
    """The tensor of the class scores, and that of the logit of `unknown` if there is one."""
    logit = [task.decider.inputs[1]] if task.decider and task.decider.rejects else []
    return [task.window_operators[-1].name, *logit]


def score_names(task: TaskProgram) -> tuple[str, ...]:
    return (*task.classes, UNKNOWN) if len(_results(task)) > 1 else task.classes


def expected_scores(task: TaskProgram, counts: np.ndarray) -> np.ndarray:
    """What the graph must give for int16 [window, time, channel] in the model's axes."""
    scores, *logit = (values[:, 0].astype(np.int32) for values in task.outputs_of(_results(task), counts))
    return np.hstack([scores, scores.max(axis=1, keepdims=True) + logit[0]]) if logit else scores


def express_program(task: TaskProgram, graph: Graph, axes: str = AS_TRAINED) -> Graph:
    """Adds the window operators, from an int16 window in the sensor's `axes` to its int32 scores."""
    window = task.tensors[INPUT]
    graph.window = graph.value(window.dtype, (1, window.time, window.channels))
    values = {INPUT: graph.window}
    if axes != AS_TRAINED:
        graph.scope, (sources, signs) = "axes", rearrangement(axes, task.recipe.channels)
        values[INPUT] = (graph.window.take(sources, axis=2) * signs).clip(-32768, 32767).to(np.int16)
    needed = set(_results(task))  # what only a wearer's lessons read is left out
    for operator in reversed(task.window_operators):
        needed.update(operator.inputs if operator.name in needed else ())
    for operator in (each for each in task.window_operators if each.name in needed):
        graph.scope = operator.name
        values[operator.name] = operator.graph(*(values[name] for name in operator.inputs))
    scores, *logit = (values[name] for name in _results(task))
    if logit:
        scores = graph.concatenate([scores, scores.reduce("max", 2) + logit[0]], 2)
    graph.scores = scores.reshape(-1).to(np.int32)
    graph.names[graph.window.index], graph.names[graph.scores.index] = "window", "scores"
    return graph
