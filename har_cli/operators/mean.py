"""The mean over time."""

import numpy as np

from har_cli.operators.base import Code, Value, WindowOperator, c_call, c_loop
from har_cli.operators.base.schedule import Schedule

MAX_ASSEMBLY_CHANNELS = 127  # longer rows are beyond the immediate offsets in har_frontend_m4.h


class Mean(WindowOperator):
    """Gives each channel's rounded mean over time, in the input's type."""

    def run(self, x: np.ndarray) -> np.ndarray:
        time = x.shape[1]
        return ((np.einsum("ntc->nc", x, dtype=np.int64)[:, None] + time // 2) // time).astype(x.dtype)

    def graph(self, x: Value) -> Value:
        time = x.shape[1]
        return (x.reduce("sum", 1) + time // 2) // time

    def _emit_running(self, code: Code, schedule: Schedule) -> None:
        """`count` says how many rows the oldest window has. It is negative while rows belong to none."""
        (_, time, channels), (x, mean) = code.tensors[self.inputs[0]], code.pointers(self)
        segments, hop = schedule.segments(time, schedule.period)
        zeros = np.zeros((segments, channels), np.int16 if min(hop, time) < 256 else np.int32)
        sums = code.running(f"{self.name}_sums", zeros)
        ring = code.running(f"{self.name}_ring", np.zeros(2, np.uint16))
        count = code.running(f"{self.name}_count", np.zeros((), np.int16))
        skip = [f"if ({count} < 0) {{", "    return;", "}"] if hop > time else []
        code.patch_step(
            f"{self.name}_sums",
            "The running sums of the last convolution.",
            *skip,
            f"const int segment = har_next_segment({ring}, {segments}, {hop});",
            f"{zeros.dtype}_t *const sums = {sums} + segment * {channels};",
            "HAR_UNROLL(4)",
            c_loop(channels, f"sums[i] = ({zeros.dtype}_t)(sums[i] + ({x})[i]);"),
            wait=f"++{count} < {time}",
        )
        average = [
            "int32_t sum = 0;",
            "HAR_UNROLL(8)",
            f"for (int segment = 0; segment < {segments}; segment++) {{",
            f"    sum += {sums}[segment * {channels} + i];",
            "}",
            f"{sums}[oldest * {channels} + i] = 0;",
            f"({mean})[i] = (har_activation_t)har_average(sum, {time}, INT8_MIN);",
        ]
        code.step(
            self.name,
            f"Each channel's mean over {time} rows.",
            f"const int oldest = har_oldest_segment({ring}, {segments});",
            f"{count} = {time - hop};",
            "HAR_UNROLL(1)",
            c_loop(channels, "\n".join(average)),
        )

    def emit(self, code: Code) -> None:
        if code.schedule and self.inputs[0] in code.schedule.rows:
            self._emit_running(code, code.schedule)
            return
        dtype, time, channels = code.tensors[self.inputs[0]]
        x, mean = code.pointers(self)
        code.include("har_frontend.h")
        function = "har_mean_counts" if dtype == "int16" else "har_mean_activations"
        call = c_call(function, x, mean, time, channels)
        if dtype == "int16" and channels <= MAX_ASSEMBLY_CHANNELS:
            shape = {"time": time, "channels": channels}
            call = code.assembly_or(call, "har_frontend_m4.h", "har_mean", self.name, shape, x, mean)
        code.step(self.name, f"Each channel's mean over {time} rows.", call)
