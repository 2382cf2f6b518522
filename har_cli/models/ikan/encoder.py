"""A task's frozen encoder: step one of the two-step training (iKAN §4.3)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from har_cli.artifacts import Artifact, Draft
from har_cli.models.augment import Augmenter
from har_cli.models.base import Job
from har_cli.models.ikan.options import IncrementalOptions
from har_cli.models.ikan.paper import PaperEncoder
from har_cli.models.kan.layers import Grid
from har_cli.models.kan.model import Kan
from har_cli.models.training import evaluate
from har_cli.program.operator import Operator
from har_cli.program.scales import Units

_KINDS: dict[str, type[Kan | PaperEncoder]] = {"temporal": Kan, "paper": PaperEncoder}
_ENOUGH_WINDOWS, _MOST_PASSES, _CHUNK = 12_000, 4, 512


class Examples(NamedTuple):
    """What a classifier learns a task from."""

    z: Tensor  # [window, feature]
    y: Tensor  # [window]


def check_options(options: IncrementalOptions) -> None:
    _KINDS[options.encoder].parse_options(options.for_encoder)


@dataclass(frozen=True)
class Encoder:
    """A model trained on one task alone. Without its head it gives features; with it, it is the reference."""

    alone: Kan | PaperEncoder

    @classmethod
    def fit(cls, job: Job, options: IncrementalOptions) -> Encoder:
        kind = _KINDS[options.encoder]
        model = kind.fit(job, kind.parse_options(options.for_encoder)).model
        assert isinstance(model, Kan | PaperEncoder)
        return cls(model)

    def save(self, draft: Draft) -> None:
        draft.info["encoder"] = next(name for name, kind in _KINDS.items() if isinstance(self.alone, kind))
        self.alone.save(draft)

    @classmethod
    def load(cls, task: Artifact) -> Encoder:
        return cls(_KINDS[task.info["encoder"]].load(task))

    @property
    def classes(self) -> int:
        return len(self.alone.classes)

    @property
    def parameters(self) -> int:
        return self.alone.parameters - sum(part.numel() for part in self.alone.network.head.parameters())

    def features(self, x: np.ndarray) -> np.ndarray:
        """Windows [window, time, channel] in physical units to [window, feature]."""
        return evaluate(self.alone.network.latent, x)

    def head(self, z: Tensor) -> Tensor:
        """The scores of the classifier that it was trained under."""
        with torch.no_grad():
            return self.alone.network.head(z[:, None])[:, 0]

    def examples(self, job: Job) -> Examples:
        """The training windows' features, augmented as the encoder's own training was."""
        x, passes = job.train.x, 1
        if isinstance(self.alone, Kan):
            augment, rng = Augmenter(job.train, self.alone.network.options), np.random.default_rng(job.seed)
            passes = int(np.clip(_ENOUGH_WINDOWS // len(x), 1, _MOST_PASSES))
            chunks = np.array_split(np.arange(len(x)), -(-len(x) // _CHUNK)) * passes
            z = np.concatenate([self.features(augment(rng, chunk)) for chunk in chunks])
        else:
            z = self.features(x)
        return Examples(torch.from_numpy(z), torch.from_numpy(np.tile(job.train.y, passes)).long())

    def grid(self) -> Grid:
        """The meaning of the int8 features, whose -127 and 127 are the ends of their range."""
        if isinstance(self.alone, Kan):
            return self.alone.network.layers[-1].grid()
        network = self.alone.network
        return Grid(network.span / 254, network.low + network.span / 2)

    def normalised(self, z: Tensor) -> Tensor:
        """F_norm of eq. 2, in [0, 1]. Splines are bounded, so the temporal encoder's is never cut."""
        step, zero = self.grid()
        return ((z - zero) / (254 * step) + 0.5).clamp(0, 1)

    def lower(self, units: Units) -> list[Operator]:
        return self.alone.network.lower_latent(units)
