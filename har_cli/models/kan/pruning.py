"""Structured pruning (TinyKAN-HAR §3.6.1): whole neurons go, so the matrices stay dense and shrink."""

import numpy as np
import torch
from torch import Tensor

from har_cli.models.kan.networks import KanNetwork
from har_cli.models.training import evaluate


def _output_moments(network: KanNetwork, x: np.ndarray) -> list[tuple[Tensor, Tensor]]:
    """The mean and standard deviation of every hidden neuron's output."""
    sums: list[list[Tensor]] = [[] for _ in network.layers]
    hooks = [
        layer.register_forward_hook(
            lambda _, __, y, seen=seen: seen.append(torch.stack([y, y * y]).mean(dim=2))
        )
        for layer, seen in zip(network.layers, sums, strict=True)
    ]
    evaluate(network, x)
    for hook in hooks:
        hook.remove()
    moments = [torch.cat(seen, dim=1).mean(dim=1) for seen in sums]
    return [(mean, (square - mean**2).clamp(min=0).sqrt()) for mean, square in moments]


def prune(network: KanNetwork, fraction: float, x: np.ndarray) -> tuple[tuple[int, ...], dict[str, Tensor]]:
    """The widths and weights that remain when each layer loses `fraction` of its neurons.

    Those go whose output moves the next layer least on the windows `x`. Their mean output moves into that
    layer's bias. Widths are rounded to even numbers, since kernels compute neurons in pairs.
    """
    state = {key: value.clone() for key, value in network.state_dict().items()}
    readers = [*(f"hidden.{index}" for index in range(1, len(network.layers))), "head"]
    widths = []
    for index, (mean, spread) in enumerate(_output_moments(network, x)):
        reader, neurons = network.get_submodule(readers[index]), len(mean)
        weight_key, bias_key = f"{readers[index]}.mix.weight", f"{readers[index]}.mix.bias"
        weight = state[weight_key].view(len(state[weight_key]), reader.kernel, -1)
        influence = spread * weight[:, :, :neurons].square().sum(dim=(0, 1)).sqrt()
        width = min(neurons, max(2, 2 * round(neurons * (1 - fraction) / 2)))
        order = influence.argsort(descending=True, stable=True)
        kept, removed = order[:width].sort().values, order[width:]

        state[bias_key] += weight[:, :, removed].sum(dim=1) @ mean[removed]
        other_inputs = torch.arange(neurons, weight.shape[2])
        state[weight_key] = weight[:, :, torch.cat([kept, other_inputs])].flatten(1)
        for key, value in state.items():
            if key.startswith(f"hidden.{index}.") and value.dim():
                state[key] = value[kept]
        widths.append(width)
    return tuple(widths), state
