"""A program's operators as graph operations. Each follows the operator's own `run`, line for line."""

from functools import singledispatch

import numpy as np

from har_cli.errors import HarError
from har_cli.export.interchange.graph import Graph, Value
from har_cli.program import Program
from har_cli.program.attention import GAIN_BITS, MEAN_BITS, Attend, ChannelConv
from har_cli.program.conv import Conv, interpolate
from har_cli.program.edges import EdgeSplines
from har_cli.program.frontend import Compand, Concat, Mean, Standardise
from har_cli.program.operator import INPUT, Operator


@singledispatch
def express(op: Operator, *inputs: Value) -> Value:
    """The operator's output, in whichever type it ends in."""
    raise HarError(
        f"The operator {type(op).__name__} has no {inputs[0].graph.title} form. Use --format library."
    )


def express_program(program: Program, graph: Graph) -> tuple[Value, Value]:
    """The int16 window, and its int32 scores [window, class]."""
    window = program.tensors[INPUT]
    values = {INPUT: graph.value(window.dtype, (1, window.time, window.channels))}
    for operator in program.operators:
        graph.scope = operator.name
        values[operator.name] = express(operator, *(values[name] for name in operator.inputs))
    return values[INPUT], values[graph.scope].reshape(-1).to(np.int32)


@express.register
def _mean(op: Mean, x: Value) -> Value:
    time = x.shape[1]
    return (x.reduce("sum", 1) + time // 2) // time


@express.register
def _concat(op: Concat, *inputs: Value) -> Value:
    return inputs[0].graph.concatenate(inputs, 2)


@express.register
def _standardise(op: Standardise, x: Value) -> Value:
    if op.source.tolist() != list(range(x.shape[2])):
        x = x.wide().take(op.source, 2)
    return ((x - op.centre) * op.multiplier).shift_right(op.shift).clip(-128, 127)


@express.register
def _compand(op: Compand, x: Value, mean: Value) -> Value:
    distance = ((x - mean) * op.multiplier).shift_right(op.shift)
    index = distance.clip(-256, 255) + (distance // 16).clip(-256, 255) + 512
    return x.graph.constant(op.table, np.int8).take(index)


def _convolved(op: Conv | ChannelConv, x: Value) -> Value:
    y = x.graph.convolve(x.reshape(x.shape[1], -1, op.weight.shape[2]), op)
    return y.reshape(y.shape[1], -1)


@express.register
def _conv(op: Conv, x: Value) -> Value:
    """Each spline is written out at all 256 inputs, so that it is one look-up."""
    y = _convolved(op, x)
    if op.table is None:
        return y
    table = interpolate(op.table, np.arange(-128, 128, dtype=np.int8)[:, None]).T
    return x.graph.constant(table.ravel(), np.int8).take(y + (128 + 256 * np.arange(len(table))))


@express.register
def _channel_conv(op: ChannelConv, x: Value) -> Value:
    return _convolved(op, x)


@express.register
def _attend(op: Attend, x: Value, logits: Value) -> Value:
    weights = x.graph.constant(op.table).take(logits.reduce("max", 1) - logits)
    total, sums = weights.reduce("sum", 1), (weights * x).reduce("sum", 1)
    mean = (sums * (1 << MEAN_BITS) + total // 2) // total
    return (mean * op.gain + op.offset).shift_right(MEAN_BITS + GAIN_BITS).clip(-128, 127)


@express.register
def _edge_splines(op: EdgeSplines, x: Value) -> Value:
    (inputs, points, outputs), spacing = op.table.shape, 1 << op.bits
    place = x.reshape(inputs) + 128
    segment = place // spacing
    fraction = (place - segment * spacing).reshape(inputs, 1)
    rows, first = x.graph.constant(op.table.reshape(-1, outputs), np.int8), points * np.arange(inputs)
    left, right = rows.take(segment + first), rows.take(segment + (first + 1))
    return (left * spacing + (right - left) * fraction).reduce("sum", 1) + op.bias
