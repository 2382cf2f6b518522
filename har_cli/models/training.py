"""The training loop of every torch network, with early stopping on the validation people."""

import copy
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from har_cli.data.windows import Windows
from har_cli.errors import HarError
from har_cli.feedback import progress
from har_cli.models.augment import Augmenter
from har_cli.models.base import Job
from har_cli.models.options import TrainingOptions

_BATCH_VALUES = 1 << 18  # input values evaluated at once: small enough to stay in the cache
_LEAST_STEPS = 32  # an epoch goes over a small data set again until it has made this many steps
_ADAM_STEP = 0.2  # the typical root mean square of Adam's step, to which Muon's is scaled
_WARM_UP = 0.15  # the share of the steps in which the learning rate rises


class Network(nn.Module):
    """Windows [window, time, channel] in physical units to class scores."""

    def penalty(self) -> Tensor:
        return torch.zeros(())

    def decayed(self) -> list[Tensor]:
        return [parameter for parameter in self.parameters() if parameter.dim() > 1]

    def orthogonalised(self) -> list[Tensor]:
        """The matrices that take Muon's steps in place of Adam's."""
        return []

    def loss(self, x: Tensor, y: Tensor, label_smoothing: float) -> Tensor:
        """L_CE of eq. 18."""
        return nn.functional.cross_entropy(self(x), y, label_smoothing=label_smoothing)


@dataclass(frozen=True)
class History:
    seconds: float
    best_epoch: int
    val_loss: list[float]
    val_accuracy: list[float]


@contextmanager
def repeatable(seed: int = 0) -> Iterator[None]:
    """Seeded, and on one core: sums then come out the same whatever the machine's core count.

    Networks this small gain nothing from a second thread.
    """
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)


def evaluate(function: Callable[[Tensor], Tensor], x: np.ndarray) -> np.ndarray:
    """`function` of every window, in batches."""
    batch = max(1, _BATCH_VALUES // math.prod(x.shape[1:]))
    with torch.no_grad(), repeatable():
        parts = [
            function(torch.tensor(x[i : i + batch], dtype=torch.float32)) for i in range(0, len(x), batch)
        ]
    return torch.cat(parts).numpy()


def _orthogonal(matrix: Tensor) -> Tensor:
    """The matrix with its singular values brought near 1, by Muon's Newton-Schulz iteration."""
    tall = matrix.shape[0] > matrix.shape[1]
    x = (matrix.T if tall else matrix) / (matrix.norm() + 1e-10)
    for _ in range(4):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.T if tall else x


class _Optimiser:
    """AdamW, and Muon for the matrices that ask for it, on one flat vector that the parameters are views of.

    torch.optim spends longer on two dozen tiny tensors than the network does on a batch, and importing
    it loads the compiler stack, which takes seconds.
    """

    def __init__(self, network: Network, weight_decay: float) -> None:
        self.parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
        self.values = nn.utils.parameters_to_vector(self.parameters).detach()
        nn.utils.vector_to_parameters(self.values, self.parameters)
        decayed = {id(parameter) for parameter in network.decayed()}
        self.decay = torch.cat(
            [torch.full((p.numel(),), weight_decay * (id(p) in decayed)) for p in self.parameters]
        )
        self.matrices = [(p.shape, p.stride(), p.storage_offset()) for p in network.orthogonalised()]
        self.mean, self.square = torch.zeros_like(self.values), torch.zeros_like(self.values)
        self.steps = 0

    def step(self, loss: Tensor, rate: float) -> None:
        gradients = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        gradient = torch.cat([part.reshape(-1) for part in gradients])
        self.steps += 1
        ahead = self.mean.lerp_(gradient, 0.1).lerp(gradient, 0.1)  # Nesterov's momentum
        self.square.lerp_(gradient.square_(), 0.01)
        scale = (self.square / (1 - 0.99**self.steps)).sqrt_().add_(1e-8)
        change = self.mean.div(scale).div_(1 - 0.9**self.steps)
        for view in self.matrices:
            size = _ADAM_STEP * math.sqrt(max(view[0]))
            change.as_strided(*view).copy_(_orthogonal(ahead.as_strided(*view)) * size)
        self.values.sub_(change.addcmul_(self.values, self.decay), alpha=rate)


def _one_cycle(done: float) -> float:
    if done < _WARM_UP:
        return 0.04 + 0.96 * done / _WARM_UP
    return 0.5 + 0.5 * math.cos(math.pi * (done - _WARM_UP) / (1 - _WARM_UP))


def _batches(
    data: Windows, size: int, steps: int, augment: Augmenter, rng: np.random.Generator
) -> Iterator[tuple[Tensor, Tensor]]:
    """One epoch of shuffled, augmented windows and their labels. Several batches are augmented at once."""
    passes = [rng.permutation(len(data)) for _ in range(-(-steps * size // len(data)))]
    order = np.concatenate(passes)[: steps * size]
    together = size * max(1, 2 * _BATCH_VALUES // (size * data.x[0].size))
    for first in range(0, len(order), together):
        chosen = order[first : first + together]
        x, y = torch.from_numpy(augment(rng, chosen)), torch.from_numpy(data.y[chosen]).long()
        yield from zip(x.split(size), y.split(size), strict=True)


def train(network: Network, job: Job, options: TrainingOptions, description: str = "Training") -> History:
    """Train in place, and leave the weights of the epoch with the lowest validation loss.

    Only the last third of the schedule can win or stop it: a lucky epoch at a high learning rate says
    more about a few validation people than about the model.
    """
    rng = np.random.default_rng(job.seed)
    val_y = torch.from_numpy(job.val.y).long()
    augment = Augmenter(job.train, options)
    optimiser = _Optimiser(network, options.weight_decay)
    steps = max(len(job.train) // options.batch_size, _LEAST_STEPS)
    first_candidate = 2 * options.epochs // 3
    seconds, best, best_state = 0.0, 0, {}
    losses: list[float] = []
    accuracies: list[float] = []
    with repeatable(job.seed), progress(description, options.epochs) as advance:
        for epoch in range(options.epochs):
            began = time.perf_counter()
            network.train()
            for x, y in _batches(job.train, options.batch_size, steps, augment, rng):
                loss = network.loss(x, y, options.label_smoothing)
                rate = options.learning_rate * _one_cycle(optimiser.steps / (steps * options.epochs))
                if not math.isfinite(loss.item()):
                    raise HarError("Training diverged. Lower --learning-rate.")
                optimiser.step(loss + network.penalty(), rate)
            seconds += time.perf_counter() - began
            scores = torch.from_numpy(evaluate(network.eval(), job.val.x))
            losses.append(
                nn.functional.cross_entropy(scores, val_y, label_smoothing=options.label_smoothing).item()
            )
            accuracies.append((scores.argmax(dim=1) == val_y).double().mean().item())
            advance(1)
            if epoch <= first_candidate or losses[epoch] < losses[best]:
                best, best_state = epoch, copy.deepcopy(network.state_dict())
            elif epoch - best >= options.patience:
                break
    network.load_state_dict(best_state)
    return History(seconds, best + 1, losses, accuracies)
