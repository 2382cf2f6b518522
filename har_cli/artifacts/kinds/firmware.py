from collections.abc import Sequence
from typing import Any

from har_cli.artifacts.kinds.base import Info
from har_cli.artifacts.kinds.task import TaskInfo
from har_cli.targets import Board, ImageOptions, SensorSettings


class FirmwareTask(TaskInfo, frozen=True):
    steps: tuple[str, ...] = ()  # those whose cycles an image counts


class ImageInfo(Info, frozen=True):
    board: Board  # in full, since a user's folder may not last
    options: ImageOptions
    sensor: SensorSettings | None  # if the image reads one
    sketch_id: int | None = None  # the checksum of an Arduino board's sketch


class GraphInfo(Info, frozen=True):
    runtime: str  # the one that checked it
    interface: dict[str, Any]


class FirmwareInfo(Info, frozen=True):
    """Any export: an image for a board, a graph, or C sources, which have neither."""

    model_hash: str = ""  # empty in an image that only captures samples
    image: ImageInfo | None = None
    graph: GraphInfo | None = None
    tasks: Sequence[FirmwareTask] = ()  # those whose programs it carries
