"""The command line: parse, call a stage, print. Commands import their stage, so that start-up is quick."""

import sys
from importlib import import_module
from typing import Annotated

import typer

from har_cli import __version__
from har_cli.cli.usage import Command
from har_cli.errors import CannotWrite, HarError

# The module that has each command in its COMMANDS. This order is the order of `har --help`.
_COMMANDS = {
    "fetch": "fetch",
    "preprocess": "preprocess",
    "booleanize": "booleanize",
    "train": "train",
    "zsl-eval": "zsl_eval",
    "enroll": "enroll",
    "incremental": "incremental",
    "sweep": "sweep",
    "compare": "compare",
    "explain": "explain",
    "quantize": "quantize",
    "export": "export",
    "bench": "bench",
    "predict": "predict",
    "report": "report",
    **dict.fromkeys(("flash", "monitor", "record", "emulate", "boards"), "device"),
    **dict.fromkeys(("list", "show"), "artifacts"),
}


def _print_version(asked: bool) -> None:
    if asked:
        print(f"har {__version__}")
        raise typer.Exit


def _start(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    from har_cli.cli.output import show_feedback

    show_feedback()


def application(*arguments: str) -> typer.Typer:
    """With the command that `arguments` start with, or else with them all."""
    app = typer.Typer(
        help="From wearable motion recordings to verified Cortex-M4F firmware.",
        callback=_start,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,  # Rich would double the time that --help takes
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for name in _COMMANDS.keys() & arguments[:1] or _COMMANDS:
        offered = import_module(f"{__name__}.{_COMMANDS[name]}").COMMANDS
        command = next(own for own in offered if own.__name__.strip("_").replace("_", "-") == name)
        summary = (command.__doc__ or "").partition("\n")[0]  # given whole, so that it wraps and is not cut
        app.command(name, cls=Command, short_help=summary)(command)
    return app


def main() -> None:
    try:
        application(*sys.argv[1:])(prog_name="har")
    except (HarError, CannotWrite) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(f"error: {place}{error.strerror or error}. Put that right and run it again.", file=sys.stderr)
        sys.exit(HarError.exit_status)
