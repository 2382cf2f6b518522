"""The model that is an encoder, a head and a decision part."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from har_cli.artifacts import Draft, Task
from har_cli.artifacts.kinds.model import Decision, ModelTask, NetworkInfo
from har_cli.data.windows import SPLITS, Windows
from har_cli.errors import HarError
from har_cli.models.augment import Augmenter
from har_cli.models.base import Fit, Job, Model
from har_cli.models.decision.exposure import Exposed
from har_cli.models.decision.geometry import Evidence
from har_cli.models.encoders import pruning
from har_cli.models.encoders.base import Encoder
from har_cli.models.encoders.kan import KanEncoder
from har_cli.models.families import family
from har_cli.models.heads.base import Head, HeadFitter, LinearHead
from har_cli.models.heads.classifiers import load_classifier
from har_cli.models.heads.cosine import CosineHead, affordable_statistics
from har_cli.models.heads.perceptron import PerceptronHead
from har_cli.models.heads.shared import SharedHead, Slot
from har_cli.models.network import Network
from har_cli.models.options import FAMILY_OPTIONS, Variation
from har_cli.models.training import History, TrainingData, calibration_sample, evaluate, repeatable, train
from har_cli.operators import Operator
from har_cli.operators.base import saturate
from har_cli.operators.reject import UNKNOWN
from har_cli.program.scales import Units

_WEIGHTS = "weights.safetensors"
_TRAINED_HEADS = {"linear": LinearHead, "perceptron": PerceptronHead}


def _objective(network: Network, fitter: HeadFitter, job: Job) -> Network:
    """Strange motion is left out of a zero-shot objective, to which it may be an unseen class."""
    learner = fitter.objective(network, job.train)
    return Exposed(network, job.train, job.seed) if job.strange and learner is network else learner


def _train(learner: Network, job: Job, description: str = "Training", **changes: float) -> History:
    """With the encoder's options, but for `changes`."""
    encoder = learner.encoder
    augment = Augmenter(job.train, encoder.options, job.val)
    data = TrainingData(augment, job.train.y, job.val, job.seed, job.chosen.get("best_epoch"), job.renew)
    history = train(learner, data, encoder.options.model_copy(update=changes), encoder.schedule, description)
    encoder.fit_ranges(job.train.x)
    return history


@dataclass(eq=False)
class NeuralModel(Model):
    encoder: Encoder
    trained: tuple[str, ...]  # the classes that the encoder was trained on
    trained_head: Head  # the head that it was trained under; another head is fitted afterwards
    head: Head
    decision: Decision = Model.decision
    has_features = True

    def __post_init__(self) -> None:
        self.name, self.recipe, self.deploys = self.encoder.name, self.encoder.recipe, self.encoder.deploys
        self.temperature, self.classes = self.head.temperature, self.head.classes(self.trained)
        if self.decision.thresholds:
            self.classes += (UNKNOWN,)
        self.network = Network(self.encoder, self.head, self.decision.thresholds).eval()
        self.trained_network = Network(self.encoder, self.trained_head).eval()

    @classmethod
    def untrained(cls, encoder: Encoder, classes: tuple[str, ...], trained_head: str = "linear") -> Self:
        head = _TRAINED_HEADS[trained_head](encoder.features, len(classes))
        return cls(encoder, classes, head, head)

    @classmethod
    def fit(
        cls, encoder: type[Encoder], options: Any, job: Job, fitter: HeadFitter, trained_head: str = "linear"
    ) -> Fit:
        """Train the encoder under `trained_head` on the classes of `job`, and then fit the head."""
        with repeatable(job.seed):
            model = cls.untrained(encoder(job.train.recipe, options), job.train.classes, trained_head)
            model.encoder.calibrate(calibration_sample(job.train.x))
        learner = _objective(model.trained_network, fitter, job)
        details = asdict(_train(learner, job))
        seconds = details.pop("seconds")
        return Fit(model.under(*fitter.fit(learner, job)), seconds, details)

    def under(self, head: Head, decision: Decision = Model.decision) -> Self:
        """The same encoder under another head."""
        return replace(self, head=head, decision=decision)

    def without_thresholds(self) -> Self:
        return self.under(self.head, self.decision.model_copy(update={"thresholds": ()}))

    def fine_tuned(self, job: Job, prune: float, quantisation_aware: bool, epochs: int) -> Model:
        encoder, linear = copy.deepcopy((self.encoder, self.trained_head))
        if not isinstance(encoder, KanEncoder) or not isinstance(linear, LinearHead):
            return super().fine_tuned(job, prune, quantisation_aware, epochs)
        job, fitter, rate = job.only(self.trained), self.head.fitter, encoder.options.learning_rate
        if prune:
            pruning.prune(encoder, linear.layer, prune, calibration_sample(job.train.x))
        learner = _objective(Network(encoder, linear), fitter, job)
        if prune:
            _train(learner, job, "Fine-tuning", epochs=epochs, learning_rate=rate / 2)
        if quantisation_aware:
            encoder.rounding, linear.rounding = True, encoder.output_quantisation
            _train(learner, job, "Fine-tuning with rounding", epochs=epochs, learning_rate=rate / 50)
            encoder.rounding, linear.rounding = False, None
        return NeuralModel(encoder, self.trained, linear, *fitter.fit(learner, job))

    @property
    def trained_classes(self) -> tuple[str, ...]:
        return self.trained

    @property
    def described(self) -> list[str]:
        return self.head.fitter.described if isinstance(self.head, CosineHead) else []

    @property
    def examples(self) -> Mapping[str, np.ndarray]:
        return self.head.fitter.examples if isinstance(self.head, CosineHead) else {}

    @property
    def variation(self) -> Variation:
        return self.encoder.options

    def evidence(self, x: np.ndarray) -> Evidence:
        """The features are the latent, and the statistics if they are few."""
        quantisation, joined = self.encoder.output_quantisation(), affordable_statistics(self.encoder)
        if joined:
            quantisation = quantisation.join(joined.output_quantisation())

        def both(x: Tensor) -> Tensor:
            z, statistics = self.encoder(x)
            features = torch.cat([z, statistics], dim=1) if joined else z
            return torch.cat([quantisation.integers(features), self.head(z, statistics)], dim=1)

        features, scores = np.split(evaluate(both, x), [len(quantisation.scale)], axis=1)
        return Evidence(scores, saturate(features, np.int8))

    def feature_tensors(self, units: Units) -> tuple[list[Operator], tuple[str, ...]]:
        z = self.encoder.lower(units)[-1].name
        return [], (z, "statistics") if affordable_statistics(self.encoder) else (z,)

    def class_scores(self, x: np.ndarray) -> np.ndarray:
        return evaluate(self.network.class_scores, x)

    def window_operators(self, units: Units, calibration: np.ndarray) -> list[Operator]:
        operators = self.encoder.lower(units)
        return [*operators, *self.head.lower(self.encoder, operators[-1].name, calibration)]

    def usable(self, windows: Windows) -> Windows:
        """Only the test people keep their windows of classes that the encoder was not trained on."""
        hidden = ~np.isin(windows.classes, self.trained)[windows.y] & (windows.split != SPLITS.index("test"))
        return replace(windows.take(~hidden) if hidden.any() else windows, classes=self.classes)

    @property
    def parameters(self) -> int:
        return self.encoder.size + self.head.size

    def save(self, draft: Draft) -> dict[str, Any]:
        state = {key: value.clone() for key, value in self.trained_network.state_dict().items()}
        (draft.path / _WEIGHTS).write_bytes(safetensors.torch.save(state))
        options = self.encoder.options.model_dump()
        network = NetworkInfo(encoder=self.name, options=options, trained_head=self.trained_head.name)
        return {"network": network, **self.head.save(draft)}

    @classmethod
    def load(cls, task: Task[ModelTask]) -> Self:
        info, network = task.info, task.info.network
        assert network
        options = FAMILY_OPTIONS[network.encoder].model_validate(network.options)
        trained = info.cosine.trained if info.cosine else info.classes
        with repeatable():  # which leaves the caller's random numbers alone
            encoder = family(network.encoder)(info.recipe, options)
            model = cls.untrained(encoder, trained, network.trained_head)
        try:
            model.trained_network.load_state_dict(safetensors.torch.load(task.read(_WEIGHTS)))
        except RuntimeError as error:
            raise HarError(
                f"The weights in {task.path} do not fit the {model.name} of this version of har. Train the "
                "model again."
            ) from error
        if info.cosine:
            return model.under(CosineHead.load(task, model.trained_head), info.decision)
        if info.classifier:
            slot = Slot(task.index, encoder.output_quantisation(), len(trained))
            return model.under(SharedHead(load_classifier(task), slot))
        return model
