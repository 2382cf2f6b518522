"""Wall times of one sweep on one core and on two.

    python -m benchmarks.sweep_cores WINDOWS [TRAININGS]

Run it on a quiet machine. On UCI-HAR it takes five minutes.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def timed(folder, *arguments):
    began = time.perf_counter()
    command = [sys.executable, "-m", "har_cli", *map(str, arguments), "--json"]
    ran = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True)
    return time.perf_counter() - began, json.loads(ran.stdout)


def cores(folder, windows, seeds=8):
    (one, alone), (two, shared) = (
        timed(folder, "sweep", windows, "--seeds", seeds, "--threads", count) for count in (1, 2)
    )
    print(f"har sweep, {seeds} trainings: {one:.1f} s on one core, {two:.1f} s on two, {one / two:.2f} times")
    print("The scores are", "the same." if alone["val"] == shared["val"] else "DIFFERENT.")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        cores(scratch, Path(sys.argv[1]).resolve(), *sys.argv[2:])
