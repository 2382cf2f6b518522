"""The mean over time."""

import numpy as np

from har_cli.operators.base import Code, Value, WindowOperator, c_call

MAX_ASSEMBLY_CHANNELS = 127  # longer rows are beyond the immediate offsets in har_frontend_m4.h


class Mean(WindowOperator):
    """Each channel's rounded mean over time, in the input's type."""

    def run(self, x: np.ndarray) -> np.ndarray:
        time = x.shape[1]
        return ((np.einsum("ntc->nc", x, dtype=np.int64)[:, None] + time // 2) // time).astype(x.dtype)

    def graph(self, x: Value) -> Value:
        time = x.shape[1]
        return (x.reduce("sum", 1) + time // 2) // time

    def emit(self, code: Code) -> None:
        dtype, time, channels = code.tensors[self.inputs[0]]
        x, mean = code.pointers(self)
        code.include("har_frontend.h")
        function = "har_mean_counts" if dtype == "int16" else "har_mean_activations"
        call = c_call(function, x, mean, time, channels)
        if dtype == "int16" and channels <= MAX_ASSEMBLY_CHANNELS:
            shape = {"time": time, "channels": channels}
            call = code.assembly_or(call, "har_frontend_m4.h", "har_mean", self.name, shape, x, mean)
        code.step(self.name, f"Each channel's mean over {time} rows.", call)
