"""The kinds of artifact, each with the type of its manifest's `info`."""

from har_cli.artifacts.kinds.base import Info
from har_cli.artifacts.kinds.bench import BenchInfo
from har_cli.artifacts.kinds.bits import BitsInfo
from har_cli.artifacts.kinds.explanation import ExplanationInfo
from har_cli.artifacts.kinds.firmware import FirmwareInfo
from har_cli.artifacts.kinds.firmware import FirmwareTask as FirmwareTask
from har_cli.artifacts.kinds.firmware import ImageInfo as ImageInfo
from har_cli.artifacts.kinds.model import ModelInfo
from har_cli.artifacts.kinds.model import ModelTask as ModelTask
from har_cli.artifacts.kinds.program import ProgramInfo
from har_cli.artifacts.kinds.program import ProgramTask as ProgramTask
from har_cli.artifacts.kinds.raw import RawInfo
from har_cli.artifacts.kinds.report import ReportInfo
from har_cli.artifacts.kinds.task import ScoredTask as ScoredTask
from har_cli.artifacts.kinds.task import TaskInfo as TaskInfo
from har_cli.artifacts.kinds.windows import WindowsInfo

KINDS: dict[str, type[Info]] = {
    "raw": RawInfo,
    "windows": WindowsInfo,
    "bits": BitsInfo,
    "model": ModelInfo,
    "program": ProgramInfo,
    "firmware": FirmwareInfo,
    "bench": BenchInfo,
    "zsl": Info,
    "sweep": Info,
    "explanation": ExplanationInfo,
    "report": ReportInfo,
}
# The kinds that lead from recordings to firmware, in order, each with its command.
WRITTEN_BY = {
    "raw": "fetch",
    "windows": "preprocess",
    "bits": "booleanize",
    "model": "train",
    "program": "quantize",
    "firmware": "export",
}
