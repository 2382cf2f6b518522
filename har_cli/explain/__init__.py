"""Why a model answers as it does. Each family's module has an `explain(model, request) -> Explanation`."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from har_cli.data.windows import Windows
from har_cli.models import Model

EXPLAINERS = {
    "kan": "har_cli.explain.kan.explanation",
    "kan-dense": "har_cli.explain.kan.explanation",
    "cnn": "har_cli.explain.kan.explanation",  # a KAN without splines
    "tsetlin": "har_cli.explain.tsetlin",
}
METHODS = ("integrated", "gradient")


@dataclass(frozen=True)
class Request:
    train: Windows  # what statistics are taken on
    case: Windows  # the one window to explain
    classes: tuple[int, ...]  # those to describe
    top: int  # findings to keep for each of them
    folder: Path  # for pictures and full listings
    peers: Windows  # the split that the window is from
    method: str  # of a network's attributions
    seed: int
    draw: Callable[..., None]  # calls a picture's function, now or elsewhere


@dataclass(frozen=True)
class Explanation:
    summary: str  # one sentence on the window
    findings: dict[str, Any]  # JSON values


def explain(model: Model, request: Request) -> Explanation:
    return import_module(EXPLAINERS[model.name]).explain(model, request)
