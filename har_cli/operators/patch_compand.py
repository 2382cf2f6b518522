"""Compressing motion about a short causal mean, which a stream can do as the samples arrive."""

import numpy as np

from har_cli.operators.base import Code, Value, c_call, c_struct, c_values
from har_cli.operators.compand import Compand
from har_cli.operators.mean import MAX_ASSEMBLY_CHANNELS
from har_cli.operators.moments import Moments


class PatchCompand(Compand):
    """Does what `Compand` does, but about the mean of a sample's own patch and the one before it.

    The last patch ends with the window, and the first gives no output. Every `pool` samples are averaged.
    """

    patch: int  # samples, a multiple of `pool`
    pool: int  # 1 or 2

    def run(self, x: np.ndarray) -> np.ndarray:
        (count, time, channels), rows = x.shape, self.patch // self.pool
        x = x[:, time % self.patch :].astype(np.int32)
        if self.pool == 2:
            x = (x[:, ::2] + x[:, 1::2]) >> 1
        patches = x.reshape(count, -1, rows, channels)
        sums = np.einsum("nptc->npc", patches)
        level = (sums[:, :-1] + sums[:, 1:] + rows) // (2 * rows)
        return super().run(patches[:, 1:], level[:, :, None]).reshape(count, -1, channels)

    def graph(self, x: Value) -> Value:
        (_, time, channels), rows = x.shape, self.patch // self.pool
        first = np.arange(time % self.patch, time, self.pool)
        values = x.wide().take(first, 1)
        if self.pool == 2:
            values = (values + x.wide().take(first + 1, 1)) // 2
        patches = values.reshape(-1, rows, channels)
        sums, later = patches.reduce("sum", 2), np.arange(1, time // self.patch)
        level = (sums.take(later - 1, 1) + sums.take(later, 1) + rows) // (2 * rows)
        return super().graph(patches.take(later, 1), level).reshape(-1, channels)

    def emit(self, code: Code) -> None:
        """The same pass over a patch adds it to the sums of `Moments`."""
        channels, name = len(self.multiplier), self.name
        moments = next(operator for operator in code.operators if isinstance(operator, Moments))
        code.include("har_patch.h")
        before = code.running("patch_before", np.zeros(channels, np.int32))
        members = c_struct(table=self.table, multiplier=self.multiplier)
        size = self.table.nbytes + self.multiplier.nbytes
        code.define(f"static const HAR_COMPANDER({channels}) {name} = {members};", size)
        arguments = "patch", code.pointer(name), "sums", before
        shape = c_values(np.array([channels, self.patch, self.pool, self.shift]))
        call = f"const har_patch_shape_t shape = {shape};\n"
        call += c_call("har_patch", *arguments, "shape", f"{name}.multiplier", f"{name}.table")
        if (self.patch, self.pool) == (8, 2) and channels <= MAX_ASSEMBLY_CHANNELS:
            symbol, width = f"{code.prefix}_{name}_m4", code.places[name].dtype.itemsize
            expansion = f"har_patch {symbol}, channels={channels}, shift={self.shift}, width={width}"
            code.aligned_assembly["har_patch_m4.h"] = [expansion]
            declaration = (
                f"extern void {symbol}(const int16_t *, void *, uint32_t *, int32_t *, const void *);"
            )
            assembly = f"{declaration}\n{c_call(symbol, *arguments, f'&{name}')}"
            call = f"#if HAR_ALIGNED_ASSEMBLY\n{assembly}\n#else\n{call}\n#endif"
        code.patch_step(
            name,
            "Motion about the recent mean, compressed to int8, and the running sums of the statistics.",
            f"uint32_t *const sums = {moments.next_segment(code)};",
            call,
            wait=f"har_is_first(&{code.running('started', np.zeros((), np.int8))})",
        )
