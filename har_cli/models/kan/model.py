"""The `kan` and `kan-dense` families: fine-tuning and lowering their networks."""

from __future__ import annotations

import copy
from typing import ClassVar

import numpy as np

from har_cli.models.base import Job
from har_cli.models.kan import pruning
from har_cli.models.kan.networks import DenseNetwork, KanNetwork, TemporalNetwork
from har_cli.models.kan.options import DenseOptions, SplineOptions, TemporalOptions
from har_cli.models.neural import NeuralModel, sample
from har_cli.models.training import train
from har_cli.program.operator import Operator
from har_cli.program.scales import Units


class Kan(NeuralModel):
    name = "kan"
    Options: ClassVar[type[SplineOptions]] = TemporalOptions
    architecture: ClassVar[type[TemporalNetwork | DenseNetwork]] = TemporalNetwork
    network: KanNetwork

    def fine_tuned(self, job: Job, prune: float, quantisation_aware: bool, epochs: int) -> Kan:
        model, options = copy.deepcopy(self), self.network.options
        if prune:
            widths, state = pruning.prune(self.network, prune, sample(job.train.x))
            model = type(self)(self.recipe, self.classes, options.model_copy(update={"widths": widths}))
            model.network.load_state_dict(state)
            recover = {"epochs": epochs, "learning_rate": options.learning_rate / 2}
            train(job.learner(model.network), job, options.model_copy(update=recover), "Fine-tuning")
        if quantisation_aware:
            model.network.rounding = True
            gentle = {"epochs": epochs, "learning_rate": options.learning_rate / 50}
            train(
                job.learner(model.network),
                job,
                options.model_copy(update=gentle),
                "Fine-tuning with rounding",
            )
            model.network.rounding = False
        return model

    def lower(self, units: Units, calibration: np.ndarray) -> list[Operator]:
        operators = self.network.lower_latent(units)
        # Only the order of the leading scores matters, so int8 is spent on the range of the best two.
        leading = np.sort(self.scores(sample(calibration)), axis=1)[:, -2:]
        low, high = float(leading.min()), float(leading.max())
        step = max(1.25 * (high - low), 1e-3) / 254
        grid = self.network.layers[-1].grid()
        return [*operators, self.network.head.lower("head", operators[-1].name, grid, step, (high + low) / 2)]


class DenseKan(Kan):
    name = "kan-dense"
    Options = DenseOptions
    architecture = DenseNetwork
