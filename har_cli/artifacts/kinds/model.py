from typing import Any

from har_cli.artifacts.kinds.base import Info
from har_cli.artifacts.kinds.task import TaskInfo


class ModelTask(TaskInfo, frozen=True):
    architecture: dict[str, Any] | None = None  # a network's options
    head: dict[str, Any] | None = None  # a cosine head's settings
    booleanizer: dict[str, Any] | None = None  # a Tsetlin machine's input options
    clauses: dict[str, Any] | None = None  # and the shape of its clauses
    encoder: str | None = None  # an incremental model's kind of encoder
    number: int | None = None  # and the task's place in its order of learning


class ModelInfo(Info, frozen=True):
    family: str
    settings: dict[str, Any] | None = None  # an incremental model's options
    tasks: list[ModelTask]
