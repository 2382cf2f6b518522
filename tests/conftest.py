import json
import signal
import sys
from typing import NamedTuple

import pytest

from har_cli import cli, feedback, process

process.tune()  # as the command line does

# A shell starts background jobs with Ctrl-C ignored, and some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def har(capsys, monkeypatch):
    """Runs the command line in this process: `har("train", "--json").json`."""
    for name in ("handlers", "level", "propagate"):  # the command line sets these; later tests get them back
        monkeypatch.setattr(feedback.log, name, getattr(feedback.log, name))

    def run(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["har", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        return Ran(ended.value.code or 0, *capsys.readouterr())

    return run
