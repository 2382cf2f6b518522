"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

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


def valued(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


def tasks(given: list[str] | None) -> list[str] | None:
    """The names in `--task A,B` and in `--task A --task B`."""
    return [name for text in given or () for name in split(text) or ()] or None


def split(text: str | None) -> list[str] | None:
    """The items of an `A,B` option. An item that holds a comma goes in double quotes."""
    import csv

    if text is None:
        return None
    return [item.strip() for item in next(csv.reader([text], skipinitialspace=True), []) if item.strip()]
