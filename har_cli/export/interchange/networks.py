"""Float networks as ONNX graphs. Their layers are compiled code, which torch's exporter cannot trace."""

from functools import singledispatch

import numpy as np
import torch
from torch import Tensor, nn

from har_cli.export.interchange.onnx import OnnxGraph
from har_cli.models.baselines import cnn, sequence
from har_cli.models.kan import statistics
from har_cli.models.kan.autograd import INPUT_STEP, LIMIT
from har_cli.models.kan.layers import Compander, Layer, Standardiser
from har_cli.models.kan.networks import DenseNetwork, TemporalNetwork
from har_cli.models.neural import NeuralModel
from har_cli.operators.base import Value
from har_cli.operators.spread import paired_rows


def _array(x: Tensor | None) -> np.ndarray:
    assert x is not None
    return x.numpy(force=True)


def _linear(graph: OnnxGraph, x: Value, weight: Tensor, bias: Tensor) -> Value:
    return graph.matmul(x, graph.constant(_array(weight).T)) + _array(bias)


def _mean(x: Value) -> Value:
    return x.reduce("sum", 1) * (1 / x.shape[1])


def _through(graph: OnnxGraph, x: Value, *modules: nn.Module) -> Value:
    for module in modules:
        graph.scope = type(module).__name__
        x = _express(module, graph, x)
    return x


def express_model(model: NeuralModel) -> tuple[OnnxGraph, Value, Value]:
    """The graph, its window in physical units, and its scores [window, class]."""
    graph = OnnxGraph(np.float32)
    window = graph.value(np.float32, (1, model.recipe.window, len(model.recipe.channels)))
    return graph, window, _through(graph, window, model.network).reshape(-1)


@singledispatch
def _express(module: nn.Module, graph: OnnxGraph, x: Value) -> Value:
    """[window, time, feature] to the same."""
    raise NotImplementedError(type(module).__name__)


@_express.register
def _sequential(module: nn.Sequential, graph: OnnxGraph, x: Value) -> Value:
    return _through(graph, x, *module)


@_express.register
def _dense(module: nn.Linear, graph: OnnxGraph, x: Value) -> Value:
    return _linear(graph, x, module.weight, module.bias)


@_express.register
def _compander(module: Compander, graph: OnnxGraph, x: Value) -> Value:
    limit = float(module.limit)
    return graph.node("Asinh", [(x * (1 / _array(module.knee))).clip(-limit, limit)])


@_express.register
def _standardiser(module: Standardiser, graph: OnnxGraph, x: Value) -> Value:
    z = (x - _array(module.centre)) * (1 / _array(module.spread))
    return z.clip(-_array(module.limit), _array(module.limit))


@_express.register
def _layer(module: Layer, graph: OnnxGraph, x: Value) -> Value:
    rows = graph.patches(x, module.kernel, module.stride)
    u = _dense(module.mix, graph, rows.reshape(rows.shape[1], -1))
    if norm := module.norm:
        gain = _array(norm.weight) / np.sqrt(_array(norm.running_var) + norm.eps)
        u = (u - _array(norm.running_mean)) * gain + _array(norm.bias)
    if isinstance(module, cnn.ReluLayer):
        return u.clip(0, cnn.CAP)
    if not module.splines:
        return u
    table = _array(module.splines.table())
    place = (u.clip(-LIMIT, LIMIT - INPUT_STEP) + LIMIT) * ((table.shape[1] - 1) / (2 * LIMIT))
    cell = graph.node("Floor", [place])
    entry, entries = cell + table.shape[1] * np.arange(len(table)), graph.constant(table.ravel())
    left, right = entries.take(entry), entries.take(entry + 1)
    return left + (right - left) * (place - cell)


def _features(graph: OnnxGraph, x: Value, module: statistics.Statistics, *encoder: nn.Module) -> Value:
    """The motion through the `encoder`, averaged over time, beside the window's statistics."""
    raw = _mean(x)
    motion = x - raw
    pooled = _mean(_through(graph, motion, *encoder))
    graph.scope = type(module).__name__
    if module.pairs:
        first, second = (
            motion.take(np.arange(x.shape[1])[rows], 1) for rows in paired_rows(x.shape[1], module.pairs)
        )
        size, steps = (
            graph.node("Log", [_mean(part * part) + floor]) * (1 / np.log(2))
            for part, floor in zip((first, second - first), _array(module.floor), strict=True)
        )
        raw = graph.concatenate([raw, size, steps - size], 2)
    z = (raw - _array(module.centre)) * (1 / _array(module.spread))
    return graph.concatenate([pooled, z.clip(-statistics.LIMIT, statistics.LIMIT)], 2)


@_express.register
def _temporal(module: TemporalNetwork, graph: OnnxGraph, x: Value) -> Value:
    features = _features(graph, x, module.statistics, module.compander, *module.layers[:-1])
    return _through(graph, features, module.layers[-1], module.head)


@_express.register
def _flattened(module: DenseNetwork, graph: OnnxGraph, x: Value) -> Value:
    return _through(graph, x, module.standardiser, *module.layers, module.head)


@_express.register
def _sequence(module: sequence.SequenceNetwork, graph: OnnxGraph, x: Value) -> Value:
    features = _features(graph, x, module.statistics, module.compander, module.encoder)
    return _through(graph, features, module.dense, module.head)


@_express.register
def _patches(module: sequence.Patches, graph: OnnxGraph, x: Value) -> Value:
    (_, time, channels), length = x.shape, module.length
    pads = graph.constant([0, 0, 0, 0, -time % length, 0], np.int64)
    return graph.node("Pad", [x, pads], (1, time + -time % length, channels)).reshape(-1, length * channels)


@_express.register
def _positions(module: sequence.Positions, graph: OnnxGraph, x: Value) -> Value:
    return x + _array(module.embedding)


@_express.register
def _recurrent(module: sequence.Recurrent, graph: OnnxGraph, x: Value) -> Value:
    lstm, time = module.lstm, x.shape[1]

    def gates(name: str) -> Tensor:
        """torch's order is input, forget, cell, output; ONNX's is input, output, forget, cell."""
        parts = lstm.get_parameter(f"{name}_l0").chunk(4)
        return torch.cat([parts[index] for index in (0, 3, 1, 2)])[None]

    learned = gates("weight_ih"), gates("weight_hh"), torch.cat([gates("bias_ih"), gates("bias_hh")], dim=1)
    inputs = [graph.transpose(x, 1, 0, 2), *(graph.constant(_array(part)) for part in learned)]
    y = graph.node("LSTM", inputs, (time, 1, 1, lstm.hidden_size), hidden_size=lstm.hidden_size)
    return graph.transpose(y, 2, 0, 1, 3).reshape(time, -1)


@_express.register
def _layer_norm(module: nn.LayerNorm, graph: OnnxGraph, x: Value) -> Value:
    learned = graph.constant(_array(module.weight)), graph.constant(_array(module.bias))
    return graph.node("LayerNormalization", [x, *learned], epsilon=module.eps)


@_express.register
def _attention(module: nn.MultiheadAttention, graph: OnnxGraph, x: Value) -> Value:
    time = x.shape[1]
    query, key, value = (
        _linear(graph, x, weight, bias).reshape(time, module.num_heads, -1)
        for weight, bias in zip(module.in_proj_weight.chunk(3), module.in_proj_bias.chunk(3), strict=True)
    )
    logits = graph.matmul(graph.transpose(query, 0, 2, 1, 3), graph.transpose(key, 0, 2, 3, 1))
    weights = graph.node("Softmax", [logits * module.head_dim**-0.5])
    mixed = graph.transpose(graph.matmul(weights, graph.transpose(value, 0, 2, 1, 3)), 0, 2, 1, 3)
    return _dense(module.out_proj, graph, mixed.reshape(time, -1))


@_express.register
def _block(module: nn.TransformerEncoderLayer, graph: OnnxGraph, x: Value) -> Value:
    x += _through(graph, x, module.norm1, module.self_attn)
    hidden = graph.node("Relu", [_through(graph, x, module.norm2, module.linear1)])
    return x + _through(graph, hidden, module.linear2)
