"""Wall time and peak memory of every command, on a small input, a usual one and one ten times that.

python -m benchmarks.commands [small usual tenfold]    (from the repository's root, on a Unix)
python -m benchmarks.commands uci-har                  (the default chain on that set, once fetched)

The input is one generated CSV of six channels, eight people and four activities. Training runs two epochs,
since its time is proportional to them.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

ROWS = {"small": 16_000, "usual": 320_000, "tenfold": 3_200_000}
COMMANDS = [
    "--help",
    "fetch --list",
    "preprocess rows.csv -o windows",
    "booleanize windows -o bits",
    "train bits --epochs 2 -o tsetlin",
    "train windows --epochs 2 -o model",
    "train windows --epochs 2 --unseen d -o described",
    "zsl-eval described",
    "enroll model new.csv --label new",
    "incremental windows --epochs 2",
    "sweep windows -g epochs=1,2",
    "compare model tsetlin",
    "explain model",
    "quantize model -o program",
    "predict program rows.csv",
    "export program --kernels fused -o firmware",
    "flash firmware --port sim",
    "bench firmware -o bench",
    "report bench",
    "boards",
    "list",
    "show model",
]
UCI_HAR = [
    "preprocess uci-har",
    "train",
    "quantize",
    "export --kernels fused",
    "bench",
    "export",
    "bench",
    "train --size large",
    "train --model tsetlin --threads 1",
]
# A child's peak counts its parent's memory at the fork, so the input is made in a process of its own.
WRITE = """
import sys
from tests.recordings import write_recordings
write_recordings(sys.argv[1] + "/rows.csv", 8, int(sys.argv[2]) // 32, {"a": 1, "b": 2, "c": 3, "d": 5})
write_recordings(sys.argv[1] + "/new.csv", 1, 500, {"new": 8})
"""


def measure(command, folder):
    with TemporaryFile() as errors:
        began = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, "-m", "har_cli", *command.split()],
            cwd=folder,
            stdout=subprocess.DEVNULL,
            stderr=errors,
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        if status:
            errors.seek(0)
            sys.exit(f"har {command}: {errors.read().decode()}")
    return f"{seconds:.2f} s, {usage.ru_maxrss / (2**20 if sys.platform == 'darwin' else 2**10):,.0f} MB"


def main():
    if sys.argv[1:] == ["uci-har"]:
        with TemporaryDirectory() as folder:
            for command in UCI_HAR:
                print(f"| `{command}` | {measure(command, folder)} |", flush=True)
        return
    sizes, columns = sys.argv[1:] or list(ROWS), []
    for size in sizes:
        with TemporaryDirectory() as folder:
            subprocess.run(
                [sys.executable, "-c", WRITE, folder, str(ROWS[size])],
                cwd=Path(__file__).parents[1],
                check=True,
            )
            columns.append([measure(command, folder) for command in COMMANDS])
    print(
        "| `har` |", " | ".join(f"{ROWS[size]:,} rows" for size in sizes), "|\n|" + "---|" * (len(sizes) + 1)
    )
    for command, *cells in zip(COMMANDS, *columns, strict=True):
        print(f"| `{command.split(' -o ')[0]}` |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
