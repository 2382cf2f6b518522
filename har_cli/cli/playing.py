"""The options of `har predict` that say how to read a recording, for commands that play one to a board."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, get_args

import typer

from har_cli.cli import reading

HELP = "It is read as by `har predict`, and takes the same --units, --map, --source-rate and so on."
_OPTIONS = {
    "mapping": reading.Map,
    "units": reading.Units,
    "source_rate": reading.SourceRate,
    "max_gap": reading.MaxGap,
    "columns": reading.Columns,
    "time_column": reading.TimeColumn,
    "time_unit": reading.TimeUnit,
    "label_column": reading.LabelColumn,
    "subject_column": reading.SubjectColumn,
    "encoding": reading.Encoding,
    "skip_bad_rows": reading.SkipBadRows,
    "no_unit_check": Annotated[bool, None],
}


def _hidden(name: str) -> inspect.Parameter:
    kind = get_args(_OPTIONS[name])[0]
    option = typer.Option("--map" if name == "mapping" else f"--{name.replace('_', '-')}", hidden=True)
    default = False if kind is bool else None
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, option]
    )


def plays(parameter: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Add the options to a command, whose path `parameter` then reaches it as a `Playback`, or None."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def run(**given: Any) -> None:
            from har_cli.data.settings import Reading
            from har_cli.device.playback import Playback

            own = {name: given.pop(name) for name in _OPTIONS}
            mapping, check_units = reading.pairs(own.pop("mapping"), "--map"), not own.pop("no_unit_check")
            if given[parameter]:
                given[parameter] = Playback(
                    given[parameter], Reading.of(**reading.parsed(**own)), mapping, check_units
                )
            command(**given)

        parameters = [*inspect.signature(command, eval_str=True).parameters.values(), *map(_hidden, _OPTIONS)]
        run.__dict__["__signature__"] = inspect.Signature(parameters)
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate
