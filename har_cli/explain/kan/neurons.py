"""What each neuron computes, and for which classes (TinyKAN-HAR §3.5.5)."""

import numpy as np
import torch
from torch import Tensor

from har_cli.data.windows import Windows
from har_cli.explain.kan.findings import QUANTILES, Neurons
from har_cli.models.kan.autograd import LIMIT, mix
from har_cli.models.kan.layers import Grid, Layer
from har_cli.models.kan.networks import KanNetwork
from har_cli.models.kan.splines import basis
from har_cli.models.training import evaluate

INPUTS = np.linspace(-LIMIT, LIMIT, 61, dtype=np.float32)  # where curves are given


def _activity(network: KanNetwork, layer: Layer, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The splines' inputs [window, position, neuron], and their outputs averaged over the positions."""
    inputs, outputs = [], []

    def record(layer: Layer, given: tuple[Tensor, ...], output: Tensor) -> None:
        u = mix(given[0], layer.mix.weight, layer.mix.bias, layer.stride).transpose(0, 1)
        inputs.append((layer.norm(u) if layer.norm else u).transpose(1, 2).numpy())
        outputs.append(output.mean(dim=1).numpy())

    with layer.register_forward_hook(record):
        evaluate(network.latent, x)
    return np.concatenate(inputs), np.concatenate(outputs)


def _of_layer(network: KanNetwork, layer: Layer, grid: Grid, windows: Windows) -> Neurons:
    assert layer.splines
    theta, u, h = layer.splines.theta.detach().double(), torch.from_numpy(INPUTS).double(), 1e-5

    def phi(at: Tensor) -> np.ndarray:
        return (theta @ basis(at, theta.shape[1]).T).numpy()

    table, meaning = layer.lower("", "", grid).table, layer.grid()
    assert table is not None
    inputs, outputs = _activity(network, layer, windows.x)
    present, member = np.unique(windows.y, return_inverse=True)
    means = np.stack([outputs[windows.y == k].mean(axis=0) for k in present])
    variance = outputs.var(axis=0)
    return Neurons(
        INPUTS,
        phi(u),
        (phi(u + h) - phi(u - h)) / (2 * h),
        table,
        meaning.step.numpy(),
        meaning.zero.numpy(),
        tuple(windows.classes[k] for k in present),
        np.stack([np.quantile(inputs[windows.y == k], QUANTILES, axis=(0, 1)).T for k in present], axis=1),
        means.T,
        means[member].var(axis=0) / np.where(variance > 1e-12, variance, 1),
    )


def neurons(network: KanNetwork, windows: Windows) -> list[Neurons]:
    """Each layer's, with their activity on `windows`."""
    pairs = zip(network.layers, network.input_grids(), strict=True)
    return [_of_layer(network, layer, grid, windows) for layer, grid in pairs if layer.splines]
