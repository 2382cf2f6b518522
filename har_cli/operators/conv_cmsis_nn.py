"""A `Conv` as a call of CMSIS-NN."""

from __future__ import annotations

from typing import TYPE_CHECKING

from har_cli.operators.base import MULTIPLIER_BITS, Code, c_call

if TYPE_CHECKING:
    from har_cli.operators.conv import Conv


def convolve(op: Conv, code: Code, x: str, y: str, positions: int) -> str:
    """Statements that compute `positions` rows at `y` from the rows at `x`, without the splines."""
    channels, kernel, depth = op.weight.shape
    code.include("har_cmsis_nn.h")
    source = "Source/NNSupportFunctions/arm_nn_mat_mult_nt_t_s8.c"
    if source not in code.cmsis_sources:
        code.cmsis_sources.append(source)
        widest = max(len(other.weight) for other in code.operators if isinstance(other, type(op)))
        code.define(f"static const int32_t no_shift[{widest}] = {{0}};", 4 * widest)
    weight, bias = code.arrays(op, "weight", "bias")
    multiplier = code.array(op, "multiplier", op.multiplier << (31 - MULTIPLIER_BITS))
    shape = positions, channels, kernel * depth, op.stride * depth
    return c_call("har_cmsis_nn_layer", x, weight, bias, y, multiplier, "no_shift", *shape)
