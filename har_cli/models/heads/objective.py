"""The zero-shot training objective of TinyKAN-HAR §3.4, for any encoder."""

import numpy as np
import torch
from torch import Tensor, nn

from har_cli.data.windows import Windows
from har_cli.models.encoders.statistics import Statistics, mean_and_motion
from har_cli.models.heads.space import statistic_weights, unit
from har_cli.models.network import Network
from har_cli.models.options import HeadOptions
from har_cli.models.training import evaluate, repeatable
from har_cli.operators.project import MAX_RANK

_FIRST_WINDOWS = 1000


def alignment(h: Tensor, s: Tensor) -> Tensor:
    """L_align of eq. 30."""
    return (h - s).square().sum(dim=1).mean()


def semantic_cross_entropy(h: Tensor, prototypes: Tensor, y: Tensor, temperature: float) -> Tensor:
    """L_sem-CE of eqs. 31 to 35, for prototypes of unit length."""
    return nn.functional.cross_entropy(temperature * nn.functional.normalize(h, dim=1) @ prototypes.T, y)


def basis_of(seen: np.ndarray) -> np.ndarray:
    """Orthonormal columns that span the seen classes' semantic vectors.

    Eq. 30 drives h to zero in every other direction, so W_sem needs a row a class, and not 384.
    """
    _, sizes, rows = np.linalg.svd(seen, full_matrices=False)
    rows = rows[sizes >= 1e-6 * sizes[0]][:MAX_RANK]
    return (rows * np.sign(rows[np.arange(len(rows)), np.abs(rows).argmax(axis=1)])[:, None]).T


def _least_squares(z: np.ndarray, targets: np.ndarray) -> nn.Linear:
    """A layer that starts at the ridge solution, so that it never disturbs a network that is trained."""
    centred = z.astype(np.float64) - z.mean(axis=0)
    gram = centred.T @ centred
    weight = np.linalg.solve(gram + 0.05 * len(z) * np.eye(len(gram)), centred.T @ targets).T
    with repeatable():
        layer = nn.Linear(z.shape[1], targets.shape[1])
    layer.weight.data = torch.tensor(weight, dtype=torch.float32).contiguous()
    layer.bias.data = torch.tensor(targets.mean(axis=0) - weight @ z.mean(axis=0), dtype=torch.float32)
    return layer


class Objective(Network):
    """Eq. 37, and one term more: the latent must keep the statistics that new classes differ in."""

    def __init__(self, network: Network, train: Windows, seen: np.ndarray, options: HeadOptions) -> None:
        """`seen` holds the semantic vector of each of `train`'s classes."""
        super().__init__(network.encoder, network.head)
        self.options = options
        self.prototypes = torch.tensor(unit(seen) @ basis_of(seen), dtype=torch.float32)
        some = train.take(np.random.default_rng(0).permutation(len(train))[:_FIRST_WINDOWS])
        self.statistics = Statistics(train.recipe)
        self.statistics.calibrate(some.x)
        self.wanted = torch.from_numpy(statistic_weights(train.recipe)[: self.statistics.count] > 0)
        z = evaluate(self.encoder.eval().latent, some.x)
        self.projection = _least_squares(z, self.prototypes.numpy()[some.y])  # W_sem of eq. 28
        self.recall = _least_squares(z, evaluate(self._targets, some.x))

    def _targets(self, x: Tensor) -> Tensor:
        return self.statistics(*mean_and_motion(x)) * self.wanted

    def loss(self, x: Tensor, y: Tensor, label_smoothing: float) -> Tensor:
        z, options = self.encoder.latent(x), self.options
        h = self.projection(z)
        return (
            self.latent_loss(z, y, label_smoothing)
            + options.align * alignment(h, self.prototypes[y])
            + options.semantic_ce * semantic_cross_entropy(h, self.prototypes, y, options.temperature)
            + options.keep_statistics * nn.functional.mse_loss(self.recall(z), self._targets(x))
        )
