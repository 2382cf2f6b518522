# TEMPORARY: import from har_cli.targets.
from har_cli.targets import DEFAULT_BOARD, Board, board_folder, shipped_boards  # noqa: F401

read_board = Board.read
