"""c-interface.md: the headers that `har export --format library` writes for three small stored programs."""

import re
import tarfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from har_cli import artifacts
from har_cli.export.model.sources import ModelSources, generate
from har_cli.program import Program
from tools.reference.c_source import paragraphs
from tools.reference.markdown import ROOT, code, document

_STORED = ROOT / "tests" / "stored" / "format-2.tar.xz"
_PROGRAMS = ("program", "events-program", "ikan-program")


def _models() -> Iterator[ModelSources]:
    with TemporaryDirectory() as scratch, tarfile.open(_STORED) as stored:
        members = [each for each in stored if each.name.partition("/")[0] in _PROGRAMS]
        stored.extractall(scratch, members, filter="data")
        for name in _PROGRAMS:
            yield generate(Program.load(artifacts.read(Path(scratch, name))), "fused", "har")


def _quoted(parts: Iterable[str]) -> str:
    return code("c", "\n\n".join(parts))


def _names(text: str) -> set[str]:
    return set(re.findall(r"\bhar_\w+", text, re.IGNORECASE))


def _parts() -> Iterator[str]:
    usual, of_events, of_tasks = _models()
    plain, with_events = (model.render("model/model.h", task=model.tasks[0]) for model in (usual, of_events))
    yield (
        "`har export --format library` writes `include/har_model.h`. With `--name wrist`, every `har_` and "
        "`HAR_` becomes `wrist_` and `WRIST_`. The sizes and channels here are those of a very small model."
    )
    yield "## The header"
    yield _quoted(paragraphs(plain))
    yield "## What a model with events adds"
    yield _quoted(part for part in paragraphs(with_events) if _names(part) - _names(plain))
    yield "## A model of several tasks"
    yield "Each task of an incremental model has a header like the first, and this one joins them."
    yield _quoted(paragraphs(of_tasks.render("model/dispatch.h")))
    yield "## The self-test"
    yield "This is `include/har_selftest.h`. Call it once on your chip, with your own compiler and flags."
    yield _quoted(paragraphs(usual.render("library/selftest.h", checks="its")))


def page() -> str:
    return document("The C interface", "the real headers of small models, by `templates/model`", _parts())
