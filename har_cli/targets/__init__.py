"""What firmware runs on. A board names a core, a chip family, a sensor and a programmer.

Each of the five is a folder that is found by its name, such as `sensors/lsm6dsl`. The folders that the
environment variable `HAR_TARGETS` lists are laid out like this package, and are searched after it.
"""

import os
from pathlib import Path

from har_cli.targets.descriptions import DEFAULT_BOARD, Board, board_folder, find_board, shipped_boards
from har_cli.targets.image_options import ImageOptions, SensorSettings

__all__ = [
    "DEFAULT_BOARD",
    "Board",
    "ImageOptions",
    "SensorSettings",
    "board_folder",
    "find_board",
    "shipped_boards",
]

__path__ += [str(Path(root).absolute()) for root in os.getenv("HAR_TARGETS", "").split(os.pathsep) if root]
