"""Where each `--model` is defined. Each is imported when it is needed: some need torch, and some Numba."""

import sys
from contextlib import nullcontext
from importlib import import_module
from typing import Any

from har_cli.artifacts import Artifact, one_task
from har_cli.feedback import progress
from har_cli.models.base import Model

# Encoders, which `NeuralModel` puts under a head.
NETWORKS = {
    "kan": "encoders.kan:TemporalKan",
    "kan-dense": "encoders.kan:DenseKan",
    "attention": "encoders.attention:AttentionEncoder",
    "cnn": "encoders.kan:Cnn",
    "lstm": "encoders.sequence:Lstm",
    "cnn-lstm": "encoders.sequence:CnnLstm",
    "transformer": "encoders.sequence:Transformer",
}
# Models with no separate head. Each has a class method `fit(job, options)`.
_WHOLE_MODELS = {
    "tsetlin": "tsetlin.model:Tsetlin",
    "knn": "baselines.knn:Knn",
    "svm": "baselines.svm:Svm",
    "forest": "baselines.forest:Forest",
}


def _imported(path: str, name: str) -> Any:
    """The first import takes a second or two, which should not pass in silence."""
    module, attribute = f"{__package__}.{path}".split(":")
    with nullcontext() if module in sys.modules else progress(f"Loading {name}"):
        return getattr(import_module(module), attribute)


def family(name: str) -> Any:
    """The `Encoder` class of a network, or the `Model` class of another family."""
    return _imported((NETWORKS | _WHOLE_MODELS)[name], name)


def load(artifact: Artifact) -> Model:
    """A task, or the only task of a model artifact."""
    task = one_task(artifact)
    kind = (
        _imported("neural:NeuralModel", "the model") if task.info.network else family(task.whole.info.family)
    )
    return kind.load(task).with_stored_decision(task)
