"""What the `program` function of a programmer is given, and what it gives back."""

from collections.abc import Mapping
from typing import NamedTuple

from har_cli.errors import HarError
from har_cli.targets.descriptions import Board
from har_cli.targets.elf import Image


class NotThisBoard(HarError):
    """What is behind the port may be another kind of board. `flash` adds what to do in that case."""


class Job(NamedTuple):
    board: Board
    image: Image
    sketch: Mapping[str, bytes]  # an Arduino board's files, by their paths, which begin with its folder
    port: str  # it is closed while the programmer works
    probe: str | None  # the user's --probe


class Programmed(NamedTuple):
    port: str  # a board that is its own USB device may come back under another name
    probe: str | None = None  # the id of the one that was used
