"""What each class is, in words and attributes: from the user's file, the shipped one, or its name."""

from __future__ import annotations

import tomllib
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from har_cli.errors import HarError
from har_cli.names import suggestion, words

_SHIPPED = Path(__file__).with_name("activities.toml")
_OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)


class Activity(BaseModel, frozen=True, extra="forbid", str_strip_whitespace=True):
    description: str = ""
    attributes: dict[str, Annotated[float, Field(ge=0, le=1)]] | None = None  # those left out are 0
    classes: Annotated[tuple[str, ...], _OneOrMore] = ()  # other names for it, as NAME or DATASET/NAME


class Descriptions(BaseModel, frozen=True):
    vocabulary: dict[str, str]  # each attribute, and what it means
    activities: dict[str, Activity]

    def find(self, name: str, dataset: str = "") -> str | None:
        """The key of the activity that this class is."""
        if name in self.activities:
            return name
        for wanted in (words(f"{dataset}/{name}"), words(name)):
            for key, activity in self.activities.items():
                if wanted in map(words, (key, *activity.classes)):
                    return key
        return None


def _by_words(table: dict[str, Any], place: str) -> dict[str, Any]:
    """The table under its keys' `words`. Of two that differ only in spelling, neither is to win unnoticed."""
    typed: dict[str, str] = {}
    for key in table:
        if (first := typed.setdefault(words(key), key)) != key:
            raise HarError(f"{place}: {first!r} and {key!r} are the same name. Keep one.")
    return {name: table[key] for name, key in typed.items()}


def _activity(path: Path, name: str, table: object, vocabulary: dict[str, str]) -> Activity:
    if isinstance(table, str):
        table = {"description": table}
    if not isinstance(table, dict):
        raise HarError(f"{path}, {name}: give a description in quotes, or one table under [{name}].")
    try:
        activity = Activity.model_validate(_by_words(table, f"{path}, {name}"))
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, (name, *first["loc"])))
        raise HarError(
            f"{path}, {key}: {first['msg']}. A class has a `description`, and `attributes` from 0 to 1."
        ) from error
    if activity.attributes is None:
        return activity
    spelled = {words(attribute): attribute for attribute in vocabulary}
    if strange := [attribute for attribute in activity.attributes if words(attribute) not in spelled]:
        raise HarError(
            f"{path}, {name}: there is no attribute {strange[0]!r}. {suggestion(strange[0], vocabulary)} "
            "A [vocabulary] table lists your own."
        )
    graded = {spelled[key]: value for key, value in _by_words(activity.attributes, f"{path}, {name}").items()}
    return activity.model_copy(update={"attributes": graded})


def read(path: Path, vocabulary: dict[str, str]) -> Descriptions:
    """A file's descriptions. Its attributes are of its own vocabulary, or else of this one."""
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise HarError(
            f"{path} is not TOML: {error}. Put descriptions, and names that hold a space, in quotes."
            if isinstance(error, tomllib.TOMLDecodeError)
            else f"{path} is not in UTF-8. Save it in that encoding."
        ) from error
    for key in [key for key in tables if words(key) == "vocabulary"]:
        vocabulary = tables.pop(key)
    if not isinstance(vocabulary, dict) or not vocabulary or {type(v) for v in vocabulary.values()} != {str}:
        raise HarError(f'{path}: [vocabulary] lists attributes, as in speed = "How fast". Correct it.')
    activities = {name: _activity(path, name, table, vocabulary) for name, table in tables.items()}
    return Descriptions(vocabulary=vocabulary, activities=activities)


@cache
def shipped() -> Descriptions:
    return read(_SHIPPED, {})
