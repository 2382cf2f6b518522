"""Rendering templates, in which users' text stays text."""

import re
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from har_cli.operators.base import c_values
from har_cli.paths import TEMPLATES


def c_string(text: str) -> str:
    """A literal of the text's UTF-8 bytes. `?` is escaped because C99 has trigraphs."""
    plain = re.compile(rb'[^"\\?\x00-\x1f\x7f-\xff]')
    return '"' + "".join(chr(b) if plain.match(bytes([b])) else f"\\{b:03o}" for b in text.encode()) + '"'


def c_comment(text: str) -> str:
    """The text without anything that could end, nest or continue a comment."""
    return re.sub(
        r"[^\w .,:;()\[\]%+^=<>#'&/-]|(?<!\w)/|/(?!\w)", "_", text.replace("/*", "_"), flags=re.ASCII
    )


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(c_string=c_string, c_comment=c_comment, c_values=c_values)
    return environment


def render(template: str, /, **values: Any) -> str:
    """A file of `templates/`, with the filters `c_string`, `c_comment` and `c_values`."""
    return _environment().get_template(template).render(values)


def write_text(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="\n")
