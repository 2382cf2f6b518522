"""The `kan` and `kan-dense` families: fitting, storing, fine-tuning and lowering their networks."""

from __future__ import annotations

import copy
from typing import Any, ClassVar, Self

import numpy as np
import safetensors.torch

from har_cli.artifacts import Artifact, Draft
from har_cli.data.recipe import Recipe
from har_cli.models.base import Fit, Job, Model
from har_cli.models.kan import pruning
from har_cli.models.kan.networks import DenseNetwork, KanNetwork, TemporalNetwork
from har_cli.models.kan.options import DenseOptions, SplineOptions, TemporalOptions
from har_cli.models.training import evaluate, repeatable, train
from har_cli.program.operator import Operator

_CALIBRATION_VALUES = 1 << 23  # enough to fit ranges on, however large the data set


def _sample(x: np.ndarray) -> np.ndarray:
    return x[:: -(-x.size // _CALIBRATION_VALUES)]


class Kan(Model):
    name = "kan"
    Options: ClassVar[type[SplineOptions]] = TemporalOptions
    architecture: ClassVar[type[TemporalNetwork | DenseNetwork]] = TemporalNetwork

    def __init__(self, recipe: Recipe, classes: tuple[str, ...], options: Any, seed: int = 0) -> None:
        self.recipe, self.classes = recipe, classes
        with repeatable(seed):
            self.network: KanNetwork = self.architecture(recipe, len(classes), options).eval()

    @classmethod
    def fit(cls, job: Job, options: SplineOptions) -> Fit:
        model = cls(job.train.recipe, job.train.classes, options, job.seed)
        model.network.calibrate(_sample(job.train.x))
        history = train(model.network, job, options)
        details = {
            "best_epoch": history.best_epoch,
            "val_loss": history.val_loss,
            "val_accuracy": history.val_accuracy,
        }
        return Fit(model, history.seconds, details)

    def scores(self, x: np.ndarray) -> np.ndarray:
        return evaluate(self.network, x)

    @property
    def parameters(self) -> int:
        return sum(parameter.numel() for parameter in self.network.parameters())

    def save(self, draft: Draft) -> None:
        draft.info["architecture"] = self.network.options.model_dump()
        state = {key: value.clone() for key, value in self.network.state_dict().items()}
        (draft.path / "weights.safetensors").write_bytes(safetensors.torch.save(state))

    @classmethod
    def load(cls, artifact: Artifact) -> Self:
        info = artifact.info
        options = cls.Options.model_validate(info["architecture"])
        model = cls(Recipe.model_validate(info["recipe"]), tuple(info["classes"]), options)
        model.network.load_state_dict(
            safetensors.torch.load(artifact.file("weights.safetensors").read_bytes())
        )
        return model

    def fine_tuned(self, job: Job, prune: float, quantisation_aware: bool, epochs: int) -> Kan:
        model, options = copy.deepcopy(self), self.network.options
        if prune:
            widths, state = pruning.prune(self.network, prune, _sample(job.train.x))
            model = type(self)(self.recipe, self.classes, options.model_copy(update={"widths": widths}))
            model.network.load_state_dict(state)
            recover = {"epochs": epochs, "learning_rate": options.learning_rate / 2}
            train(model.network, job, options.model_copy(update=recover), "Fine-tuning")
        if quantisation_aware:
            model.network.rounding = True
            gentle = {"epochs": epochs, "learning_rate": options.learning_rate / 50}
            train(model.network, job, options.model_copy(update=gentle), "Fine-tuning with rounding")
            model.network.rounding = False
        return model

    def lower(self, scales: np.ndarray, calibration: np.ndarray) -> list[Operator]:
        operators = self.network.lower_latent(scales)
        # Only the order of the leading scores matters, so int8 is spent on the range of the best two.
        leading = np.sort(self.scores(_sample(calibration)), axis=1)[:, -2:]
        low, high = float(leading.min()), float(leading.max())
        step = max(1.25 * (high - low), 1e-3) / 254
        grid = self.network.layers[-1].grid()
        return [*operators, self.network.head.lower("head", operators[-1].name, grid, step, (high + low) / 2)]


class DenseKan(Kan):
    name = "kan-dense"
    Options = DenseOptions
    architecture = DenseNetwork
