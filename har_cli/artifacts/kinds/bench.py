from har_cli.artifacts.kinds.base import Info
from har_cli.artifacts.kinds.task import ScoredTask


class BenchInfo(Info, frozen=True):
    board: str
    kernels: str
    tasks: list[ScoredTask]
