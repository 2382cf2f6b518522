"""Boards. Each is a folder with a `board.toml` and the C that `firmware/app/board.h` asks for."""

from __future__ import annotations

import tomllib
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, ValidationError

from har_cli.errors import HarError
from har_cli.paths import FIRMWARE

DEFAULT_BOARD = "b-l475e-iot01a"
_SHIPPED = FIRMWARE / "boards"


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Memory(_Table):
    start: int
    bytes: PositiveInt


class FlashTiming(_Table):
    wait_states: int = Field(ge=0)
    code_cache_bytes: int = Field(ge=0)
    data_cache_bytes: int = Field(ge=0)


class Probe(_Table):
    """How pyOCD programs the board, and how the right chip is recognised."""

    target: str
    id_address: int
    id_mask: int
    id: int
    board_name: str | None = None  # what pyOCD calls the board that the probe is part of


class Power(_Table):
    active_mw: PositiveFloat
    sleep_mw: float = Field(ge=0)
    basis: str


class Virtual(_Table):
    serial: Literal["USART1", "USART2", "CMSDK"]


class Board(_Table):
    name: str
    title: str
    chip: str
    family: Literal["stm32l4"] | None = None  # a shipped folder of C that the board shares
    clock_hz: PositiveInt
    flash: Memory
    ram: Memory
    flash_timing: FlashTiming | None = None
    sensor: Literal["lsm6dsl"] | None = None
    meter_bus: str | None = None
    probe: Probe | None = None
    power: Power | None = None
    virtual: Virtual | None = None


def board_folder(board: str) -> Path:
    """The folder of a shipped board's name, or else the user's own folder."""
    for folder in (_SHIPPED / board.lower(), Path(board)):
        if (folder / "board.toml").is_file():
            return folder
    names = ", ".join(known.name for known in shipped_boards())
    raise HarError(f"There is no board {board!r}. Choose from {names}, or name a folder with a board.toml.")


def read_board(folder: Path) -> Board:
    path = folder / "board.toml"
    try:
        fields = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return Board.model_validate({"name": folder.resolve().name, **fields})
    except ValidationError as error:
        first = error.errors()[0]
        raise HarError(f"{path}: {'.'.join(map(str, first['loc']))}: {first['msg']}. Correct it.") from error
    except ValueError as error:
        raise HarError(f"{path} is not TOML in UTF-8: {error}. Correct it.") from error


def shipped_boards() -> list[Board]:
    return [read_board(path.parent) for path in sorted(_SHIPPED.glob("*/board.toml"))]


def board_sources(folder: Path) -> list[Path]:
    """The family's files, then the board's own, which replace those of the same name."""
    family = read_board(folder).family
    folders = [_SHIPPED / family, folder] if family else [folder]
    return [path for place in folders for path in sorted(place.iterdir()) if path.suffix in (".c", ".h")]
