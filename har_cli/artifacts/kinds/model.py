from typing import Any

from pydantic import Field

from har_cli.artifacts.kinds.base import Info
from har_cli.artifacts.kinds.task import TaskInfo


class Decision(Info, frozen=True):
    """The last part of a model: how class scores become an answer. By default, the highest wins."""

    gamma: float = 0.0  # the recorded classes' handicap (eq. 40), which the head folds into its offsets
    unknown: float | None = None  # the share of validation windows that get the answer `unknown`
    unknown_given: bool = False  # whether the user chose that share
    threshold: float | None = None  # the logit of `unknown` that it led to
    temperature: float | None = (
        None  # calibrated: the lead in class score that makes a class e times as likely
    )
    steady: bool = False  # whether a stream's label follows running means of the probabilities
    lessons: dict[str, int] = Field(default_factory=dict)  # the wearer's windows that were taught, by label
    # In release 0.1 `unknown` was a last class, with a score of its own.
    radius: float = 0.0  # 1 - cosine beyond which that share of the windows lies
    thresholds: tuple[float, ...] = ()  # `unknown` wins unless some class's score reaches its threshold


class CosineInfo(Info, frozen=True):
    """Where a cosine head's classes come from."""

    trained: tuple[str, ...]
    described: list[str]  # known by their meaning alone
    enrolled: dict[str, int]  # with the number of windows kept
    strictness: dict[str, float]  # of each enrolled class
    options: dict[str, Any]  # of the zero-shot objective
    meanings: dict[str, Any]  # descriptions and attributes; empty if it was trained without semantics


class NetworkInfo(Info, frozen=True):
    encoder: str  # as in `--model`
    options: dict[str, Any]
    trained_head: str = "linear"  # or "perceptron": the one that the encoder was trained under


class DecidingTask(TaskInfo, frozen=True):
    """What a model's task and its program's have in common."""

    decision: Decision = Decision()
    cosine: CosineInfo | None = None

    @property
    def known_classes(self) -> tuple[str, ...]:
        """`classes` without `unknown`."""
        return self.classes[:-1] if self.decision.thresholds else self.classes

    @property
    def trained_classes(self) -> tuple[str, ...]:
        return self.cosine.trained if self.cosine else self.classes


class ModelTask(DecidingTask, frozen=True):
    network: NetworkInfo | None = None
    classifier: dict[str, Any] | None = None  # the options of a head that tasks can share
    booleanizer: dict[str, Any] | None = None  # a Tsetlin machine's input options
    clauses: dict[str, Any] | None = None  # and the shape of its clauses


class ModelInfo(Info, frozen=True):
    family: str
    settings: dict[str, Any] | None = None  # an incremental model's options, which `--from` goes on with
    tasks: list[ModelTask]
