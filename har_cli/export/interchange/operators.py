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
from har_cli.program.spread import LOG_BITS, SQUARE_SHIFT, Spread, paired_rows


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


def _log2(value: Value) -> Value:
    """`program.spread.log2`, of one row."""
    powers = 2 ** np.arange(32)
    whole = (value // powers[1:, None]).clip(0, 1).reduce("sum", 1)
    fraction = value * 256 // value.graph.constant(powers).take(whole) - 256
    return whole * (1 << LOG_BITS) + fraction + fraction * (fraction - 256) * -89 // (1 << 16)


def pairs_of(x: Value, pairs: int) -> list[Value]:
    return [x.take(np.arange(x.shape[1])[rows], 1) for rows in paired_rows(x.shape[1], pairs)]


@express.register
def _spread(op: Spread, x: Value, mean: Value) -> Value:
    first, second = pairs_of(x.wide(), op.pairs)
    logs = []
    for difference, floor in zip((first - mean, second - first), op.floor.T, strict=True):
        clipped = difference.clip(-32768, 32767)
        total = (clipped * clipped).reduce("sum", 1) // (1 << SQUARE_SHIFT) + floor
        logs.append(_log2(total.binary("minimum", 2**32 - 1)))
    return x.graph.concatenate([mean, logs[0], logs[1] - logs[0]], 2)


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
