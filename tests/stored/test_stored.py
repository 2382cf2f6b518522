"""What a release stored opens, whole, in every later one. See make.py."""

import json
import tarfile
from pathlib import Path

import numpy as np
import pytest

from har_cli import artifacts
from har_cli.artifacts.manifest import FORMAT
from har_cli.stages.report import report
from tests.recordings import write_recordings
from tests.stored.answers import answers


@pytest.fixture(params=range(1, FORMAT + 1))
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


def test_each_stored_artifact_has_a_whole_report(stored):
    for name in stored:
        reported = report(Path(name), explain=False, out=Path("page.html"))
        assert reported.summary and "was left out" not in reported.page.read_text(encoding="utf-8"), name


def test_new_artifacts_grow_from_stored_ones_and_leave_them_as_they_were(stored, har):
    def contents():
        return {path: path.read_bytes() for name in stored for path in Path(name).rglob("*.*")}

    before = contents()
    write_recordings("newer.csv", 1, 200, {"newer": 13})
    har("preprocess", "rows.csv", "--window", 16, "--channels", "gyro", "-o", "gyro")
    assert har("enroll", "enrolled", "newer.csv", "--label", "newer", "-o", "more").status == 0
    assert har("incremental", "gyro", "--from", "ikan", "-o", "three").status == 0
    for child, parent in (("more", "enrolled"), ("three", "ikan")):
        shown = har("show", child, "--json").json
        stored_hash = json.loads(Path(parent, "manifest.json").read_text())["hash"]
        assert shown["format"] == FORMAT and shown["parents"]["model"]["hash"] == stored_hash
        assert all(ancestor["state"] == "present" for ancestor in shown["lineage"])
    assert har("show", "more", "--json").json["info"]["classes"][-2:] == ["new", "newer"]
    np.testing.assert_allclose(answers(artifacts.read(Path("three")))[:2], stored["ikan"], atol=1e-3)
    assert contents() == before


def test_firmware_whose_copy_of_the_program_was_changed_is_not_run(stored, har):
    Path("firmware/program.json").write_text("{}")
    assert har("show", "firmware").status == 1
    assert har("bench", "firmware").status == har("predict", "firmware", "rows.csv").status == 2
