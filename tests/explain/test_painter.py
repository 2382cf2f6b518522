import os
import subprocess
import sys
from pathlib import Path

import pytest

from har_cli.explain.painter import painter


def test_calls_are_made_in_another_process_and_are_done_when_the_block_ends():
    with painter() as draw:
        draw(exec, "import os, pathlib; pathlib.Path('pid').write_text(str(os.getpid()))")
        draw(Path("large").write_bytes, bytes(1_000_000))
    assert int(Path("pid").read_text()) != os.getpid()
    assert Path("large").stat().st_size == 1_000_000


def test_an_error_in_a_call_reaches_the_caller():
    with pytest.raises(FileNotFoundError, match="nowhere"), painter() as draw:
        draw(Path("nowhere/picture.png").write_bytes, b"")
        draw(Path("large").write_bytes, bytes(1_000_000))


def test_the_other_process_ends_when_this_one_is_killed():
    code = "import os\nfrom har_cli.explain.painter import painter\nwith painter(): os._exit(0)"
    # It has the same standard output, whose end is awaited.
    subprocess.run([sys.executable, "-c", code], stdout=subprocess.PIPE, timeout=60, check=True)
