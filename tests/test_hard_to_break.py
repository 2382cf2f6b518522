"""Real processes that are killed, starved of disk or run side by side lose nothing."""

import errno
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest

from har_cli import artifacts, files
from har_cli.compiling import compiled
from har_cli.device.takes import Take
from har_cli.errors import CannotWrite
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
    "arduino": ["export", "program", "--kernels", "fused", "--format", "arduino"],
}
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and devices")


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


@pytest.mark.parametrize("stage", ["preprocess", "booleanize", "export"])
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
    assert "Could not write to out: File too large" in starved.stderr
    assert whole("out") == first and not list(Path().glob(".har-draft-*"))


@posix
def test_a_worker_ends_when_its_parent_is_killed():
    parent = (
        "import os, time; from har_cli import shutdown; pid = os.getpid()\n"
        "if os.fork(): os.kill(pid, 9)\n"
        "shutdown.with_parent(pid); time.sleep(60)"
    )
    # This returns when the worker too has closed the pipes.
    assert subprocess.run([sys.executable, "-c", parent], capture_output=True, timeout=30).stderr == b""


STOPPED = """
import ctypes, os, pathlib, sys, time
from har_cli import artifacts, shutdown

def plainly():
    os.kill(os.getpid(), int(sys.argv[1]))
    time.sleep(20)

def turned_into_an_error():
    try:
        plainly()
    except BaseException as error:
        raise ValueError from error

def dropped_by_a_callback():
    ctypes.CFUNCTYPE(None)(plainly)()
    for _ in range(2000):
        time.sleep(0.01)
    os._exit(0)

with shutdown.tidily(), artifacts.create("model", pathlib.Path("out")):
    globals()[sys.argv[2]]()
"""


@posix
@pytest.mark.parametrize("how", ["plainly", "turned_into_an_error", "dropped_by_a_callback"])
@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, -2), (signal.SIGTERM, 143)])
def test_ctrl_c_and_kill_end_a_stage_quietly_and_leave_nothing(number, status, how):
    ended = subprocess.run(
        [sys.executable, "-c", STOPPED, str(number), how],
        capture_output=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert (ended.returncode, ended.stderr) == (status, b"")
    assert os.listdir() == [".har.lock"]  # noqa: PTH208


@pytest.mark.parametrize("command", [["--help"], ["list"], ["list", "--json"]])
def test_a_closed_pipe_is_not_taken_for_a_failed_check(command):
    with artifacts.create("zsl"):
        pass
    reader, writer = os.pipe()
    os.close(reader)
    ended = subprocess.run([*HAR, *command], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (ended.returncode, ended.stderr) == (141, b"")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
def test_results_that_cannot_be_written_are_an_error_and_notices_are_not(here):
    command = [*HAR, "booleanize", "windows", "-o", "out"]
    with Path("/dev/full").open("w") as full:
        assert subprocess.run(command, stdout=subprocess.DEVNULL, stderr=full).returncode == 0
        ended = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert ended.returncode == 2 and len(ended.stderr.splitlines()) == 1
    assert "standard output: No space left on device" in ended.stderr


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ({"PYTHONIOENCODING": "cp1252"}, b"\\u03bb"),
        ({"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}, "λ".encode()),
    ],
)
def test_output_is_utf8_and_another_encoding_that_is_asked_for_breaks_nothing(environment, expected):
    assert expected in subprocess.check_output(
        [*HAR, "incremental", "--help-all"], env=os.environ | environment
    )


def refuse_writes_under(folder, monkeypatch):
    """Permissions do not bind root, whom CI often runs as."""
    monkeypatch.setattr(
        os, "access", lambda path, mode: not Path(path).resolve().is_relative_to(folder.resolve())
    )


def test_a_read_only_destination_is_refused_before_the_work(tmp_path, monkeypatch):
    Path("locked").mkdir()
    refuse_writes_under(Path("locked"), monkeypatch)
    with pytest.raises(CannotWrite, match=r"to \S*locked: Permission denied"):
        artifacts.check_destination("model", Path("locked/model"), force=False)


def test_a_read_only_working_folder_serves_unless_its_history_would_go_stale(here, har, monkeypatch):
    refuse_writes_under(Path("artifacts"), monkeypatch)
    assert "artifacts: Permission denied" in har("booleanize", "windows", "-o", "out").err
    Path("locked").mkdir()
    monkeypatch.chdir("locked")
    refuse_writes_under(Path(), monkeypatch)
    assert har("booleanize", "../windows", "-o", "../out").status == 0
    assert whole("../out") and not list(Path().iterdir())


def test_a_build_that_fails_in_a_full_temporary_folder_names_that_folder(here, har, monkeypatch):
    monkeypatch.setattr(
        files, "copy_tree", lambda *folders: None
    )  # CMake then fails, and says nothing of room
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=0))
    ran = har(*STAGES["export"])
    assert ran.status == 2 and f"{tempfile.gettempdir()}: No space left" in ran.err and "TMPDIR" in ran.err


def test_a_system_disk_that_is_quite_full_is_named_as_the_cause(here, har, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", None)
    monkeypatch.setattr(tempfile, "_candidate_tempdir_list", list)
    assert "Every temporary folder is full or read-only" in har(*STAGES["export"]).err


def test_a_recording_that_fills_the_disk_keeps_its_whole_rows():
    resource = pytest.importorskip("resource")
    take, before = Take(Path("recordings"), "walk", "ann"), resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(CannotWrite, match="walk: File too large"), ExitStack() as limited:
        limited.callback(resource.setrlimit, resource.RLIMIT_FSIZE, before)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, before[1]))
        for _ in range(20):
            take.add(["x"], [["12.345"]])
    take.close()
    assert take.path.read_text().splitlines() == ["x,label,subject", *["12.345,walk,ann"] * 4]


def test_loops_are_compiled_even_where_they_cannot_be_cached(monkeypatch):
    def double(x):
        return 2 * x

    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=0))
    assert compiled()(double).stats.cache_path is None
    assert compiled()(eval("lambda x: 2 * x"))(4) == 8  # it has no file, and so no place for a cache


def test_a_single_file_is_replaced_whole_or_not_at_all():
    path = Path("rows.csv")
    path.write_text("old")
    with pytest.raises(CannotWrite, match=r"rows\.csv: No space"), files.replacing(path) as draft:
        draft.write_text("ne")
        raise OSError(errno.ENOSPC, "")
    assert path.read_text() == "old" and list(Path().iterdir()) == [path]
    with files.replacing(path) as draft:
        draft.write_text("new")
    assert path.read_text() == "new"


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
