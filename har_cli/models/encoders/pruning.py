"""Structured pruning (TinyKAN-HAR §3.6.1): whole neurons go, so the matrices stay dense and shrink."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from har_cli.models.encoders.kan import KanEncoder
from har_cli.models.encoders.layers import Layer
from har_cli.models.training import evaluate


def _output_moments(encoder: KanEncoder, x: np.ndarray) -> dict[Layer, Tensor]:
    """The mean and the mean square of every neuron's output: [2, neuron]."""
    batches: dict[Layer, list[Tensor]] = {layer: [] for layer in encoder.layers}

    def record(layer: Layer, _: object, y: Tensor) -> None:
        batches[layer].append(torch.stack([y, y * y]).mean(dim=2))

    hooks = [layer.register_forward_hook(record) for layer in batches]
    evaluate(encoder.latent, x)
    for hook in hooks:
        hook.remove()
    return {layer: torch.cat(seen, dim=1).mean(dim=1) for layer, seen in batches.items()}


def prune(encoder: KanEncoder, head: Layer, fraction: float, x: np.ndarray) -> None:
    """Take `fraction` of each layer's neurons out of the encoder and the linear `head` that reads it.

    Those go whose output moves the next layer least on the windows `x`. Their mean output moves into that
    layer's bias. Widths are rounded to even numbers, since kernels compute neurons in pairs.
    """
    moments = _output_moments(encoder, x)
    for layer, reader in pairwise([*encoder.layers, head]):
        (mean, square), neurons = moments[layer], layer.neurons
        weight = reader.mix.weight.detach().unflatten(1, (reader.kernel, -1))
        variance = (square - mean**2).clamp(min=0)
        influence = variance * weight[:, :, :neurons].square().sum(dim=(0, 1))
        width = min(neurons, max(2, 2 * round(neurons * (1 - fraction) / 2)))
        order = influence.argsort(descending=True, stable=True)
        kept, removed = order[:width].sort().values, order[width:]

        reader.mix.bias.data += weight[:, :, removed].sum(dim=1) @ mean[removed]
        other_inputs = torch.arange(neurons, weight.shape[2])
        reader.mix.weight = nn.Parameter(weight[:, :, torch.cat([kept, other_inputs])].flatten(1))
        for tensor in layer.state_dict(keep_vars=True).values():
            if tensor.dim():
                tensor.data, tensor.grad = tensor.data[kept], None
    widths = tuple(layer.neurons for layer in encoder.layers)
    encoder.options = encoder.options.model_copy(update={"widths": widths})
