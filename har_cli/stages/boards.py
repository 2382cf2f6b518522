"""`har boards`: the boards that firmware can be exported for, and the serial ports that are attached."""

from dataclasses import dataclass

from har_cli.device.ports import AttachedPort, attached_ports
from har_cli.export.boards import Board, shipped_boards


@dataclass(frozen=True)
class BoardsResult:
    boards: list[Board]
    ports: list[AttachedPort]


def boards() -> BoardsResult:
    return BoardsResult(shipped_boards(), attached_ports())
