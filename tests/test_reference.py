"""docs/reference is generated. These tests hold it, and what tools/reference declares, to the code."""

import re
import shlex
import tarfile
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import get_args, get_origin

import pytest

from har_cli import artifacts
from har_cli.cli.verbs import ENVIRONMENT
from tools.reference import FOLDER, PAGES
from tools.reference.artifacts import FILES
from tools.reference.fields import alternatives, fields_of, is_object
from tools.reference.json_keys import PRINTED_BY
from tools.reference.markdown import ROOT


@pytest.fixture
def stored():
    with tarfile.open(ROOT / "tests" / "stored" / "format-2.tar.xz") as archive:
        archive.extractall(filter="data")


@pytest.mark.parametrize("name", PAGES)
def test_each_page_is_up_to_date(name):
    is_current = (FOLDER / name).read_text(encoding="utf-8") == PAGES[name]()
    assert is_current, f"docs/reference/{name} is out of date. Run `make docs`."


@pytest.mark.parametrize("name", PAGES)
def test_every_key_on_a_page_has_a_meaning(name):
    bare = re.findall(
        r"^\| `(\w+)` \| [^|]+ \|  \|$", (FOLDER / name).read_text(encoding="utf-8"), re.MULTILINE
    )
    assert not bare, f"Give these fields a comment in their class, and run `make docs`: {bare}"


def undeclared(value, classes, path=""):
    """The keys of a JSON object, at any depth, that these classes do not declare."""
    fields = fields_of(*classes)
    for key, inner in value.items():
        if key in fields:
            yield from undeclared_within(inner, fields[key].annotation, f"{path}{key}.")
        else:
            yield path + key


def undeclared_within(value, annotation, path):
    annotation = alternatives(annotation)[0]
    if value and is_object(annotation):
        yield from undeclared(value, [annotation], path)
    elif value and get_origin(annotation) is list:
        for item in value:
            yield from undeclared_within(item, get_args(annotation)[0], path)
    elif value and get_origin(annotation) in (dict, Mapping):
        for item in value.values():
            yield from undeclared_within(item, get_args(annotation)[1], path)


def test_every_key_that_these_commands_print_is_described(stored, har):
    commands = [
        "inspect rows.csv",
        "preprocess rows.csv --window 16",
        "booleanize windows",
        "train event-windows --epochs 1 --widths 4,4",
        "train windows --model knn --folds 2 --threads 1",
        "sweep windows --model knn -g neighbours=1,3 --threads 1",
        "predict events-program rows.csv",
        "compare kan cnn",
        "zsl-eval zero-shot",
        "enroll program rows.csv",
        "quantize folds",
        "export program --format onnx",
        "bench firmware --limit 4",
        "flash firmware --port sim",
        "boards",
        "list",
        "show program",
    ]
    missing = {}
    for command in commands:
        verb, *words = shlex.split(command)
        if keys := set(undeclared(har(verb, *words, "--json").json, PRINTED_BY[verb][""])):
            missing[command] = sorted(keys)
    assert not missing, f"Describe these keys in tools/reference/json_keys.py: {missing}"


def test_every_file_of_a_stored_artifact_is_described(stored):
    for manifest in Path().glob("*/manifest.json"):
        artifact = artifacts.read(manifest.parent)
        for name in artifact.manifest.files:
            assert any(fnmatchcase(name, pattern) for pattern in FILES[artifact.kind]), (artifact.kind, name)


def test_every_environment_variable_of_har_is_described():
    sources = (path.read_text(encoding="utf-8") for path in (ROOT / "har_cli").rglob("*.py"))
    read = {name for text in sources for name in re.findall(r'(?:environ\.get|getenv)\("(HAR_\w+)', text)}
    assert read == set(ENVIRONMENT)
