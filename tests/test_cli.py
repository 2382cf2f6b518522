import re
import subprocess
import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import pytest
import typer.main
from rich.console import Console

from har_cli import cli
from har_cli.cli import output
from har_cli.data.windows import Windows
from tests.synthetic import make_windows, write_windows

VERBS = typer.main.get_command(cli.application()).commands


@pytest.mark.parametrize("verb", VERBS)
def test_help_describes_every_option_and_shows_no_python(har, verb):
    ran = har(verb, "--help-all")
    assert ran.status == 0
    assert not re.search(r"None\b|<path>|<str>|\[\[|x>=|Required\.\s+Required", ran.out)
    for parameter in VERBS[verb].params:
        if parameter.param_type_name == "option" and not parameter.hidden:
            assert parameter.help and all(name in ran.out for name in parameter.opts)


@pytest.mark.parametrize("verb", VERBS)
def test_help_fits_80_columns_and_names_every_option(har, monkeypatch, verb):
    monkeypatch.setenv("COLUMNS", "80")
    shown = har(verb, "--help").out
    assert max(map(len, shown.splitlines())) <= 80
    flags = {flag for each in VERBS[verb].params if not each.hidden for flag in each.opts if "--" in flag}
    assert flags <= set(re.findall(r"--[\w-]+", shown))


def test_help_describes_the_main_options_and_leaves_the_rest_to_help_all(har):
    brief, full = (har("train", flag).out for flag in ("--help", "--help-all"))
    assert brief.index("har train --size tiny") < brief.index("--folds K|people") < brief.index("--help-all")
    assert "--clauses N" in full and "--clauses N" not in brief


def test_help_lists_every_command_under_its_job(har):
    shown = har("--help").out
    assert sorted(
        re.findall(r"^  ([a-z][a-z-]+) {2,}[A-Z]", shown.split("Prepare recordings:")[1], re.M)
    ) == sorted(VERBS)
    assert shown.index("Make a model:") < shown.index("  train ") < shown.index("Put it on a board:")


@pytest.mark.parametrize(
    ("commands", "heavy"),
    [("application(runnable=())", {"numpy", "pydantic", "rich"}), ("application()", {"torch", "numba"})],
)
def test_help_imports_nothing_heavy(commands, heavy):
    code = f"import sys, har_cli.cli; har_cli.cli.{commands}; print(*sys.modules)"
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert heavy.isdisjoint(ran.stdout.split())


def test_control_characters_in_names_reach_the_json_and_never_the_terminal(har):
    name = "red\x1b[31m\x07\x9b\r\u202e"
    windows = make_windows(classes=(name, "b", "c"))
    write_windows(replace(windows, subjects=(*"abcde", name)), Path(f"windows {name[-1]}"))
    assert name in har("train", "--model", "knn", "--json").json["test"]["per_class"]
    for command in (("train", "--model", "knn"), ("show",), ("train", "--unseen", "nothing")):
        ran = har(*command)
        assert "red\\x1b[31m\\x07\\x9b\\r\\u202e" in ran.out + ran.err
        assert (ran.out + ran.err).replace("\n", "").isprintable()


@pytest.mark.parametrize("library", ["numpy", "torch"])
def test_running_out_of_memory_is_one_message(har, monkeypatch, library):
    write_windows()
    monkeypatch.setattr(Windows, "load", lambda artifact: import_module(library).empty(2**55))
    ran = har("train")
    assert ran.status == 2 and ran.err.splitlines()[-1].startswith("error: There is not enough memory")


@pytest.mark.parametrize("width", [80, 60])
def test_a_narrow_screen_cuts_no_name_or_figure(monkeypatch, capsys, width):
    row = ["WALKING_DOWNSTAIRS", "total_acc_x +0.98, body_gyro_x +0.69", "1,234,567", "a note " * 12, "+3.28"]
    monkeypatch.setattr(output, "console", lambda: Console(width=width))
    output.print_tables(
        output.table("Title", ("Class", "Largest values", "Cycles", "Note", "All of it"), [row])
    )
    shown = capsys.readouterr().out
    assert all(word in shown for word in " ".join(row).split())
    assert max(map(len, shown.splitlines())) <= width


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train --channels nothing", "nothing"),
        ("train --widths 8,0", "--widths 0"),
        ("train --folds 99", "only 6"),
        ("train --unseen nothing", "no class 'nothing'"),
        ("explain --classes nothing", "no class 'nothing'"),
        ("explain --window 99999", "no window"),
        ("enroll nothing.csv --label new", "nothing.csv"),
    ],
)
def test_bad_input_does_not_wait_for_pytorch(har, command, cause):
    write_windows(make_windows())
    assert har("train", "--epochs", "1").status == 0
    code = "import sys; sys.modules['torch'] = None; from har_cli.__main__ import main; main()"
    ran = subprocess.run([sys.executable, "-c", code, *command.split()], capture_output=True, text=True)
    assert ran.returncode == 2 and cause in ran.stderr


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("list modle", "no kind 'modle'"),
        ("quantize --epochs 3", "--epochs is for"),
        ("export --max-ram big", "--max-ram: 'big'"),
        ("report -o page.pdf", "is HTML"),
    ],
)
def test_what_would_be_ignored_or_misread_is_refused(har, command, cause):
    ran = har(*command.split())
    assert ran.status == 2 and cause in ran.err
