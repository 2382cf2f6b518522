"""The C calls of the channel-wise convolution and of attention, which both kernel sets share."""

import numpy as np

from har_cli.export.model.code import Code, emit
from har_cli.export.model.text import c_call, c_values
from har_cli.program.attention import Attend, ChannelConv


@emit.register
def _channel_conv(op: ChannelConv, code: Code) -> None:
    (filters, kernel, depth), (_, positions, channels) = op.weight.shape, code.tensors[op.name]
    groups = channels // filters
    shape = np.array([positions, groups, depth, filters, kernel, op.stride])
    code.include("har_attention.h")
    constants = (code.array(op, role, getattr(op, role)) for role in ("weight", "bias", "multiplier"))
    code.step(
        op.name,
        f"{filters} filters over each of {groups} groups of channels, at {positions} positions.",
        f"const har_channel_conv_shape_t shape = {c_values(shape)};",
        c_call("har_channel_conv", code.pointer(op.inputs[0]), code.pointer(op.name), "shape", *constants),
    )


@emit.register
def _attend(op: Attend, code: Code) -> None:
    _, time, channels = code.tensors[op.inputs[0]]
    code.include("har_attention.h")
    constants = (code.array(op, role, getattr(op, role)) for role in ("table", "gain", "offset"))
    call = c_call("har_attend", *map(code.pointer, (*op.inputs, op.name)), time, channels, *constants)
    code.step(op.name, f"The mean of {time} rows, weighted by the softmax of {op.inputs[1]}.", call)
