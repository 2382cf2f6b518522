from har_cli.artifacts.kinds.base import Info
from har_cli.artifacts.kinds.model import DecidingTask


class ProgramTask(DecidingTask, frozen=True):
    program_hash: str = ""


class ProgramInfo(Info, frozen=True):
    family: str = ""  # of the model that it was lowered from
    program_hash: str = ""  # of all its tasks together
    tasks: list[ProgramTask]
