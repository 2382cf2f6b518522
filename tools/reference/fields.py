"""Tables of a class's fields. A field's meaning is the comment beside it or above it in the source."""

import ast
import inspect
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import takewhile
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Never, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel

from tools.reference.markdown import docstring, link, prose, table, ticked

PLAIN_TYPES = {bool: "true or false", int: "integer", float: "number", str: "text", Path: "path", Any: "any"}


class Field(NamedTuple):
    annotation: Any
    meaning: str
    is_required: bool  # by a pydantic model that checks it


@cache
def _source(path: str) -> tuple[list[str], ast.Module]:
    text = Path(path).read_text(encoding="utf-8")
    return text.splitlines(), ast.parse(text)


def _comments(cls: type) -> Iterator[tuple[str, str]]:
    """Each field that the class itself declares, with its comment."""
    lines, module = _source(inspect.getfile(cls))
    definition = next(n for n in module.body if isinstance(n, ast.ClassDef) and n.name == cls.__name__)
    for node in definition.body:
        if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name):
            above = takewhile(lambda line: line.lstrip().startswith("#"), reversed(lines[: node.lineno - 1]))
            beside = lines[(node.end_lineno or 0) - 1].encode()[node.end_col_offset :].decode()
            comment = " ".join(line.strip().lstrip("# ") for line in [*reversed(list(above)), beside])
            yield node.target.id, comment.strip()


def is_object(annotation: Any) -> bool:
    """Whether it is one of this project's classes."""
    return isinstance(annotation, type) and annotation.__module__.startswith(("har_cli.", "tools."))


def fields_of(*classes: type) -> dict[str, Field]:
    """Their own and inherited fields. A later field replaces an earlier one, and `Never` removes it."""
    found = {}
    for cls in classes:
        hints = get_type_hints(cls)
        checked = cls.model_fields if issubclass(cls, BaseModel) else {}
        for base in filter(is_object, reversed(cls.__mro__)):
            for name, comment in _comments(base):
                found[name] = Field(hints[name], comment, name in checked and checked[name].is_required())
    return {name: field for name, field in found.items() if field.annotation is not Never}


def alternatives(annotation: Any) -> list[Any]:
    """The members of a union, or else the type alone, without None and without metadata."""
    if get_origin(annotation) is Annotated:
        return alternatives(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [each for member in get_args(annotation) for each in alternatives(member)]
    return [] if annotation is NoneType else [annotation]


class Objects:
    """Makes the tables of one page, and a section for each class that they mention."""

    def __init__(self, is_toml: bool = False, described_elsewhere: Mapping[type, str] | None = None) -> None:
        self.is_toml = is_toml  # then no value is null, and a key may be required
        self.described_elsewhere = described_elsewhere or {}  # with the text that stands for each
        self.mentioned: list[type] = []

    def type_name(self, annotation: Any) -> str:
        names = [self._name(each) for each in alternatives(annotation)]
        if NoneType in get_args(annotation) and not self.is_toml:
            names.append("null")
        return " or ".join(names)

    def _name(self, annotation: Any) -> str:
        origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
        if origin is Literal:
            return "one of " + ticked(f'"{choice}"' for choice in arguments)
        if origin in (list, tuple, Sequence):
            return f"list of {self.type_name(arguments[0])}" if arguments else "list"
        if origin in (dict, Mapping):
            noun = "table" if self.is_toml else "object"
            return (
                f"{noun} of {self.type_name(arguments[1])}" if arguments and is_object(arguments[1]) else noun
            )
        if annotation in self.described_elsewhere:
            return self.described_elsewhere[annotation]
        if not is_object(annotation):
            return PLAIN_TYPES[annotation]
        if annotation not in self.mentioned:
            self.mentioned.append(annotation)
        return link(annotation.__name__, annotation.__name__)

    def table(self, *classes: type) -> str:
        rows = []
        for name, field in fields_of(*classes).items():
            required = ", required" if field.is_required and self.is_toml and name != "name" else ""
            rows.append((f"`{name}`", self.type_name(field.annotation) + required, prose(field.meaning)))
        return table(("Key", "Type", "Meaning"), rows)

    def sections(self) -> Iterator[str]:
        for cls in self.mentioned:  # a table may mention further classes, which join the list
            yield from (f"### {cls.__name__}", docstring(cls), self.table(cls))
