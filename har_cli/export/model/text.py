"""Values and users' text as C source."""

import re
import textwrap
from functools import cache
from typing import Any

import jinja2
import numpy as np

from har_cli.paths import TEMPLATES

_WIDTH = 110


def c_string(text: str) -> str:
    """A literal of the text's UTF-8 bytes. `?` is escaped because C99 has trigraphs."""
    plain = re.compile(rb'[^"\\?\x00-\x1f\x7f-\xff]')
    return '"' + "".join(chr(b) if plain.match(bytes([b])) else f"\\{b:03o}" for b in text.encode()) + '"'


def c_comment(text: str) -> str:
    """The text without anything that could end, nest or continue a comment."""
    return re.sub(
        r"[^\w .,:;()\[\]%+^=<>#'&-]|(?<!\w)/|/(?!\w)", "_", text.replace("/*", "_"), flags=re.ASCII
    )


def c_type(dtype: np.dtype) -> str:
    return f"{np.dtype(dtype).name}_t"


def c_values(array: np.ndarray, indent: int = 0) -> str:
    """A flat initialiser list, on one line if it fits."""
    values = ", ".join(map(str, array.ravel().tolist()))
    if indent + len(values) < _WIDTH - 40:
        return "{" + values + "}"
    margin = " " * (indent + 4)
    lines = textwrap.fill(
        values, _WIDTH, initial_indent=margin, subsequent_indent=margin, break_on_hyphens=False
    )
    return "{\n" + lines + ",\n" + " " * indent + "}"


def c_call(function: str, *arguments: object) -> str:
    """A statement, wrapped with its arguments aligned."""
    words = [str(argument).replace(" ", "\0") for argument in arguments]
    hanging = " " * (len(function) + 1)
    call = textwrap.fill(
        f"{function}({', '.join(words)});", _WIDTH - 4, subsequent_indent=hanging, break_on_hyphens=False
    )
    return call.replace("\0", " ")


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
