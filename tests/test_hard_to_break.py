"""Real processes that are killed, starved of disk or run side by side lose nothing."""

import random
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from har_cli import artifacts
from har_cli.stages.preprocess import preprocess
from har_cli.stages.quantize import quantize
from har_cli.stages.train import train
from tests.recordings import write_recordings
from tests.synthetic import QUICK

HAR = [sys.executable, "-m", "har_cli"]
DOCS = Path(__file__).parents[1] / "docs"
STAGES = {
    "preprocess": ["preprocess", "rows.csv", "--window", "32"],
    "booleanize": ["booleanize", "windows"],
    "export": ["export", "program", "--kernels", "fused"],
}


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prepared")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        preprocess(str(write_recordings(Path("rows.csv"), samples=3000)), window=32, out=Path("windows"))
        quantize(train(options=QUICK | {"epochs": 1}).artifact.path, out=Path("program"))
    return folder


@pytest.fixture
def here(prepared, tmp_path):
    shutil.copytree(prepared, tmp_path, dirs_exist_ok=True)


def whole(path):
    artifact = artifacts.read(Path(path))
    assert all(artifact.is_intact(name) for name in artifact.manifest.files)
    return artifact.hash


@pytest.mark.parametrize("stage", STAGES)
def test_a_stage_killed_while_it_writes_leaves_a_whole_artifact(here, har, stage):
    command, rng = [*HAR, *STAGES[stage], "-o", "out"], random.Random(0)
    assert har(*command[3:]).status == 0
    first = whole("out")
    for longest in (0, 0.05):
        stale = set(Path().glob(".har-draft-*"))
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            while process.poll() is None and not set(Path().glob(".har-draft-*")) - stale:
                time.sleep(0.001)
            time.sleep(rng.uniform(0, longest))
            process.kill()
        assert whole("out") == first
    assert har(*command[3:]).status == 0
    assert whole("out") == first and not list(Path().glob(".har-draft-*"))


@pytest.mark.parametrize("stage", STAGES)
def test_a_write_that_fails_names_the_cause_and_keeps_the_old_artifact(here, har, stage):
    resource = pytest.importorskip("resource")
    command = [*HAR, *STAGES[stage], "-o", "out"]
    assert har(*command[3:]).status == 0
    first = whole("out")
    starved = subprocess.run(
        command,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
    )
    assert starved.returncode == 2 and "Traceback" not in starved.stderr
    assert "Could not write out: File too large" in starved.stderr
    assert whole("out") == first and not list(Path().glob(".har-draft-*"))


@pytest.mark.skipif(not shutil.which("make"), reason="make is not installed")
def test_the_manuals_makefile_runs_twice_at_once():
    rules = re.search(r"```make\n(.*?)```", (DOCS / "scripting.md").read_text(), re.DOTALL)[1]
    Path("Makefile").write_text(
        rules.replace("har train", "har train --epochs 2").replace("\thar ", "\t$(HAR) ")
    )
    Path("recordings/all").mkdir(parents=True)
    write_recordings("recordings/all/rows.csv", samples=1500)
    make = ["make", "-j", f"HAR='{sys.executable}' -m har_cli"]
    runs = [subprocess.Popen(make) for _ in range(2)]
    assert [run.wait() for run in runs] == [0, 0]
    assert artifacts.read(Path("build/bench")).manifest.metrics["mismatches"] == 0
