"""Options for every command that reads a user's recordings: the fields of `data.settings.Reading`."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, get_args

import typer

from har_cli.cli.options import split, valued
from har_cli.errors import HarError

_GROUP = "Reading recordings"


def _valued(kind: Any, metavar: str, help: str) -> Any:
    return Annotated[kind | None, valued(metavar, help, _GROUP)]


def _named(kind: Any, name: str, help: str, metavar: str | None = None) -> Any:
    return Annotated[kind, typer.Option(name, metavar=metavar, help=help, rich_help_panel=_GROUP)]


_FOR_A_MODEL = {
    "mapping": _named(
        str | None, "--map", "The recording's name for a channel or sensor.", "MODEL=RECORDING,..."
    ),
    "no_unit_check": _named(
        bool, "--no-unit-check", "Accept signals that are unlike the training data in size."
    ),
}
_FOR_ALL = {
    "max_gap": _valued(
        float, "SECONDS", "Interpolate gaps up to this long, and cut at longer ones. Default: 0.25."
    ),
    "source_rate": _valued(float, "HZ", "The rate of recordings that have no time column."),
    "layout": _valued(str, "PATTERN", "What the paths say, as in '{label}/{subject}.csv'."),
    "units": _valued(str, "NAME=UNIT,...", "Units that the files lack, as in acc=m/s2,gyro=deg/s."),
    "columns": _valued(str, "A,B", "Names for all the columns, in place of a header."),
    "time_column": _valued(str, "NAME|none", "The column of times."),
    "time_unit": _valued(str, "s|ms|us|ns", "The unit of the times."),
    "label_column": _valued(str, "NAME|none", "The column of labels."),
    "subject_column": _valued(str, "NAME|none", "The column of people."),
    "encoding": _valued(str, "NAME", "The files' text encoding. Default: utf-8."),
    "skip_bad_rows": _named(bool, "--skip-bad-rows", "Leave out and count unreadable rows."),
}
Command = Callable[..., None]


def pairs(text: str | None, option: str) -> dict[str, str] | None:
    """The items of an `A=1,B=2` option."""
    if text is None:
        return None
    items = [item.partition("=") for item in split(text) or ()]
    if not items or not all(key.strip() and value.strip() for key, _, value in items):
        raise HarError(f"{option} {text}: write it as NAME=VALUE,NAME=VALUE.")
    return {key.strip(): value.strip() for key, _, value in items}


def _parsed(
    units: str | None = None, columns: str | None = None, skip_bad_rows: bool = False, **plain: object
) -> dict[str, Any]:
    """These options' values as `Reading.of` takes them."""
    return {
        "units": pairs(units, "--units"),
        "columns": split(columns),
        "skip_bad_rows": skip_bad_rows or None,
        **plain,
    }


def flag(name: str) -> str:
    return "--map" if name == "mapping" else f"--{name.replace('_', '-')}"


def _parameter(name: str, option: Any, hidden: bool) -> inspect.Parameter:
    kind = get_args(option)[0]
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=False if kind is bool else None,
        annotation=Annotated[kind, typer.Option(flag(name), hidden=True)] if hidden else option,
    )


def reads(for_model: bool = False, hidden: bool = False) -> Callable[[Command], Command]:
    """Put these options in place of a command's parameter `how`, which gets them as a stage's arguments.

    Those are the fields of `Reading`, and `for_model` also `mapping` and `check_units`.
    """
    options = (_FOR_A_MODEL if for_model else {}) | _FOR_ALL

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**given: Any) -> None:
            how = _parsed(**{name: given.pop(name) for name in _FOR_ALL})
            if for_model:
                how["mapping"] = pairs(given.pop("mapping"), "--map")
                how["check_units"] = not given.pop("no_unit_check")
            command(**given, how=how)

        parameters = []
        for own in inspect.signature(command, eval_str=True).parameters.values():
            if own.name == "how":
                parameters += [_parameter(name, option, hidden) for name, option in options.items()]
            else:
                parameters.append(own)
        run.__dict__["__signature__"] = inspect.Signature(parameters)
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate
