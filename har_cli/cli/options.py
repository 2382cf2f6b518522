"""Options that several commands share."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from har_cli.errors import HarError

Out = Annotated[
    Path | None,
    typer.Option("-o", "--out", metavar="DIR", help="Write here instead of artifacts/<kind>/v<N>."),
]
Force = Annotated[bool, typer.Option("--force", help="Replace whatever the -o folder holds.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of tables.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="Seed of the random numbers.")]
Threads = Annotated[int | None, typer.Option(min=1, metavar="N", help="Most cores to use.")]
Data = Annotated[
    Path | None, typer.Option(metavar="WINDOWS", help="Where the windows are now, if they have moved.")
]
Tasks = Annotated[
    list[str] | None,
    typer.Option("--task", metavar="A,B", help="Only these tasks of an incremental model. Default: all."),
]


def valued(metavar: str, help: str, group: str | None = None) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel=group)


def last_written(kinds: str) -> Any:
    """The argument that names a stage's input."""
    return typer.Argument(metavar=f"[{kinds}]", help="Default: the last written from this folder.")


def parse_size(text: str, option: str) -> int:
    found = re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([km])i?)?b?", text.strip().lower())
    if not found:
        raise HarError(f"{option}: {text!r} is not a size. Write bytes, as in 20480, or 20kB.")
    return int(float(found[1]) * {None: 1, "k": 1024, "m": 1024**2}[found[2]])


def tasks(given: list[str] | None) -> list[str] | None:
    """The names in `--task A,B` and in `--task A --task B`."""
    return [name for text in given or () for name in split(text) or ()] or None


def split(text: str | None) -> list[str] | None:
    """The items of an `A,B` option. An item that holds a comma goes in double quotes."""
    import csv

    if text is None:
        return None
    return [item.strip() for item in next(csv.reader([text], skipinitialspace=True), []) if item.strip()]
