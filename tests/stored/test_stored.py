"""What a release stored opens, whole, in every later one. See make.py."""

import json
import tarfile
from pathlib import Path

import numpy as np
import pytest

from har_cli import artifacts
from har_cli.artifacts.manifest import FORMAT
from tests.stored.answers import answers


@pytest.fixture(params=range(1, FORMAT))  # TEMPORARY: FORMAT + 1
def stored(request):
    with tarfile.open(Path(__file__).with_name(f"format-{request.param}.tar.xz")) as archive:
        archive.extractall(filter="data")
    return json.loads(Path("answers.json").read_text())


def test_every_stored_artifact_is_whole_and_gives_the_same_answers(stored, har):
    assert sum(map(len, stored.values())) > 20
    for name, expected in stored.items():
        shown = har("show", name, "--json").json
        assert not shown["changed_files"] and all(parent["state"] == "present" for parent in shown["lineage"])
        tolerance = 1e-3 if shown["kind"] == "model" else 0
        for now, then in zip(answers(artifacts.read(Path(name))), expected, strict=True):
            np.testing.assert_allclose(now, then, rtol=tolerance, atol=tolerance, err_msg=name)


def test_the_next_stage_takes_each_stored_artifact(stored, har):
    Path("datasets.toml").write_text("[own]\n")  # a user's own set is read by their own catalogue
    assert har("preprocess", "raw", "--window", 16).status == 0
    assert har("train", "bits", "--clauses", 2, "--epochs", 1).status == 0
    assert har("quantize", "kan").status == 0
    assert har("predict", "program", "rows.csv", "--json").json["predictions"]
    assert har("bench", "firmware", "--json").json["mismatches"] == 0
    assert har("export", "ikan-program", "--kernels", "fused").status == 0
    assert har("bench", "--json").json["mismatches"] == 0
