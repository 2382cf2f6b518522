"""The window buffer, where the stream operators end and the window operators begin."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from har_cli.operators.base import State, StreamCode, StreamOperator, Tensor, c_call
from har_cli.operators.base.schedule import Schedule


class Window(StreamOperator):
    """Cuts int16 rows into windows of `length` rows, which begin `stride` rows apart."""

    length: int
    stride: int

    def describe(self) -> str:
        return f"Cut a window of {self.length} samples every {self.stride}."

    def initial_state(self, row: Tensor) -> State:
        """`filled` counts the rows. It is negative while rows between two windows are skipped."""
        return {"filled": np.zeros((), np.int32), "rows": np.zeros((self.length, row.channels), np.int16)}

    def push(self, state: State, x: np.ndarray) -> np.ndarray:
        filled = int(state["filled"])
        rows = np.concatenate([state["rows"][: max(filled, 0)], x[max(-filled, 0) :, 0]])
        count = max((len(rows) - self.length) // self.stride + 1, 0)
        kept = rows[count * self.stride :]
        state["rows"][: len(kept)] = kept
        state["filled"] += len(x) - count * self.stride
        if count == 0:
            return np.empty((0, *state["rows"].shape), np.int16)
        return sliding_window_view(rows, (self.length, rows.shape[1]))[:: self.stride, 0].copy()

    def _emit_patches(self, code: StreamCode, schedule: Schedule) -> None:
        """A streaming network needs only a patch at a time."""
        code.include("har_window.h")
        patch, skipped = (
            replace(self, length=schedule.patch, stride=schedule.patch),
            self.length - schedule.used,
        )
        state = (
            code.state(patch, "filled", cleared=False),
            code.state(patch, "rows", self.name, cleared=False),
        )
        skips = skipped > 0 or self.stride > schedule.used
        shape = patch.length, int(skips), code.tensors[self.name].channels
        code.step(patch, "har_window_push", *state, *shape, output=False)
        code.stream_steps[-1] = code.stream_steps[-1]._replace(
            comment=f"Collect a patch of {patch.length} samples."
        )
        start = f"{code.prefix}_start_sums(&stream->workspace);"
        code.at_start += [start, f"stream->{self.name}_filled = {-skipped};"]
        code.scoring = [
            f"stream->{self.name}_filled = 0;",
            f"if (!{code.prefix}_take_patch(work, stream->{self.name})) {{",
            f"    return {code.prefix.upper()}_PENDING;",
            "}",
            f"int label = {code.prefix}_score_sums(work, scores);",
        ]
        if schedule.restarts:
            code.after_classifying += [start, f"stream->{self.name}_filled = {schedule.used - self.stride};"]

    def _emit_buffer(self, code: StreamCode) -> None:
        """Collects whole windows, in the member of the stream that has the operator's name."""
        code.include("har_window.h")
        state = code.state(self, "filled"), code.state(self, "rows", name=self.name, cleared=False)
        channels, skips = code.tensors[self.name].channels, self.stride > self.length
        code.step(self, "har_window_push", *state, self.length, int(skips), channels, output=False)
        code.after_classifying.append(c_call("har_window_slide", *state, self.length, self.stride, channels))

    def emit(self, code: StreamCode) -> None:
        if code.schedule and code.schedule.streams:
            self._emit_patches(code, code.schedule)
        else:
            self._emit_buffer(code)
            code.scoring = [f"int label = {code.prefix}_score_window(work, stream->{self.name}, scores);"]
