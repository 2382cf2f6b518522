"""Joining rows."""

import numpy as np

from har_cli.operators.base import Code, Value, WindowOperator, c_loop


def copy_side_by_side(code: Code, inputs: tuple[str, ...], destination: str) -> list[str]:
    """A loop for each input, which copies it into the C array `destination` after the one before."""
    loops, start = [], 0
    for name in inputs:
        size = code.tensors[name].size
        loops.append(c_loop(size, f"{destination}[{start} + i] = ({code.pointer(name)})[i];"))
        start += size
    return loops


class Concat(WindowOperator):
    """Puts the channels of one-row tensors of one type side by side."""

    def run(self, *inputs: np.ndarray) -> np.ndarray:
        return np.concatenate(inputs, axis=2)

    def graph(self, *inputs: Value) -> Value:
        return inputs[0].graph.concatenate(inputs, 2)

    def emit(self, code: Code) -> None:
        loops = copy_side_by_side(code, self.inputs, f"({code.pointer(self.name)})")
        code.step(self.name, f"{' and '.join(self.inputs)}, side by side.", *loops)
