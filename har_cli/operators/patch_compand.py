"""Compressing motion about a short causal mean, which a stream can do as the samples arrive."""

import numpy as np

from har_cli.operators.base import Code, Value, c_call, shift_right
from har_cli.operators.compand import Compand


class PatchCompand(Compand):
    """`Compand`, with the mean of a sample's own patch and the one before it in place of the window's.

    The last patch ends with the window, and the first gives no output. Every `pool` samples are averaged.
    """

    patch: int  # samples, a multiple of `pool`
    pool: int  # 1 or 2

    def run(self, x: np.ndarray) -> np.ndarray:  # type: ignore[override]
        count, time, channels = x.shape
        patches = x[:, time % self.patch :].reshape(count, -1, self.patch, channels).astype(np.int32)
        sums = np.einsum("nptc->npc", patches)
        level = (sums[:, :-1] + sums[:, 1:] + self.patch) // (2 * self.patch)
        values = patches[:, 1:]
        if self.pool == 2:
            values = (values[:, :, ::2] + values[:, :, 1::2]) >> 1
        distance = shift_right((values - level[:, :, None]) * self.multiplier, self.shift)
        return self.table[self.index(distance)].reshape(count, -1, channels)

    def graph(self, x: Value) -> Value:  # type: ignore[override]
        _, time, channels = x.shape
        patches = time // self.patch
        if time % self.patch:
            x = x.wide().take(np.arange(time % self.patch, time), 1)
        x = x.wide().reshape(patches, self.patch, channels)
        sums, later = x.reduce("sum", 2), np.arange(1, patches)
        level = (sums.take(later - 1, 1) + sums.take(later, 1) + self.patch) // (2 * self.patch)
        values = x.take(later, 1)
        if self.pool == 2:
            first = np.arange(0, self.patch, 2)
            values = (values.take(first, 2) + values.take(first + 1, 2)) // 2
        return super().graph(values, level).reshape(-1, channels)

    def emit(self, code: Code) -> None:
        channels = len(self.multiplier)
        code.include("har_patch.h")
        shape = f"const har_patch_shape_t shape = {{{channels}, {self.patch}, {self.pool}, {self.shift}}};"
        before = code.running("patch_before", np.zeros(channels, np.int32))
        constants = code.arrays(self, "multiplier", "table")
        call = c_call("har_compand_patch", "patch", code.pointer(self.name), before, "shape", *constants)
        first = f"har_is_first(&{code.running('started', np.zeros((), np.int16))})"
        code.patch_step(
            self.name, "Motion about the recent mean, compressed to int8.", shape, call, wait=first
        )
