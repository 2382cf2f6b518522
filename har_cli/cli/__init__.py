"""The command line: parse, call a stage, print. Commands import their stage, so that start-up is quick."""

import sys
from importlib import import_module
from typing import Annotated

import typer

from har_cli import __version__
from har_cli.errors import HarError

# Each module names its commands in COMMANDS. This order is the order of `har --help`.
_MODULES = (
    "fetch",
    "preprocess",
    "booleanize",
    "train",
    "zsl_eval",
    "enroll",
    "incremental",
    "sweep",
    "compare",
    "explain",
    "quantize",
    "export",
    "bench",
    "predict",
    "report",
    "device",
    "artifacts",
)

app = typer.Typer(
    help="From wearable motion recordings to verified Cortex-M4F firmware.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # Rich would double the time that --help takes
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for _module in _MODULES:
    for _command in import_module(f"{__name__}.{_module}").COMMANDS:
        _summary = (_command.__doc__ or "").partition("\n")[0]  # given whole, so that it wraps and is not cut
        app.command(_command.__name__.strip("_").replace("_", "-"), short_help=_summary)(_command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"har {__version__}")
        raise typer.Exit


@app.callback()
def _start(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    from har_cli.cli.output import show_feedback

    show_feedback()


def main() -> None:
    try:
        app(prog_name="har")
    except HarError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(f"error: {place}{error.strerror or error}. Put that right and run it again.", file=sys.stderr)
        sys.exit(HarError.exit_status)
