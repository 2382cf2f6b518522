"""Building a command from the options that its stage declares. See `har_cli.options`."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import typer
from pydantic import BaseModel

from har_cli.cli.usage import HelpAll
from har_cli.errors import HarError
from har_cli.names import class_named
from har_cli.options import Argument, Declared, Option, Spread, declared_by, marker_in, split

Json = Annotated[bool, Option("Print the result as one JSON object, instead of tables.", flag="--json")]

_REQUIRED = inspect.Parameter.empty
_METAVARS = {int: "N", float: "X", Path: "PATH", Sequence: "A,B", Mapping: "NAME=VALUE,..."}


def _bare(annotation: Any) -> Any:
    """A type without its metadata and its `| None`. Of a union, the first."""
    if get_origin(annotation) in (Annotated, Union, UnionType):
        return _bare(next(member for member in get_args(annotation) if member is not NoneType))
    return annotation


def _pairs(items: list[str]) -> dict[str, str]:
    pairs = [[part.strip() for part in item.split("=", 1)] for item in items]
    if not pairs or not all(len(pair) == 2 and all(pair) for pair in pairs):
        raise ValueError("write it as NAME=VALUE,NAME=VALUE")
    return dict(pairs)


@dataclass(frozen=True)
class Entry:
    """One line of a command's --help. Typer collects its text, and pydantic converts that."""

    name: str
    annotation: Any
    default: Any
    option: Option
    declared: Declared  # the parameter that gets its value: its own, or a `Spread`
    default_varies: bool = False  # among the models of a `Spread`; `default` is then the first one's

    @property
    def kind(self) -> Any:
        """`Sequence`, `Mapping`, `Literal`, or a plain type such as `bool`."""
        bare = _bare(self.annotation)
        origin = get_origin(bare) or bare
        return {list: Sequence, tuple: Sequence, dict: Mapping}.get(origin, origin)

    @property
    def choices(self) -> list[str]:
        return [str(choice) for choice in get_args(_bare(self.annotation))]

    def as_typed(self, value: Any) -> str:
        """A value as the user would give it."""
        if self.kind is bool:
            return "on" if value else "off"
        if self.kind is Sequence:
            return ",".join(map(str, value))
        if self.option.metavar == "SIZE":
            return f"{value / 1024:g}kB"
        return f"{value:g}" if isinstance(value, float) else str(value)

    @property
    def help(self) -> str:
        text, default = self.option.help, self.default
        if default is _REQUIRED:
            return text if isinstance(self.option, Argument) else f"{text} Required."
        is_plain_flag = self.kind is bool and not self.has_two_flags
        if is_plain_flag or default in (None, (), {}) or "Default:" in text:
            return text
        caveat = ", but it depends on the model" if self.default_varies else ""
        return f"{text} Default: {self.as_typed(default)}{caveat}."

    @property
    def has_two_flags(self) -> bool:
        """As in --clip/--no-clip."""
        return "/" in (self.option.flag or "")

    @property
    def metavar(self) -> str:
        if self.kind is Literal and not self.option.metavar:
            return "|".join(self.choices)
        return self.option.metavar or _METAVARS.get(self.kind, "NAME")

    def for_typer(self) -> inspect.Parameter:
        """A parameter that is None unless the user gives it."""
        shown: dict[str, Any] = {"help": self.help, "metavar": self.metavar}
        if isinstance(self.option, Argument):
            info = typer.Argument(**shown)
        else:
            info = typer.Option(*self.option.flags(self.name), rich_help_panel=self.option.group, **shown)
        collected: Any = bool if self.kind is bool else str
        if self.kind in (Sequence, Mapping) or self.option.parse:
            collected = list[str]
        return inspect.Parameter(
            self.name,
            inspect.Parameter.KEYWORD_ONLY,
            default=_REQUIRED if self.default is _REQUIRED else None,
            annotation=Annotated[collected | None, info],
        )

    def read(self, typed: Any) -> Any:
        """What typer collected, in the shape that the library takes."""
        try:
            if self.option.parse:
                return self.option.parse(typed)
            if self.kind is bool and not self.has_two_flags:
                return not self.default
            if self.kind is Literal:  # `MACRO-F1` is macro_f1
                return class_named(typed, self.choices) or typed
            if self.kind not in (Sequence, Mapping) or isinstance(self.option, Argument):
                return typed
            items = [item for text in typed for item in split(text)]
            return _pairs(items) if self.kind is Mapping else items
        except ValueError as error:
            given = " ".join([self.option.label(self.name), *typed])
            raise HarError(f"{given}: {error}. {self.option.help}") from error


def _defaults(name: str, models: Sequence[Any]) -> list[Any]:
    """A field's default in each of the models that gives it one."""
    return [
        getattr(model, "defaults", {}).get(name, field.get_default(call_default_factory=True))
        for model in models
        if (field := model.model_fields.get(name)) and not field.is_required()
    ]


def _entries(declared: Declared) -> Iterator[Entry]:
    marker, parameter = declared.marker, declared.parameter
    if not isinstance(marker, Spread):
        yield Entry(parameter.name, declared.annotation, parameter.default, marker, declared)
        return
    # Base classes come first, so that a field is listed under the group of the class that declares it.
    bases = [base for model in marker.models for base in reversed(model.__mro__)]
    for model in (base for base in bases if issubclass(base, BaseModel)):
        for name, field in model.model_fields.items():
            if name not in marker.exclude and (option := marker_in(field.metadata)):
                option = replace(option, group=option.group or vars(model).get("help_group"))
                default, *others = _defaults(name, marker.models) or [None]
                varies = any(other != default for other in others)
                yield Entry(name, field.rebuild_annotation(), default, option, declared, varies)


def _offered(printer: Callable[..., None], stages: Sequence[Callable[..., Any]]) -> list[Entry]:
    """The stages' options and then the printer's. A parameter overrides a field of the same name."""
    parameters: dict[str, Declared] = {}
    for stage in stages:
        parameters |= {name: each for name, each in declared_by(stage).items() if name not in parameters}
    parameters |= declared_by(printer)
    taken = {name for name, each in parameters.items() if not isinstance(each.marker, Spread)}
    entries = []
    for declared in parameters.values():
        for entry in _entries(declared):
            if entry.name not in taken or not isinstance(declared.marker, Spread):
                taken.add(entry.name)
                entries.append(entry)
    return entries


def command(*stages: Callable[..., Any]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Make a typer command of a function that calls a stage with `**given` and prints the result.

    `given` holds only what the user typed. The function's own parameters are further options.
    The command keeps its `stages` and `entries` as attributes, for the reference pages.
    """

    def decorate(printer: Callable[..., None]) -> Callable[..., None]:
        entries = _offered(printer, stages)

        def run(**typed: Any) -> None:
            given: dict[str, Any] = {}
            for entry in entries:
                if typed[entry.name] is None:
                    continue
                value, parameter = entry.read(typed[entry.name]), entry.declared.parameter
                if isinstance(entry.declared.marker, Spread) and parameter.kind is not parameter.VAR_KEYWORD:
                    given.setdefault(parameter.name, {})[entry.name] = value
                else:
                    given[entry.name] = entry.declared.check(value)
            printer(**given)

        parameters = [entry.for_typer() for entry in entries]
        parameters.append(
            inspect.Parameter("help_all", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=HelpAll)
        )
        run.__dict__.update(__signature__=inspect.Signature(parameters), stages=stages, entries=entries)
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate
