"""`har boards`: the boards that firmware can be exported for, and the serial ports that are attached."""

from dataclasses import dataclass

from har_cli.targets import Board, shipped_boards
from har_cli.targets.usb import AttachedPort, attached_ports


@dataclass(frozen=True)
class BoardsResult:
    boards: list[Board]
    ports: list[AttachedPort]


def boards() -> BoardsResult:
    return BoardsResult(shipped_boards(), attached_ports())
