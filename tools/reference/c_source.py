"""Quoting C headers."""

import re
from collections.abc import Iterator

from tools.reference.markdown import ROOT, code, file_link, prose

# Include guards, includes and what lets C++ include a header.
_BOILERPLATE = re.compile(
    r"^#ifndef (\w+_H)\n#define \1\n|^#include <.*\n|^#ifdef __cplusplus\n.*\n#endif\n|^#endif\s*\Z",
    re.MULTILINE,
)


def read(path: str) -> str:
    return (ROOT / path).read_text(encoding="utf-8")


def paragraphs(header: str) -> list[str]:
    """The header's parts between blank lines, without its boilerplate."""
    parts = _BOILERPLATE.sub("", header).split("\n\n")
    return [part.strip("\n") for part in parts if part.strip()]


def header_section(path: str) -> Iterator[str]:
    """The file's opening comment as text, and then its declarations."""
    opening, _, rest = read(path).partition("*/")
    yield f"### {path.rpartition('/')[2]}"
    yield prose(re.sub(r"^(/\*| \*) ?", "", opening, flags=re.MULTILINE).strip())
    yield f"This is {file_link(path)}:"
    yield code("c", "\n\n".join(paragraphs(rest)))
