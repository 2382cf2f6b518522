"""`har report`."""

from pathlib import Path
from typing import Annotated

import typer

from har_cli.cli.options import Data, Force, Json, Seed
from har_cli.cli.output import print_json


def report(
    source: Annotated[
        Path | None, typer.Argument(metavar="[ARTIFACT]", help="Default: the last written.")
    ] = None,
    explain: Annotated[bool, typer.Option(help="Explain the model too, which takes some seconds.")] = True,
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

    result = report(source, explain=explain, data=data, seed=seed, out=out, force=force)
    if as_json:
        print_json(
            {"page": result.page, "subject": result.subject.path, "sections": result.sections},
            result.artifact,
        )
    else:
        print(result.page)


COMMANDS = (report,)
