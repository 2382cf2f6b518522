"""The pieces that the pages are made of."""

import inspect
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

ROOT = Path(__file__).parents[2]


def document(title: str, source: str, parts: Iterable[str]) -> str:
    """A whole page. Empty parts are left out."""
    notice = f"*This page is generated from {source}. To change it, edit the source and run `make docs`.*"
    return "\n\n".join([f"# {title}", notice, *filter(None, parts)]) + "\n"


def prose(text: str) -> str:
    """Plain text in which flags are set as code, and nothing else is taken for Markdown."""
    pieces = re.split(r"(`[^`]*`)", text)
    for index in range(0, len(pieces), 2):  # those outside backticks
        escaped = re.sub(r"([*<])", r"\\\1", pieces[index])
        pieces[index] = re.sub(r"(?<![\w-])(--[a-z][\w-]*(?:=\S*\w)?)", r"`\1`", escaped)
    return "".join(pieces)


def docstring(of: object) -> str:
    """Its own docstring. One that a class inherits, or that Python makes from a signature, is none."""
    text = of.__doc__ or ""
    return "" if text.startswith(f"{getattr(of, '__name__', '')}(") else prose(inspect.cleandoc(text))


def ticked(names: Iterable[object]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def link(text: str, heading: str) -> str:
    """To a heading of the same page."""
    anchor = re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
    return f"[{text}](#{anchor})"


def file_link(path: str) -> str:
    return f"[`{path}`](../../{path})"


def code(language: str, text: str) -> str:
    return f"```{language}\n{text.strip()}\n```"


def table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A table with no rows is empty text."""

    def line(cells: Sequence[object]) -> str:
        return "| " + " | ".join(" ".join(str(cell).split()).replace("|", "\\|") for cell in cells) + " |"

    lines = [line(row) for row in rows]
    return "\n".join([line(columns), "|---" * len(columns) + "|", *lines]) if lines else ""
