from collections.abc import Sequence
from typing import Any

from har_cli.artifacts.kinds.base import Info
from har_cli.artifacts.kinds.task import TaskInfo
from har_cli.targets import Board, ImageOptions, SensorSettings


class FirmwareTask(TaskInfo, frozen=True):
    steps: tuple[str, ...] = ()  # The names of the steps whose cycles an image counts.


class ImageInfo(Info, frozen=True):
    board: Board  # The board's whole description, since a user's own folder may not last.
    options: ImageOptions  # The options that it was built with.
    sensor: SensorSettings | None  # How the sensor is set, if the image reads one.
    sketch_id: int | None = None  # The checksum of an Arduino board's sketch.


class GraphInfo(Info, frozen=True):
    runtime: str  # The runtime that checked the graph.
    interface: dict[str, Any]  # The content of interface.json.


class FirmwareInfo(Info, frozen=True):
    """Every export is of this kind: an image for a board, a graph, or a C library."""

    model_hash: str = ""  # The program's hash. It is empty in an image that only captures samples.
    image: ImageInfo | None = None  # It is set in firmware for a board.
    graph: GraphInfo | None = None  # It is set in an ONNX or TFLite export.
    tasks: Sequence[FirmwareTask] = ()  # The tasks whose programs it carries.
