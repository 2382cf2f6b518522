"""What the families that are one torch network share: fitting, scoring and storing it."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
import safetensors.torch
from pydantic import BaseModel
from torch import Tensor

from har_cli.artifacts import Artifact, Draft
from har_cli.errors import HarError
from har_cli.models.base import Fit, Job, Model
from har_cli.models.options import TrainingOptions
from har_cli.models.training import Network, evaluate, repeatable, train
from har_cli.recipe import Recipe

_CALIBRATION_VALUES = 1 << 23  # enough to fit ranges on, however large the data set


def sample(x: np.ndarray) -> np.ndarray:
    return x[:: -(-x.size // _CALIBRATION_VALUES)]


class LatentNetwork(Network):
    """A network whose class scores are a linear function of one feature vector a window."""

    options: BaseModel

    @abstractmethod
    def calibrate(self, x: np.ndarray) -> None:
        """Fit the front end to training windows."""

    @abstractmethod
    def latent(self, x: Tensor) -> Tensor:
        """z of eq. 15: [window, feature]."""


class NeuralModel(Model):
    architecture: ClassVar[Callable[..., LatentNetwork]]  # of the recipe, the class count and options

    def __init__(self, recipe: Recipe, classes: tuple[str, ...], options: Any, seed: int = 0) -> None:
        self.recipe, self.classes = recipe, classes
        with repeatable(seed):
            self.network = type(self).architecture(recipe, len(classes), options).eval()

    @classmethod
    def fit(cls, job: Job, options: TrainingOptions) -> Fit:
        model = cls(job.train.recipe, job.train.classes, options, job.seed)
        model.network.calibrate(sample(job.train.x))
        history = train(job.learner(model.network), job, options)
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
        try:
            model.network.load_state_dict(safetensors.torch.load(artifact.read("weights.safetensors")))
        except RuntimeError as error:
            raise HarError(
                f"The weights in {artifact.path} are not those of this version's {cls.name}. Train it again."
            ) from error
        return model
