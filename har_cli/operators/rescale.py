"""Scores in another type."""

import numpy as np

from har_cli.operators.base import Code, Value, WindowOperator, c_loop, saturate


class Narrow(WindowOperator):
    """Turns int32 scores into int8 features: x / 2**shift, rounded down and saturated."""

    shift: int

    def run(self, x: np.ndarray) -> np.ndarray:
        return saturate(x >> self.shift, np.int8)

    def graph(self, x: Value) -> Value:
        return (x // (1 << self.shift)).clip(-128, 127)

    def emit(self, code: Code) -> None:
        x, y = code.pointers(self)
        narrowed = f"({y})[i] = (har_activation_t)har_saturate(({x})[i] >> {self.shift}, 128);"
        code.step(self.name, "The scores as features.", c_loop(code.tensors[self.name].size, narrowed))


class Widen(WindowOperator):
    """Turns scores of any type into int32."""

    def run(self, x: np.ndarray) -> np.ndarray:
        return x.astype(np.int32)

    def graph(self, x: Value) -> Value:
        return x

    def emit(self, code: Code) -> None:
        x, y = code.pointers(self)
        loop = c_loop(code.tensors[self.name].size, f"({y})[i] = ({x})[i];")
        code.step(self.name, "The scores as int32.", "HAR_UNROLL(1)", loop)
