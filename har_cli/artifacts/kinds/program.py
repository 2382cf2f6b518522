from typing import Any

from har_cli.artifacts.kinds.base import Info
from har_cli.artifacts.kinds.task import TaskInfo


class ProgramTask(TaskInfo, frozen=True):
    program_hash: str = ""
    head: dict[str, Any] | None = None  # the settings of the model's cosine head


class ProgramInfo(Info, frozen=True):
    family: str = ""  # of the model that it was lowered from
    program_hash: str = ""  # of all its tasks together
    tasks: list[ProgramTask]
