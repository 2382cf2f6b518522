"""`har report`."""

from pathlib import Path
from typing import Annotated

import typer

from har_cli.cli.options import Data, Force, Json, Seed, last_written
from har_cli.cli.output import print_json


def report(
    source: Annotated[Path | None, last_written("ARTIFACT")] = None,
    no_explain: Annotated[
        bool,
        typer.Option("--no-explain", help="Leave out the model's explanation, which takes some seconds."),
    ] = False,
    data: Data = None,
    seed: Seed = 0,
    out: Annotated[
        Path | None,
        typer.Option(
            "-o", "--out", metavar="DIR|FILE.html", help="Write here instead of artifacts/report/v<N>."
        ),
    ] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write one self-contained HTML page on an artifact and all that it was made from."""
    from har_cli.stages.report import report

    result = report(source, explain=not no_explain, data=data, seed=seed, out=out, force=force)
    if as_json:
        print_json(
            {"page": result.page, "subject": result.subject.path, "sections": result.sections},
            result.artifact,
        )
    else:
        print(result.page)


COMMANDS = (report,)
