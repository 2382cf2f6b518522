"""The layer operator: a convolution over time, requantised, then one spline a channel."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from har_cli.operators.base import Code, Tensor, Value, WindowOperator, c_call, c_loop, c_struct
from har_cli.operators.base.arithmetic import MULTIPLIER_BITS, saturate, shift_right
from har_cli.operators.base.schedule import Schedule
from har_cli.operators.conv_cmsis_nn import convolve
from har_cli.operators.conv_column import column

_EVERY_INT8 = np.arange(-128, 128, dtype=np.int8)[:, None]
_MAX_OFFSET = 4000  # bytes that a load's immediate offset covers, less a loop body's own offsets
_STEP_CYCLES = {1: 6, 2: 9, 3: 12, 4: 16}  # two taps of a tile, by its positions
_OUTPUT_CYCLES, _TILE_CYCLES = 12, 30


def interpolate(table: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Each channel's spline at int8 `x` [..., channel]. `table` [channel, 2**n + 1] spans -128 to 128."""
    bits = segment_bits(table)
    position = x.astype(np.int32) + 128
    channel, segment = np.arange(len(table)), position >> bits
    left, right = table[channel, segment].astype(np.int32), table[channel, segment + 1]
    return (left + shift_right((right - left) * (position & ((1 << bits) - 1)), bits)).astype(np.int8)


def segment_bits(table: np.ndarray) -> int:
    """log2 of the input steps between two entries."""
    return 9 - (table.shape[1] - 1).bit_length()


class Conv(WindowOperator):
    """Convolves int8 rows over time, without padding. In a dense layer the kernel is as long as the input.

    (bias + Σ weight × x) × multiplier / 2**24 is rounded once and saturated, then goes through the
    channel's spline if there is a table. Zero points are folded into the bias, so there are none here.
    """

    weight: np.ndarray  # int8 [output channel, kernel, input channel], within ±127
    bias: np.ndarray  # int32 [output channel]
    multiplier: np.ndarray  # int32 [output channel], 0 to MAX_MULTIPLIER
    stride: int = 1
    table: np.ndarray | None = None  # int8 [output channel, 2**n + 1], n from 1 to 8

    def run(self, x: np.ndarray) -> np.ndarray:
        channels, kernel, depth = self.weight.shape
        rows = sliding_window_view(x.reshape(len(x), -1), kernel * depth, axis=1)[:, :: self.stride * depth]
        # Doubles hold these sums exactly, and BLAS has no integer product.
        products = rows.astype(np.float64).reshape(-1, kernel * depth) @ self.weight.reshape(channels, -1).T
        total = products.astype(np.int64).reshape(len(x), -1, channels) + self.bias
        y = saturate(shift_right(total * self.multiplier, MULTIPLIER_BITS), np.int8)
        if self.table is None:
            return y
        return interpolate(self.table, _EVERY_INT8).ravel()[
            (y + np.int32(128)) * channels + np.arange(channels)
        ]

    def largest_sum(self) -> int:
        """No accumulator can exceed this in magnitude, whatever the input."""
        weights = np.abs(self.weight.astype(np.int64)).sum(axis=(1, 2))
        return int((128 * weights + np.abs(self.bias.astype(np.int64))).max())

    def multiply_accumulates(self, output: Tensor) -> int:
        return output.time * self.weight.size

    def graph(self, x: Value) -> Value:
        """Each spline is written out at all 256 inputs, so that it is one look-up."""
        groups = x.reshape(x.shape[1], -1, self.weight.shape[2])
        y = x.graph.convolve(groups, self.weight, self.bias, self.multiplier, self.stride)
        y = y.reshape(y.shape[1], -1)
        if self.table is None:
            return y
        table = interpolate(self.table, _EVERY_INT8).T
        return x.graph.constant(table.ravel(), np.int8).take(y + (128 + 256 * np.arange(len(table))))

    def emit(self, code: Code) -> None:
        channels, kernel, depth = self.weight.shape
        positions, (x, y) = code.tensors[self.name].time, code.pointers(self)
        comment = f"{kernel * depth} inputs to {channels} channels"
        if positions > 1:
            comment += f" at {positions} positions (kernel {kernel}, stride {self.stride})"
        comment += "." if self.table is None else ", with splines."
        if code.schedule and self.name in code.schedule.rows:
            self._emit_column(code, code.schedule, comment)
        elif code.kernels == "fused":
            code.step(self.name, comment, _fused(self, code, x, y, positions))
        else:
            code.step(self.name, comment, convolve(self, code, x, y, positions))
            if spline := self._spline_pass(code, y, positions):
                code.step(f"{self.name}_spline", "", spline)

    def _spline_pass(self, code: Code, y: str, positions: int) -> str:
        """What follows a layer of CMSIS-NN."""
        if self.table is None:
            return ""
        code.include("har_spline.h")
        table = *code.arrays(self, "table"), segment_bits(self.table)
        return c_call("har_spline", y, positions, len(self.weight), *table)

    def _emit_column(self, code: Code, schedule: Schedule, comment: str) -> None:
        """One position, which joins the rows that the next layer is waiting for."""
        (channels, kernel, depth), (x, y), wait = self.weight.shape, code.pointers(self), ""
        if schedule.rows[self.name] > 1:
            filled = code.running(f"{self.name}_rows", np.zeros((), np.int8))
            y, wait = f"{y} + {filled} * {channels}", f"++{filled} < {schedule.rows[self.name]}"
        if code.kernels == "fused":
            statements = [_fused(self, code, x, y, 1)]
        else:
            statements = [convolve(self, code, x, y, 1), self._spline_pass(code, y, 1)]
        if kernel > self.stride:
            statements.append(c_call("har_slide", x, kernel * depth, self.stride * depth))
        if (source := f"{self.inputs[0]}_rows") in code.running_members:
            statements.append(f"work->running.{source} = {kernel - self.stride};")
        code.patch_step(self.name, comment, *filter(None, statements), wait=wait)


def _tile(positions: int, taps: int, row_bytes: int) -> int:
    """The positions a tile that take the fewest cycles, counting those that the last tile does again."""
    fitting = [tile for tile in _STEP_CYCLES if tile <= positions and (tile - 1) * row_bytes <= _MAX_OFFSET]

    def cycles(tile: int) -> int:
        one_tile = _STEP_CYCLES[tile] * taps // 2 + 2 * tile * _OUTPUT_CYCLES + _TILE_CYCLES
        return -(-positions // tile) * one_tile

    return min(fitting, key=cycles)


def _define_pairs(op: Conv, code: Code) -> int:
    """Defines the layer's HAR_PAIR array, and returns its length."""
    channels = len(op.weight)
    weight = op.weight.reshape(channels, -1).astype(np.int16)
    taps = weight.shape[1]
    entries, size = [], 0
    for first in range(0, channels, 2):
        pair = np.clip([first, first + 1] if first + 1 < channels else [first - 1, first], 0, None)
        packed = np.pad(256 * weight[pair[0]] + weight[pair[1]], (0, taps % 2))
        members = {"bias": op.bias[pair], "weight": packed, "multiplier": op.multiplier[pair]}
        if op.table is not None:
            members |= {"table[0]": op.table[pair[0]], "table[1]": op.table[pair[1]]}
        size += sum(values.nbytes for values in members.values())
        entries.append(f"    /* channels {pair[0]} and {pair[1]} */\n    {c_struct(4, **members)},")
    kind = f"HAR_LINEAR_PAIR({taps})" if op.table is None else f"HAR_PAIR({taps}, {op.table.shape[1]})"
    code.define("\n".join([f"static const {kind} {op.name}[{len(entries)}] = {{", *entries, "};"]), size)
    return len(entries)


def _fused(op: Conv, code: Code, x: str, y: str, positions: int) -> str:
    channels, kernel, depth = op.weight.shape
    taps, hop = kernel * depth, op.stride * depth
    points, bits = (0, 0) if op.table is None else (op.table.shape[1], segment_bits(op.table))
    wide = op.largest_sum() >= 1 << 23
    if code.schedule and positions == 1 and not wide:
        return column(op, code, x, y, bits)
    if code.halves and code.halves.conv == op.name:
        positions, y = code.halves.positions, f"{y} + half * {code.halves.second * channels}"
    code.include("har_conv.h")
    pairs = _define_pairs(op, code)

    constants = [f"{op.name}[i].{member}" for member in ("bias", "weight", "multiplier")]
    constants += [f"{op.name}[i].table[0]", f"{op.name}[i].table[1]"] if points else ["NULL", "NULL"]
    statements = f"const har_conv_shape_t shape = {{{positions}, {channels}, {taps}, {hop}, {bits}}};\n"
    statements += c_loop(pairs, c_call("har_conv_pair", x, y, "shape", "i", *constants))
    if channels > 1:
        shape = {"positions": positions, "channels": channels, "taps": taps, "hop": hop, "points": points}
        shape |= {"bits": bits, "tile": _tile(positions, taps, 2 * max(hop, channels))}
        shape["wide"] = int(wide)
        code.read_past(op.inputs[0], 2 * (taps % 2))
        statements = code.assembly_or(statements, "har_conv_m4.h", "har_conv", op.name, shape, x, y, op.name)
    return statements
