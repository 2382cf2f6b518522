"""Options for every command that reads a user's recordings: the fields of `data.settings.Reading`."""

from typing import Annotated, Any

import typer

from har_cli.cli.options import split
from har_cli.errors import HarError


def _text(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


SourceRate = Annotated[float | None, _text("HZ", "The rate of recordings that have no time column.")]
Units = Annotated[str | None, _text("NAME=UNIT,...", "Units that the files lack, as in acc=m/s2,gyro=deg/s.")]
Layout = Annotated[str | None, _text("PATTERN", "What the paths say, as in '{label}/{subject}.csv'.")]
Columns = Annotated[str | None, _text("A,B", "Names for all the columns, in place of a header.")]
TimeColumn = Annotated[str | None, _text("NAME|none", "The column of times.")]
TimeUnit = Annotated[str | None, _text("s|ms|us|ns", "The unit of the times.")]
LabelColumn = Annotated[str | None, _text("NAME|none", "The column of labels.")]
SubjectColumn = Annotated[str | None, _text("NAME|none", "The column of people.")]
Encoding = Annotated[str | None, _text("NAME", "The files' text encoding.  [default: utf-8]")]
SkipBadRows = Annotated[bool, typer.Option("--skip-bad-rows", help="Leave out and count unreadable rows.")]
MaxGap = Annotated[
    float | None,
    _text("SECONDS", "Interpolate gaps up to this long, and cut at longer ones.  [default: 0.25]"),
]
Map = Annotated[
    str | None,
    typer.Option(
        "--map", metavar="MODEL=RECORDING,...", help="The recording's name for a channel or sensor."
    ),
]


def pairs(text: str | None, option: str) -> dict[str, str] | None:
    """The items of an `A=1,B=2` option."""
    if text is None:
        return None
    items = [item.partition("=") for item in split(text) or ()]
    if not items or not all(key.strip() and value.strip() for key, _, value in items):
        raise HarError(f"{option} {text}: write it as NAME=VALUE,NAME=VALUE.")
    return {key.strip(): value.strip() for key, _, value in items}


def parsed(
    units: str | None = None, columns: str | None = None, skip_bad_rows: bool = False, **plain: object
) -> dict[str, Any]:
    """These options' values as `Reading.of` takes them."""
    return {
        "units": pairs(units, "--units"),
        "columns": split(columns),
        "skip_bad_rows": skip_bad_rows or None,
        **plain,
    }
