"""Wall times of `har explain` and `har report`, and of one sweep on one core and on two.

    python -m benchmarks.explain_and_sweep_speed commands MODEL
    python -m benchmarks.explain_and_sweep_speed cores WINDOWS [TRAININGS]

Run it on a quiet machine. On UCI-HAR the first takes half a minute, and the second five minutes.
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


def commands(folder, model):
    for command in ("explain", "report"):
        print(f"har {command}: {timed(folder, command, model)[0]:.1f} s", flush=True)


def cores(folder, windows, seeds=16):
    (one, alone), (two, shared) = (
        timed(folder, "sweep", windows, "--seeds", seeds, "--threads", count) for count in (1, 2)
    )
    print(f"har sweep, {seeds} trainings: {one:.1f} s on one core, {two:.1f} s on two, {one / two:.2f} times")
    print("The scores are", "the same." if alone["val"] == shared["val"] else "DIFFERENT.")


if __name__ == "__main__":
    if len(sys.argv) < 3 or sys.argv[1] not in ("commands", "cores"):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        (commands if sys.argv[1] == "commands" else cores)(
            scratch, Path(sys.argv[2]).resolve(), *sys.argv[3:]
        )
