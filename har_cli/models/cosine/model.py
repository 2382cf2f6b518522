"""A trained network under a cosine head, which adds described and enrolled classes, and `unknown`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any, Self, cast

import numpy as np
import safetensors.numpy

from har_cli.artifacts import Artifact, Draft
from har_cli.data.windows import Windows
from har_cli.models import family
from har_cli.models.base import Fit, Job, Model
from har_cli.models.cosine import prototypes as points
from har_cli.models.cosine.objective import Objective, basis_of
from har_cli.models.cosine.plan import HeadOptions, Plan, only, without
from har_cli.models.cosine.prototypes import Prototypes
from har_cli.models.cosine.space import Space, class_means, statistic_weights, unit
from har_cli.models.kan.networks import KanNetwork
from har_cli.models.kan.statistics import Statistics, level_and_motion
from har_cli.models.neural import NeuralModel
from har_cli.models.training import evaluate
from har_cli.program.cosine import ONE, UNKNOWN, Reject, Rerank, reranked, with_unknown
from har_cli.program.operator import Operator
from har_cli.program.scales import Units

_FILE = "head.safetensors"
_MOST_CHANNELS = 12  # whose statistics join the latent
_LOGIT_STEP = 0.025  # score for one unit of the linear head's output


def _statistics(encoder: NeuralModel, options: HeadOptions) -> Statistics | None:
    """The network's own, if a device can afford them in the head too.

    A classifier's latent may have discarded what a new class needs.
    """
    wanted = options.prototypes != "paper" and len(encoder.recipe.channels) <= _MOST_CHANNELS
    return getattr(encoder.network, "statistics", None) if wanted else None


@dataclass(frozen=True, eq=False)
class Embedding:
    """From windows to places in the head's space."""

    encoder: NeuralModel
    statistics: Statistics | None
    space: Space

    @staticmethod
    def _features(encoder: NeuralModel, statistics: Statistics | None, x: np.ndarray) -> np.ndarray:
        parts = [evaluate(encoder.network.latent, x)]
        if statistics:
            parts.append(evaluate(lambda batch: statistics(*level_and_motion(batch))[:, 0], x))
        return np.hstack(parts, dtype=np.float64)

    @classmethod
    def fit(cls, encoder: NeuralModel, train: Windows, options: HeadOptions) -> Embedding:
        statistics = _statistics(encoder, options)
        features = cls._features(encoder, statistics, train.x)
        weights = statistic_weights(encoder.recipe)[: statistics.count if statistics else 0]
        return cls(encoder, statistics, Space.whitened(features, train.y, weights))

    @classmethod
    def learned(cls, encoder: NeuralModel, train: Windows, objective: Objective) -> Embedding:
        """h = W_sem z of eq. 28, as it was trained."""
        weight, bias = (part.detach().double().numpy() for part in objective.projection.parameters())
        return cls(encoder, None, Space.scaled(weight.T, bias, 0.0, cls._features(encoder, None, train.x)))

    def place(self, x: np.ndarray) -> np.ndarray:
        return self.space.place(self._features(self.encoder, self.statistics, x))

    def directions(self, x: np.ndarray) -> np.ndarray:
        return self.space.directions(self.place(x))

    def described(self, plan: Plan, means: np.ndarray, seen: np.ndarray, new: np.ndarray) -> np.ndarray:
        """A prototype for each `new` semantic vector. `means` and `seen` are the trained classes'."""
        if plan.options.prototypes == "paper":  # W_sem was trained on the plan's own vectors
            return np.pad(unit(new) @ basis_of(plan.vectors(self.encoder.classes)), ((0, 0), (0, 1)))
        return self.space.directions(points.predicted_places(means, seen, new))


def _known(job: Job, classes: tuple[str, ...]) -> Job:
    return replace(job, train=only(job.train, classes), val=only(job.val, classes))


def _embed(learn: Callable[[Job], Model], job: Job, plan: Plan) -> Embedding:
    """Runs `learn`, under the zero-shot objective if the plan has semantics, and fits the space to it."""
    objectives: list[Objective] = []

    def objective(network: Any) -> Objective:
        objectives.append(Objective(network, job.train, plan.vectors(job.train.classes), plan.options))
        return objectives[-1]

    encoder = cast(NeuralModel, learn(replace(job, objective=objective) if plan.semantics else job))
    if plan.options.prototypes == "paper":
        return Embedding.learned(encoder, job.train, objectives[-1])
    return Embedding.fit(encoder, job.train, plan.options)


class CosineModel(Model):
    """Without semantics the network's own head still chooses among the classes that it was trained on."""

    def __init__(self, embedding: Embedding, plan: Plan, prototypes: Prototypes, reach: float) -> None:
        self.reach = reach  # 1 - cosine beyond which a window is unlike a class, if the plan has `unknown`
        self.embedding, self.plan, self.prototypes = embedding, plan, prototypes
        self.encoder, self.recipe = embedding.encoder, embedding.encoder.recipe
        self.classes = plan.classes + (UNKNOWN,) * (plan.unknown is not None)

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.encoder.name

    @property
    def described(self) -> list[str]:
        """The classes that it knows by their meaning alone."""
        recorded = (*self.encoder.classes, *self.plan.examples)
        return [name for name in self.plan.classes if name not in recorded]

    @property
    def thresholds(self) -> np.ndarray:
        """The score at which each class's reach ends. Strictness does not shorten it."""
        strictness = np.array([self.plan.strictness.get(name, 1.0) for name in self.plan.classes])
        return 1 - strictness * self.reach - self.plan.gamma

    @classmethod
    def fit(cls, job: Job, options: tuple[type[NeuralModel], Any, tuple[str, ...], Plan]) -> Fit:
        """`options` are the network's family and options, the seen classes, and the plan."""
        network, network_options, seen, plan = options
        fits: list[Fit] = []

        def learn(job: Job) -> Model:
            fits.append(network.fit(job, network_options))
            return fits[0].model

        model = cls.on(_embed(learn, _known(job, seen), plan), job, plan)
        return replace(fits[0], model=model)

    @classmethod
    def on(cls, embedding: Embedding, job: Job, plan: Plan) -> CosineModel:
        """The head for this plan. The network and the space stay as they are."""
        job, space = _known(job, embedding.encoder.classes), embedding.space
        seen, places = job.train.classes, embedding.place(job.train.x)
        nothing = np.empty((0, places.shape[1] + 1))
        vectors, offsets = dict.fromkeys(plan.classes, nothing), dict.fromkeys(plan.classes, points.NEVER)
        described = list(plan.semantics)
        if plan.options.prototypes != "paper":
            described = [name for name in described if name not in seen]
            for label in np.unique(job.train.y):
                own = points.trained_centres(places[job.train.y == label], len(seen))
                vectors[seen[label]] = space.directions(own)
        if described:
            means = class_means(places, job.train.y)
            found = embedding.described(plan, means, plan.vectors(seen), plan.vectors(described))
            vectors |= dict(zip(described, found[:, None], strict=True))
        offsets |= {name: -plan.gamma * (name in seen) for name, own in vectors.items() if len(own)}

        for name, x in plan.examples.items():
            strictness = plan.strictness[name]  # the class scores 1 - strictness × (1 - cosine)
            vectors[name] = strictness * space.directions(points.enrolled_centres(embedding.place(x)))
            offsets[name] = 1 - strictness - plan.gamma
        reach = 0.0
        if plan.unknown is not None:
            cosines = embedding.directions(job.val.x) @ np.concatenate([vectors[name] for name in seen]).T
            reach = float(np.quantile(1 - cosines.max(axis=1), 1 - plan.unknown))
        return cls(embedding, plan, Prototypes.of(list(vectors.values()), list(offsets.values())), reach)

    def scores(self, x: np.ndarray) -> np.ndarray:
        scores = self.prototypes.scores(self.embedding.directions(x))
        if self.plan.unknown is not None:
            scores = with_unknown(scores, self.thresholds)
        return scores if self.plan.semantics else reranked(scores, self.encoder.scores(x), _LOGIT_STEP)

    def usable(self, windows: Windows) -> Windows:
        untrained = [name for name in windows.classes if name not in self.encoder.classes]
        return replace(without(windows, untrained), classes=self.classes)

    @property
    def parameters(self) -> int:
        space = self.embedding.space
        return self.encoder.parameters + space.weight.size + space.bias.size + self.prototypes.vectors.size

    def fine_tuned(self, job: Job, prune: float, quantisation_aware: bool, epochs: int) -> CosineModel:
        def learn(job: Job) -> Model:
            return self.encoder.fine_tuned(job, prune, quantisation_aware, epochs)

        return self.on(_embed(learn, _known(job, self.encoder.classes), self.plan), job, self.plan)

    def lower(self, units: Units, calibration: np.ndarray) -> list[Operator]:
        *operators, linear = self.encoder.lower(units, calibration)
        grid = cast(KanNetwork, self.encoder.network).layers[-1].grid()
        inputs, space = linear.inputs, self.embedding.space
        if statistics := self.embedding.statistics:
            inputs, grid = (*inputs, "statistics"), grid.join(statistics.grid())
        step, zero = (part.double().numpy() for part in grid)
        operators += [space.lower(inputs, step, zero), self.prototypes.lower("project", space)]
        if self.plan.unknown is not None:
            operators.append(Reject("reject", ("cosine",), np.rint(ONE * self.thresholds).astype(np.int32)))
        if not self.plan.semantics:
            operators += [linear, Rerank("rerank", (operators[-1].name, linear.name))]
        return operators

    def save(self, draft: Draft) -> None:
        self.encoder.save(draft)
        plan, embedding = self.plan, self.embedding
        draft.info["head"] = {
            "trained": self.encoder.classes,
            "described": self.described,
            "enrolled": {name: len(x) for name, x in plan.examples.items()},
            "strictness": plan.strictness,
            "gamma": plan.gamma,
            "unknown": plan.unknown,
            "reach": self.reach,
            "options": plan.options.model_dump(),
            "meanings": plan.meanings,
        }
        parts = {"space": asdict(embedding.space), "prototypes": asdict(self.prototypes)}
        for part, by_class in (("semantics", plan.semantics), ("examples", plan.examples)):
            parts[part] = {str(plan.classes.index(name)): value for name, value in by_class.items()}
        arrays = {f"{p}.{key}": np.array(v, order="C") for p, own in parts.items() for key, v in own.items()}
        (draft.path / _FILE).write_bytes(safetensors.numpy.save(arrays))

    @classmethod
    def load(cls, artifact: Artifact) -> Self:
        head, classes = artifact.info["head"], tuple(artifact.info["classes"])
        as_trained = artifact.manifest.model_copy(
            update={"info": artifact.info | {"classes": head["trained"]}}
        )
        encoder = cast(
            NeuralModel, family(artifact.info["family"]).load(replace(artifact, manifest=as_trained))
        )
        arrays = safetensors.numpy.load(artifact.read(_FILE))

        def part(name: str) -> dict[str, Any]:
            own = {key.partition(".")[2]: a for key, a in arrays.items() if key.startswith(f"{name}.")}
            return {key: array if array.ndim else array.item() for key, array in own.items()}

        def by_class(name: str) -> dict[str, np.ndarray]:
            return {classes[i]: part(name)[str(i)] for i in sorted(map(int, part(name)))}

        plan = Plan(
            classes if head["unknown"] is None else classes[:-1],
            by_class("semantics"),
            head["meanings"],
            by_class("examples"),
            {name: head["strictness"][name] for name in head["enrolled"]},
            head["gamma"],
            head["unknown"],
            HeadOptions(**head["options"]),
        )
        embedding = Embedding(encoder, _statistics(encoder, plan.options), Space(**part("space")))
        return cls(embedding, plan, Prototypes(**part("prototypes")), head["reach"] if plan.unknown else 0.0)
