"""Model families. Each is trained, stored and lowered to integer operators through one interface."""

import sys
from contextlib import nullcontext
from importlib import import_module
from types import ModuleType

from har_cli.artifacts import Artifact
from har_cli.errors import HarError
from har_cli.feedback import progress
from har_cli.models.base import Fit, Job, Model

__all__ = ["FAMILIES", "Fit", "Job", "Model", "family", "load"]

# Imported on demand: some need torch, some numba.
FAMILIES = {
    "kan": "har_cli.models.kan.model:Kan",
    "kan-dense": "har_cli.models.kan.model:DenseKan",
    "tsetlin": "har_cli.models.tsetlin.model:Tsetlin",
    "ikan": "har_cli.models.ikan.model:TaskModel",
    "knn": "har_cli.models.baselines.knn:Knn",
    "svm": "har_cli.models.baselines.svm:Svm",
    "forest": "har_cli.models.baselines.forest:Forest",
    "cnn": "har_cli.models.baselines.cnn:Cnn",
    "lstm": "har_cli.models.baselines.sequence:Lstm",
    "cnn-lstm": "har_cli.models.baselines.sequence:CnnLstm",
    "transformer": "har_cli.models.baselines.sequence:Transformer",
}


def _imported(module: str, name: str) -> ModuleType:
    """The first import takes a second or two, which should not pass in silence."""
    with nullcontext() if module in sys.modules else progress(f"Loading {name}"):
        return import_module(module)


def family(name: str) -> type[Model]:
    if name not in FAMILIES:
        raise HarError(f"There is no model {name!r}. Choose from: {', '.join(FAMILIES)}.")
    module, attribute = FAMILIES[name].split(":")
    return getattr(_imported(module, name), attribute)


def load(artifact: Artifact) -> Model:
    if "head" in artifact.info:
        return _imported("har_cli.models.cosine.model", "the model").CosineModel.load(artifact)
    return family(artifact.info["family"]).load(artifact)
