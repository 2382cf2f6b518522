"""protocol.md: the frames and messages of the serial protocol."""

import re
from collections.abc import Iterator

from tools.reference.c_source import header_section, read
from tools.reference.markdown import code, document, file_link

# The payloads that protocol.h names, and that are declared beside the code that fills them.
_PAYLOADS = (
    "firmware/app/replay.h",
    "templates/project/har_tasks.h.j2",
    "firmware/app/live.c",
    "firmware/app/ina228.h",
)
_STRUCT = re.compile(r"(?:^/\*(?:(?!\*/).)*\*/\n)?^typedef struct \{[^}]*\} (\w+);", re.MULTILINE | re.DOTALL)


def _payloads() -> Iterator[str]:
    """The structs that the messages name, and those that they hold in turn."""
    structs = {found[1]: (path, found[0]) for path in _PAYLOADS for found in _STRUCT.finditer(read(path))}
    texts = [read("firmware/app/protocol.h")]
    for text in texts:  # each struct that is found joins the list
        for name in re.findall(r"\w+_t\b", text):
            if name in structs:
                path, struct = structs.pop(name)
                texts.append(struct)
                yield from (f"### {name}", f"This is declared in {file_link(path)}.", code("c", struct))


def _parts() -> Iterator[str]:
    yield "In Python, `har_cli.device.link.Link` speaks this protocol."
    yield "## Frames and messages"
    yield from header_section("firmware/app/frame.h")
    yield from header_section("firmware/app/protocol.h")
    yield "## Other payloads"
    yield from _payloads()


def page() -> str:
    return document("The serial protocol", "the headers in `firmware/app`", _parts())
