from typing import Any

from pydantic import Field

from har_cli.artifacts.kinds.base import Info
from har_cli.artifacts.kinds.task import TaskInfo


class Decision(Info, frozen=True):
    """The last part of a model: how class scores become an answer. By default, the highest wins."""

    gamma: float = 0.0  # The amount taken off the trained classes' cosines (TinyKAN-HAR, eq. 40).
    unknown: float | None = None  # The share of the validation windows that get the answer `unknown`.
    unknown_given: bool = False  # Whether the user chose that share.
    threshold: float | None = None  # The logit above which the answer is `unknown`.
    temperature: float | None = None  # The lead in class score that makes a class e times as likely.
    steady: bool = False  # Whether a stream's label follows running means of the probabilities.
    # The number of the wearer's windows that were taught, by label.
    lessons: dict[str, int] = Field(default_factory=dict)
    radius: float = 0.0  # In release 0.1, the distance (1 - cosine) beyond which a window is `unknown`.
    # In release 0.1 `unknown` was a last class, which wins unless another's score reaches its threshold.
    thresholds: tuple[float, ...] = ()


class CosineInfo(Info, frozen=True):
    """Where a cosine head's classes come from."""

    trained: tuple[str, ...]  # The classes that the network was trained on.
    described: list[str]  # The classes that are known only by description.
    enrolled: dict[str, int]  # The classes from `har enroll`, each with the number of windows kept.
    strictness: dict[str, float]  # The --strictness of each enrolled class.
    options: dict[str, Any]  # The options of zero-shot training.
    meanings: dict[str, Any]  # The descriptions and attributes. It is empty without --semantics.


class NetworkInfo(Info, frozen=True):
    encoder: str  # The network's name, as in --model.
    options: dict[str, Any]  # The network's options.
    trained_head: str = "linear"  # The head that the encoder was trained under: linear or perceptron.


class DecidingTask(TaskInfo, frozen=True):
    """What a model's task and its program's have in common."""

    decision: Decision = Decision()  # How class scores become an answer.
    cosine: CosineInfo | None = None  # It is set if the task has a cosine head.

    @property
    def known_classes(self) -> tuple[str, ...]:
        """`classes` without `unknown`."""
        return self.classes[:-1] if self.decision.thresholds else self.classes

    @property
    def trained_classes(self) -> tuple[str, ...]:
        return self.cosine.trained if self.cosine else self.classes


class ModelTask(DecidingTask, frozen=True):
    network: NetworkInfo | None = None  # It is set if the model is a network.
    classifier: dict[str, Any] | None = None  # The options of a head that tasks can share.
    booleanizer: dict[str, Any] | None = None  # A Tsetlin machine's input options.
    clauses: dict[str, Any] | None = None  # The shape of a Tsetlin machine's clauses.


class ModelInfo(Info, frozen=True):
    family: str  # The model family.
    settings: dict[str, Any] | None = None  # The options of `har incremental`, which --from goes on with.
    tasks: list[ModelTask]  # `har train` makes one task, and `har incremental` makes one for each data set.
