"""Models as ONNX and TFLite graphs, for other runtimes."""

import numpy as np

from har_cli.operators import INPUT
from har_cli.operators.base.graph import Graph, Value
from har_cli.program import TaskProgram


def express_program(task: TaskProgram, graph: Graph) -> tuple[Value, Value]:
    """Adds the window operators. Returns the int16 window, and its int32 scores [window, class]."""
    window = task.tensors[INPUT]
    values = {INPUT: graph.value(window.dtype, (1, window.time, window.channels))}
    for operator in task.window_operators:
        graph.scope = operator.name
        values[operator.name] = operator.graph(*(values[name] for name in operator.inputs))
    return values[INPUT], values[graph.scope].reshape(-1).to(np.int32)
