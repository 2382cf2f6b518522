from har_cli.artifacts.kinds.base import Info
from har_cli.artifacts.kinds.task import ScoredTask


class BenchInfo(Info, frozen=True):
    board: str  # The board that the firmware was built for.
    kernels: str  # The firmware's kernels: fused or cmsis-nn.
    tasks: list[ScoredTask]  # The tasks that were run.
