from har_cli.artifacts.kinds.base import Info
from har_cli.artifacts.kinds.model import DecidingTask


class ProgramTask(DecidingTask, frozen=True):
    program_hash: str = ""  # The hash of this task's program.


class ProgramInfo(Info, frozen=True):
    family: str = ""  # The family of the model that it was made from.
    program_hash: str = ""  # The hash of all its tasks together, which firmware reports.
    tasks: list[ProgramTask]  # The tasks, each of which has its own operators.
