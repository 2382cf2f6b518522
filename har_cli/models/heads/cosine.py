"""The cosine head, which adds described and enrolled classes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import safetensors.numpy
import torch
from torch import Tensor

from har_cli.artifacts import Draft, Task
from har_cli.artifacts.kinds.model import CosineInfo, Decision, ModelTask
from har_cli.data.windows import Windows
from har_cli.models.base import Job
from har_cli.models.encoders.base import Encoder
from har_cli.models.encoders.layers import as_array
from har_cli.models.encoders.statistics import Statistics, mean_and_motion
from har_cli.models.heads import prototypes
from har_cli.models.heads.base import Head, HeadFitter, LinearHead
from har_cli.models.heads.objective import Objective, basis_of
from har_cli.models.heads.prototypes import Prototypes
from har_cli.models.heads.space import Space, class_means, unit
from har_cli.models.network import Network
from har_cli.models.options import HeadOptions
from har_cli.models.training import evaluate
from har_cli.operators import Operator
from har_cli.operators.rerank import Rerank

_FILE = "head.safetensors"
_MOST_CHANNELS = 12  # whose statistics a device can afford in the head
_LOGIT_STEP = 0.025  # score for one unit of the linear head's output
_OF_TRAINING = {"prototypes", "align", "semantic_ce", "temperature", "keep_statistics"}


def affordable_statistics(encoder: Encoder) -> Statistics | None:
    return encoder.statistics if len(encoder.recipe.channels) <= _MOST_CHANNELS else None


def points_of(encoder: Encoder, space: Space, x: np.ndarray) -> np.ndarray:
    return evaluate(Network(encoder, space), x).astype(np.float64)


@dataclass(frozen=True, eq=False)
class CosineFitter(HeadFitter):
    """What a cosine head is to know, and how it is fitted to that."""

    classes: tuple[str, ...]  # the data set's, then those added; `unknown` is not among them
    trained: tuple[str, ...]  # those that the encoder is trained on
    options: HeadOptions = field(default_factory=HeadOptions)
    gamma: float = 0.0  # the handicap of the classes that there are recordings of
    semantics: Mapping[str, np.ndarray] = field(default_factory=dict)  # s_y of eq. 26; empty without
    meanings: Mapping[str, Any] = field(default_factory=dict)  # what those were made from, as JSON values
    examples: Mapping[str, np.ndarray] = field(default_factory=dict)  # each enrolled class's windows
    strictness: Mapping[str, float] = field(default_factory=dict)  # by which its distances are multiplied

    @property
    def described(self) -> list[str]:
        """The classes that it knows by their meaning alone."""
        return [name for name in self.classes if name not in (*self.trained, *self.examples)]

    def vectors(self, names: Sequence[str]) -> np.ndarray:
        return np.stack([self.semantics[name] for name in names])

    def objective(self, network: Network, train: Windows) -> Network:
        if not self.semantics:
            return network
        return Objective(network, train, self.vectors(self.trained), self.options)

    def _space(self, network: Network, train: Windows) -> Space:
        encoder = network.encoder
        z = evaluate(encoder.latent, train.x)
        if isinstance(network, Objective) and self.options.prototypes == "paper":  # h = W_sem z of eq. 28
            weight, bias = map(as_array, network.projection.parameters())
            return Space.scaled(weight.T, bias, 0.0, z)
        # A classifier's latent may have discarded what a new class needs, so the statistics join it.
        statistics = z[:, :0]
        if measure := affordable_statistics(encoder):
            statistics = evaluate(lambda x: measure(*mean_and_motion(x)), train.x)
        return Space.whitened(z, statistics, train.y, train.recipe)

    def described_prototypes(
        self, space: Space, means: np.ndarray, seen: np.ndarray, new: np.ndarray
    ) -> np.ndarray:
        """A prototype for each `new` semantic vector. `means` and `seen` are the trained classes'."""
        if self.options.prototypes == "paper":  # W_sem was trained on the true vectors
            return np.pad(unit(new) @ basis_of(self.vectors(self.trained)), ((0, 0), (0, 1)))
        return space.directions(prototypes.predicted_points(means, seen, new)).numpy()

    def _prototypes(self, encoder: Encoder, space: Space, train: Windows) -> dict[str, np.ndarray]:
        """Each class's vectors. A class with no windows and no meaning has none."""
        points, described = points_of(encoder, space, train.x), list(self.semantics)
        vectors = dict.fromkeys(self.classes, np.empty((0, points.shape[1] + 1)))
        if self.options.prototypes != "paper":
            described = [name for name in described if name not in self.trained]
            for label in np.unique(train.y):
                centres = prototypes.trained_centres(points[train.y == label], len(self.trained))
                vectors[self.trained[label]] = space.directions(centres).numpy()
        if described:
            means = class_means(points, train.y)
            found = self.described_prototypes(
                space, means, self.vectors(self.trained), self.vectors(described)
            )
            vectors |= dict(zip(described, found[:, None], strict=True))
        for name, x in self.examples.items():
            centres = prototypes.enrolled_centres(points_of(encoder, space, x))
            vectors[name] = self.strictness[name] * space.directions(centres).numpy()
        return vectors

    def fit(self, network: Any, job: Job, space: Space | None = None) -> tuple[CosineHead, Decision]:
        """`job` holds the trained classes. Give the `space` to keep it as it is."""
        space = space or self._space(network, job.train)
        vectors = self._prototypes(network.encoder, space, job.train)
        # A class scores 1 - strictness × (1 - cosine), less γ if there are recordings of it (eq. 40).
        counts = np.array([len(part) for part in vectors.values()])
        strictness = np.array([self.strictness.get(name, 1.0) for name in self.classes])
        handicap = np.where(np.isin(self.classes, self.described), 0, self.gamma)
        offsets = np.where(counts > 0, 1 - strictness - handicap, prototypes.NEVER)
        found = Prototypes(np.concatenate(list(vectors.values())), counts, offsets)
        return CosineHead(self, space, found, network.head), Decision(gamma=self.gamma)


class CosineHead(Head):
    """Without semantics, the linear head still chooses among the classes that it was trained on."""

    name = "cosine"
    temperature = _LOGIT_STEP
    fitter: CosineFitter

    def __init__(
        self, fitter: CosineFitter, space: Space, prototypes: Prototypes, trained_head: Head
    ) -> None:
        super().__init__()
        self.fitter, self.space, self.prototypes = fitter, space, prototypes
        self.linear = trained_head if isinstance(trained_head, LinearHead) and not fitter.semantics else None

    def forward(self, z: Tensor, statistics: Tensor | None = None) -> Tensor:
        scores = self.prototypes(self.space.directions(self.space(z, statistics)))
        if not self.linear:
            return scores
        logits, trained = self.linear(z), len(self.fitter.trained)
        behind = logits.amax(dim=1, keepdim=True) - logits
        reranked = scores[:, :trained].amax(dim=1, keepdim=True) - _LOGIT_STEP * behind
        return torch.cat([reranked, scores[:, trained:]], dim=1)

    def lower(self, encoder: Encoder, z: str, calibration: np.ndarray) -> list[Operator]:
        inputs, quantisation = [z], encoder.output_quantisation()
        if encoder.statistics and len(self.space.weight) > encoder.features:
            inputs.append("statistics")
            quantisation = quantisation.join(encoder.statistics.output_quantisation())
        project = self.space.lower(tuple(inputs), quantisation)
        operators: list[Operator] = [project, self.prototypes.lower(project.name, self.space)]
        if self.linear:
            operators += [*self.linear.lower(encoder, z, calibration), Rerank("rerank", ("cosine", "head"))]
        return operators

    def classes(self, trained: tuple[str, ...]) -> tuple[str, ...]:
        return self.fitter.classes

    @property
    def size(self) -> int:
        return super().size + self.space.weight.size + self.space.bias.size + self.prototypes.vectors.size

    def save(self, draft: Draft) -> dict[str, Any]:
        fitter = self.fitter
        parts: dict[str, dict[Any, Any]] = {
            "space": {key: getattr(self.space, key) for key in ("weight", "bias", "constant")},
            "prototypes": {key: getattr(self.prototypes, key) for key in ("vectors", "counts", "offsets")},
            "semantics": {fitter.classes.index(name): s for name, s in fitter.semantics.items()},
            "examples": {fitter.classes.index(name): x for name, x in fitter.examples.items()},
        }
        arrays = {f"{part}.{key}": np.array(a, order="C") for part in parts for key, a in parts[part].items()}
        (draft.path / _FILE).write_bytes(safetensors.numpy.save(arrays))
        info = CosineInfo(
            trained=fitter.trained,
            described=fitter.described,
            enrolled={name: len(x) for name, x in fitter.examples.items()},
            strictness=dict(fitter.strictness),
            options=fitter.options.model_dump(include=_OF_TRAINING),
            meanings=dict(fitter.meanings),
        )
        return {"cosine": info}

    @classmethod
    def load(cls, task: Task[ModelTask], trained_head: Head) -> CosineHead:
        info, classes = task.info.cosine, task.info.known_classes
        assert info
        parts: dict[str, dict[str, np.ndarray]] = {"semantics": {}, "examples": {}}
        for name, array in safetensors.numpy.load(task.read(_FILE)).items():
            part, key = name.split(".")
            parts.setdefault(part, {})[key] = array
        semantics, examples = (
            {classes[int(key)]: parts[part][key] for key in sorted(parts[part], key=int)}
            for part in ("semantics", "examples")
        )
        options, gamma = HeadOptions(**info.options), task.info.decision.gamma
        fitter = CosineFitter(
            classes, info.trained, options, gamma, semantics, info.meanings, examples, info.strictness
        )
        return cls(fitter, Space(**parts["space"]), Prototypes(**parts["prototypes"]), trained_head)
