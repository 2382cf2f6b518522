"""No output option replaces a file that har did not write as that kind of output."""

import os
import re
import shlex
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from har_cli.cli.verbs import VERBS
from har_cli.errors import HarError
from har_cli.files import OutputFile

posix = pytest.mark.skipif(os.name != "posix", reason="needs pipes and /dev/stdout")

# Every option that names something to write, on the stored artifacts. The test adds the place.
OUTPUTS = [
    "fetch own --from rows.csv --out",
    "preprocess rows.csv --window 16 --out",
    "booleanize windows --out",
    "train windows --out",
    "zsl-eval zero-shot --out",
    "enroll kan --unknown 0.05 --out",
    "incremental windows --out",
    "sweep windows --out",
    "sweep windows --max-ram 8kB --winner",
    "explain kan --out",
    "quantize kan --out",
    "export program --out",
    "export program --format onnx --out",
    "bench firmware --out",
    "predict program rows.csv --csv",
    "predict program rows.csv --plot",
    "report kan --out",
    "emulate firmware --link",
    "monitor --port sim --store",
]
READ_ONLY = {
    "--from",
    "--descriptions",
    "--text-model",
    "--cmsis-nn",
    "--labels",
    "--board",
    "--port",
    "--restore",
}


@pytest.fixture
def stored():
    with tarfile.open(Path(__file__).parent / "stored/format-1.tar.xz") as archive:
        archive.extractall(filter="data")
    Path("datasets.toml").write_text("[own]\n")


def test_every_option_that_takes_a_path_is_known_to_read_or_is_tried_here(har):
    tried = {(words[0], words[-1]) for words in map(str.split, OUTPUTS)}
    tried.add(("record", "--out"))  # it only adds files, under new numbers
    tried.add(("fetch", "--csv"))  # in data/test_writing.py, since it needs a published set
    offered = {
        (verb, flag)
        for verb in VERBS
        for flag in re.findall(r"(--[a-z-]+) +<?(?:FILE|DIR|PATH)", har(verb, "--help-all").out)
    }
    assert {(verb, flag) for verb, flag in offered if flag not in READ_ONLY} == tried


@pytest.mark.parametrize("command", OUTPUTS)
def test_no_output_option_replaces_a_users_file(stored, har, command):
    mine = [Path(name) for name in ("monday.csv", "photo.png", "notes.html", "folder/model/monday.csv")]
    mine[-1].parent.mkdir(parents=True)
    for path in mine:
        path.write_text("start_s,end_s,label\n0.0,2.0,mine\n")
    for place in (*mine[:-1], "folder"):
        ran = har(*shlex.split(command), place)
        assert ran.status == 2 and str(place) in ran.err
    assert all(path.read_text().endswith("mine\n") for path in mine)


@pytest.mark.parametrize(
    "command",
    [
        "predict program rows.csv --csv out.csv",
        "predict program rows.csv --plot out.svg",
        "report windows -o out.html",
    ],
)
def test_a_command_can_be_run_again_over_its_own_output(stored, har, command):
    assert [har(*command.split()).status for _ in range(2)] == [0, 0]


def write(path, text, kind="a table"):
    with OutputFile(Path(path), kind).writing() as draft:
        draft.write_text(text)


def test_an_earlier_output_is_replaced_from_any_folder_and_after_a_move(monkeypatch):
    Path("results").mkdir()
    Path("results/out.csv").touch()  # as mktemp leaves it
    write("results/out.csv", "first")
    Path("results").rename("moved")
    monkeypatch.chdir("moved")
    write("out.csv", "second")
    assert Path("out.csv").read_text() == "second"


def test_an_edited_output_and_one_of_another_kind_are_kept():
    write("out", "first")
    with pytest.raises(HarError, match="not written by har as a plot"):
        write("out", "second", "a plot")
    Path("out").write_text("first, corrected")
    with pytest.raises(HarError, match="was edited since"):
        write("out", "second")
    assert Path("out").read_text() == "first, corrected"


def test_a_file_that_appears_during_the_work_is_kept():
    output = OutputFile(Path("out.csv"), "a table")
    Path("out.csv").write_text("mine")
    with pytest.raises(HarError, match="Name another file"), output.writing() as draft:
        draft.write_text("ours")
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"out.csv": "mine"}


@posix
def test_a_link_to_a_recording_does_not_lead_to_its_loss():
    Path("monday.csv").write_text("mine")
    Path("link.csv").symlink_to("monday.csv")
    with pytest.raises(HarError, match="is kept"):
        write("link.csv", "ours")


@posix
def test_a_pipe_and_a_redirected_standard_output_are_written_to():
    os.mkfifo("pipe")
    with ThreadPoolExecutor() as pool:
        heard = pool.submit(Path("pipe").read_text)
        write("pipe", "ours")
    assert heard.result() == "ours"
    script = (
        "from pathlib import Path; from har_cli.files import OutputFile\n"
        "with OutputFile(Path('/dev/stdout'), 'a table').writing() as draft: draft.write_text('ours')\n"
        "print('!')"
    )
    Path("log").write_text("earlier ")
    with Path("log").open("a") as log:
        subprocess.run([sys.executable, "-c", script], stdout=log, check=True)
    assert Path("log").read_text() == "earlier ours!\n"
