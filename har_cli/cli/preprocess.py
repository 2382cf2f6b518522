"""`har preprocess`."""

from typing import Annotated

import typer

from har_cli.cli import options, output


def preprocess(
    source: Annotated[str, typer.Argument(metavar="NAME|PATH")],
    out: options.Out = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Cut recordings into labelled windows, split by person."""
    from har_cli.stages.preprocess import preprocess as run

    result = run(source, out=out, force=force)
    if as_json:
        return output.print_json({"windows": result.windows, "classes": result.classes}, result.artifact)
    output.print_tables(output.table("Windows", ["", ""], result.windows.items()), artifact=result.artifact)


COMMANDS = (preprocess,)
