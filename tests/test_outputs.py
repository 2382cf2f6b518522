"""No output option replaces a file that har did not write as that kind of output."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from har_cli.errors import HarError
from har_cli.files import OutputFile

posix = pytest.mark.skipif(os.name != "posix", reason="needs pipes and /dev/stdout")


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
