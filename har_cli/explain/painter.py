"""Drawing on a second core. Matplotlib holds the interpreter's lock, so that takes a second process."""

import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

# It also ends with its input, and so never outlives this process.
_PROGRAM = """
import pickle, sys
sys.path[:] = pickle.load(sys.stdin.buffer)
from har_cli import process
process.tune()
import matplotlib.figure, matplotlib.backends.backend_agg
while call := pickle.load(sys.stdin.buffer):
    call()
"""


@contextmanager
def painter() -> Iterator[Callable[..., None]]:
    """Gives `draw(function, *arguments)`. When the block ends, every such call has been made.

    Enter it early: the other process loads Matplotlib while this one loads PyTorch.
    """
    other = subprocess.Popen(
        [sys.executable, "-P", "-c", _PROGRAM], stdin=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    sender, calls = ThreadPoolExecutor(1), []  # a thread, as a full pipe must not hold up the caller

    def send(message: object) -> None:
        assert other.stdin
        sender.submit(other.stdin.write, pickle.dumps(message))
        sender.submit(other.stdin.flush)

    def draw(function: Callable[..., None], *arguments: Any) -> None:
        calls.append(partial(function, *arguments))
        send(calls[-1])

    try:
        send(sys.path)
        yield draw
        send(None)
        failed = other.wait()
    finally:
        other.kill()
        sender.shutdown()
        other.communicate()
    for call in calls if failed else ():
        call()  # what stopped it there, such as a full disk, is raised here
