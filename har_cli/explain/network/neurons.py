"""What each neuron of a KAN computes, and for which classes (TinyKAN-HAR §3.5.5)."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from har_cli.data.windows import Windows
from har_cli.models.encoders.kan import KanEncoder
from har_cli.models.encoders.layers import Layer, Quantisation
from har_cli.models.encoders.splines import LIMIT, basis
from har_cli.models.training import evaluate

INPUTS = np.linspace(-LIMIT, LIMIT, 61)  # where curves are given, from end to end of a spline
QUANTILES = (0.1, 0.5, 0.9)


@dataclass(frozen=True)
class Neuron:
    neuron: int
    highest_for: str
    lowest_for: str
    selectivity: float  # the share of its mean output's variance that the class explains
    curve: np.ndarray  # φ at INPUTS
    derivative: np.ndarray
    table: np.ndarray  # int8, evenly over the same range: what the device holds
    table_step: float  # an entry stands for table_zero + table_step × entry
    table_zero: float
    input_quantiles: dict[str, np.ndarray]  # by class, QUANTILES of what the spline is given
    mean_output: dict[str, float]  # by class


def _activity(encoder: KanEncoder, layer: Layer, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The splines' inputs [window, position, neuron], and their outputs averaged over the positions."""
    inputs, outputs = [], []

    def record(layer: Layer, given: tuple[Tensor, ...], output: Tensor) -> None:
        inputs.append(layer.pre_activation(given[0]).numpy())
        outputs.append(output.mean(dim=1).numpy())

    with layer.register_forward_hook(record):
        evaluate(encoder.latent, x)
    return np.concatenate(inputs), np.concatenate(outputs)


def _of_layer(encoder: KanEncoder, layer: Layer, given: Quantisation, windows: Windows) -> list[Neuron]:
    table, (step, zero) = layer.lower("", "", given).table, layer.output_quantisation()
    assert layer.splines and table is not None
    theta = layer.splines.theta.detach().double()
    curve, before, after = (
        (theta @ basis(torch.from_numpy(INPUTS + h), theta.shape[1]).T).numpy() for h in (0, -1e-5, 1e-5)
    )
    inputs, outputs = _activity(encoder, layer, windows.x)
    present, member = np.unique(windows.y, return_inverse=True)
    names = [windows.classes[k] for k in present]
    quantiles = np.stack([np.quantile(inputs[windows.y == k], QUANTILES, axis=(0, 1)) for k in present])
    means = np.stack([outputs[windows.y == k].mean(axis=0) for k in present])  # [class, neuron]
    selectivity = means[member].var(axis=0) / outputs.var(axis=0).clip(min=1e-12)
    return [
        Neuron(
            neuron=j,
            highest_for=names[means[:, j].argmax()],
            lowest_for=names[means[:, j].argmin()],
            selectivity=float(selectivity[j]),
            curve=curve[j],
            derivative=(after[j] - before[j]) / 2e-5,
            table=table[j],
            table_step=float(step[j]),
            table_zero=float(zero[j]),
            input_quantiles=dict(zip(names, quantiles[:, :, j].astype(float), strict=True)),
            mean_output=dict(zip(names, means[:, j].tolist(), strict=True)),
        )
        for j in range(len(table))
    ]


def by_layer(encoder: object, windows: Windows) -> list[list[Neuron]]:
    """The layers that have splines, with their activity on `windows`."""
    if not isinstance(encoder, KanEncoder):
        return []
    pairs = zip(encoder.layers, encoder.input_quantisations(), strict=True)
    return [_of_layer(encoder, layer, given, windows) for layer, given in pairs if layer.splines]
