"""A window buffer that lets a stream skip the network while the wearer is still.

A window is calm if each channel's range is within its tolerance. The network runs on it as usual, and a box
as wide as the tolerance is put around it. While every later sample stays in that box, the calm window stands
in for each new one, so a device has nothing to compute. The box does not move, so a slow change of posture
leaves it too. The first window with a sample outside gets its ordinary scores, from the buffered samples.
"""

import numpy as np

from har_cli.operators.base import State, StreamCode, Tensor, c_call
from har_cli.operators.window import Window

_SKIP = """\
if (still) {{
    for (int i = 0; i < {classes}; i++) {{
        scores[i] = ({held})[i];
    }}
    label = har_argmax(scores, {classes});
    stream->{name}_skipped++;
}}"""
_GO_ON = """\
if (stream->{name}_computed) {{ /* the running sums go on from the last window */
    const int16_t *patch = stream->{name} + {first};
    while (!{prefix}_take_patch(work, patch)) {{
        patch += {patch_values};
    }}
    label = {prefix}_score_sums(work, scores);
}}"""
_START_AFRESH = """\
{{
    label = {prefix}_score_window(work, stream->{name}, scores);
}}"""


class StillWindow(Window):
    """`Window`, which repeats a calm window in place of each later one that stays in its box."""

    tolerance: np.ndarray  # int32 [channel]: the box's width, in counts
    longest: int  # the most windows in a row that are skipped

    def describe(self) -> str:
        return f"{super().describe()} While the samples stay still, repeat the last scores."

    def initial_state(self, row: Tensor) -> State:
        return super().initial_state(row) | {
            "bottom": np.zeros(row.channels, np.int32),  # of the box
            "left": np.zeros((), np.int32),  # windows that may still be skipped
            "computed": np.zeros((), np.int32),  # 1 if the network ran on the last window
            "skipped": np.zeros((), np.uint32),  # windows so far
            "last": np.zeros((self.length, row.channels), np.int16),  # a device keeps its outputs instead
        }

    def sources(self, state: State, windows: np.ndarray) -> np.ndarray:
        """For each window, the one that the network last ran on: itself, unless it is skipped.

        One from before these windows is -1.
        """
        lows, highs = windows.min(axis=1).astype(np.int32), windows.max(axis=1).astype(np.int32)
        bottom, left, last = state["bottom"], int(state["left"]), -1
        sources = np.empty(len(windows), np.int64)
        for k, is_calm in enumerate((highs - lows <= self.tolerance).all(axis=1).tolist()):
            if not is_calm:
                last, left = k, 0
            elif left and (lows[k] >= bottom).all() and (highs[k] <= bottom + self.tolerance).all():
                left -= 1
            else:
                last, left, bottom[:] = k, self.longest, (lows[k] + highs[k] - self.tolerance) >> 1
            sources[k] = last
        state["left"][...] = left
        return sources

    def push(self, state: State, x: np.ndarray) -> np.ndarray:
        if not len(windows := super().push(state, x)):
            return windows
        sources = self.sources(state, windows)
        skipped = sources != np.arange(len(windows))
        windows = np.concatenate([windows, state["last"][None]])[sources]
        state["last"][:], state["computed"][...] = windows[-1], not skipped[-1]
        state["skipped"] += int(skipped.sum())
        return windows

    def emit(self, code: StreamCode) -> None:
        """The workspace is left alone between two runs of the network, so it holds the last outputs."""
        name, prefix, schedule, channels = self.name, code.prefix, code.schedule, len(self.tolerance)
        self._emit_buffer(code)
        code.include("har_still.h")
        bottom, left, *_ = (code.state(self, role) for role in ("bottom", "left", "computed", "skipped"))
        box = bottom, left, *code.arrays(self, "tolerance")
        shape = self.length, min(self.stride, self.length), channels, self.longest

        classes = code.tensors[code.scores].channels
        branches = [_SKIP.format(name=name, classes=classes, held=code.pointer(code.scores))]
        if schedule and schedule.shares:
            first, patch_values = (self.length - self.stride) * channels, schedule.patch * channels
            branches.append(_GO_ON.format(name=name, prefix=prefix, first=first, patch_values=patch_values))
        branches.append(_START_AFRESH.format(name=name, prefix=prefix))
        code.scoring = [
            c_call("const int still = har_still", f"stream->{name}", *box, *shape),
            "int label;",
            " else ".join(branches),
            f"stream->{name}_computed = !still;",
        ]
        code.function(
            "How many answers so far came without running the network, because the wearer was still.",
            f"uint32_t {prefix}_stream_skipped(const {prefix}_stream_t *stream)",
            f"return stream->{name}_skipped;",
        )
