"""The command line: parse, call a stage, print. Only the command that is run is imported."""

import sys
from collections.abc import Callable, Collection
from importlib import import_module
from typing import Annotated

import typer

from har_cli import __version__
from har_cli.cli.output import print_line, show_feedback
from har_cli.cli.usage import Command, Commands
from har_cli.cli.verbs import VERBS
from har_cli.errors import HarError, explained


def _print_version(asked: bool) -> None:
    if asked:
        print(f"har {__version__}")
        raise typer.Exit


def _start(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    show_feedback()


def command_for(verb: str) -> Callable[..., None]:
    module = import_module(f"{__name__}.{VERBS[verb].module}")
    return getattr(module, f"{verb.replace('-', '_')}_command")


def application(runnable: Collection[str] = VERBS) -> typer.Typer:
    """The commands in `runnable` are imported. The others are only listed."""
    app = typer.Typer(
        help="har turns wearable motion recordings into verified Cortex-M4F firmware.",
        cls=Commands,
        callback=_start,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,  # Rich would double the time that --help takes
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for verb, (_, summary) in VERBS.items():
        command = command_for(verb) if verb in runnable else lambda: None
        app.command(verb, cls=Command, help=summary)(command)
    return app


def main() -> None:
    words = [word for word in sys.argv[1:] if not word.startswith("-")]
    try:
        application(runnable=words[:1])(prog_name="har")
    except Exception as error:
        message = explained(error)
        if message is None:
            raise
        print_line(f"error: {message}", stderr=True)
        sys.exit(getattr(error, "exit_status", HarError.exit_status))
