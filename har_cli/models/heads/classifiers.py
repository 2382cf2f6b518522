"""Which shared classifier a set of options stands for."""

from collections.abc import Mapping

import safetensors.torch
from torch import Tensor

from har_cli.artifacts import Task
from har_cli.models.heads.edges import FixedGrid, GrowingGrid
from har_cli.models.heads.perceptron import Ewc, Replay
from har_cli.models.heads.shared import FILE, SharedClassifier
from har_cli.models.incremental.options import ClassifierOptions


def classifier_for(options: ClassifierOptions, arrays: Mapping[str, Tensor]) -> SharedClassifier:
    if options.method == "ikan":
        return FixedGrid(options, arrays) if options.grid else GrowingGrid(options, arrays)
    return Ewc(options, arrays) if options.method == "ewc" else Replay(options, arrays)


def load_classifier(task: Task) -> SharedClassifier:
    return classifier_for(ClassifierOptions(**task.info.classifier), safetensors.torch.load(task.read(FILE)))
