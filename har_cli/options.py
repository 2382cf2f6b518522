"""Declaring an option once, for the library and the command line.

A stage's parameter, or a field of an `Options` model, gives the type, limits, default and help:

    prune: Annotated[float, Field(ge=0, lt=1), Option("Remove this share of the neurons.", "FRACTION")] = 0

`checked` applies that to calls of the stage, and `har_cli.cli.command` builds the command from it.
"""

import csv
import inspect
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cache, wraps
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated, Any, ClassVar, ParamSpec, Self, TypeVar, get_type_hints

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from har_cli.errors import HarError

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")
_CONFIG = ConfigDict(allow_inf_nan=False, arbitrary_types_allowed=True)


@dataclass(frozen=True)
class Option:
    """Makes a parameter or a field an option. Its type decides how the text is read.

    A sequence is `A,B` and a mapping is `NAME=VALUE,...`; both may be repeated. A bool is a flag.
    """

    help: str
    metavar: str | None = None  # by default from the type
    _: KW_ONLY
    flag: str | None = None  # if not the parameter's name: "--rate", "-o --out" or "--clip/--no-clip"
    group: str | None = None  # its heading in --help
    parse: Callable[[list[str]], Any] | None = None  # for another syntax; it gets a text for each repeat

    def flags(self, name: str) -> list[str]:
        return (self.flag or flag_for(name)).split()

    def label(self, name: str) -> str:
        """What a message calls it."""
        return self.flags(name)[-1].partition("/")[0]


class Argument(Option):
    """Makes a parameter a positional argument. A sequence takes several."""

    def label(self, name: str) -> str:
        return (self.metavar or name).strip("[].")


class Spread:
    """Makes the fields of `models` options. The parameter gets a dictionary of those that were given."""

    def __init__(self, *models: type[BaseModel], exclude: Sequence[str] = ()) -> None:
        self.models, self.exclude = models, exclude


def flag_for(name: str) -> str:
    return "--" + name.strip("_").replace("_", "-")


def marker_in(metadata: Iterable[object]) -> Any:
    """The `Option`, `Argument` or `Spread` among an annotation's metadata, or None."""
    return next((item for item in metadata if isinstance(item, Option | Spread)), None)


def _refusal(error: ValidationError, label: str) -> HarError:
    problem = error.errors()[0]
    message = problem["msg"].removeprefix("Value error, ").rstrip(".")
    if not label:  # a check of several fields together, whose message names them
        return HarError(f"{message}.")
    if problem["type"] == "value_error":
        return HarError(f"{label}: {message}.")
    value = problem["input"]
    shown = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    message = re.sub("^Input should", "The value must", message)  # elsewhere an input is an artifact
    return HarError(f"{label} {shown or repr('')}: {message[0].lower()}{message[1:]}.")


class Options(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """Options that belong together. Keep these models in modules that load without torch."""

    help_group: ClassVar[str | None] = None  # the heading in --help of the fields that this class declares
    defaults: ClassVar[Mapping[str, Any]] = {}  # other defaults for inherited fields

    @model_validator(mode="before")
    @classmethod
    def _with_defaults(cls, given: Any) -> Any:
        return {**cls.defaults, **given} if isinstance(given, Mapping) else given

    @classmethod
    def parse(cls, given: Mapping[str, Any], subject: str = "this command") -> Self:
        """As the constructor, but a bad value is a `HarError` that names its option."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            problem = error.errors()[0]
            label = cls.label(str(problem["loc"][0])) if problem["loc"] else ""
            if problem["type"] == "extra_forbidden":
                raise HarError(f"{label} does not apply to {subject}. Leave it out.") from error
            raise _refusal(error, label) from error

    @classmethod
    def label(cls, name: str) -> str:
        """The flag of a field."""
        option = marker_in(cls.model_fields[name].metadata) if name in cls.model_fields else None
        return option.label(name) if option else flag_for(name)


@dataclass(frozen=True)
class Declared:
    """A function's parameter that has an `Option`, an `Argument` or a `Spread`."""

    parameter: inspect.Parameter
    annotation: Any
    marker: Any

    def check(self, value: Any) -> Any:
        """`value` as its declared type. A `Spread` is left to the stage, which knows the model to use."""
        if isinstance(self.marker, Spread):
            return value
        try:
            return TypeAdapter(self.annotation, config=_CONFIG).validate_python(value)
        except ValidationError as error:
            raise _refusal(error, self.marker.label(self.parameter.name)) from error


@cache
def declared_by(function: Callable[..., Any]) -> dict[str, Declared]:
    function = inspect.unwrap(function)
    parameters = inspect.signature(function).parameters
    # Not the return type, which may be imported for the type checker alone.
    annotated = SimpleNamespace(__annotations__={name: each.annotation for name, each in parameters.items()})
    declared = {}
    for name, annotation in get_type_hints(annotated, function.__globals__, include_extras=True).items():
        if marker := marker_in(getattr(annotation, "__metadata__", ())):
            declared[name] = Declared(parameters[name], annotation, marker)
    return declared


def checked(stage: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Give `stage` its arguments as their declared types, such as a `Path` for a `str`, or refuse them."""

    @wraps(stage)
    def run(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        call = inspect.signature(stage).bind(*args, **kwargs)
        for name, declared in declared_by(stage).items():
            if name in call.arguments:
                call.arguments[name] = declared.check(call.arguments[name])
        return stage(*call.args, **call.kwargs)

    return run


def split(text: str) -> list[str]:
    """The items of `A,B`. An item that holds a comma goes in double quotes."""
    rows = csv.reader(text.splitlines(), skipinitialspace=True)
    return [item.strip() for row in rows for item in row if item.strip()]


def _bytes(size: Any) -> Any:
    if not isinstance(size, str):
        return size
    found = re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([km])i?)?b?", size.strip().lower())
    if not found:
        raise ValueError(f"{size!r} is not a size. Write bytes, as in 20480, or 20kB")
    return int(float(found[1]) * {None: 1, "k": 1024, "m": 1024**2}[found[2]])


def last_written(kinds: str) -> Argument:
    """The argument that names a stage's input."""
    return Argument("The artifact to read. Default: the last one written from this folder.", f"[{kinds}]")


Size = Annotated[int, BeforeValidator(_bytes), Field(ge=0)]

Out = Annotated[
    Path | None,
    Option("Write the result to this folder. Default: artifacts/<kind>/v<N>.", "DIR", flag="-o --out"),
]
Force = Annotated[
    bool,
    Option(
        "Replace the -o folder, whatever it holds. Without this, only an empty folder or an unedited "
        "artifact of the same kind is replaced."
    ),
]
Seed = Annotated[
    int, Field(ge=0, lt=2**32), Option("The seed of the random numbers. The same seed gives the same result.")
]
Threads = Annotated[
    int | None,
    Field(ge=1),
    Option("Use at most this many cores. The result does not depend on it. Default: all."),
]
Data = Annotated[
    Path | None, Option("Where the model's windows are now. It is needed only if they have moved.", "WINDOWS")
]
Channels = Annotated[
    Sequence[str] | None,
    Option(
        "Use only these channels (acc_x), sensors (acc) or body sites (ankle). Default: those that `har "
        "preprocess` chose."
    ),
]
Tasks = Annotated[
    Sequence[str] | None,
    Option("Use only these tasks of a model from `har incremental`. Default: all.", flag="--task"),
]
