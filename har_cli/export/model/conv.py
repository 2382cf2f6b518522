"""A layer's C: the fused kernel with its packed constants, or CMSIS-NN and a spline pass."""

import numpy as np

from har_cli.export.model.code import Code, emit
from har_cli.export.model.text import c_call, c_values
from har_cli.program.conv import MULTIPLIER_BITS, Conv, segment_bits

_REACH = 4000  # bytes that a load's immediate offset covers, less a loop body's own offsets
_STEP_CYCLES = {1: 6, 2: 9, 3: 12, 4: 16}  # two taps of a tile, by its positions
_OUTPUT_CYCLES, _TILE_CYCLES = 12, 30


@emit.register
def _conv(op: Conv, code: Code) -> None:
    channels, kernel, depth = op.weight.shape
    positions = code.tensors[op.name].time
    comment = f"{kernel * depth} inputs to {channels} channels"
    if positions > 1:
        comment += f" at {positions} positions (kernel {kernel}, stride {op.stride})"
    (_fused if code.kernels == "fused" else _cmsis_nn)(op, code, comment)


def _cmsis_nn(op: Conv, code: Code, comment: str) -> None:
    """With a row stride the matrix product is the convolution, and is quicker than Arm's wrapper for it."""
    channels, kernel, depth = op.weight.shape
    positions = code.tensors[op.name].time
    code.include("arm_nnsupportfunctions.h")
    source = "Source/NNSupportFunctions/arm_nn_mat_mult_nt_t_s8.c"
    if source not in code.cmsis_sources:
        code.cmsis_sources.append(source)
        # With a shift of zero CMSIS-NN rounds once, as the specification does, whichever way it was built.
        widest = max(len(other.weight) for other in code.program.operators if isinstance(other, Conv))
        code.define(f"static const int32_t no_shift[{widest}] = {{0}};", 4 * widest)
    call = c_call(
        "arm_nn_mat_mult_nt_t_s8",
        code.pointer(op.inputs[0]),
        code.array(op, "weight", op.weight),
        code.array(op, "bias", op.bias),
        code.pointer(op.name),
        code.array(op, "multiplier", op.multiplier << (31 - MULTIPLIER_BITS)),
        "no_shift",
        *(positions, channels, kernel * depth, 0, 0, -128, 127, op.stride * depth),
    )
    code.step(op.name, f"{comment}.", call)
    if op.table is not None:
        code.include("har_spline.h")
        table = code.array(op, "table", op.table)
        call = c_call("har_spline", code.pointer(op.name), positions, channels, table, segment_bits(op.table))
        code.step(f"{op.name}_spline", "", call)


def _tile(positions: int, taps: int, row_bytes: int) -> int:
    """The positions a tile that take the fewest cycles, counting those that the last tile does again."""
    fitting = [tile for tile in _STEP_CYCLES if tile <= positions and (tile - 1) * row_bytes <= _REACH]

    def cycles(tile: int) -> int:
        return -(-positions // tile) * (
            _STEP_CYCLES[tile] * taps // 2 + 2 * tile * _OUTPUT_CYCLES + _TILE_CYCLES
        )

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
        fields = {"bias": op.bias[pair], "weight": packed, "multiplier": op.multiplier[pair]}
        lines = [f"        .{name} = {c_values(values, 8)}," for name, values in fields.items()]
        size += sum(values.nbytes for values in fields.values())
        if op.table is not None:
            lines += [f"        .table[{i}] = {c_values(op.table[c], 8)}," for i, c in enumerate(pair)]
            size += op.table[pair].nbytes
        entries.append("\n".join([f"    {{ /* channels {pair[0]} and {pair[1]} */", *lines, "    },"]))
    kind = f"HAR_LINEAR_PAIR({taps})" if op.table is None else f"HAR_PAIR({taps}, {op.table.shape[1]})"
    code.define("\n".join([f"static const {kind} {op.name}[{len(entries)}] = {{", *entries, "};"]), size)
    return len(entries)


def _fused(op: Conv, code: Code, comment: str) -> None:
    channels, kernel, depth = op.weight.shape
    positions, taps, hop = code.tensors[op.name].time, kernel * depth, op.stride * depth
    points, bits = (0, 0) if op.table is None else (op.table.shape[1], segment_bits(op.table))
    x, y = code.pointer(op.inputs[0]), code.pointer(op.name)
    if code.halves and code.halves.conv == op.name:
        positions, y = code.halves.positions, f"{y} + half * {code.halves.second * channels}"
    code.include("har_conv.h")
    pairs = _define_pairs(op, code)

    own = f"{op.name}[pair]"
    tables = (f"{own}.table[0]", f"{own}.table[1]") if points else ("NULL", "NULL")
    call = c_call(
        "har_conv_pair", x, y, "shape", "pair", f"{own}.bias", f"{own}.weight", f"{own}.multiplier", *tables
    )
    statements = [
        f"const har_conv_shape_t shape = {{{positions}, {channels}, {taps}, {hop}, {bits}}};",
        f"for (int pair = 0; pair < {pairs}; pair++) {{",
        *(f"    {line}" for line in call.splitlines()),
        "}",
    ]
    if channels > 1:
        shape = {"positions": positions, "channels": channels, "taps": taps, "hop": hop, "points": points}
        shape |= {"bits": bits, "tile": _tile(positions, taps, 2 * max(hop, channels))}
        shape["wide"] = int(op.largest_sum() >= 1 << 23)
        code.read_past(op.inputs[0], 2 * (taps % 2))
        statements = code.assembly_or(statements, "har_conv_m4.h", "har_conv", op.name, shape, x, y, op.name)
    code.step(op.name, f"{comment}{', with splines' if points else ''}.", *statements)
