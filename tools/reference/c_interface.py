"""c-interface.md: the headers that `har export --format library` writes for three small stored programs."""

import re
import tarfile
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from har_cli import artifacts
from har_cli.export.model import write_model
from har_cli.program import Program
from tools.reference.c_source import paragraphs
from tools.reference.markdown import ROOT, code, document

_STORED = ROOT / "tests" / "stored" / "format-2.tar.xz"
_PROGRAMS = ("program", "events-program", "ikan-program")


def _headers() -> Iterator[str]:
    with TemporaryDirectory() as scratch, tarfile.open(_STORED) as stored:
        members = [each for each in stored if each.name.partition("/")[0] in _PROGRAMS]
        stored.extractall(scratch, members, filter="data")
        for name in _PROGRAMS:
            folder = Path(scratch, f"{name}-library")
            write_model(Program.load(artifacts.read(Path(scratch, name))), folder, "fused")
            yield (folder / "include" / "har_model.h").read_text(encoding="utf-8")


def _names(text: str) -> set[str]:
    return set(re.findall(r"\bhar_\w+", text, re.IGNORECASE))


def _parts() -> Iterator[str]:
    plain, with_events, with_tasks = _headers()
    yield (
        "`har export --format library` writes `include/har_model.h`. With `--name wrist`, every `har_` and "
        "`HAR_` becomes `wrist_` and `WRIST_`. The sizes and channels here are those of a very small model."
    )
    yield "## The header"
    yield code("c", "\n\n".join(paragraphs(plain)))
    yield "## What a model with events adds"
    yield code("c", "\n\n".join(part for part in paragraphs(with_events) if _names(part) - _names(plain)))
    yield "## A model of several tasks"
    yield "Each task of an incremental model has a header like the first, and this one joins them."
    yield code("c", "\n\n".join(paragraphs(with_tasks)))


def page() -> str:
    return document("The C interface", "the real headers of small models, by `templates/model`", _parts())
